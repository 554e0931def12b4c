"""Products of sparse activations with label matrices, for learning the labels.

`rows` is the activations in compressed form: ``(row_starts, atoms, values)``. A row of `blocks`
is ``(start, stop, first, last)``: the frames to visit, and the activation rows in reach of them.
"""

from __future__ import annotations

import numpy as np

from skprim._kernels import kernel
from skprim._kernels.products import axpy

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]

# What `correlate_dense` correlates with the activations.
TARGETS, ESTIMATE, RATIO = range(3)


@kernel
def correlate_hard(
    rows: Rows,
    blocks: np.ndarray,
    lag: int,
    codes: np.ndarray,
    labels: np.ndarray,
    divide: bool,
    sums: np.ndarray,
) -> None:
    """Correlate the activations with one-hot targets, divided by their estimate if `divide`.

    `labels` and `sums` are (n_classes, n_lags, n_atoms), so that a frame touches one slab.
    """
    row_starts, atoms, values = rows
    n_lags = sums.shape[1]
    for b in range(len(blocks)):
        for n in range(blocks[b, 0], blocks[b, 1]):
            q = codes[n]
            if q < 0:
                continue
            first, last = max(blocks[b, 2], n + lag - n_lags + 1), min(blocks[b, 3], n + lag + 1)
            weight = 1.0
            if divide:
                estimate = 0.0
                for m in range(first, last):
                    for j in range(row_starts[m], row_starts[m + 1]):
                        estimate += values[j] * labels[q, n + lag - m, atoms[j]]
                weight = 1 / estimate if estimate > 0 else 0.0
            for m in range(first, last):
                for j in range(row_starts[m], row_starts[m + 1]):
                    sums[q, n + lag - m, atoms[j]] += weight * values[j]


@kernel
def correlate_dense(
    rows: Rows,
    blocks: np.ndarray,
    lag: int,
    codes: np.ndarray,
    targets: np.ndarray,
    labels: np.ndarray,
    what: int,
    frames: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Correlate the activations with `TARGETS`, their `ESTIMATE`, or the `RATIO` of the two.

    `labels` and `sums` are (n_atoms, n_lags, width), in whole vectors. `frames` is room for one
    block and two atoms' lengths on each side.
    """
    row_starts, atoms, values = rows
    _, n_lags, width = sums.shape
    size = n_lags * width
    for b in range(len(blocks)):
        start, stop, first, last = blocks[b, 0], blocks[b, 1], blocks[b, 2], blocks[b, 3]
        origin, n_frames = first - n_lags, last - first + 2 * n_lags
        for i in range(n_frames):
            for q in range(width):
                frames[i, q] = 0
        if what != TARGETS:
            for m in range(first, last):
                for j in range(row_starts[m], row_starts[m + 1]):
                    axpy(
                        values[j], labels, atoms[j] * size, frames, (m - lag - origin) * width, size
                    )
        for i in range(n_frames):
            n = origin + i
            if n < start or n >= stop or codes[n] < 0:
                for q in range(width):
                    frames[i, q] = 0
            elif what == TARGETS:
                for q in range(targets.shape[1]):
                    frames[i, q] = targets[n, q]
            elif what == RATIO:
                for q in range(targets.shape[1]):
                    frames[i, q] = targets[n, q] / frames[i, q] if frames[i, q] > 0 else 0
        for m in range(first, last):
            for j in range(row_starts[m], row_starts[m + 1]):
                axpy(values[j], frames, (m - lag - origin) * width, sums, atoms[j] * size, size)


@kernel
def synthesize(
    rows: Rows, offsets: np.ndarray, lag: int, labels: np.ndarray, out: np.ndarray
) -> None:
    """Add each activation's label matrix to the frames that it covers in its sequence."""
    row_starts, atoms, values = rows
    _, n_lags, width = labels.shape
    matrices, frames = labels.ravel(), out.ravel()
    for s in range(len(offsets) - 1):
        for m in range(offsets[s], offsets[s + 1]):
            first, last = max(offsets[s], m - lag), min(offsets[s + 1], m - lag + n_lags)
            covered = frames[first * width : last * width]
            for j in range(row_starts[m], row_starts[m + 1]):
                matrix = matrices[(atoms[j] * n_lags + first - m + lag) * width :]
                value = values[j]
                for i in range(len(covered)):
                    covered[i] += value * matrix[i]
