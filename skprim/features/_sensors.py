"""What recordings show of their sensors: wild values, dead channels, and movement."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from skprim._utils.resampling import bridge_gaps

_WILD = 8  # radii from the other values; no movement leaves so wide a gap
_RARE = 0.01  # the share of a channel that glitches of different sizes may take
_MARKERS = (999, 9999, 99999, 999999, 32767, 32768, 65535)  # of either sign
_FEWEST_VALUES = 50  # with fewer, a gap may be chance
_DEAD = 0.03  # of the standard deviation of the larger channels
_NOISE_SECONDS = 0.03  # noise forgets its value in this time, and movement does not
_MOVEMENT_SECONDS = 0.1
_MOVING = (0.1, 0.3)  # squared change in that time, in variances: rest below, movement above
WILD_WARNING = (
    "{} values lie far outside the range of the others, as a marker such as -9999 does. They were "
    "replaced by straight lines between their neighbours."
)


def usual_range(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each channel's median, and how far from it the values go that are not wild.

    Wild values lie beyond a wide gap, and are rare or all one marker, such as -9999. Quantiles
    would not do: in a recording that is mostly rest, they call all movement wild.
    """
    columns = [x if len(x) else np.zeros(1) for x in (x[~np.isnan(x)] for x in frames.T)]
    medians = np.array([np.median(x) for x in columns], dtype=np.float64)
    distances = [np.sort(abs(x - median)) for x, median in zip(columns, medians, strict=True)]
    typical = np.median([d[len(d) // 2] for d in distances])
    radii = []
    for d in distances:
        inside = np.maximum(d, typical)
        gaps = np.flatnonzero((d[1:] > _WILD * inside[:-1]) & (inside[:-1] > 0))
        rare = len(d) - 1 - gaps <= max(1, _RARE * len(d))
        gaps = gaps[(gaps >= len(d) // 2) & (rare | ((d[gaps + 1] == d[-1]) & (d[gaps] > 0)))]
        radii.append(inside[gaps[0] if len(gaps) and len(d) >= _FEWEST_VALUES else -1])
    return medians, np.array(radii, dtype=np.float64)


def without_markers(x: np.ndarray) -> np.ndarray:
    """Make the usual markers missing, however many there are, if all else is far from them."""
    marked = np.isin(abs(x), _MARKERS)
    if not marked.any():
        return x
    others = np.where(marked, np.nan, x)
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    gaps = np.maximum(low - x, x - high)
    return np.where(marked & (gaps > np.maximum(high - low, abs(x) / 2)), np.nan, x)


def without_wild(x: np.ndarray, median: np.ndarray, radius: np.ndarray) -> tuple[np.ndarray, int]:
    """Return a sequence with its wild values bridged, and their number."""
    reach = np.where(radius > 0, _WILD * radius, np.inf)
    distances = abs(x - median)
    if not (distances > reach).any():
        return x, 0
    # A sequence may have an origin of its own, so measure from its most ordinary value.
    nearest = np.nan_to_num(distances, nan=np.inf).argmin(axis=0)
    stuck = np.fmin.reduce(x) == np.fmax.reduce(x)
    wild = abs(x - np.where(stuck, median, x[nearest, np.arange(x.shape[1])])) > reach
    filled = bridge_gaps(np.where(wild, median, x), wild | np.isnan(x))
    return np.where(wild, filled, x), int(wild.sum())


def find_dead(sequences: list[np.ndarray], variances: np.ndarray, rate: float) -> np.ndarray:
    """Return which channels hold only faint noise. A smooth small one just has other units."""
    dead = variances < _DEAD**2 * np.quantile(variances, 0.75)
    if dead.any():
        lag = max(round(_NOISE_SECONDS * rate), 1)
        steps = np.concatenate([x[lag:, dead] - x[:-lag, dead] for x in sequences])
        dead[dead] = np.nansum(steps**2, axis=0) > variances[dead] * np.isfinite(steps).sum(axis=0)
    return dead


def movement(x: np.ndarray, precisions: np.ndarray, rate: float) -> np.ndarray:
    """Return for each frame 0 at rest, up to 1 in movement. Dead channels have no precision."""
    width = max(round(_MOVEMENT_SECONDS * rate), 1)
    filled = np.nan_to_num(bridge_gaps(x.copy(), np.isnan(x)))
    change = ndimage.correlate1d(filled, np.repeat([-1, 1], width) / width, axis=0)
    speed = (change**2 * precisions).sum(axis=1) / max(np.count_nonzero(precisions), 1)
    return np.interp(speed, _MOVING, (0, 1))
