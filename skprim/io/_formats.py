"""The choice of a reader for a file."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from skprim._core.typing import PathLike
from skprim._utils.checks import FLAG, NONE, Rule, count
from skprim.io._files import naming
from skprim.io._labels.labels import Labels
from skprim.io._labels.text import read_label_rows
from skprim.io._labels.textgrid import read_textgrid
from skprim.io._signals.arrays import read_arrays, read_mview_labels
from skprim.io._signals.audio import AUDIO_SUFFIXES, read_sound
from skprim.io._signals.carstens import read_pos
from skprim.io._signals.columns import mark_counters
from skprim.io._signals.est import MAGIC, MOCHA_CHANNELS, read_est
from skprim.io._signals.signal import Channels, Signal, check_rate
from skprim.io._signals.tables.channels import table_signal
from skprim.io._signals.tables.layout import parse_table

_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".mot", ".sto", ".trc"})
TRAJECTORY_SUFFIXES = _TABLE_SUFFIXES | {".ema", ".est", ".pos", ".mat", ".npy"}
LABEL_SUFFIXES = frozenset({".lab", ".phn", ".align", ".textgrid"})
_TIME_AXIS = NONE | Rule("0 or 1", lambda v: v in (0, 1))
_HEADER = NONE | FLAG | Rule("a line number from 1", count().allows)
_DELIMITER = NONE | Rule("one character", lambda v: isinstance(v, str) and len(v) == 1)


def read_signal(
    path: PathLike,
    *,
    channels: Channels | None = None,
    rate: float | None = None,
    variable: str | None = None,
    time_axis: int | None = None,
    header: bool | int | None = None,
    delimiter: str | None = None,
) -> Signal:
    """Read trajectories or sound, with their rate and channel names.

    Parameters
    ----------
    path : path
        An EST track (under any name), Carstens ``.pos``, MVIEW or plain ``.mat``, ``.npy``, a
        table (``.csv``, ``.tsv``, ``.txt``, ``.mot``, ``.sto``, ``.trc``), or sound that
        libsndfile reads.
    channels : str or list of str or int, default=None
        Names, patterns such as ``"tt_*"``, or positions from 0. None reads all.
    rate : float, default=None
        Frames per second, for a file that does not say. Unevenly spaced frames are interpolated
        to it. A file that states another rate is refused.
    variable : str, default=None
        The matrix to read from a ``.mat`` file that holds several, or a Vicon export's section.
    time_axis : {0, 1}, default=None
        The axis of a ``.mat`` or ``.npy`` matrix along which time runs. None is 0, but refuses
        a matrix with more columns than rows.
    header : bool or int, default=None
        Whether a table has a row of names, or its line number from 1. Every row below it is then
        a frame, even an empty one. None finds it, and refuses what is ambiguous.
    delimiter : str, default=None
        The character between a table's cells; a space is any run of blanks. None finds it.

    Returns
    -------
    Signal

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skprim.io import read_signal
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "lips.csv")
    ...     _ = path.write_text("time;upper;lower\\n0;1,5;2\\n0,004;1,25;\\n")
    ...     signal = read_signal(path)
    >>> signal.rate, signal.channels, signal.data.tolist()
    (250.0, ('upper', 'lower'), [[1.5, 2.0], [1.25, nan]])
    """
    trials = read_trials(
        path,
        channels=channels,
        rate=rate,
        variable=variable,
        time_axis=time_axis,
        header=header,
        delimiter=delimiter,
    )
    if len(trials) > 1:
        raise ValueError(f"{path}: It holds {len(trials)} trials. Read them with read_trials.")
    return trials[0]


def read_trials(
    path: PathLike,
    *,
    channels: Channels | None = None,
    rate: float | None = None,
    variable: str | None = None,
    time_axis: int | None = None,
    header: bool | int | None = None,
    delimiter: str | None = None,
) -> list[Signal]:
    """Read each trial of a file that may hold several.

    Parameters
    ----------
    path : path
        A ``.npy`` array of shape (n_trials, n_frames, n_channels), a ``.mat`` cell array with a
        matrix per trial, or any file of `read_signal`, which is one trial.
    channels, rate, variable, time_axis, header, delimiter : default=None
        As in `read_signal`. `time_axis` is that of one trial's matrix.

    Returns
    -------
    list of Signal
    """
    _TIME_AXIS.check(time_axis, "time_axis")
    _HEADER.check(header, "header"), _DELIMITER.check(delimiter, "delimiter")
    path = Path(path)
    # Damaged floats can be signalling NaNs, which numpy reports whenever they are converted.
    with naming(path), np.errstate(invalid="ignore"):
        if is_table(path):
            table = parse_table(path, header, delimiter, variable)
            trials = [table_signal(table, channels, is_rate_given=rate is not None)]
        else:
            if path.suffix.lower() in (".npy", ".mat"):
                trials = read_arrays(path, variable, time_axis)
                if channels is None and not trials[0].positions:
                    trials = mark_counters(trials)
            else:
                trials = [_read(path)]
            if channels is not None:
                trials = [trial.select(channels) for trial in trials]
        if len(trials[0].data) == 0:
            raise ValueError("It holds no frames. Record or copy it again.")
        if set(MOCHA_CHANNELS) <= set(trials[0].channels) and channels is None:
            trials = [replace(trials[0], positions=MOCHA_CHANNELS)]
        return trials if rate is None else [_at_rate(x, check_rate(rate)) for x in trials]


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLE_SUFFIXES | {".txt"} and not is_est_track(path)


def is_est_track(path: Path) -> bool:
    """Whether a file starts as an EST track does. Tracks have no suffix of their own."""
    with path.open("rb") as file:
        return MAGIC in file.read(16)


def _read(path: Path) -> Signal:
    suffix = path.suffix.lower()
    if suffix in (".ema", ".est") or is_est_track(path):
        return read_est(path)
    if suffix == ".pos":
        return read_pos(path)
    try:
        return read_sound(path)
    except ValueError as error:
        if suffix in AUDIO_SUFFIXES:
            raise
        known = ", ".join(sorted(TRAJECTORY_SUFFIXES))
        raise ValueError(
            f"It is neither sound nor a known kind of trajectory. Save it as one of {known}."
        ) from error


def _at_rate(signal: Signal, rate: float) -> Signal:
    if signal.times is not None:
        return signal.interpolate(rate)
    if signal.rate is not None and not math.isclose(signal.rate, rate, rel_tol=1e-3):
        raise ValueError(
            f"It has {signal.rate:g} frames per second, not {rate:g}. Leave out rate= (--rate), "
            "which is for files that state none."
        )
    return replace(signal, rate=rate)


def read_labels(
    path: PathLike, *, tier: str | int | None = None, sample_rate: float | None = None
) -> Labels:
    """Read labelled intervals, with their times in seconds.

    Parameters
    ----------
    path : path
        MOCHA, ESPS, HTK or HTS ``.lab``, TIMIT ``.phn`` or ``.wrd``, GRID ``.align``, a Praat
        ``.TextGrid``, or an MVIEW ``.mat``.
    tier : str or int, default=None
        A tier's name, or its number from 1 as in Praat. None takes the only tier of intervals,
        or else the one named for phones. Its blank intervals are gaps, not rows.
    sample_rate : float, default=None
        The rate of the audio whose samples a ``.phn`` file counts. None is TIMIT's 16000.

    Returns
    -------
    Labels

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skprim.io import read_labels
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "a.phn")
    ...     _ = path.write_text("0 4000 h#\\n4000 6000 sh\\n")
    ...     labels = read_labels(path)
    >>> labels.times.tolist(), labels.names.tolist()
    ([[0.0, 0.25], [0.25, 0.375]], ['h#', 'sh'])
    """
    path = Path(path)
    suffix = path.suffix.lower()
    with naming(path):
        if suffix == ".textgrid":
            return read_textgrid(path, tier)
        if suffix in LABEL_SUFFIXES or suffix == ".wrd":
            return read_label_rows(path, sample_rate)
        labels = read_mview_labels(path, tier) if suffix == ".mat" else None
        if labels is None:
            raise ValueError("It holds no labels. Pass a .lab, .phn, .align or .TextGrid file.")
        return labels
