"""Hoyer-sparse activations of a few atoms, with or without the paper's label rows.

Ramanarayanan et al. (2013), eq. 3-4, by accelerated projected gradient on all activations.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from skprim._kernels.blocks import BEGIN, END, LOW, SHIFT
from skprim._kernels.hoyer import dense as kernels
from skprim._kernels.losses import subtract_from
from skprim._solvers.blocks import Block, read_only
from skprim._solvers.convolution import Convolution
from skprim._solvers.gaps import filled
from skprim._solvers.hoyer import rules
from skprim._solvers.hoyer.opening import whitened
from skprim._solvers.problem import Problem
from skprim._utils.threads import Threads

STEPS = 8  # gradient steps in an iteration of `transform`, between two looks at the gain
_OPENING = 16  # whitened steps
_REPACK = 0.7  # the share of a block's sequences under which the converged ones are put aside
_BOLD = 4 / 3  # the longest step, over the safe one, that is stable at full momentum


@dataclass(frozen=True)
class LabelRows:
    """Label rows. Atom `k` stands for class ``k % n_classes``."""

    codes: np.ndarray  # each frame's class, or -1
    n_classes: int
    weight: float  # the height of a label, in the data's units


class Descent:
    """Projected gradient steps for given atoms. Unless `bold`, none raises the objective.

    If the activations are `fresh`, the first steps are whitened.
    """

    def __init__(
        self,
        problem: Problem,
        atoms: np.ndarray,
        labels: LabelRows | None,
        bold: bool = True,
        fresh: bool = False,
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
        self.overhangs = rules.Overhangs(atoms, problem.lag)
        self.n_opening = _OPENING if fresh and labels is None else 0
        self.opening = Convolution(_BOLD * whitened(atoms)) if self.n_opening else self.back

    def move(
        self, block: Block, Y: np.ndarray, data: np.ndarray, opens: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient step from the local activations `Y`, and each piece's objective."""
        problem, residual = self.problem, self.forward.synthesize(Y)
        losses = subtract_from(filled(problem, block, data, residual), residual)
        move = (self.opening if opens else self.back).correlate(residual)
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

    def run(self, H: np.ndarray, n_steps: int, tol: float = 0) -> int:
        """Improve `H` in place, and return how many sequences had not converged.

        A block of short sequences takes all its steps while it is in the cache, and threads share
        such blocks. Then they share the blocks of each long sequence, a step at a time.
        """
        problem, blocks = self.problem, self.problem.layout.blocks
        short, alone = [[each] for each in blocks if not each.is_cut], Threads(1)
        n_open = sum(problem.threads.map(lambda b: self._run(b, H, n_steps, tol, alone), short))
        for _, pieces in groupby((b for b in blocks if b.is_cut), lambda b: b.sequences[0]):
            n_open += self._run(list(pieces), H, n_steps, tol, problem.threads)
        return n_open

    def _run(
        self, blocks: list[Block], H: np.ndarray, n_steps: int, tol: float, threads: Threads
    ) -> int:
        problem, work = self.problem, _Work(self, blocks, H)
        active, streaks = np.ones(len(work.bounds), bool), np.ones(len(work.bounds))
        last = checked = np.full(len(active), np.inf)
        searches = np.zeros((len(active), 4, H.shape[1]), H.dtype)
        n_opening = min(self.n_opening, 3 * n_steps // 4)
        for number in range(1, n_steps + 1):
            step = partial(work.step, opens=number <= n_opening)
            losses = np.sum(threads.map(step, work.blocks), axis=0)
            streaks = (streaks + 1) * (losses <= last)  # a rise restarts the momentum
            work.project(active, searches, self.bold * streaks / (streaks + 1.5))
            if number > max(1, n_opening):  # earlier losses say nothing of the momentum
                last = losses
            if tol > 0 and number % STEPS == 0 and number > n_opening:
                enough = rules.tolerance(problem, tol, losses, work.sequences)
                active, checked = active & (abs(checked - losses) > enough), losses
                if not active.any():
                    break
                if active.mean() < _REPACK:
                    work = work.of(active, H)
                    active, streaks, last, checked, searches = (
                        each[active] for each in (active, streaks, last, checked, searches)
                    )
        work.store(H)
        return int(active.sum())


class _Work:
    """The arrays of one block of short sequences, or of the blocks of one long sequence.

    `H` holds the activations, `Y` those plus momentum, and `V` those after a gradient step.
    """

    def __init__(self, descent: Descent, blocks: list[Block], H: np.ndarray) -> None:
        problem, pieces = descent.problem, blocks[0].pieces
        self.descent, self.blocks, self.sequences = descent, blocks, blocks[0].sequences
        self.bounds = np.ascontiguousarray(pieces[:, [BEGIN, END]] + pieces[:, [SHIFT]])
        self.is_long, lengths = blocks[0].is_cut, problem.lengths[self.sequences]
        self.H = H[pieces[0, BEGIN] : pieces[0, END]] if self.is_long else blocks[0].rows(H)
        self.Y, self.V = self.H.copy(), np.empty_like(self.H)
        self.data = None if self.is_long else problem.data(blocks[0])
        self.constraints = rules.constraints(problem, self.sequences, lengths)
        self.overhanging = descent.overhangs.within(self.bounds)

    def step(self, block: Block, opens: bool) -> np.ndarray:
        first = block.pieces[0, LOW] - block.pieces[0, BEGIN]
        Y, V = self.Y[first : first + block.n_rows], self.V[first:]
        data = self.descent.problem.data(block) if self.data is None else self.data
        move, losses = self.descent.move(block, Y, data, opens)
        np.add(Y[block.owned], move[block.owned], out=V[block.owned])
        return losses

    def project(self, active: np.ndarray, searches: np.ndarray, momenta: np.ndarray) -> None:
        self.V[self.overhanging] *= 1 - self.descent.bold / 2  # so that they die away
        kernels.project_sequences(
            self.V, self.bounds, active, searches, *self.constraints, momenta, self.H, self.Y
        )

    def store(self, H: np.ndarray) -> None:
        if not self.is_long:
            self.blocks[0].write_rows(self.H, H)

    def of(self, active: np.ndarray, H: np.ndarray) -> _Work:
        """Go on with the `active` sequences alone."""
        self.store(H)
        layout = self.descent.problem.layout
        chosen = np.zeros(layout.n_sequences, bool)
        chosen[self.sequences[active]] = True
        rest = _Work(self.descent, layout.select(chosen), H)
        for old, new in zip(self.bounds[active], rest.bounds, strict=True):
            rest.Y[slice(*new)] = self.Y[slice(*old)]
        return rest
