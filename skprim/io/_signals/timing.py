"""From time stamps to a rate, and from several rates to one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skprim.io._signals.signal import Signal, check_frames

_LONGEST_JUMP = 100  # frames between a stray time stamp and the recording
_MOST_SKIPPED = 10  # frames skipped for each frame recorded


def timed_signal(data: np.ndarray, channels: tuple[str, ...], times: np.ndarray) -> Signal:
    """Find the rate from time stamps. Frames skipped on an even grid become missing frames."""
    times = times.astype(np.float64)
    wrong = ~(np.abs(times) < 1e12)
    wrong[1:] |= ~(times[1:] > times[:-1] + 1e-9)
    if wrong.any():
        frame = wrong.argmax()
        raise ValueError(
            f"The time of frame {frame + 1} is {times[frame]:g}. Times must be present and must "
            "increase: keep one recording in a file, and save times with enough decimals."
        )
    if len(times) < 2:
        return Signal(data, None, channels, float(times.sum()))
    start, span, steps = float(times[0]), float(times[-1] - times[0]), np.diff(times)
    usual_step = steps[steps < 1.75 * np.quantile(steps, 0.5, method="lower")].mean()
    index = np.concatenate([[0], np.cumsum(np.maximum(np.round(steps / usual_step), 1))])
    _check_jumps(index)
    period, lead = np.polyfit(index, times - start, 1)
    rate, jitter = 1 / period, np.abs((times - start - lead) / period - index).max()
    if jitter > 0.3:
        return Signal(data, None, channels, start, times)
    data = spread_out(data, index)
    return Signal(data, _roundest(rate, max(2 * jitter / span, 1e-6 * rate)), channels, start)


def _roundest(value: float, tolerance: float) -> float:
    """Return the number with the fewest decimals that rounded time stamps cannot tell apart."""
    candidates = (float(round(value, digits)) for digits in range(9))
    return next((x for x in candidates if x and abs(x - value) <= tolerance), float(value))


def spread_out(data: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Put each row at its frame number, with NaN in the frames between."""
    if index[-1] < len(data):
        return data
    _check_jumps(index)
    check_frames(index[-1] + 1, data.shape[1])
    filled = np.full((int(index[-1]) + 1, data.shape[1]), np.nan, data.dtype)
    filled[index.astype(np.int64)] = data
    return filled


def _check_jumps(index: np.ndarray) -> None:
    jumps = np.diff(index)
    at = int(jumps.argmax())
    is_stray = at in (0, len(jumps) - 1) or index[-1] > _MOST_SKIPPED * len(index)
    if is_stray and jumps[at] > _LONGEST_JUMP:
        raise ValueError(
            f"Its time or count jumps by {jumps[at]:,.0f} frames after row {at + 1:,} of "
            f"{len(index):,}. Correct or delete a stray row, or save each recording in a file."
        )


def side_by_side(parts: Sequence[Signal]) -> Signal:
    """Join sensors that have clocks of their own, at the fastest one's rate."""
    if len(parts) == 1:
        return parts[0]
    rate, start = max(part.rate or 0 for part in parts), min(part.start for part in parts)
    if not rate or any(part.rate is None and part.times is None for part in parts):
        raise ValueError(
            "Its channels have different clocks, and no even rate. Choose those of one clock "
            "with channels= (--channels)."
        )
    blocks = [(round((part.start - start) * rate), part.interpolate(rate).data) for part in parts]
    names = tuple(name for part in parts for name in part.channels)
    n_frames = max(lead + len(x) for lead, x in blocks)
    check_frames(n_frames, len(names))
    pads = ((x, ((lead, n_frames - lead - len(x)), (0, 0))) for lead, x in blocks)
    return Signal(np.hstack([np.pad(*x, constant_values=np.nan) for x in pads]), rate, names, start)
