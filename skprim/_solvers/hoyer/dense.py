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
from skprim._solvers.blocks import Block, read_only
from skprim._solvers.convolution import Convolution
from skprim._solvers.gaps import filled
from skprim._solvers.hoyer import rules
from skprim._solvers.problem import Problem
from skprim._utils.arrays import concatenated_ranges
from skprim._utils.threads import Threads

STEPS = 8  # gradient steps in an iteration of `transform`, between two looks at the gain
_OPENING = 16  # whitened steps
_RIPPLE = 0.2  # none leaves loud frames all the activity at first, and more misplaces events
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)  # so that no two frames start equal
_BOLD = 4 / 3  # the longest step, over the safe one, that is stable at full momentum


@dataclass(frozen=True)
class LabelRows:
    """Label rows. Atom `k` stands for class ``k % n_classes``."""

    codes: np.ndarray  # each frame's class, or -1
    n_classes: int
    weight: float  # the height of a label, in the data's units


def _whitened(atoms: np.ndarray) -> np.ndarray:
    """Return atoms whose correlation with the residual is a long step on a like problem.

    Non-negative atoms share a direction among the channels, whose curvature keeps all steps short.
    Weighting it down in the loss moves the optimum a little, but gets near it far sooner.
    """
    _, strengths, directions = np.linalg.svd(atoms.sum(axis=1, dtype=float), full_matrices=False)
    energies = strengths**2
    floor = np.sum(energies[1:]) / max(len(energies) - 1, 1) + 1e-3 * energies[0] + 1e-30
    parts, kept = atoms @ directions.T, floor / (floor + energies)
    root, whole = (atoms - parts * (1 - each) @ directions for each in (np.sqrt(kept), kept))
    spectra = np.fft.rfft(root, 4 * atoms.shape[1], axis=1)
    curvature = np.linalg.norm(spectra, 2, axis=(0, 2)).max() ** 2
    return (whole * _BOLD / (curvature or 1)).astype(atoms.dtype)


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
        self.opening = Convolution(_whitened(atoms)) if self.n_opening else self.back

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
        problem, blocks, alone = self.problem, self.problem.layout.blocks, Threads(1)

        def run_short(block: Block) -> int:
            local, bounds = block.rows(H), block.pieces[:, [START, STOP]] + block.pieces[:, [SHIFT]]
            n_open = self._run([block], [0], local, bounds, n_steps, tol, alone)
            block.write_rows(local, H)
            return n_open

        n_open = sum(problem.threads.map(run_short, [each for each in blocks if not each.is_cut]))
        for sequence, found in groupby((b for b in blocks if b.is_cut), lambda b: b.sequences[0]):
            (first, last), pieces = problem.offsets[sequence : sequence + 2], list(found)
            origins = [each.pieces[0, LOW] - first for each in pieces]
            n_open += self._run(
                pieces, origins, H[first:last], np.array([[0, last - first]]), n_steps,
                tol, problem.threads,
            )  # fmt: skip
        return n_open

    def _run(
        self, blocks: list[Block], origins: list[int], H: np.ndarray, bounds: np.ndarray,
        n_steps: int, tol: float, threads: Threads,
    ) -> int:  # fmt: skip
        """`H` has each block's rows from its origin, and each sequence's within its bounds."""
        problem, mine = self.problem, slice(blocks[0].sequences[0], blocks[0].sequences[-1] + 1)
        ratios, least = rules.constraints(problem, mine, problem.lengths[mine])
        Y, V, bounds = H.copy(), np.empty_like(H), np.ascontiguousarray(bounds)
        active, streaks = np.ones(len(bounds), bool), np.ones(len(bounds))
        searches = np.zeros((len(bounds), 4, H.shape[1]), H.dtype)
        last = checked = np.full(len(bounds), np.inf)
        n_opening = min(self.n_opening, 3 * n_steps // 4)
        overhanging = self.overhangs.within(bounds)
        kept = problem.data(blocks[0]) if len(blocks) == 1 else None

        def step(i: int) -> np.ndarray:
            block, rows = blocks[i], slice(origins[i], origins[i] + blocks[i].n_rows)
            data = problem.data(block) if kept is None else kept
            move, losses = self.move(block, Y[rows], data, number <= n_opening)
            np.add(Y[rows][block.owned], move[block.owned], out=V[rows][block.owned])
            return losses

        for number in range(1, n_steps + 1):
            losses = np.sum(threads.map(step, range(len(blocks))), axis=0)
            streaks = (streaks + 1) * (losses <= last)  # a rise restarts the momentum
            momenta = self.bold * streaks / (streaks + 1.5)
            V[overhanging] *= 1 - self.bold / 2  # so that they die away
            kernels.project_sequences(V, bounds, active, searches, ratios, least, momenta, H, Y)
            if number > max(1, n_opening):  # earlier losses say nothing of the momentum
                last = losses
            if tol > 0 and number % STEPS == 0 and number > n_opening:
                active &= abs(checked - losses) > rules.tolerance(problem, tol, losses, mine)
                checked = losses
                if not active.any():
                    break
        return int(active.sum())


def first_activations(problem: Problem, atoms: np.ndarray, labels: LabelRows | None) -> np.ndarray:
    """The labels themselves, or the right mean with a ripple that spreads the atoms over time."""
    if labels is None:
        times = _GOLDEN_ANGLE * concatenated_ranges(0 * problem.lengths, problem.lengths)
        phases = np.arange(len(atoms)) * 2**0.5
        rows, columns = (np.array([x**0, np.cos(x), np.sin(x)]) for x in (times, phases))
        rows *= np.repeat(problem.means, problem.lengths) * atoms.shape[2] / (atoms.sum() or np.inf)
        columns[1:] *= _RIPPLE
        return np.einsum("in,ik->nk", rows.astype(atoms.dtype), columns.astype(atoms.dtype))
    classes = np.arange(len(atoms)) % labels.n_classes
    shares = 1 / (np.bincount(classes)[classes] * atoms.shape[1])
    return (labels.codes[:, None] == classes) * shares.astype(atoms.dtype)
