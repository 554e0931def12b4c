"""Copies between whole-corpus arrays and the small buffers of one block.

A table has a row per piece of a sequence. The piece owns the rows [START, STOP) of a sequence that
spans [BEGIN, END), and needs the activations [LOW, HIGH), whose atoms reach its windows. Row `n` of
the corpus is row ``n + SHIFT`` of the block's activations and ``n + SHIFT + lag`` of its frames.
"""

from __future__ import annotations

import numpy as np

from skprim._kernels import inlined, kernel
from skprim._kernels.simd import lanes, load, load_first, splat, store, store_first

SEQUENCE, BEGIN, END, START, STOP, LOW, HIGH, SHIFT = range(8)


@inlined
def _copy_rows(
    source: np.ndarray, first: int, last: int, target: np.ndarray, to: int, factor: float
) -> None:
    n, scale = lanes(source), splat(source, factor)
    i, j, size = first * source.shape[1], to * source.shape[1], (last - first) * source.shape[1]
    whole = size - size % n
    for p in range(0, whole, n):
        store(target, j + p, scale * load(source, i + p))
    rest = size - whole
    store_first(target, j + whole, scale * load_first(source, i + whole, rest), rest)


@inlined
def _frame_range(pieces: np.ndarray, i: int, n_lags: int, lag: int) -> tuple[int, int]:
    first = max(pieces[i, BEGIN], pieces[i, LOW] - lag)
    return first, min(pieces[i, END], pieces[i, HIGH] - lag + n_lags - 1)


@kernel
def gather_frames(
    X: np.ndarray, pieces: np.ndarray, gains: np.ndarray, n_lags: int, lag: int, out: np.ndarray
) -> None:
    """Copy the frames under the pieces' windows, each times its sequence's gain."""
    for i in range(len(pieces)):
        first, last = _frame_range(pieces, i, n_lags, lag)
        _copy_rows(X, first, last, out, first + pieces[i, SHIFT] + lag, gains[pieces[i, SEQUENCE]])


@kernel
def gather_rows(H: np.ndarray, pieces: np.ndarray, out: np.ndarray) -> None:
    """Copy the activations that the pieces need."""
    for i in range(len(pieces)):
        _copy_rows(H, pieces[i, LOW], pieces[i, HIGH], out, pieces[i, LOW] + pieces[i, SHIFT], 1.0)


@kernel
def scatter_rows(local: np.ndarray, pieces: np.ndarray, lag: int, out: np.ndarray) -> None:
    """Copy back the rows that the pieces own; `lag` is 0 for activations."""
    for i in range(len(pieces)):
        start, shift = pieces[i, START], pieces[i, SHIFT] + lag
        _copy_rows(local, start + shift, pieces[i, STOP] + shift, out, start, 1.0)


@kernel
def sum_owned(values: np.ndarray, pieces: np.ndarray, lag: int) -> np.ndarray:
    """Sum one value per row over the rows that each piece owns; `lag` is 0 for activations."""
    sums = np.zeros(len(pieces))
    for i in range(len(pieces)):
        shift, total = pieces[i, SHIFT] + lag, 0.0
        owned = values[pieces[i, START] + shift : pieces[i, STOP] + shift]
        for j in range(len(owned)):
            total += owned[j]
        sums[i] = total
    return sums


@kernel
def add_moments(X: np.ndarray, offsets: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    """Add up each sequence's channels, and the squares of all its values."""
    for s in range(len(squares)):
        square = 0.0
        for row in range(offsets[s], offsets[s + 1]):
            for f in range(X.shape[1]):
                value = np.float64(X[np.uintp(row), f])
                sums[s, f] += value
                square += value * value
        squares[s] = square
