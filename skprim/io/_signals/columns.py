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
_MOST_EVENT_COLUMNS = 4
EVENTS_REMEDY = (
    "It lists events, each with a unit and a time, and is not a signal. Count them in bins with "
    "read_spikes and bin_spikes (--spikes)."
)


def is_counter(values: np.ndarray, is_expected: bool = False) -> bool:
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
    if is_expected and not np.any(x % 1):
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
    return bool(is_rough and spread <= step / 2)


def event_columns(columns: Sequence[np.ndarray]) -> tuple[int, int] | None:
    """Return the columns of the units and of the times, if each row is an event such as a spike."""
    if len(columns) > _MOST_EVENT_COLUMNS:
        return None
    usable = [i for i, x in enumerate(columns) if np.all(np.abs(x) < 1e30)]
    pairs = permutations(usable, 2)
    return next(((a, b) for a, b in pairs if _are_events(columns[a], columns[b])), None)


def _are_events(units: np.ndarray, times: np.ndarray) -> bool:
    if np.any(units % 1) or len(np.unique(times)) < 0.8 * len(times):
        return False
    if len(np.unique(units)) > 0.8 * len(units) or is_counter(times):
        return False
    steps = np.diff(times)
    if np.mean(steps >= 0) < 0.75:
        return False
    # A channel of whole numbers on an uneven clock changes little from one frame to the next.
    if np.all(steps >= 0) and np.mean(np.abs(np.diff(units))) < np.std(units) / 2:
        return False
    steps = steps[steps > 0]
    return len(steps) >= _LEAST_STEPS and np.median(np.abs(np.diff(steps))) > np.median(steps) / 2


def mark_counters(trials: list[Signal]) -> list[Signal]:
    """Leave a matrix's counters and clocks out of its `positions`, and refuse a list of events."""
    names, columns = trials[0].channels, list(trials[0].data[:SAMPLE].T)
    if event_columns(columns):
        raise ValueError(EVENTS_REMEDY)
    counters = [name for name, x in zip(names, columns, strict=True) if is_counter(x)]
    if len(counters) in (0, len(columns)):
        return trials
    warnings.warn(
        f"Columns that count evenly are not taken for channels: {', '.join(counters)}. Name them "
        "in channels= (--channels) if they are.",
        stacklevel=2,
    )
    kept = [tuple(name for name in x.channels if name not in counters) for x in trials]
    return [replace(x, positions=own) for x, own in zip(trials, kept, strict=True)]
