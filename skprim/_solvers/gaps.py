"""Keeping the model sensible where values are missing.

If a gap simply counts for nothing, a solver fits the little of an atom that is in view with a huge
activation. So each gap gets a guess from its own channel, which counts as a weak observation: the
less the model leaves unexplained, and the less sure the guess, the weaker.
"""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from scipy import fft

from skprim._kernels.blocks import START, STOP
from skprim._solvers.blocks import Block, buffer_like, read_only
from skprim._utils.arrays import observed_mean

if TYPE_CHECKING:
    from skprim._solvers.problem import Problem


def _optimism(n_atoms: int, n_features: int) -> float:
    """By how much a model's squared error in a gap exceeds that on the values it was fitted to.

    This is generalised cross-validation's factor, capped, and doubled as recordings call for.
    """
    return 2 / (1 - min(n_atoms / n_features, 0.75)) ** 2


def _autocorrelation(x: np.ndarray, seen: np.ndarray, variance: float) -> np.ndarray:
    """Of centred frames with zeros in their gaps, at each distance; never rising, never negative.

    It comes from squared differences, which stay exact for smooth data however many are missing.
    """
    size = fft.next_fast_len(2 * len(x), real=True)
    differences = pairs = np.zeros(size // 2 + 1)
    step = max(1, 2**18 // size)
    for first in range(0, x.shape[1], step):
        part = x[:, first : first + step].astype(float)
        values, squares, marks = (
            fft.rfft(each, size, axis=0) for each in (part, part**2, seen[:, first : first + step])
        )
        differences = differences + ((squares * marks.conj()).real - abs(values) ** 2).sum(axis=1)
        pairs = pairs + (abs(marks) ** 2).sum(axis=1)
    differences, pairs = (fft.irfft(each, size)[: len(x) + 1] for each in (differences, pairs))
    found = 1 - differences / np.maximum(pairs, 1) / variance
    return np.clip(np.minimum.accumulate(np.where(pairs > 0.5, found, 1)), 0, 1)


def _guess(x: np.ndarray, doubts: np.ndarray, profile: np.ndarray) -> float:
    """Fill one sequence's gaps, and write each guess's expected error as a share of the variance.

    A guess is the straight line across the gap, shrunk towards the mean as least squares asks.
    Returns that variance.
    """
    seen, n_frames = ~np.isnan(x), len(x)
    rows, channels = np.nonzero(~seen)
    has_any, means = seen.any(axis=0), observed_mean(x)
    means[~has_any] = profile[~has_any] * (means.sum() / (profile[has_any].sum() or np.inf))
    centred = np.where(seen, x - means, 0)
    spread = np.einsum("nf,nf->", centred, centred, dtype=float) / max(seen.sum(), 1)
    correlation = _autocorrelation(centred, seen, spread) if spread else np.zeros(n_frames + 1)
    numbers = np.arange(n_frames, dtype=np.int32)[:, None]
    before = np.maximum.accumulate(np.where(seen, numbers, -1))[rows, channels]
    after = np.minimum.accumulate(np.where(seen, numbers, n_frames)[::-1])[::-1][rows, channels]
    to_after = np.where(before < 0, 1, (rows - before) / (after - before) * (after < n_frames))
    to_before = 1 - to_after
    line = to_before * centred[before, channels] + to_after * centred[after % n_frames, channels]
    covariance = to_before * correlation[rows - before] + to_after * correlation[after - rows]
    covariance *= has_any[channels]
    span = np.minimum(after - before, n_frames)
    variance = 1 - 2 * to_before * to_after * (1 - correlation[span])
    trust = np.minimum(covariance / variance, 1)
    x[rows, channels] = means[channels] + trust * line
    doubts[rows, channels] = np.maximum(1 - trust * (2 * covariance - trust * variance), 1e-6)
    return spread


def guess_gaps(
    X: np.ndarray, offsets: np.ndarray, profile: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `X` with a guess in each gap, and how doubtful each value is: 0 if it was observed.

    A channel that a sequence lacks altogether stands to its others as in `profile`.
    """
    guessed, doubts = X.copy(), np.zeros_like(X)
    for start, stop in pairwise(offsets):
        if np.isnan(guessed[start:stop].min()):
            _guess(guessed[start:stop], doubts[start:stop], profile)
    return guessed, read_only(doubts)


def fill(X: np.ndarray, model: np.ndarray, offsets: np.ndarray, n_atoms: int) -> np.ndarray:
    """Fill gaps by two guesses, favouring the surer: of the data, and of what the model misses."""
    result, none = X.copy(), np.zeros(X.shape[1])
    for rows in map(slice, offsets[:-1], offsets[1:]):
        if (gaps := np.isnan(X[rows])).any():
            alone, missed = X[rows].astype(float), (X[rows] - model[rows]).astype(float)
            doubts = np.zeros((2, *gaps.shape))
            doubts[0] *= _guess(alone, doubts[0], none)
            doubts[1] *= _guess(missed, doubts[1], none) * _optimism(n_atoms, X.shape[1])
            errors = doubts[:, gaps] ** 2
            trust = np.divide(errors[1], errors.sum(axis=0), out=errors[1], where=errors[1] > 0)
            modelled = (model[rows] + missed)[gaps]
            result[rows][gaps] = np.maximum(modelled + trust * (alone[gaps] - modelled), 0)
    return result


def filled(problem: Problem, block: Block, data: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Return a block's data with each guess moved towards the model.

    A beta divergence's gradient is linear in the data, so this weights the guesses in any solver.
    """
    if problem.doubts is None:
        return data
    doubts = block.frames(problem.doubts, np.ones(len(problem.gains)), outside=0)
    result = np.subtract(model, data, out=buffer_like(data))
    errors = np.fmax(result * result, 0) * (doubts == 0)
    n_values = (block.pieces[:, STOP] - block.pieces[:, START]) * data.shape[1]
    variances = n_values * problem.variances[block.sequences]
    unexplained = block.sum_frames(np.einsum("nf->n", errors)) / variances
    unexplained *= _optimism(problem.shape[0], problem.shape[2])
    rivals = (unexplained + 1e-12).astype(data.dtype)[block.piece_of_frames(), None]
    result *= doubts / (doubts + rivals)
    result += data
    return np.maximum(result, 0, out=result)
