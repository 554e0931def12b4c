"""Which columns of a table are channels, and which give the time."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace
from itertools import groupby

import numpy as np

from skprim.io._cells import is_missing, is_word, parse_numbers, to_float
from skprim.io._signals.columns import (
    EVENTS_REMEDY,
    SAMPLE,
    counting_columns,
    event_columns,
    is_counter,
)
from skprim.io._signals.signal import Channels, Signal, channel_indices, check_rate
from skprim.io._signals.tables.layout import Table
from skprim.io._signals.timing import side_by_side, spread_out, timed_signal

_PER_SECOND = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e9),
    "min": 1 / 60,
}
_UNITS = "|".join(_PER_SECOND)
_TIME = re.compile(
    rf"(time ?stamps?|times?|t\b|t_|.*time series|x(?=\[)|(?=sec))[\W_]*(in )?({_UNITS})?\W*"
)
_UNIT = re.compile(rf"(?:[^/]*[^\w/]|[^/]*_|time|timestamp)?({_UNITS})\W*")
_COUNTER = re.compile(
    r"(index|(sub ?)?frames?|samples?|trial|unnamed: 0|#)[\W_]*(n[or]|number)?\W*"
)
SPIKE_UNIT = re.compile(r"(spike.?)?(neuron|unit|cluster|cell|channel|id)s?.?(id|index|number)?")
SPIKE_TIME = re.compile(r"(spike.?)?(t|times?|time.?stamps?)([\W_].*)?")
_LATEST = 1e11  # seconds; a larger time stamp is in another unit


def table_signal(table: Table, channels: Channels | None, is_rate_given: bool) -> Signal:
    """Take a column per channel. Columns that are not chosen may hold anything."""
    samples = sample_columns(table)
    if channels is None and _lists_events(table, samples):
        raise ValueError(EVENTS_REMEDY)
    text = [i for i in samples if is_text(table.columns[i])]
    clocks, counters = _clocks_and_counters(table, samples, text, is_rate_given, channels is None)
    if table.empty_lines and not clocks and not counters:
        raise ValueError(
            f"Line {table.empty_lines[0]} is a row of empty cells, which may be a missing frame or "
            "just a gap. Delete it, or pass header= (--header) to make every row a frame."
        )
    named = _choose(table, list(samples), text, [*clocks], counters, channels)
    wanted = [i for i, _ in named] + [*clocks] + counters[: not clocks]
    labels = [table.names[i] or i + 1 for i in wanted]
    values = parse_numbers([table.columns[i] for i in wanted], labels, table.lines)

    def timing(position: int) -> tuple[int | None, float | None]:
        """A channel's clock is the last one before it. A rate may stand below its name."""
        column = named[position][0]
        clock = max((i for i in clocks if i < column), default=min(clocks, default=None))
        rates = (to_float(x[:-2]) for x in table.units[column] if x.endswith("Hz"))
        return clock, next((check_rate(rate) for rate in rates if rate > 0), None)

    parts = []
    for (clock, rate), group in groupby(range(len(named)), timing):
        positions = list(group)
        data, names = values[:, positions], tuple(named[i][1] for i in positions)
        if clock is not None:
            times = values[:, wanted.index(clock)] / clocks[clock]
            rows = _recorded(times) if len(clocks) > 1 else slice(None)
            parts.append(timed_signal(data[rows], names, times[rows]))
        else:
            parts.append(Signal(_by_count(data, values[:, -1]) if counters else data, rate, names))
    signal = side_by_side(parts)
    if channels is None and any(name.endswith("_likelihood") for name in signal.channels):
        kept = (name for name in signal.channels if not name.endswith("_likelihood"))
        return replace(signal, positions=tuple(kept))
    return signal


def named_column(table: Table, pattern: re.Pattern[str]) -> int | None:
    return next((i for i, x in enumerate(table.names) if pattern.fullmatch(x.casefold())), None)


def _lists_events(table: Table, samples: dict[int, np.ndarray]) -> bool:
    """A short, wide or regular list shows it only by its names, and by its uneven times."""
    unit, time = named_column(table, SPIKE_UNIT), named_column(table, SPIKE_TIME)
    if unit is not None and time is not None and not np.any(samples[unit] % 1):
        steps = np.diff(samples[time])
        if 1 < len({*samples[unit]}) < len(steps) and np.std(steps) > np.mean(steps) / 2:
            return True
    return event_columns(list(samples.values())) is not None


