"""How well a finished factorisation explains the values that were observed."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from skprim._kernels.losses import subtract_from
from skprim._solvers import losses
from skprim._solvers.blocks import Block, buffer_like
from skprim._solvers.convolution import SPARSE, add_window_sums, density
from skprim._solvers.problem import Problem


class Assessment(NamedTuple):
    """What `assess` finds."""

    loss: float  # in the solver's units
    explained: float  # as `metrics.variance_explained`, but 0 for data that do not vary
    shares: np.ndarray  # each atom's part in that, summing to 1 unless no atom is used


def assess(problem: Problem, atoms: np.ndarray, H: Any) -> Assessment:
    """An atom's share is the covariance of its part of the model with the data, where positive."""
    convolution, beta, dtype = problem.convolution(atoms), problem.objective.beta, atoms.dtype
    if problem.doubts is None:
        means = problem.lengths @ problem.channel_means / len(problem.X)
    else:
        seen = problem.doubts == 0
        means = problem.X.sum(axis=0, dtype=float, where=seen) / np.maximum(seen.sum(axis=0), 1)
        means *= problem.gains[0]

    def measure(block: Block) -> tuple[np.ndarray, np.ndarray]:
        rows, data = block.rows_to_read(H), problem.data(block)
        if problem.doubts is not None:
            data[block.frames(problem.doubts, np.ones(len(problem.gains))) > 0] = np.nan
        model, centred = convolution.synthesize(rows, density(rows) < SPARSE), buffer_like(data)
        centred[:] = means.astype(dtype)
        deviations = subtract_from(data, centred)
        errors = subtract_from(data, model if beta == 2 else model.copy())
        frame_losses = errors if beta == 2 else losses.frame_losses(data, model, beta)
        sums = np.zeros_like(convolution.flat)
        add_window_sums(rows[block.owned], centred[block.owned.start :], block.n_lags, sums)
        totals = [block.sum_frames(each).sum() for each in (frame_losses, errors, deviations)]
        return np.array(totals), np.einsum("kp,kp->k", sums, convolution.flat, dtype=float)

    totals, covariances = zip(*problem.threads.map(measure, problem.layout.blocks), strict=True)
    (loss, error, deviation), covariance = sum(totals), problem.stretch.fold(sum(covariances))
    shares = np.maximum(covariance, 0) if np.max(covariance) > 0 else abs(covariance)
    varies = deviation > 100 * np.finfo(dtype).eps ** 2 * problem.energies.sum()
    return Assessment(loss, 1 - error / deviation if varies else 0.0, shares / (shares.sum() or 1))
