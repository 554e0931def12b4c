"""Least squares with a fixed Hoyer sparseness per atom and sequence, and optional label rows.

Ramanarayanan et al. (2013), eq. 3-4, by accelerated projected gradient.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from skprim._kernels.blocks import START, STOP
from skprim._kernels.hoyer import dense as kernels
from skprim._kernels.losses import subtract_from
from skprim._solvers.activations import initial_activations, update_activations
from skprim._solvers.blocks import Block, read_only
from skprim._solvers.convolution import Convolution
from skprim._solvers.fitting import Fit
from skprim._solvers.gaps import filled
from skprim._solvers.hoyer import working_set
from skprim._solvers.problem import Problem
from skprim._utils.threads import Threads

_STEPS = 8  # gradient steps in an iteration of `encode`


@dataclass(frozen=True)
class LabelRows:
    """Label rows. Atom `k` stands for class ``k % n_classes``."""

    codes: np.ndarray  # each frame's class, or -1
    n_classes: int
    weight: float  # the height of a label, in the data's units


class _Group:
    """Consecutive sequences that are few enough to stay in the cache, or a single long one."""

    def __init__(
        self, whole: Problem, first: int, last: int, sparseness: float, labels: LabelRows | None
    ) -> None:
        self.rows = slice(whole.offsets[first], whole.offsets[last])
        self.is_long = whole.lengths[first] > whole.layout.piece_rows
        self.problem = whole.part(first, last, whole.threads if self.is_long else Threads(1))
        self.sparseness, self.labels = sparseness, labels
        self.searches = np.zeros((last - first, 4, whole.shape[0]), whole.X.dtype)
        if labels is not None:
            codes = labels.codes[self.rows, None]
            self.codes = read_only(np.where(codes < 0, np.nan, codes).astype(whole.X.dtype))
            self.weight = labels.weight * whole.gains[0]

    def _step_sizes(self, atoms: np.ndarray) -> np.ndarray:
        """Inverse row sums of the Hessian, which has no negative entry: steps that cannot fail."""
        totals = atoms.sum(axis=1)
        bounds = (totals * totals.sum(axis=0)).sum(axis=1)
        if self.labels is not None:
            classes = np.arange(len(atoms)) % self.labels.n_classes
            bounds = bounds + (self.weight * atoms.shape[1]) ** 2 * np.bincount(classes)[classes]
        return (1 / np.where(bounds > 0, bounds, np.inf)).astype(atoms.dtype)

    def gradient(
        self, convolution: Convolution, block: Block, Y: np.ndarray, data: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Minus the gradient at `Y`, and each piece's loss there."""
        local = block.rows_to_read(Y)
        residual = convolution.synthesize(local)
        losses = subtract_from(filled(self.problem, block, data, residual), residual)
        descent = convolution.correlate(residual)
        if self.problem.alpha.any():
            factors = self.problem.alpha_factors[block.sequences[block.piece_of_frames()]]
            charges = factors[: len(local), None].astype(local.dtype) * self.problem.alpha
            descent -= charges
            losses[block.lag :][: len(local)] += np.einsum("nk,nk->n", charges, local)
        if self.labels is not None:
            codes = block.frames(self.codes, np.ones(len(self.searches)))
            losses += kernels.add_label_descent(
                local, codes, self.labels.n_classes, self.weight, descent
            )
        return descent, block.sum_frames(losses)

    def loss(self, convolution: Convolution, H: np.ndarray) -> float:
        problem = self.problem
        return problem.per_sequence(
            lambda block: self.gradient(convolution, block, H[self.rows], problem.data(block))[1],
            problem.layout.blocks,
        ).sum()

    def _project(
        self, V: np.ndarray, active: np.ndarray, momenta: np.ndarray, H: np.ndarray, Y: np.ndarray
    ) -> None:
        problem, least = self.problem, 1e-6 * self.problem.means * (not self.problem.alpha.any())
        if not self.is_long:
            kernels.project_sequences(
                V, problem.offsets, active, self.searches, self.sparseness, least, momenta, H, Y
            )
            return
        search, cuts = self.searches[0], problem.layout.pieces[:, [START, STOP]]
        parts = [slice(part[0, 0], part[-1, 1]) for part in np.split(cuts, range(4, len(cuts), 4))]
        for number in range(kernels.MAX_PASSES):
            found = problem.threads.map(lambda rows: kernels.moments_above(V[rows], search), parts)
            if kernels.refine(search, sum(found), len(V), self.sparseness, least[0], number):
                break
        problem.threads.map(
            lambda rows: kernels.apply_search(V[rows], search, momenta[0], H[rows], Y[rows]), parts
        )

    def descend(
        self,
        convolution: Convolution,
        H: np.ndarray,
        n_steps: int,
        tol: float = 0,
        bold: bool = True,
    ) -> int:
        """Improve `H` in place, and return how many sequences had not converged.

        Unless `bold`, steps have no momentum, and none raises the loss.
        """
        problem, H = self.problem, H[self.rows]
        Y, V, sizes = np.empty_like(H), np.empty_like(H), self._step_sizes(convolution.atoms)
        problem.by_rows(lambda rows: np.copyto(Y[rows], H[rows]))
        active, blocks = problem.everything.copy(), problem.layout.blocks
        streaks, last, checked = (np.full(len(active), value) for value in (1, np.inf, np.inf))
        kept = {} if self.is_long else {block: problem.data(block) for block in blocks}

        def step(block: Block) -> np.ndarray:
            data = kept[block] if block in kept else problem.data(block)
            descent, losses = self.gradient(convolution, block, Y, data)
            kernels.gradient_step(Y, descent, sizes, block.pieces, V)
            return losses

        for number in range(1, n_steps + 1):
            losses = problem.per_sequence(step, blocks)
            streaks = np.where(losses <= last, streaks + 1, 0)  # a rise restarts the momentum
            self._project(V, active, bold * streaks / (streaks + 3), H, Y)
            if number > 1:  # the start may not be sparse, so its loss says nothing
                last = losses
            if tol > 0 and number % _STEPS == 0:
                moving = abs(checked - losses) > tol * np.maximum(losses, problem.negligible)
                checked = losses
                if not moving[active].all():
                    active &= moving
                    blocks = problem.layout.select(active)
                if not blocks:
                    break
        return int(active.sum())


