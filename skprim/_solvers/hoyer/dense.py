"""Hoyer-sparse activations of a few atoms, with or without the paper's label rows.

Ramanarayanan et al. (2013), eq. 3-4, by accelerated projected gradient on all activations.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from skprim._kernels.blocks import LOW, SHIFT, START, STOP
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
_BOLD = 4 / 3  # the longest step, over the safe one, that is stable at full momentum


@dataclass(frozen=True)
class LabelRows:
    """Label rows. Atom `k` stands for class ``k % n_classes``."""

    codes: np.ndarray  # each frame's class, or -1
    n_classes: int
    weight: float  # the height of a label, in the data's units


class _Descent:
    """Projected gradient steps for given atoms. Unless `bold`, none raises the objective."""

    def __init__(
        self, problem: Problem, atoms: np.ndarray, labels: LabelRows | None, bold: bool = True
    ) -> None:
        self.problem, self.labels, self.bold = problem, labels, bold
        # Row sums of the Hessian, which has no negative entry, bound its curvature.
        totals = atoms.sum(axis=1)
        bounds = (totals * totals.sum(axis=0)).sum(axis=1)
        if labels is not None:
            codes = np.where(labels.codes < 0, np.nan, labels.codes).astype(atoms.dtype)
            self.codes = read_only(codes[:, None])
            self.weight = labels.weight * problem.gains[0]
            classes = np.arange(len(atoms)) % labels.n_classes
            bounds = bounds + (self.weight * atoms.shape[1]) ** 2 * np.bincount(classes)[classes]
        self.sizes = (_BOLD**bold / np.where(bounds > 0, bounds, np.inf)).astype(atoms.dtype)
        self.forward, self.back = Convolution(atoms), Convolution(atoms * self.sizes[:, None, None])

    def move(self, block: Block, Y: np.ndarray, data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient step from the local activations `Y`, and each piece's objective."""
        problem, residual = self.problem, self.forward.synthesize(Y)
        losses = subtract_from(filled(problem, block, data, residual), residual)
        move = self.back.correlate(residual)
        if problem.alpha.any():
            factors = problem.alpha_factors[block.sequences[block.piece_of_frames()]]
            charges = factors[: len(Y), None].astype(Y.dtype) * problem.alpha
            move -= charges * self.sizes
            losses[block.lag :][: len(Y)] += np.einsum("nk,nk->n", charges, Y)
        if self.labels is not None:
            codes = block.frames(self.codes, np.ones(len(problem.gains)))
            n_classes = self.labels.n_classes
            losses += kernels.add_label_descent(Y, codes, n_classes, self.weight, self.sizes, move)
        return move, block.sum_frames(losses)

    def run(self, H: np.ndarray, searches: np.ndarray, n_steps: int, tol: float = 0) -> int:
        """Improve `H` in place, and return how many sequences had not converged.

        A block of short sequences takes all its steps while it is in the cache, and threads share
        such blocks. Then they share the blocks of each long sequence, a step at a time.
        """
        problem, blocks, alone = self.problem, self.problem.layout.blocks, Threads(1)

        def run_short(block: Block) -> int:
            local, bounds = block.rows(H), block.pieces[:, [START, STOP]] + block.pieces[:, [SHIFT]]
            n_open = self._run([block], [0], local, bounds, searches, n_steps, tol, alone)
            block.write_rows(local, H)
            return n_open

        n_open = sum(problem.threads.map(run_short, [each for each in blocks if not each.is_cut]))
        for sequence, found in groupby((b for b in blocks if b.is_cut), lambda b: b.sequences[0]):
            (first, last), pieces = problem.offsets[sequence : sequence + 2], list(found)
            origins = [each.pieces[0, LOW] - first for each in pieces]
            n_open += self._run(
                pieces, origins, H[first:last], np.array([[0, last - first]]), searches, n_steps,
                tol, problem.threads,
            )  # fmt: skip
        return n_open

    def _run(
        self, blocks: list[Block], origins: list[int], H: np.ndarray, bounds: np.ndarray,
        searches: np.ndarray, n_steps: int, tol: float, threads: Threads,
    ) -> int:  # fmt: skip
        """`H` has each block's rows from its origin, and each sequence's within its bounds."""
        problem, mine = self.problem, slice(blocks[0].sequences[0], blocks[0].sequences[-1] + 1)
        ratios, least = working_set.constraints(problem, mine, problem.lengths[mine])
        Y, V, bounds = H.copy(), np.empty_like(H), np.ascontiguousarray(bounds)
        active, streaks = np.ones(len(bounds), bool), np.ones(len(bounds))
        last = checked = np.full(len(bounds), np.inf)
        kept = problem.data(blocks[0]) if len(blocks) == 1 else None

        def step(i: int) -> np.ndarray:
            block, rows = blocks[i], slice(origins[i], origins[i] + blocks[i].n_rows)
            move, losses = self.move(block, Y[rows], problem.data(block) if kept is None else kept)
            np.add(Y[rows][block.owned], move[block.owned], out=V[rows][block.owned])
            return losses

        for number in range(1, n_steps + 1):
            losses = np.sum(threads.map(step, range(len(blocks))), axis=0)
            streaks = (streaks + 1) * (losses <= last)  # a rise restarts the momentum
            momenta = self.bold * streaks / (streaks + 1.5)
            kernels.project_sequences(
                V, bounds, active, searches[mine], ratios, least, momenta, H, Y
            )
            if number > 1:  # the start may not be sparse, so its loss says nothing
                last = losses
            if tol > 0 and number % _STEPS == 0:
                everywhere = np.zeros(len(problem.lengths))
                everywhere[mine] = losses
                active &= abs(checked - losses) > problem.tolerance(tol, everywhere)[mine]
                checked = losses
                if not active.any():
                    break
        return int(active.sum())


def _new_searches(problem: Problem) -> np.ndarray:
    return np.zeros((len(problem.lengths), 4, problem.shape[0]), problem.X.dtype)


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
    max_iter: int,
    tol: float,
    labels: LabelRows | None = None,
) -> tuple[np.ndarray, int]:
    """Return the activations in the solver's units, and how many sequences had not converged."""
    H, descent = _first_activations(problem, atoms, labels), _Descent(problem, atoms, labels)
    return H, descent.run(H, _new_searches(problem), max_iter * _STEPS, tol)


class HoyerFit(Fit):
    """A fit whose activations keep their sparseness. Labels fix their scale, and so the atoms'."""

    def __init__(self, problem: Problem, atoms: np.ndarray, labels: LabelRows | None) -> None:
        self.labels, self._searches = labels, _new_searches(problem)
        self.atoms_carry_scale = labels is not None
        super().__init__(problem, atoms)

    def first_activations(self) -> np.ndarray:
        return _first_activations(self.problem, self.atoms, self.labels)

    def improve_activations(self, bold: bool = True) -> None:
        if self.labels is None and working_set.is_faster(self.problem):
            working_set.improve(self.problem, self.atoms, self.H)
            return
        # Short runs while the atoms move fast; later, momentum needs room to build up.
        n_steps = min(max(4, 2 * self.n_iter), 24)
        _Descent(self.problem, self.atoms, self.labels, bold).run(self.H, self._searches, n_steps)

    def measure(self, is_last: bool = False) -> None:
        super().measure(is_last)
        if self.labels is not None:
            problem, descent = self.problem, _Descent(self.problem, self.atoms, self.labels)
            self.objective = problem.per_sequence(
                lambda block: descent.move(block, block.rows(self.H), problem.data(block))[1],
                problem.layout.blocks,
            ).sum()

    def revive(self) -> None:
        if self.labels is None:
            super().revive()
