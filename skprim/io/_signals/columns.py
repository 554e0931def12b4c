"""Columns that are not channels, told by their values: counters, clocks and lists of events."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from skprim.io._signals.signal import Signal

SAMPLE = 2000  # rows that show what a column is
_LEAST_STEPS = 7  # fewer may be even, or uneven, by chance
_MANY_STEPS = 30  # no noise rises so often in a row
_MOST_EVENT_COLUMNS = 4
EVENTS_REMEDY = (
    "It lists events, each with a unit and a time, and is not a signal. Count them in bins with "
    "read_spikes and bin_spikes (--spikes)."
)


def counting_columns(columns: dict[int, np.ndarray], clock: np.ndarray | None = None) -> list[int]:
    """Return the counters and clocks. Beside a clock, a ramp with a pace of its own is data."""
    found = []
    for i, x in columns.items():
        if not is_counter(x, may_be_uneven=i == 0 and clock is None):
            continue
        x = x[np.isfinite(x)]
        steps, is_whole = np.diff(x), not np.any(x % 1)
        if clock is None:
            clock = None if is_whole else x
        elif not (is_whole and (np.median(steps[steps > 0]) == 1 or np.ptp(steps) == 0)):
            with np.errstate(all="ignore"):
                decades = np.log10(np.ptp(x) / np.ptp(clock))
            if not abs(decades - np.round(decades)) < 1e-3:  # or else the time in another unit
                continue
        found.append(i)
    return found


def is_counter(values: np.ndarray, is_expected: bool = False, may_be_uneven: bool = False) -> bool:
    """Whether values count frames or time. They may skip, jitter, be rounded or start again.

    Less evidence is asked of a column whose name says so.
    """
    x = values[np.isfinite(values)].astype(np.float64)
    if len(x) < 2 or np.abs(x).max() > 1e30:
        return False
    steps = np.diff(x)
    forward, restarts = steps[steps > 0], x[1:][steps < 0]
    if np.any(restarts > x.min()):
        return False
    if is_expected and not np.any(x % 1) and (steps.all() or not len(restarts)):
        return True
    if len(forward) < max(_LEAST_STEPS, 2 * len(restarts)):
        return False
    holds = np.diff(np.flatnonzero(np.r_[True, steps != 0, True]))
    if holds.max() > (1 if len(restarts) else holds[1:-1].min() + 1):
        return False
    step = np.median(forward)
    spread = np.median(np.abs(forward - step))
    # The steps of a movement in one direction change smoothly. A clock's jitter does not.
    is_rough = np.median(np.abs(np.diff(forward))) >= spread / 2 - 1e-6 * step
    if len(forward) >= _MANY_STEPS and spread > 1e-6 * step:
        # Noise makes any steps rough, but a movement keeps its pace for some frames.
        signs = np.sign(forward - step)
        persistence = min(np.mean(signs[lag:] * signs[:-lag]) for lag in (2, 3))
        is_rough &= persistence < max(0.25, 3 / np.sqrt(len(signs)))
    is_rising = may_be_uneven and len(forward) == len(steps) >= _MANY_STEPS
    return bool(is_rough and (spread <= step / 2 or is_rising))


def event_columns(columns: Sequence[np.ndarray]) -> tuple[int, int] | None:
    """Return the columns of the units and of the times, if each row is an event such as a spike."""
    if len(columns) > _MOST_EVENT_COLUMNS:
        return None
    usable = [i for i, x in enumerate(columns) if np.all(np.abs(x) < 1e30)]
    pairs = permutations(usable, 2)
    return next(((a, b) for a, b in pairs if _are_events(columns[a], columns[b])), None)


def _are_events(units: np.ndarray, times: np.ndarray) -> bool:
    if np.any(units % 1) or len(np.unique(units)) > 0.8 * len(units) or is_counter(times):
        return False
    steps = np.diff(times)
    if np.mean(steps >= 0) < 0.75:
        return False
    # A channel of whole numbers on an uneven clock changes little from one frame to the next.
    if np.all(steps >= 0) and np.mean(np.abs(np.diff(units))) < np.std(units) / 2:
        return False
    if (n_times := len(np.unique(times))) < 0.8 * len(times):  # events may share a tick
        return n_times >= _MANY_STEPS and steps.min() >= 0 and len(np.unique(units)) > _LEAST_STEPS
    steps = steps[steps > 0]
    return len(steps) >= _LEAST_STEPS and np.median(np.abs(np.diff(steps))) > np.median(steps) / 2


def mark_counters(trials: list[Signal]) -> list[Signal]:
    """Leave a matrix's counters and clocks out of its `positions`, and refuse a list of events."""
    names, columns = trials[0].channels, list(trials[0].data[:SAMPLE].T)
    if event_columns(columns):
        raise ValueError(EVENTS_REMEDY)
    counters = [names[i] for i in counting_columns(dict(enumerate(columns)))]
    if len(counters) in (0, len(columns)):
        return trials
    warnings.warn(
        f"Columns that count evenly are not taken for channels: {', '.join(counters)}. Name them "
        "in channels= (--channels) if they are.",
        stacklevel=2,
    )
    kept = [tuple(name for name in x.channels if name not in counters) for x in trials]
    return [replace(x, positions=own) for x, own in zip(trials, kept, strict=True)]
