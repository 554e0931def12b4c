"""NumPy files, and MATLAB files with plain matrices or MVIEW structures."""

from __future__ import annotations

import io
import math
from pathlib import Path
from typing import Any

import numpy as np

from skprim._utils.limits import check_memory
from skprim.io._files import parsing
from skprim.io._labels.labels import Labels, choose_tier
from skprim.io._signals.mat_check import check_elements
from skprim.io._signals.signal import Signal, check_rate, numbered

_RATE_NAMES = ("fs", "sr", "rate", "srate", "samplerate", "sample_rate", "sampling_rate")
_MVIEW_FIELDS = {"NAME", "SRATE", "SIGNAL"}


def read_npy(path: Path, time_axis: int | None) -> Signal:
    """Read a vector or a matrix. Mapping the file tests its header before memory is spent."""
    path.stat()
    with parsing("a NumPy array of numbers"):
        array = np.lib.format.open_memmap(path, mode="r")
    return _matrix_signal(array, None, time_axis)


def read_mat(path: Path, variable: str | None, time_axis: int | None) -> Signal:
    """Read an MVIEW recording's trajectories, or one matrix and the rate saved beside it."""
    variables = _load_mat(path)
    entries = _mview_entries(variables)
    if entries and variable is None:
        return _mview_signal(entries)
    numbers = {name: np.asarray(value) for name, value in variables.items() if _is_numeric(value)}
    matrices = {name: value for name, value in numbers.items() if value.size > 1}
    if variable is None and len(matrices) == 1:
        (variable,) = matrices
    if variable is None or variable not in matrices:
        found = ", ".join(f"{name} {value.shape}" for name, value in matrices.items())
        if not found:
            raise ValueError("It holds no matrix of numbers. Save the recording as one.")
        raise ValueError(f"Choose a matrix with variable= (--variable): it holds {found}.")
    scalars = {name.lower(): value for name, value in numbers.items() if value.size == 1}
    own_names = [variable.lower() + link + name for link in ("", "_") for name in _RATE_NAMES]
    rate = next((scalars[name] for name in (*own_names, *_RATE_NAMES) if name in scalars), None)
    return _matrix_signal(matrices[variable], None if rate is None else _rate(rate), time_axis)


def read_mview_audio(path: Path) -> Signal | None:
    """Return the audio of an MVIEW file, or None if the file has none."""
    for entry in _mview_entries(_load_mat(path)):
        if _is_audio(entry):
            return _matrix_signal(entry["SIGNAL"], _rate(entry["SRATE"]), time_axis=0)
    return None


def read_mview_labels(path: Path, tier: str | int | None) -> Labels | None:
    """Return the phones or words of an MVIEW file, or None if the file has neither."""
    tiers = [
        (name, entry[name])
        for entry in _mview_entries(_load_mat(path))
        for name in ("PHONES", "WORDS")
        if _records(entry.get(name))
    ]
    if not tiers:
        return None
    rows = _records(tiers[choose_tier([name for name, _ in tiers], tier)][1])
    with parsing("MVIEW labels, each with LABEL and OFFS"):
        times = np.array([row["OFFS"] for row in rows], dtype=float).reshape(len(rows), 2)
        names = [row["LABEL"] if len(row["LABEL"]) else "" for row in rows]
    return Labels.of_tier(times, names)


def _load_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat

    raw = path.read_bytes()
    if raw.startswith(b"MATLAB 7.3"):
        raise ValueError("It is a MATLAB 7.3 (HDF5) file. Save it with save(..., '-v7').")
    with parsing("a MATLAB file"):
        check_elements(raw)
        n_values = sum(math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(raw)))
    check_memory(8.0 * n_values, "Its variables", "Save the recording alone")
    with parsing("a MATLAB file"):
        return loadmat(io.BytesIO(raw), simplify_cells=True)


def _records(value: Any) -> list[dict[str, Any]]:
    """Return a struct array's entries. SciPy gives a single entry without a list around it."""
    entries = value if isinstance(value, list) else [value]
    return [entry for entry in entries if isinstance(entry, dict)]


def _mview_entries(variables: dict[str, Any]) -> list[dict[str, Any]]:
    entries = (entry for value in variables.values() for entry in _records(value))
    return [entry for entry in entries if entry.keys() >= _MVIEW_FIELDS]


def _is_audio(entry: dict[str, Any]) -> bool:
    return str(entry["NAME"]).lower().startswith("audio") or _rate(entry["SRATE"]) >= 8000


def _is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "biuf"


def _rate(value: Any) -> float:
    if not _is_numeric(value) or np.size(value) != 1:
        raise ValueError("A signal's SRATE is not a number. Save its frames per second there.")
    return check_rate(float(np.asarray(value).item()))


def _mview_signal(entries: list[dict[str, Any]]) -> Signal:
    sensors = [entry for entry in entries if not _is_audio(entry) and np.size(entry["SIGNAL"])]
    if not sensors:
        raise ValueError("It holds no trajectories. Read its sound with read_audio.")
    rate = max(_rate(entry["SRATE"]) for entry in sensors)
    blocks, names, positions = [], [], []
    for entry in sensors:
        own = _matrix_signal(entry["SIGNAL"], _rate(entry["SRATE"]), time_axis=0)
        blocks.append(own.interpolate(rate).data)
        axes = [*"xyz", *range(4, len(own.channels) + 1)][: len(own.channels)]
        own_names = [f"{entry['NAME']}_{axis}" for axis in axes]
        names += own_names if len(axes) > 1 else [str(entry["NAME"])]
        positions += names[-len(axes) :][:3]
    n_frames = max(map(len, blocks))
    padded = [np.pad(x, ((0, n_frames - len(x)), (0, 0)), constant_values=np.nan) for x in blocks]
    return Signal(np.hstack(padded), rate, tuple(names), positions=tuple(positions))


def _matrix_signal(array: Any, rate: float | None, time_axis: int | None) -> Signal:
    if not _is_numeric(array) or np.ndim(array) not in (1, 2) or np.size(array) == 0:
        raise ValueError(
            f"It holds {getattr(array, 'dtype', type(array).__name__)} values of shape "
            f"{getattr(array, 'shape', ())}. Save real numbers of shape (n_frames, n_channels)."
        )
    check_memory(8.0 * array.size, f"An array of shape {array.shape}", "Split the recording")
    if array.ndim == 1:
        array = array[:, None]
    elif time_axis == 1:
        array = array.T
    elif time_axis is None and array.shape[1] > array.shape[0]:
        raise ValueError(
            f"Its shape {array.shape} has more columns than rows. If time runs along the "
            "columns, pass time_axis=1 (--time-axis 1); if down the rows, 0."
        )
    single = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    data = np.array(array, dtype=np.float32 if single else np.float64, order="C")
    return Signal(data, rate, numbered(data.shape[1]))
