"""Parts of a corpus, on which atoms can be learned cheaply."""

from __future__ import annotations

import numpy as np

from skprim._solvers.problem import Objective, Problem
from skprim._utils.arrays import concatenated_ranges, offsets_of

_LEAST_ATOMS = 4  # lengths of an atom in a stretch, or its edges would dominate it


def excerpt(
    problem: Problem,
    n_frames: int,
    objective: Objective | None = None,
    n_stretches: int = 48,
    by_energy: float = 0.25,
) -> Problem:
    """Return the problem on about `n_frames`, in stretches from all over; or on all, if few more.

    A share of the stretches is spread over the energy and not the frames, to meet rare events.
    """
    objective = objective or problem.objective
    if len(problem.X) < 1.5 * n_frames:
        return problem if objective is problem.objective else problem.variant(objective=objective)
    length = max(n_frames // n_stretches, _LEAST_ATOMS * problem.shape[1])
    counts = np.maximum(problem.lengths // length, 1)
    sequence = np.repeat(np.arange(len(counts)), counts)
    index = concatenated_ranges(np.zeros_like(counts), counts)
    starts = problem.offsets[sequence] + problem.lengths[sequence] * index // counts[sequence]
    cuts = np.append(starts, len(problem.X))
    lengths = np.diff(cuts)
    energies = problem.moments(cuts)[1] if by_energy else lengths
    weights = np.cumsum(
        (1 - by_energy) * lengths / lengths.sum() + by_energy * energies / (energies.sum() or 1)
    )
    n_draws = max(2, round(n_frames / lengths.mean()))
    chosen = np.unique(np.searchsorted(weights, (np.arange(n_draws) + 0.5) / n_draws * weights[-1]))
    rows, offsets = (
        concatenated_ranges(starts[chosen], lengths[chosen]),
        offsets_of(lengths[chosen]),
    )
    if objective.sparseness is not None:  # it holds over a sequence, so do not cut one up
        offsets = offsets[np.flatnonzero(np.diff(sequence[chosen], prepend=-1, append=-1))]
    doubts = None if problem.doubts is None else problem.doubts[rows]
    return problem.variant(X=problem.X[rows], offsets=offsets, doubts=doubts, objective=objective)


def rehearsal(problem: Problem) -> Problem | None:
    """Return an excerpt for the first moves of a fit with a fixed budget, if one will do."""
    n_atoms, n_lags, n_features = problem.shape
    least = max(1024, 3 * n_atoms * n_lags, 64 * n_lags)
    # With atoms to spare, the first iteration fits well as it is.
    if problem.objective.multiplicative or n_atoms > 2 * n_features or len(problem.X) < 8 * least:
        return None
    return excerpt(problem, min(len(problem.X) // 8, 4 * least), n_stretches=16, by_energy=0)
