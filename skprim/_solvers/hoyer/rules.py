"""What both methods ask of a sequence's activations, and when they stop."""

from __future__ import annotations

from typing import Any

import numpy as np

from skprim._solvers.problem import Problem

_VISIBLE = 0.2  # the least share of an atom's energy that must fall within its sequence
_LEAST_GAIN = 0.6  # times tol, of the variation: near an exact fit, smaller gains go on for long


def constraints(problem: Problem, sequences: Any, n_rows: Any) -> tuple[Any, Any]:
    """Return the ratio of L1 to L2 norm, never quite a constant's, and the least L2 norm.

    Only a penalty lets an atom's activations vanish, for then they have no sparseness.
    """
    root = np.sqrt(n_rows)
    ratio = np.minimum(root - problem.objective.sparseness * (root - 1), root * (1 - 1e-7))
    return ratio, 1e-6 * problem.means[sequences] * (not problem.alpha.any())


class Overhangs:
    """The activations near a sequence's ends whose atom lies almost wholly outside it.

    A spike there costs nothing, and gives its column any sparseness while the rest stays dense.
    """

    def __init__(self, atoms: np.ndarray, lag: int) -> None:
        energies = np.cumsum(np.einsum("ktf,ktf->tk", atoms, atoms), axis=0)
        visible = np.vstack([energies[lag:-1][::-1], energies[-1] - energies[:lag][::-1]])
        rows, self._columns = np.nonzero(visible < _VISIBLE * energies[-1])
        self._rows, self._n_lags = rows - len(energies[lag:-1]), len(energies)  # ends count from -1

    def within(self, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return their rows and columns, in those sequences that are long enough to spare them."""
        bounds = bounds[bounds[:, 1] - bounds[:, 0] >= 2 * self._n_lags]
        rows = np.where(self._rows < 0, bounds[:, 1:], bounds[:, :1]) + self._rows
        return rows.ravel(), np.tile(self._columns, len(bounds))


def tolerance(problem: Problem, tol: float, objectives: Any, sequences: Any) -> Any:
    """As `Problem.tolerance`, with a floor."""
    variation = problem.variations.sum() if sequences is None else problem.variations[sequences]
    return np.maximum(problem.tolerance(tol, objectives, sequences), _LEAST_GAIN * tol * variation)
