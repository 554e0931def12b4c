"""From the containers in which users hold recordings to one table of frames."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from skprim._utils.arrays import offsets_of

FLOATS = (np.float64, np.float32)


def column_names(table: Any) -> tuple[str, ...] | None:
    """Return the names of a data frame's columns, if all are text."""
    names = tuple(getattr(table, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def unmasked(values: Any) -> Any:
    """Return a masked array with NaN in its masked places, and anything else as it is."""
    if not np.ma.isMaskedArray(values):
        return values
    return np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)


def as_table(values: Any) -> Any:
    """Return an array, or a CSR array if `values` is sparse."""
    if sparse.issparse(values):
        return sparse.csr_array(values)
    if hasattr(values, "columns") and len(values):  # pandas has missing values of its own
        from sklearn.utils import check_array  # here, so that reading a file need not wait for it

        return check_array(values, dtype=FLOATS, ensure_all_finite=False)
    return np.asarray(unmasked(values))


def stack_sequences(sequences: Any) -> tuple[Any, np.ndarray, tuple[str, ...] | None]:
    """Return all frames end to end, the offset of each sequence, and the channels' names."""
    if isinstance(sequences, np.ndarray) and sequences.ndim == 3 and sequences.size:
        n_sequences, n_frames, n_features = sequences.shape
        frames = unmasked(sequences).reshape(-1, n_features)
        return frames, offsets_of([n_frames] * n_sequences), None
    given = list(sequences)
    if not given:
        raise ValueError("There are no sequences. Pass at least one.")
    tables = [as_table(sequence) for sequence in given]
    for i, table in enumerate(tables):
        if table.ndim != 2 or 0 in table.shape:
            raise ValueError(
                f"Sequence {i} has shape {table.shape}. Pass a list of non-empty "
                "(n_frames, n_features) arrays; for a single sequence x, pass [x]."
            )
        if table.shape[1] != tables[0].shape[1]:
            raise ValueError(
                f"Sequence {i} has {table.shape[1]} channels, but sequence 0 has "
                f"{tables[0].shape[1]}. Give every sequence the same channels, with time first."
            )
    headed = [i for i, sequence in enumerate(given) if hasattr(sequence, "columns")]
    for i in headed[1:]:
        tables[i] = tables[i][:, _column_order(given, i, headed[0])]
    if any(map(sparse.issparse, tables)):
        frames = sparse.vstack([sparse.csr_array(table) for table in tables], format="csr")
    else:
        frames = tables[0] if len(tables) == 1 else np.concatenate(tables)
    names = column_names(given[headed[0]]) if headed else None
    return frames, offsets_of([table.shape[0] for table in tables]), names


def _column_order(tables: list[Any], index: int, model: int) -> slice | list[int]:
    """Return the columns of one data frame in the order of another."""
    own, wanted = list(tables[index].columns), list(tables[model].columns)
    if own == wanted:
        return slice(None)
    if set(own) != set(wanted) or len(set(own)) < len(own):
        raise ValueError(
            f"Sequence {index} has the columns {own}, but sequence {model} has {wanted}. Give "
            "every data frame the same columns, each named once."
        )
    return [own.index(name) for name in wanted]