def sample_columns(table: Table) -> dict[int, np.ndarray]:
    """Return the first values of each column that is not padding. Text becomes codes."""
    used = [i for i, name in enumerate(table.names) if name or any(table.columns[i])]
    if used and not any(table.names):
        used = list(range(used[0], used[-1] + 1))
    samples = {i: table.columns[i][:SAMPLE] for i in used}
    return {
        i: np.unique(x, return_inverse=True)[1] if is_text(x) else np.array([*map(to_float, x)])
        for i, x in samples.items()
    }


def is_text(cells: tuple[str, ...]) -> bool:
    """Whether a column has words, and no numbers."""
    is_label = (is_missing(x) or (is_word(x) and not x.lstrip("-+")[:1].isdigit()) for x in cells)
    return all(is_label) and any(map(is_word, cells))


def ticks_per_second(table: Table, column: int) -> float | None:
    """Return the unit of time that ends a column's name, or stands below it."""
    units = (_UNIT.fullmatch(x.casefold()) for x in (table.names[column], *table.units[column]))
    return next((_PER_SECOND[unit[1]] for unit in units if unit), None)


def _clocks_and_counters(
    table: Table, samples: dict[int, np.ndarray], text: list[int], is_rate_given: bool, warn: bool
) -> tuple[dict[int, float], list[int]]:
    """Return the columns of time with their ticks per second, and those that only count."""
    clocks, counters, others = {}, [], {}
    for i, x in samples.items():
        name, ticks = table.names[i].casefold(), ticks_per_second(table, i)
        is_index = i == min(samples) and not name and any(table.names) and not np.any(x % 1)
        if i in text:
            continue
        if _TIME.fullmatch(name) and (ticks or not _LATEST < x[0] < np.inf):
            clocks[i] = ticks or 1.0
        elif (
            is_index or _TIME.fullmatch(name) or (_COUNTER.fullmatch(name) and is_counter(x, True))
        ):
            counters.append(i)
        else:
            others[i] = x
    unnamed = counting_columns(others, samples[min(clocks)] if clocks else None)
    if len(unnamed) == len(others):  # some must be ramps, then
        unnamed = unnamed[: len(unnamed) > 1 and any(table.names) and not clocks and not counters]
    for i in unnamed:
        # A leading column of fractions, such as 0, 0.01, 0.02, is seconds in any language.
        is_seconds = i == min(samples.keys() - counters) and 0 < samples[i][1] - samples[i][0] < 1
        ticks = ticks_per_second(table, i) or (is_seconds and not clocks and not is_rate_given)
        if ticks and np.all(np.diff(samples[i]) > 0):
            clocks[i] = float(ticks)
        else:
            counters.append(i)
        if not ticks_per_second(table, i) and (warn or i in clocks):
            warnings.warn(
                f"Column {table.names[i] or str(i)!r} counts evenly, so it is taken for "
                f"{'the time in seconds' if i in clocks else 'a counter'}, not for a channel. "
                "Name it in channels= (--channels) if it is one.",
                stacklevel=2,
            )
    return clocks, counters


def _choose(
    table: Table,
    used: list[int],
    text: list[int],
    clocks: list[int],
    counters: list[int],
    channels: Channels | None,
) -> list[tuple[int, str]]:
    """Return the column and the name of each channel to read."""
    names = {i: table.names[i] or str(i - used[0]) for i in used}
    if text and channels is None:
        ignored = ", ".join(repr(names[i]) for i in text)
        warnings.warn(f"Columns of text are not channels: {ignored} left out.", stacklevel=2)
    kept = [i for i in used if i not in {*text, *clocks, *counters}]
    if not kept:
        raise ValueError("It has no column of values. Save a column for each channel.")
    if channels is not None:
        keys = [channels] if isinstance(channels, str) else [*map(str, channels)]
        is_index = [i for i in counters if any(table.names) and not table.names[i]]
        kept += [i for i in clocks + counters if names[i] in keys and i not in is_index]
        kept = [kept[i] for i in channel_indices([names[i] for i in kept], channels)]
    return [(i, names[i]) for i in kept]


def _recorded(times: np.ndarray) -> np.ndarray:
    """Delsys pads the columns of a slower sensor with blanks or zeros."""
    is_padding = (times == 0) & (np.arange(len(times)) > np.nan_to_num(times).argmax())
    return ~np.isnan(times) & ~is_padding


def _by_count(data: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Frames that a counter skips, as after pandas' dropna, are missing frames."""
    steps = np.diff(count)
    if len(steps) and np.all(np.abs(count) < 1e12) and steps.min() == 1 and not np.any(steps % 1):
        return spread_out(data, count - count[0])
    return data
