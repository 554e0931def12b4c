"""Conversions to and from compressed sparse rows."""

from typing import Any

import numpy as np
from scipy import sparse


def compressed(dense: np.ndarray, kept: np.ndarray) -> sparse.csr_array:
    """Return the entries marked in `kept`, several times faster than `csr_array` would."""
    flat, width = np.flatnonzero(kept), dense.shape[1]
    starts = flat.searchsorted(np.arange(len(dense) + 1) * width)
    return from_rows(starts, flat % width, dense.take(flat), width)


def from_rows(
    row_starts: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int
) -> sparse.csr_array:
    """Return a CSR array with int32 indices where they fit, since `LinearSVC` takes no others."""
    index = np.int32 if max(len(values), width) < 2**31 else np.int64
    parts = values, columns.astype(index, copy=False), row_starts.astype(index)
    return sparse.csr_array(parts, (len(row_starts) - 1, width))


def rows_of(array: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return row starts, columns and values, in types that do not vary, for a kernel."""
    layout: Any = ("C", "W")
    return (
        np.require(array.indptr, np.int64, layout),
        np.require(array.indices, np.int32, layout),
        np.require(array.data, None, layout),
    )


def with_values(array: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """Return an array with other values in the same places."""
    return sparse.csr_array((values, array.indices, array.indptr), array.shape)
