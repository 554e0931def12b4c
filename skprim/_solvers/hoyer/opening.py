"""Where dense descent starts, and how it takes its first steps."""

from __future__ import annotations

import numpy as np

from skprim._solvers.problem import Problem
from skprim._utils.arrays import concatenated_ranges

_RIPPLE = 0.2  # none leaves loud frames all the activity at first, and more misplaces events
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)  # so that no two frames start equal


def rippled_activations(problem: Problem, atoms: np.ndarray) -> np.ndarray:
    """Return the constant that gives the right mean, with a ripple that spreads atoms over time."""
    times = _GOLDEN_ANGLE * concatenated_ranges(0 * problem.lengths, problem.lengths)
    phases = np.arange(len(atoms)) * 2**0.5
    rows, columns = (np.array([x**0, np.cos(x), np.sin(x)]) for x in (times, phases))
    rows *= np.repeat(problem.means, problem.lengths) * atoms.shape[2] / (atoms.sum() or np.inf)
    columns[1:] *= _RIPPLE
    return np.einsum("in,ik->nk", rows.astype(atoms.dtype), columns.astype(atoms.dtype))


def whitened(atoms: np.ndarray) -> np.ndarray:
    """Return atoms whose correlation with the residual is a safe step on a like problem.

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
    return (whole / (curvature or 1)).astype(atoms.dtype)