def _make_groups(problem: Problem, sparseness: float, labels: LabelRows | None) -> list[_Group]:
    capacity = problem.layout.piece_rows
    is_long = problem.lengths > capacity
    opens = (np.diff(problem.offsets[:-1] // capacity) > 0) | is_long[1:] | is_long[:-1]
    cuts = [0, *np.flatnonzero(opens) + 1, len(is_long)]
    return [_Group(problem, a, b, sparseness, labels) for a, b in pairwise(cuts)]


def _each(problem: Problem, groups: list[_Group], function: Callable[[_Group], Any]) -> list[Any]:
    """Threads share the short groups, and then the blocks of each long one."""
    short = problem.threads.map(function, [group for group in groups if not group.is_long])
    return short + [function(group) for group in groups if group.is_long]


def _first_activations(problem: Problem, atoms: np.ndarray, labels: LabelRows | None) -> np.ndarray:
    """The labels themselves, or a rough fit without the constraint."""
    if labels is None:
        H = initial_activations(problem, atoms)
        update_activations(problem, problem.convolution(atoms), H)
        return H
    classes = np.arange(len(atoms)) % labels.n_classes
    shares = 1 / (np.bincount(classes)[classes] * atoms.shape[1])
    return (labels.codes[:, None] == classes) * shares.astype(atoms.dtype)


def encode(
    problem: Problem,
    atoms: np.ndarray,
    sparseness: float,
    max_iter: int,
    tol: float,
    labels: LabelRows | None = None,
) -> tuple[np.ndarray, int]:
    """Return the activations in the solver's units, and how many sequences had not converged."""
    H, convolution = _first_activations(problem, atoms, labels), problem.convolution(atoms)
    groups = _make_groups(problem, sparseness, labels)
    return H, sum(
        _each(problem, groups, lambda g: g.descend(convolution, H, max_iter * _STEPS, tol))
    )


class HoyerFit(Fit):
    """A fit whose activations keep their sparseness. Labels fix their scale, and so the atoms'."""

    def __init__(
        self,
        problem: Problem,
        atoms: np.ndarray,
        sparseness: float,
        labels: LabelRows | None,
    ) -> None:
        self.labels, self.groups = labels, _make_groups(problem, sparseness, labels)
        self.atoms_carry_scale = labels is not None
        super().__init__(problem, atoms)

    def first_activations(self) -> np.ndarray:
        return _first_activations(self.problem, self.atoms, self.labels)

    def improve_activations(self, bold: bool = True) -> None:
        if self.labels is None and working_set.is_faster(self.problem):
            working_set.improve(self.problem, self.atoms, self.H)
            return
        convolution = self.problem.convolution(self.atoms)
        # Short runs while the atoms move fast; later, momentum needs room to build up.
        n_steps = min(max(4, 2 * self.n_iter), 24)
        _each(
            self.problem, self.groups, lambda g: g.descend(convolution, self.H, n_steps, bold=bold)
        )

    def measure(self, is_last: bool = False) -> None:
        super().measure(is_last)
        if self.labels is not None:
            convolution = self.problem.convolution(self.atoms)
            self.objective = sum(
                _each(self.problem, self.groups, lambda g: g.loss(convolution, self.H))
            )

    def revive(self) -> None:
        if self.labels is None:
            super().revive()
