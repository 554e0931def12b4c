"""From values in a file's units to non-negative ones that do not depend on the origin."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skprim.features._sensors import find_dead, usual_range
from skprim.metrics import squared_deviations

_RESTING = 0.25  # how far up its range the median of a channel at rest may lie
_USUAL_RATE = 100.0
_ELSEWHERE = 2  # ranges above the others, at which a recording must have another origin


def choose_scaling(recordings: Sequence[np.ndarray]) -> str:
    """Return "floor" if most channels rest at their lowest value, and else "range".

    Spectra, spike counts and envelopes do, and scaling each channel would blow up the quiet ones.
    """
    shares = []
    for column in (x for data in recordings for x in data.T if not np.isnan(x).all()):
        low, median, high = np.nanquantile(column, [0.02, 0.5, 0.98])
        shares += [(median - low) / (high - low)] if high > low else []
    return "range" if shares and np.median(shares) > _RESTING else "floor"


def without_wild_values(data: np.ndarray, scaling: str) -> np.ndarray:
    """Make the likes of -9999 missing. A channel at rest may burst to any height."""
    if scaling == "none":
        return data
    median, radius = usual_range(data)
    distance = abs(data - median) if scaling == "range" else median - data
    return np.where(distance > radius, np.nan, data)


def offset_and_scale(
    recordings: Sequence[np.ndarray], scaling: str, rate: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each channel's lowest value and its widest range in a recording, or 0 and 1."""
    lows = np.array([np.fmin.reduce(x) for x in recordings], dtype=float)
    offset, scale = np.nan_to_num(np.fmin.reduce(lows)), np.ones(lows.shape[1])
    if scaling != "range":
        return offset * (scaling == "floor"), scale
    above = [x - low for x, low in zip(recordings, lows, strict=True)]
    spans = np.nan_to_num(np.fmax.reduce([np.fmax.reduce(x) for x in above]))
    variances = squared_deviations(frames := np.concatenate(above)) / len(frames)
    is_still = (spans == 0) | find_dead(above, variances, rate or _USUAL_RATE)
    return offset, np.where(is_still, spans.max() or 1, spans)


def floor_of(data: np.ndarray, offset: np.ndarray, scale: np.ndarray, scaling: str) -> np.ndarray:
    """Return `offset`, or a channel's own lowest value if that is lower or has another origin."""
    low = np.fmin.reduce(data)
    is_elsewhere = (low > offset + _ELSEWHERE * scale) & (scaling == "range")
    return np.where((low < offset) | is_elsewhere, low, offset)
