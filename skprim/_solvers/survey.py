"""One pass over the data: a factorisation's objective, and the sums that improve its atoms."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from skprim._kernels.simd import aligned_zeros
from skprim._kernels.updates import column_moments
from skprim._solvers import gaps, losses, penalties
from skprim._solvers.blocks import Block, observed
from skprim._solvers.convolution import SPARSE, Convolution, add_window_sums, density
from skprim._solvers.problem import Problem


class Local(NamedTuple):
    """A block's own arrays."""

    block: Block
    data: np.ndarray
    model: np.ndarray
    H: np.ndarray

    def moments(self) -> np.ndarray:
        """Return the sum and the sum of squares of each column that the block owns."""
        found = np.empty((2, self.H.shape[1]), self.H.dtype)
        column_moments(self.H[self.block.owned], found)
        return found

    def add_window_sums(self, frames: np.ndarray, sums: np.ndarray) -> None:
        """Add up the windows of `frames`, weighted by the activations that the block owns."""
        owned = self.block.owned
        add_window_sums(self.H[owned], frames[owned.start :], self.block.n_lags, sums)


class Sums:
    """Which two sums, each with a row per atom, a survey takes. This class takes none."""

    def second_width(self, shape: tuple[int, ...]) -> int:
        return shape[1]

    def add(
        self, problem: Problem, local: Local, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """Add a block's terms, and return its frames' losses."""
        return losses.frame_losses(
            local.data, local.model, problem.objective.beta, problem.objective.guard
        )

    def add_linear(self, gradient: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
        """Add the terms of a penalty that is linear in the atoms."""


@dataclass
class Survey:
    """What a pass finds."""

    loss: float
    objective: float
    sums: np.ndarray  # of each column of the activations
    squares: np.ndarray
    # The penalties are those of unit atoms, so an atom's norm multiplies them. That acts as a
    # ridge on the atom, and rescaling afterwards changes nothing.
    ridge: np.ndarray
    worst_rows: list[int]  # each block's worst explained frame, the worst first
    first: np.ndarray  # shaped as the atoms
    second: np.ndarray  # (n_copies, their n_lags, any)

    def forget(self, atoms: np.ndarray, columns: np.ndarray) -> None:
        """Restate the sums for atoms that were replaced and have no activations."""
        self.first[atoms] = self.second[columns] = self.ridge[atoms] = 0


def take_survey(
    problem: Problem, atoms: np.ndarray, H: np.ndarray, sums: Sums, norms: np.ndarray | None = None
) -> Survey:
    """`norms`, those of the columns of `H`, switch on the cross-orthogonality penalty."""
    convolution, blocks = problem.convolution(atoms), problem.layout.blocks
    shape, stretch = problem.shape, problem.stretch
    n_atoms, width = shape[0], sums.second_width(shape)
    # A fixed number of partial sums, so that rounding does not depend on the threads.
    n_parts = min(len(blocks), int(np.clip(2**23 // (n_atoms * width), 2, 12)))

    def sum_part(part: int) -> tuple:
        first, second = np.zeros_like(convolution.flat), aligned_zeros(n_atoms, width, H.dtype)
        loss, overlap, moments, worst = 0.0, 0.0, np.zeros((3, n_atoms)), []
        for block in blocks[part::n_parts]:
            local = _load(problem, convolution, block, H)
            frame_losses = sums.add(problem, local, first, second)
            loss += block.sum_frames(frame_losses).sum()
            worst.append(block.worst_frame(frame_losses))
            moments[:2] += local.moments()
            if problem.is_smooth:
                moments[2] += penalties.squared_steps(block, local.H)[block.owned].sum(axis=0)
            if norms is not None:
                rivals = problem.objective.orthogonality * penalties.rival_activity(
                    block, local.H, norms
                )
                gradient = np.zeros_like(first)
                local._replace(H=rivals.astype(H.dtype)).add_window_sums(
                    observed(local.data), gradient
                )
                overlap += np.sum(gradient * convolution.flat)
                sums.add_linear(gradient, first, second)
        return first, second, loss, overlap, moments, worst

    *totals, worst = (
        reduce(add, column)
        for column in zip(*problem.threads.map(sum_part, range(n_parts)), strict=True)
    )
    first, second, loss, overlap, (activity, squares, roughness) = totals
    l1 = problem.alpha_factors[0] * problem.alpha * activity
    smoothness = problem.smoothness_factors[0] * problem.smoothness * roughness
    return Survey(
        loss=float(loss),
        objective=float(loss + overlap + l1.sum() + smoothness.sum() / 2),
        sums=activity,
        squares=squares,
        ridge=stretch.fold(l1 + smoothness).astype(H.dtype),
        worst_rows=[row for _, row in sorted(worst, reverse=True)],
        first=stretch.reduce(first[:, : convolution.size].reshape(shape)),
        second=second[:, :width].reshape(n_atoms, shape[1], -1),
    )


def _load(problem: Problem, convolution: Convolution, block: Block, H: np.ndarray) -> Local:
    rows = block.rows_to_read(H)
    model = convolution.synthesize(rows, density(rows) < SPARSE)
    return Local(block, gaps.filled(problem, block, problem.data(block), model), model, rows)
