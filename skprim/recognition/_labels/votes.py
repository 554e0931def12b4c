"""From likelihoods, with a column for each part of each class, to classes."""

import numpy as np

from skprim._core.batch import Batch
from skprim._kernels.pooling import span_means
from skprim.features._intervals import interval_rows, interval_spans

# Of a frame's likelihood, shared among the columns: no one frame can veto a class.
_FLOOR = 0.1


def classify_frames(likelihoods: Batch, n_parts: int) -> np.ndarray:
    """Return each frame's class: that whose parts together are likeliest."""
    frames = likelihoods.frames
    return frames.reshape(len(frames), -1, n_parts).sum(axis=2).argmax(axis=1)


def classify_intervals(likelihoods: Batch, n_parts: int) -> np.ndarray:
    """Return each interval's class: that whose parts, in order, have the best mean log share."""
    frames = likelihoods.frames
    totals = frames.sum(axis=1, keepdims=True)
    logs = frames / np.where(totals > 0, totals, 1)
    logs += _FLOOR / frames.shape[1]
    np.log(logs, out=logs)
    starts, stops = interval_spans(*interval_rows(likelihoods), n_parts, ())
    means = np.empty((len(starts), n_parts * frames.shape[1]), frames.dtype)
    span_means(logs, starts, stops, False, means)
    return np.einsum("ipcp->ic", means.reshape(len(means), n_parts, -1, n_parts)).argmax(axis=1)
