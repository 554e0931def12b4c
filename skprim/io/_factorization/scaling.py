"""From values in a file's units to ones that do not depend on the origin."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skprim.features._sensors import find_dead, usual_range
from skprim.metrics import squared_deviations

_RESTING = 0.25  # how far up its range the median of a channel at rest may lie
_POSTURE = 0.2  # of its range, in which it spends half its time; 0.33 for Gaussian noise
_FLAT = 1e-3  # of the strongest muscle's peak: an electrode that has come off
_USUAL_RATE = 100.0
_ELSEWHERE = 2  # ranges above the others, at which a recording must have another origin


def choose_scaling(recordings: Sequence[np.ndarray]) -> str:
    """Measure from where most channels rest: their "floor", a posture ("split"), or nowhere.

    Spectra, counts and envelopes rest at their floor, and scaling would blow up the quiet ones.
    """
    shares = []
    for column in (x for data in recordings for x in data.T if not np.isnan(x).all()):
        q = np.quantile(column[~np.isnan(column)], [0.02, 0.25, 0.5, 0.75, 0.98])
        shares += [np.array([q[2] - q[0], q[3] - q[1]]) / (q[4] - q[0])] if q[4] > q[0] else []
    height, spread = np.median(shares or [[0, 0]], axis=0)
    return "floor" if height <= _RESTING else "split" if spread < _POSTURE else "range"


def without_wild_values(data: np.ndarray, scaling: str) -> np.ndarray:
    """Make the likes of -9999 missing. A channel at rest may burst to any height."""
    if scaling in ("none", "peak"):
        return data
    median, radius = usual_range(data)
    distance = median - data if scaling == "floor" else abs(data - median)
    return np.where(distance > radius, np.nan, data)


def offset_and_scale(
    recordings: Sequence[np.ndarray], scaling: str, rate: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each channel's lowest value, median or 0, and its widest range, peak or 1."""
    lows = np.array([np.fmin.reduce(x) for x in recordings], dtype=float)
    offset, scale = np.nan_to_num(np.fmin.reduce(lows)), np.ones(lows.shape[1])
    if scaling == "peak":
        peaks = np.fmax.reduce([np.fmax.reduce(x) for x in recordings]).astype(float)
        is_flat = ~(peaks > _FLAT * np.fmax.reduce(peaks))
        return 0 * offset, np.where(is_flat, np.fmax.reduce(peaks) or 1, peaks)
    if scaling == "split":
        medians = np.sort([_medians(x) for x in recordings], axis=0)  # NaN comes last
        middle = np.maximum(np.isfinite(medians).sum(axis=0) - 1, 0) // 2
        offset = np.nan_to_num(medians[middle, np.arange(len(middle))])
    elif scaling != "range":
        return offset * (scaling == "floor"), scale
    above = [x - low for x, low in zip(recordings, lows, strict=True)]
    spans = np.nan_to_num(np.fmax.reduce([np.fmax.reduce(x) for x in above]))
    variances = squared_deviations(frames := np.concatenate(above)) / len(frames)
    is_still = (spans == 0) | find_dead(above, variances, rate or _USUAL_RATE)
    return offset, np.where(is_still, spans.max() or 1, spans)


def floor_of(data: np.ndarray, offset: np.ndarray, scale: np.ndarray, scaling: str) -> np.ndarray:
    """Return `offset`, or a channel's own if it has another origin or would become negative."""
    if scaling == "split":
        median = _medians(data)
        return np.where(abs(median - offset) > _ELSEWHERE * scale, median, offset)
    low = np.fmin.reduce(data)
    is_elsewhere = (low > offset + _ELSEWHERE * scale) & (scaling == "range")
    return np.where((low < offset) | is_elsewhere, low, offset)


def _medians(data: np.ndarray) -> np.ndarray:
    return np.ma.median(np.ma.masked_invalid(data), axis=0).astype(float).filled(np.nan)
