"""Hoyer-sparse activations of many atoms, of which only the non-zero ones are held.

A round finds the full gradient, lets each atom's best new places into a working set, and sweeps
that set an atom at a time. One atom's curvature is small, so steps are long however many atoms
there are; a step on all of them at once has to shrink with their number.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from skprim._kernels.hoyer import working_set as kernels
from skprim._solvers.blocks import frame_buffer
from skprim._solvers.convolution import Convolution
from skprim._solvers.hoyer import rules
from skprim._solvers.problem import Problem

# From zero, steps start short: or the first atoms would take what later ones explain better.
# A round's sweeps take these shares of the longest safe step, and the last round's stay.
_DAMPINGS = ((0.02, 0.02, 0.05, 0.05, 0.1, 0.2), (0.3,) * 4, (0.3,) * 4, (0.5,) * 4, (1.0,) * 4)
_NEW_PER_KEPT = 1.5  # places that an atom is offered in a round, for each that it has to keep
_CHUNK_VALUES = 2**19  # of the gradient, held at a time


class Dictionary(Convolution):
    """Atoms, with what the sweeps of every sequence need to know about them."""

    def __init__(self, atoms: np.ndarray, lag: int) -> None:
        super().__init__(atoms)
        shifts = [(atoms[:, t:], atoms[:, : self.n_lags - t]) for t in range(self.n_lags)]
        self.overlaps = np.stack([np.einsum("ktf,ktf->k", *pair) for pair in shifts], axis=1)
        self.overhangs = rules.Overhangs(atoms, lag)


class WorkingSet:
    """The activations of one sequence, or of the stretch `frames` of it, and what they leave."""

    def __init__(
        self, problem: Problem, dictionary: Dictionary, sequence: int, frames: slice | None = None
    ) -> None:
        self.problem, self.dictionary = problem, dictionary
        self.frames = frames or slice(*problem.offsets[sequence : sequence + 2])
        data, (n_atoms, n_lags, n_features) = problem.X[self.frames], problem.shape
        self.n_rows, self._inside = len(data), slice(problem.lag, problem.lag + len(data))
        self.residual = frame_buffer(len(data) + n_lags - 1, n_features, data.dtype)
        np.multiply(data, float(problem.gains[sequence]), out=self.residual[self._inside])
        self.starts, self.rows = np.zeros(n_atoms + 1, np.int64), np.zeros(0, np.int64)
        self.values = np.zeros(0, data.dtype)
        self._penalties = problem.alpha * float(problem.alpha_factors[sequence])
        self._ratio, self._least = rules.constraints(problem, sequence, len(data))
        self.n_rounds = 0

    @property
    def columns(self) -> np.ndarray:
        """The atom of each entry."""
        return np.repeat(np.arange(len(self._penalties)), np.diff(self.starts))

    def start_from(self, H: np.ndarray) -> None:
        """Take the sequence's activations from those of the whole corpus, unless they are zero."""
        mine = H[self.frames]
        columns, self.rows = map(np.ascontiguousarray, np.nonzero(mine.T))
        if len(columns):
            self.starts = np.searchsorted(columns, np.arange(len(self.starts)))
            self.values, self.n_rounds = mine[self.rows, columns], len(_DAMPINGS)
            self.residual[self._inside] -= self.dictionary.synthesize(mine, True)[self._inside]

    def improve(self, costs: np.ndarray | None = None) -> float:
        """Run a round, and return the objective.

        `costs`, with a row per frame, adds column ``k % costs.shape[1]`` to atom `k`'s penalty.
        """
        n_atoms, n_lags, _ = self.problem.shape
        n_stretches = min(self.n_rows, int(_NEW_PER_KEPT * self._ratio**2) + 2)
        peaks = np.full((n_stretches, n_atoms), -np.inf, self.values.dtype)
        places, step = np.zeros_like(peaks), max(8 * n_lags, _CHUNK_VALUES // n_atoms)
        rows, columns = self.dictionary.overhangs.within(np.array([[0, self.n_rows]]))
        for first in range(0, self.n_rows, step):
            descent = self.dictionary.correlate(self.residual[first : first + step + n_lags - 1])
            if costs is not None:
                for k in range(0, n_atoms, costs.shape[1]):
                    descent[:, k : k + costs.shape[1]] -= costs[first : first + step, : n_atoms - k]
            here = (rows >= first) & (rows < first + step)
            descent[rows[here] - first, columns[here]] = -np.inf
            kernels.note_peaks(descent, first, self.n_rows, peaks, places)
        self.starts, self.rows, self.values = kernels.renew(
            self.starts, self.rows, self.values, peaks, places, self.n_rows, self._penalties
        )
        columns = self.columns
        charges = self._penalties[columns]
        if costs is not None:
            charges += costs[self.rows, columns % costs.shape[1]]
        kernels.sweep(
            self.residual, self.problem.lag, self.dictionary.flat, self.dictionary.overlaps,
            self.starts, self.rows, self.values, charges, self._ratio, self._least,
            np.array(_DAMPINGS[min(self.n_rounds, len(_DAMPINGS) - 1)]),
        )  # fmt: skip
        self.n_rounds += 1
        return self.loss() + float(np.sum(charges * self.values, dtype=float))

    def loss(self) -> float:
        return float(np.sum(self.residual**2, dtype=float)) / 2

    def activations(self) -> sparse.csr_array:
        indices = (each.astype(np.int32) for each in (self.rows, self.starts))
        shape = (self.n_rows, len(self._penalties))
        H = sparse.csc_array((self.values, *indices), shape=shape).tocsr()
        H.eliminate_zeros()
        return H


def encode(problem: Problem, atoms: np.ndarray, max_iter: int, tol: float) -> tuple[Any, int]:
    """Return CSR activations in the solver's units, and how many sequences had not converged."""
    dictionary = Dictionary(atoms, problem.lag)

    def solve(sequence: int) -> tuple[sparse.csr_array, bool]:
        code, before = WorkingSet(problem, dictionary, sequence), np.inf
        for _ in range(max_iter):
            after = code.improve()
            enough = problem.tolerance(tol, after, sequence)
            if tol > 0 and before - after <= enough:
                return code.activations(), False
            before = after
        return code.activations(), True

    parts, are_open = zip(*problem.threads.map(solve, range(len(problem.lengths))), strict=True)
    return sparse.vstack(parts, "csr"), sum(are_open)


def improve(problem: Problem, atoms: np.ndarray, H: np.ndarray) -> None:
    """Run a round on dense activations, in place, or a few if they start at zero."""
    dictionary = Dictionary(atoms, problem.lag)

    def update(sequence: int) -> None:
        code = WorkingSet(problem, dictionary, sequence)
        code.start_from(H)
        for _ in range(1 if code.n_rounds else 3):
            code.improve()
        code.activations().toarray(out=H[code.frames])

    problem.threads.map(update, range(len(problem.lengths)))
