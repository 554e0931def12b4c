"""Spike times, from a row per spike or from a list of times per unit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skprim._core.typing import PathLike
from skprim.io._cells import parse_numbers
from skprim.io._files import naming
from skprim.io._formats import is_table
from skprim.io._signals.arrays import stored_matrices
from skprim.io._signals.columns import SAMPLE, event_columns
from skprim.io._signals.tables.channels import (
    SPIKE_TIME,
    SPIKE_UNIT,
    is_text,
    named_column,
    sample_columns,
    ticks_per_second,
)
from skprim.io._signals.tables.layout import Table, parse_table

_TRIAL = re.compile(r"trials?.?(id|index|number)?")


class Spikes(NamedTuple):
    """Each spike's time in seconds, its unit, and its trial, which is 0 if the file has none."""

    times: np.ndarray
    units: np.ndarray
    trials: np.ndarray


def read_spikes(
    path: PathLike,
    *,
    variable: str | None = None,
    header: bool | int | None = None,
    delimiter: str | None = None,
) -> Spikes:
    """Read spike times.

    Parameters
    ----------
    path : path
        A table or matrix with a row per spike, which has its unit and its time; a table with a
        column of times per unit; or a ``.mat`` cell array with a vector of times per unit.
    variable, header, delimiter : default=None
        As in `read_signal`.

    Returns
    -------
    times, units, trials : ndarray of shape (n_spikes,)
        Seconds, numbers or names, and the column called ``trial``, or else zeros.

    See Also
    --------
    skprim.features.bin_spikes : Counts them in bins.
    """
    with naming(path):
        spikes = spikes_in(Path(path), variable, header, delimiter)
        if spikes is None:
            raise ValueError("It lists no spikes. Save two columns, named unit and time.")
        return spikes


def spikes_in(
    path: Path, variable: str | None, header: bool | int | None, delimiter: str | None
) -> Spikes | None:
    """Return None for a file of another kind, such as one of counts."""
    if is_table(path):
        return _table_spikes(parse_table(path, header, delimiter, variable))
    if path.suffix.lower() not in (".mat", ".npy"):
        return None
    arrays = stored_matrices(path, variable)[0]
    if all(np.ndim(x) < 2 for x in arrays):
        return _trains([np.ravel(x) for x in arrays], range(len(arrays)))
    if arrays[1:] or not isinstance(arrays[0], np.ndarray) or arrays[0].ndim != 2:
        return None
    columns = arrays[0] if len(arrays[0]) < arrays[0].shape[1] else arrays[0].T
    found = _unit_and_time([np.asarray(x[:SAMPLE], float) for x in columns])
    return found and _checked(columns[found[1]].astype(float), columns[found[0]], None, None)


def _unit_and_time(columns: list[np.ndarray]) -> tuple[int, int] | None:
    """Spikes are expected, so the rows of two columns may come in any order."""
    found = event_columns(columns)
    if found and len(columns) > 2:
        raise ValueError(
            "Several columns may hold the units. Save only two, or name them unit and time."
        )
    if not found and len(columns) == 2 and (timed := [x for x in columns if np.any(x % 1)]):
        return event_columns([x[np.argsort(timed[0])] for x in columns])
    return found


def _table_spikes(table: Table) -> Spikes | None:
    def column(i: int) -> np.ndarray:
        if is_text(table.columns[i]):
            return np.array(table.columns[i])
        return parse_numbers([table.columns[i]], [table.names[i] or i + 1], table.lines)[:, 0]

    samples = sample_columns(table)
    unit, time, trial = (named_column(table, x) for x in (SPIKE_UNIT, SPIKE_TIME, _TRIAL))
    if unit is None or time is None:
        others = [i for i in samples if i != trial]
        found = _unit_and_time([samples[i] for i in others])
        if found is None:
            if any(is_text(table.columns[i]) for i in samples):
                return None
            return _trains([*map(column, samples)], [table.names[i] or i for i in samples])
        unit, time = (others[i] for i in found)
    trials = None if trial is None else column(trial)
    return _checked(column(time), column(unit), trials, ticks_per_second(table, time))


def _trains(trains: list[np.ndarray], names: Sequence[str | int]) -> Spikes | None:
    trains = [x[~np.isnan(x)].astype(float) for x in trains]
    times = np.concatenate(trains)
    if not all(np.all(np.diff(x) > 0) for x in trains):
        return None
    return _checked(times, np.repeat(names, [len(x) for x in trains]), None, None)


def _checked(
    times: np.ndarray, units: np.ndarray, trials: np.ndarray | None, ticks: float | None
) -> Spikes:
    columns = [units, np.zeros(len(times)) if trials is None else trials]
    numbers = [x for x in (times, *columns) if x.dtype.kind != "U"]
    if times.dtype.kind == "U" or not all(np.all(abs(x) < 1e18) for x in numbers):
        raise ValueError("A spike lacks its time, unit or trial. Complete or delete its row.")
    if ticks is None and not np.any(times % 1):
        raise ValueError(
            "Its times are whole numbers, so they may be samples or milliseconds. Save seconds, "
            "or put the unit in the column's name, as in time_ms."
        )
    units, trials = (x if x.dtype.kind == "U" or np.any(x % 1) else x.astype(int) for x in columns)
    return Spikes(times / (ticks or 1), units, trials)
