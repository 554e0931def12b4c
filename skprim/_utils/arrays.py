"""Index arithmetic on sequences that lie end to end, and means that skip NaN."""

import numpy as np
from numpy.typing import ArrayLike


def offsets_of(lengths: ArrayLike) -> np.ndarray:
    """Return 0 and the running totals of `lengths`."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def concatenated_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return `range(start, start + length)` for each pair, end to end."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def window_rows(offsets: np.ndarray, rows: ArrayLike, n_lags: int, lag: int) -> np.ndarray:
    """Return the frames that an atom activated at each of `rows` covers; -1 past its sequence."""
    sequence = np.searchsorted(offsets, rows, side="right")[:, None] - 1
    covered = np.asarray(rows)[:, None] - lag + np.arange(n_lags)
    return np.where((covered >= offsets[sequence]) & (covered < offsets[sequence + 1]), covered, -1)


def observed_mean(values: np.ndarray, empty: float = 0.0) -> np.ndarray:
    """Return the mean over the first axis of what is not NaN, and `empty` where everything is."""
    counts = len(values) - np.isnan(values).sum(axis=0)
    means = np.nansum(values, axis=0, dtype=np.float64) / np.maximum(counts, 1)
    return np.where(counts > 0, means, empty).astype(values.dtype)
