"""The shifted-matrix products.

With time first, a window of frames is one contiguous run of values, and the next window starts
`n_features` later. A matrix product that allows overlapping rows, which BLAS does not, therefore
needs no shifted copy.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from skprim._kernels import inlined, kernel
from skprim._kernels.simd import (
    broadcast,
    lanes,
    load,
    load_first,
    splat,
    store,
    store_first,
    total,
)

# 128 rows of three vectors stay in the level-1 cache.
_PANEL_DEPTH = 128


@inlined
def aligned_empty(n_rows: int, n_columns: int, like: np.ndarray) -> np.ndarray:
    """An array of `like`'s type that starts on a vector boundary."""
    n, size = lanes(like), n_rows * n_columns
    room = np.empty(size + n, like.dtype)
    skip = n - np.intp(room.ctypes.data) // like.itemsize % n
    return room[skip : skip + size].reshape((n_rows, n_columns))


@inlined
def _add_three(C: np.ndarray, at: int, count: int, u: Any, v: Any, w: Any) -> None:
    """Add the first `count` values of three vectors to `C`."""
    n = lanes(C)
    if count >= 3 * n:
        store(C, at, load(C, at) + u)
        store(C, at + n, load(C, at + n) + v)
        store(C, at + 2 * n, load(C, at + 2 * n) + w)
    else:
        store_first(C, at, load_first(C, at, count) + u, count)
        store_first(C, at + n, load_first(C, at + n, count - n) + v, count - n)
        store_first(C, at + 2 * n, load_first(C, at + 2 * n, count - 2 * n) + w, count - 2 * n)


@kernel
def add_product(
    A: np.ndarray,
    a_row: int,
    a_column: int,
    B: np.ndarray,
    b_row: int,
    C: np.ndarray,
    c_row: int,
    shape: tuple[int, int, int],
) -> None:
    """``C += A @ B`` for matrices given by their strides, whose rows may overlap.

    `shape` is (rows, depth, columns). The order of each sum does not depend on a row's position,
    so a sequence gets the same bits wherever it is in a block.
    """
    n_rows, depth, n_columns = shape
    n, zero = lanes(C), splat(C, 0)
    panel = aligned_empty(_PANEL_DEPTH, 3 * n, C)
    for j in range(0, n_columns, 3 * n):
        count = n_columns - j
        for first in range(0, depth, _PANEL_DEPTH):
            size = min(_PANEL_DEPTH, depth - first)
            for p in range(size):
                for v in range(0, 3 * n, n):
                    store(
                        panel, 3 * n * p + v, load_first(B, (first + p) * b_row + j + v, count - v)
                    )
            for i in range(0, n_rows, 4):
                a0 = i * a_row + first * a_column
                spare = n_rows - 1 - i  # past the last row, repeat it and store nothing
                a1 = a0 + min(1, spare) * a_row
                a2 = a0 + min(2, spare) * a_row
                a3 = a0 + min(3, spare) * a_row
                u0 = u1 = u2 = u3 = v0 = v1 = v2 = v3 = w0 = w1 = w2 = w3 = zero
                if count > n:
                    for p in range(size):
                        at, q = 3 * n * p, p * a_column
                        u, x, w = load(panel, at), load(panel, at + n), load(panel, at + 2 * n)
                        s = broadcast(A, a0 + q)
                        u0, v0, w0 = u0 + s * u, v0 + s * x, w0 + s * w
                        s = broadcast(A, a1 + q)
                        u1, v1, w1 = u1 + s * u, v1 + s * x, w1 + s * w
                        s = broadcast(A, a2 + q)
                        u2, v2, w2 = u2 + s * u, v2 + s * x, w2 + s * w
                        s = broadcast(A, a3 + q)
                        u3, v3, w3 = u3 + s * u, v3 + s * x, w3 + s * w
                else:
                    for p in range(size):
                        u, q = load(panel, 3 * n * p), p * a_column
                        u0, u1 = u0 + broadcast(A, a0 + q) * u, u1 + broadcast(A, a1 + q) * u
                        u2, u3 = u2 + broadcast(A, a2 + q) * u, u3 + broadcast(A, a3 + q) * u
                at = i * c_row + j
                _add_three(C, at, count, u0, v0, w0)
                if spare > 0:
                    _add_three(C, at + c_row, count, u1, v1, w1)
                if spare > 1:
                    _add_three(C, at + 2 * c_row, count, u2, v2, w2)
                if spare > 2:
                    _add_three(C, at + 3 * c_row, count, u3, v3, w3)


@inlined
def dot(a: np.ndarray, i: int, b: np.ndarray, j: int, size: int) -> float:
    """The inner product of ``a[i:i + size]`` and ``b[j:j + size]``; `size` is whole vectors."""
    n = lanes(a)
    even = odd = splat(a, 0)
    for p in range(0, size - n, 2 * n):
        even = even + load(a, i + p) * load(b, j + p)
        odd = odd + load(a, i + p + n) * load(b, j + p + n)
    if size & n:
        even = even + load(a, i + size - n) * load(b, j + size - n)
    return total(even + odd)


@inlined
def axpy(factor: float, a: np.ndarray, i: int, b: np.ndarray, j: int, size: int) -> None:
    """``b[j:j + size] += factor * a[i:i + size]``; `size` is whole vectors."""
    scale = splat(a, factor)
    for p in range(0, size, lanes(a)):
        store(b, j + p, load(b, j + p) + scale * load(a, i + p))


@inlined
def list_nonzero(H: np.ndarray, row: int, found: np.ndarray) -> int:
    """Write the columns in which a row is not zero to `found`, and return their number."""
    count = np.uintp(0)
    for k in range(H.shape[1]):
        found[count] = k
        count += np.uintp(H[row, k] != 0)
    return np.intp(count)  # type: ignore[return-value]


@kernel
def add_sparse_synthesis(H: np.ndarray, atoms: np.ndarray, frames: np.ndarray) -> None:
    """Add ``H[n, k] * atoms[k]`` to the window of `frames` at `n`, skipping zeros."""
    found, size = np.empty(H.shape[1] + 1, np.intp), atoms.shape[1]
    for row in range(len(H)):
        for i in range(list_nonzero(H, row, found)):
            k = found[i]
            axpy(H[row, k], atoms, k * size, frames, row * frames.shape[1], size)


@kernel
def add_sparse_windows(H: np.ndarray, frames: np.ndarray, sums: np.ndarray) -> None:
    """Add ``H[n, k]`` times the window of `frames` at `n` to ``sums[k]``, skipping zeros."""
    found, size = np.empty(H.shape[1] + 1, np.intp), sums.shape[1]
    for row in range(len(H)):
        for i in range(list_nonzero(H, row, found)):
            k = found[i]
            axpy(H[row, k], frames, row * frames.shape[1], sums, k * size, size)
