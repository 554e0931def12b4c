"""Copies between whole-corpus arrays and the small buffers of one block.

A table has a row per piece of a sequence. The piece owns the rows [START, STOP) of a sequence that
spans [BEGIN, END), and needs the activations [LOW, HIGH), whose atoms reach its windows. Row `n` of
the corpus is row ``n + SHIFT`` of the block's activations and ``n + SHIFT + lag`` of its frames.
"""

from __future__ import annotations

import numpy as np

from skprim._kernels import kernel
from skprim._kernels.simd import lanes, load, load_first, splat, store, store_first

SEQUENCE, BEGIN, END, START, STOP, LOW, HIGH, SHIFT = range(8)


@kernel
def copy_rows(source: np.ndarray, plan: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    """For each row (first, last, shift) of `plan`, copy those rows so far on, times its factor."""
    n, width = lanes(source), source.shape[1]
    for piece in range(len(plan)):
        scale, shift = splat(source, factors[piece]), plan[piece, 2] * width
        first, last = plan[piece, 0] * width, plan[piece, 1] * width
        rest = (last - first) % n
        for p in range(first, last - rest, n):
            store(out, p + shift, scale * load(source, p))
        store_first(out, last - rest + shift, scale * load_first(source, last - rest, rest), rest)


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
