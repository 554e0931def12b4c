"""Coordinate descent on all activations, for least squares without a penalty.

Such activations are not sparse, so a working set saves nothing. Instead the rows of a block are
cut into runs of equal length, one per vector lane, and all runs are swept from left to right in
step. Runs are two atoms long, so the windows being updated never overlap, and the work is two
matrix products. Arrays "in lanes" are indexed by [row in run * width + column, run].
"""

from __future__ import annotations

import numpy as np

from skprim._kernels import inlined, kernel
from skprim._kernels.blocks import SHIFT, START, STOP
from skprim._kernels.products import add_product, aligned_empty
from skprim._kernels.simd import broadcast, exceeds, lanes, load, maximum, splat, store


@kernel
def _to_lanes(values: np.ndarray, run: int, n_rows: int, n_runs: int) -> np.ndarray:
    """Put `n_rows` rows from the start of each run in lanes, with zeros past the end."""
    width, flat = values.shape[1], values.ravel()
    out = aligned_empty(n_rows * width, n_runs, values)
    out[:] = 0
    for first in range(0, len(out), 64):  # in tiles that stay in the cache
        for lane in range(n_runs):
            origin = lane * run * width
            for j in range(first, min(first + 64, len(out), len(flat) - origin)):
                out[np.uintp(j), lane] = flat[np.uintp(origin + j)]
    return out


@inlined
def _descend_rows(
    H: np.ndarray, at: int, free: np.ndarray, descent: np.ndarray, gram: np.ndarray,
    steps: np.ndarray, gains: np.ndarray, is_first: bool,
) -> None:  # fmt: skip
    """One pass over the atoms of one row per run, adding to the `steps` taken so far."""
    n_atoms, n_runs = steps.shape
    zero, half = splat(H, 0), splat(H, 0.5)
    for k in range(n_atoms):
        if gram[k, k] <= 0:
            continue
        bend, reach = splat(H, gram[k, k]), splat(H, 1 / gram[k, k])
        for m in range(0, n_runs, lanes(H)):
            j = k * n_runs + m
            push, other, known = load(descent, j), zero, k if is_first else n_atoms
            for i in range(0, known - 1, 2):
                push = push - broadcast(gram, k * n_atoms + i) * load(steps, i * n_runs + m)
                other = other + broadcast(gram, k * n_atoms + i + 1) * load(steps, (i + 1) * n_runs + m)
            if known % 2:
                i = known - 1
                other = other + broadcast(gram, k * n_atoms + i) * load(steps, i * n_runs + m)
            push, h = push - other, load(H, at + j)
            step = maximum(push * reach, zero - h) * load(free, m)
            store(H, at + j, h + step)
            store(steps, j, load(steps, j) + step)
            store(gains, m, load(gains, m) + step * (push - half * bend * step))


@kernel
def dense_sweeps(
    H: np.ndarray, data: np.ndarray, residual: np.ndarray, atoms: np.ndarray, gram: np.ndarray,
    pieces: np.ndarray, run: int, n_sweeps: int, n_passes: int,
) -> np.ndarray:  # fmt: skip
    """Sweep the pieces' rows, and return by how much each piece's loss fell, at the least.

    `gram` holds the atoms' inner products. Each piece must start a new run.
    """
    (n_rows, n_atoms), width, n = H.shape, data.shape[1], lanes(H)
    overhang = len(data) - n_rows
    n_runs, size = -(-n_rows // (run * n)) * n, (overhang + 1) * width
    R, seen = (_to_lanes(residual, run, run + overhang, n_runs), _to_lanes(data, run, run + overhang, n_runs))
    Y, free = _to_lanes(H, run, run, n_runs), np.zeros((run, n_runs), H.dtype)
    for i in range(len(pieces)):
        for row in range(pieces[i, START] + pieces[i, SHIFT], pieces[i, STOP] + pieces[i, SHIFT]):
            free[row % run, row // run] = 1
    descent, steps = aligned_empty(n_atoms, n_runs, H), aligned_empty(n_atoms, n_runs, H)
    gains, one, stride = np.zeros(n_runs, H.dtype), np.intp(1), atoms.shape[1]
    for number in range(n_sweeps):
        # The frames past a run's end are the first of the next run; only one copy is up to date.
        for j in range(overhang * width if number else 0):
            for lane in range(n_runs - 1):
                R[j, lane + 1] = R[run * width + j, lane]
        for row in range(run):
            for j in range(overhang * width if row == overhang else 0):
                for lane in range(n_runs - 1):
                    R[run * width + j, lane] = R[j, lane + 1]
            window, at = R[row * width :], row * width * n_runs
            descent[:], steps[:] = 0, 0
            add_product(atoms, stride, one, window, n_runs, descent, n_runs, (n_atoms, size, n_runs))
            for p in range(n_passes):
                _descend_rows(Y, row * steps.size, free[row], descent, gram, steps, gains, p == 0)
            if run == 1 and number == n_sweeps - 1:
                break
            for j in range(0, steps.size, n):
                store(steps, j, splat(H, 0) - load(steps, j))
            add_product(atoms, one, stride, steps, n_runs, window, n_runs, (size, n_atoms, n_runs))
            for j in range(at, at + size * n_runs, n):
                store(R, j, load(R, j) * exceeds(load(seen, j), splat(H, -1)))
    flat = H.ravel()
    for first in range(0, len(Y), 64):
        for lane in range(n_runs):
            origin = lane * len(Y)
            for j in range(first, min(first + 64, len(Y), len(flat) - origin)):
                flat[np.uintp(origin + j)] = Y[np.uintp(j), lane]
    falls = np.zeros(len(pieces))
    for i in range(len(pieces)):
        first, last = pieces[i, START] + pieces[i, SHIFT], pieces[i, STOP] + pieces[i, SHIFT]
        for lane in range(first // run, (last - 1) // run + 1):
            falls[i] += gains[lane]
    return falls
