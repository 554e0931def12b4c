"""NumPy files, and MATLAB files with plain matrices or MVIEW structures."""

from __future__ import annotations

import io
import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from skprim._utils.limits import check_memory
from skprim.io._files import parsing
from skprim.io._labels.labels import Labels, choose_tier
from skprim.io._signals.mat_check import check_elements
from skprim.io._signals.signal import Signal, check_rate, numbered
from skprim.io._signals.timing import side_by_side

_RATE_NAMES = ("fs", "sr", "rate", "srate", "samplerate", "sample_rate", "sampling_rate")
_MVIEW_FIELDS = {"NAME", "SRATE", "SIGNAL"}


def read_arrays(path: Path, variable: str | None, time_axis: int | None) -> list[Signal]:
    """Read an MVIEW recording's trajectories, or each trial of an array."""
    arrays, rate = stored_matrices(path, variable)
    if isinstance(arrays[0], dict):
        return [_mview_signal(arrays)]
    return [_matrix_signal(array, rate, time_axis) for array in arrays]


def stored_matrices(path: Path, variable: str | None) -> tuple[list[Any], float | None]:
    """Return a file's matrix, trials or MVIEW entries, and the rate saved beside them."""
    if path.suffix.lower() == ".npy":
        path.stat()
        # Mapping the file tests its header before memory is spent.
        with parsing("a NumPy array of numbers"):
            array = np.lib.format.open_memmap(path, mode="r")
        check_memory(8.0 * array.size, f"An array of shape {array.shape}", "Split it")
        return list(array) if array.ndim == 3 and array.size else [array], None
    variables = _load_mat(path)
    if variable is None and (entries := _mview_entries(variables)):
        return entries, None
    numbers = _numbers(variables)
    matrices = {name: value for name, value in numbers.items() if math.prod(value.shape) > 1}
    # Beside a larger matrix, sparse ones, cells and the fields of structs hold settings.
    plain = [
        k
        for k, x in matrices.items()
        if "." not in k and type(x) is np.ndarray and x.dtype != object
    ]
    largest = max((matrices[name].size for name in plain), default=0)
    candidates = [k for k, x in matrices.items() if k in plain or _size(x) >= largest]
    if variable is None and len(candidates) == 1:
        (variable,) = candidates
    if variable is None or variable not in matrices:
        found = ", ".join(f"{name} {value.shape}" for name, value in matrices.items())
        if not found:
            raise ValueError("It holds no matrix of numbers. Save the recording as one.")
        raise ValueError(f"Choose a matrix with variable= (--variable): it holds {found}.")
    scalars = {name.lower(): value for name, value in numbers.items() if name not in matrices}
    beside = "".join(variable.rpartition(".")[:2])
    starts = (variable, f"{variable}_", beside)
    own_names = [start.lower() + name for start in starts for name in _RATE_NAMES]
    rate = next((scalars[name] for name in (*own_names, *_RATE_NAMES) if name in scalars), None)
    chosen = matrices[variable]
    trials = list(chosen.ravel(order="F")) if chosen.dtype == object else [chosen]
    return trials, None if rate is None else _rate(rate)


def _size(matrix: Any) -> int:
    return sum(map(_size, matrix.flat)) if _is_cell(matrix) else math.prod(np.shape(matrix))


def _is_cell(value: Any) -> bool:
    """Whether this is a cell array of numbers, with a trial or a unit in each cell."""
    is_cell = isinstance(value, np.ndarray) and value.dtype == object
    return is_cell and all(map(_is_numeric, value.flat)) and any(map(np.ndim, value.flat))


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
    from scipy.io import loadmat

    raw = path.read_bytes()
    if raw.startswith(b"MATLAB 7.3"):
        raise ValueError("It is a MATLAB 7.3 (HDF5) file. Save it with save(..., '-v7').")
    with parsing("a MATLAB file"):
        n_values = check_elements(raw)
    check_memory(8.0 * n_values, "Its variables", "Save the recording alone")
    with parsing("a MATLAB file"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", 'Duplicate variable name "None"')  # objects, all so named
        return loadmat(io.BytesIO(raw), simplify_cells=True)


def _numbers(variables: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the numeric variables, and the numeric fields of structs as ``struct.field``."""
    found: dict[str, Any] = {}
    for name, value in variables.items():
        if isinstance(value, dict):
            found |= _numbers(value, f"{prefix}{name}.")
        elif (
            (_is_numeric(value) or _is_cell(value))
            and not name.startswith("__")
            and 0 not in np.shape(value)
        ):
            found[prefix + name] = value if sparse.issparse(value) else np.asarray(value)
    return found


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
    is_array = isinstance(value, np.ndarray) or sparse.issparse(value)
    return value.dtype.kind in "biuf" if is_array else isinstance(value, int | float)


def _rate(value: Any) -> float:
    if not _is_numeric(value) or np.shape(value) not in ((), (1,)):
        raise ValueError("A signal's SRATE is not a number. Save its frames per second there.")
    return check_rate(float(np.asarray(value).item()))


def _mview_signal(entries: list[dict[str, Any]]) -> Signal:
    sensors = [entry for entry in entries if not _is_audio(entry) and np.size(entry["SIGNAL"])]
    if not sensors:
        raise ValueError("It holds no trajectories. Read its sound with read_audio.")
    parts, positions = [], []
    for entry in sensors:
        own = _matrix_signal(entry["SIGNAL"], _rate(entry["SRATE"]), time_axis=0)
        axes = [*"xyz", *range(4, len(own.channels) + 1)][: len(own.channels)]
        names = [f"{entry['NAME']}_{axis}" for axis in axes] if axes[1:] else [str(entry["NAME"])]
        parts.append(replace(own, channels=tuple(names)))
        positions += names[:3]
    return replace(side_by_side(parts), positions=tuple(positions))


def _matrix_signal(array: Any, rate: float | None, time_axis: int | None) -> Signal:
    if not _is_numeric(array) or np.ndim(array) not in (1, 2) or 0 in array.shape:
        raise ValueError(
            f"It holds {getattr(array, 'dtype', type(array).__name__)} values of shape "
            f"{getattr(array, 'shape', ())}. Save real numbers of shape (n_frames, n_channels), "
            "and trials as a cell array of those, or along the first axis of a .npy file."
        )
    check_memory(8.0 * math.prod(array.shape), f"An array of shape {array.shape}", "Split it")
    if sparse.issparse(array):
        with parsing("a sparse matrix"):
            array = sparse.csc_array(array)
            array.check_format()  # toarray trusts the indices
        array = array.toarray()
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
