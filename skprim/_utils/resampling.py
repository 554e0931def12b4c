"""The one way to change a frame rate."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache

import numpy as np

from skprim._utils.limits import check_memory

REACH = 16  # the filter's half-length, in frames of the slower rate
_CUTOFF = 0.95  # of the new Nyquist frequency, so that the filter is shut just above it
_LARGEST_TERM = 100_000  # of the ratio of rates; any two rates of sound are exact


def resample(x: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    """Return ``ceil(len(x) * new_rate / rate)`` frames, the first at the time of ``x[0]``.

    Time runs along the first axis. What the new rate cannot hold is filtered out. Offsets and
    slopes pass unchanged, at the ends too. A new frame is NaN if an old one beside it is.
    """
    ratio = Fraction(min(rate, new_rate) / max(rate, new_rate)).limit_denominator(_LARGEST_TERM)
    if ratio == 1:
        return x
    if ratio == 0:
        raise ValueError(f"{rate:g} Hz is too far from {new_rate:g} Hz. Check the unit of time.")
    from scipy.signal import resample_poly  # slow to import

    up, down = (ratio if new_rate < rate else 1 / ratio).as_integer_ratio()
    check_memory(8.0 * x.size * up / down, f"Resampling to {new_rate:g} Hz", "Check the rates")
    columns = x.reshape(len(x), -1).astype(np.result_type(x, np.float32), copy=False)
    missing = np.isnan(columns)
    if has_gaps := missing.any():
        columns = bridge_gaps(columns.copy(), missing)
    # Filtering about the first frame keeps a constant channel exactly constant.
    result = columns[:1] + resample_poly(
        columns - columns[:1],
        up,
        down,
        window=_low_pass(up, down).astype(columns.dtype),
        padtype="antireflect" if len(x) > 1 else "constant",
    )
    if has_gaps:
        at = np.minimum(np.arange(len(result)) * down, (len(x) - 1) * up)
        result[missing[at // up] | missing[-(-at // up)]] = np.nan
    return result.reshape(-1, *x.shape[1:])


def bridge_gaps(x: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Fill gaps in place with straight lines, so that a filter neither spreads NaN nor rings."""
    for channel in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)):
        gap, known = np.flatnonzero(missing[:, channel]), np.flatnonzero(~missing[:, channel])
        x[gap, channel] = np.interp(gap, known, x[known, channel])
    return x


@lru_cache(maxsize=4)
def _low_pass(up: int, down: int) -> np.ndarray:
    from scipy.signal import firwin

    cutoff = _CUTOFF / down if down > up else 1 / up
    taps = firwin(2 * REACH * max(up, down) + 1, cutoff, window=("kaiser", 6.0))
    # With unequal gains in its phases, the filter would turn an offset into a ripple.
    phase = np.arange(len(taps)) % up
    return taps / (up * np.bincount(phase, taps)[phase])
