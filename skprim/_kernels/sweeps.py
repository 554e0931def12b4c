"""Coordinate descent on a working set of activations, for the Frobenius and KL losses.

`data` is NaN between sequences. `state` is the residual for the
Frobenius loss and the model for KL. An entry of a working set is ``row << 32 | atom``.
"""

from __future__ import annotations

import numpy as np

from skprim._kernels import inlined, kernel
from skprim._kernels.blocks import BEGIN, END, SHIFT, START, STOP
from skprim._kernels.products import axpy, dot
from skprim._kernels.simd import (
    exceeds,
    lanes,
    largest,
    load,
    load_first,
    maximum,
    splat,
    store,
    total,
)

_ATOM_BITS = 2**32 - 1


@kernel
def complete_windows(data: np.ndarray, n_lags: int) -> np.ndarray:
    """Whether each window is observed in full."""
    complete, run = np.empty(len(data) - n_lags + 1, np.bool_), 0
    n, width, minus_one = lanes(data), data.shape[1], splat(data, -1)
    for row in range(len(data)):
        gaps = splat(data, 0)
        for p in range(0, width, n):
            values = load_first(data, row * width + p, width - p)
            gaps = gaps + (splat(data, 1) - exceeds(values, minus_one))
        run = run + 1 if largest(gaps) == 0 else 0
        if row >= n_lags - 1:
            complete[row - n_lags + 1] = run >= n_lags
    return complete


@kernel
def choose_entries(
    H: np.ndarray, descent: np.ndarray, penalty: np.ndarray, factors: np.ndarray,
    weights: np.ndarray, pieces: np.ndarray, n_new: int,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Each piece's non-zero activations and, per row, the `n_new` zeros that most want to rise."""
    n_atoms, n = H.shape[1], lanes(H)
    width = -(-n_atoms // n) * n
    scores, numbers = np.zeros(width, H.dtype), np.arange(1, width + 1).astype(H.dtype)
    entries, ends = np.empty(H.size + n_new + 1, np.int64), np.zeros(len(pieces) + 1, np.int64)
    count, zero, one = np.uintp(0), splat(H, 0), splat(H, 1)
    for i in range(len(pieces)):
        factor = splat(H, factors[i])
        for row in range(pieces[i, START] + pieces[i, SHIFT], pieces[i, STOP] + pieces[i, SHIFT]):
            for p in range(0, n_atoms, n):
                at, left = row * n_atoms + p, n_atoms - p
                push = load_first(descent, at, left) - factor * load_first(penalty, p, left)
                is_zero = one - exceeds(load_first(H, at, left), zero)
                store(scores, p, push * load_first(weights, p, left) * is_zero)
            for k in range(n_atoms):
                entries[count] = row << 32 | k
                count += np.uintp(H[np.uintp(row), k] != 0)
            for _ in range(n_new):
                top = zero
                for p in range(0, width, n):
                    top = maximum(load(scores, p), top)
                best, number = splat(H, largest(top)), zero
                if largest(top) <= 0:
                    break
                for p in range(0, width, n):
                    is_best = one - exceeds(best, load(scores, p))
                    number = maximum(is_best * load(numbers, p), number)
                k = int(largest(number)) - 1
                for p in range(0, width, n):
                    gap = load(numbers, p) - splat(H, k + 1)
                    store(scores, p, load(scores, p) * exceeds(gap * gap, zero))
                entries[count] = row << 32 | k
                count += np.uintp(1)
        ends[i + 1] = count
    return entries, ends


@inlined
def _visible_square(atoms: np.ndarray, a: int, data: np.ndarray, x: int, size: int) -> float:
    squares, minus_one = splat(atoms, 0), splat(atoms, -1)
    for p in range(0, size, lanes(atoms)):
        w = load(atoms, a + p) * exceeds(load(data, x + p), minus_one)
        squares = squares + w * w
    return total(squares)


@inlined
def _visible_axpy(
    factor: float, atoms: np.ndarray, a: int, data: np.ndarray, state: np.ndarray, x: int, size: int
) -> None:
    scale, minus_one = splat(atoms, factor), splat(atoms, -1)
    for p in range(0, size, lanes(atoms)):
        w = load(atoms, a + p) * exceeds(load(data, x + p), minus_one)
        store(state, x + p, load(state, x + p) + scale * w)


@inlined
def _visible_sum(atoms: np.ndarray, a: int, data: np.ndarray, x: int, size: int) -> float:
    sums, minus_one = splat(atoms, 0), splat(atoms, -1)
    for p in range(0, size, lanes(atoms)):
        sums = sums + load(atoms, a + p) * exceeds(load(data, x + p), minus_one)
    return total(sums)


@inlined
def _kl_moments(
    atoms: np.ndarray, a: int, data: np.ndarray, model: np.ndarray, x: int, size: int, floor: float
) -> tuple[float, float, float]:
    """``sum(data * r)``, ``sum(data * r**2)`` and ``max(r)``, for ``r = atom / model``."""
    zero, least = splat(atoms, 0), splat(atoms, floor)
    first = second = top = zero
    for p in range(0, size, lanes(atoms)):
        ratio = load(atoms, a + p) / maximum(load(model, x + p), least)
        term = maximum(load(data, x + p), zero) * ratio  # NaN becomes 0
        first, second, top = first + term, second + term * ratio, maximum(ratio, top)
    return total(first), total(second), largest(top)


@kernel
def sweep(
    is_kl: bool, H: np.ndarray, data: np.ndarray, state: np.ndarray, complete: np.ndarray,
    atoms: np.ndarray, spans: np.ndarray, masses: np.ndarray,
    penalty: np.ndarray, extra: np.ndarray, factors: np.ndarray,
    smoothness: np.ndarray, smoothness_factors: np.ndarray,
    pieces: np.ndarray, entries: np.ndarray, ends: np.ndarray,
    n_sweeps: int, floor: float,
) -> np.ndarray:  # fmt: skip
    """Sweep each piece's working set, and return by about how much its objective fell.

    `masses` holds each atom's sum for KL and its squared norm otherwise. The L1 weight of an entry
    is ``factors[piece] * penalty[atom]``, plus ``extra[row, atom]`` unless `extra` is empty.
    """
    gains, real = np.zeros(len(pieces)), H.dtype.type
    zero = real(0)
    for i in range(len(pieces)):
        first, last = ends[i], ends[i + 1]
        begin, end = pieces[i, BEGIN] + pieces[i, SHIFT], pieces[i, END] + pieces[i, SHIFT]
        factor, smooth_factor, gain = real(factors[i]), real(smoothness_factors[i]), zero
        for _ in range(n_sweeps):
            kept = np.uintp(first)
            for e in range(first, last):
                entry = entries[np.uintp(e)]
                row, k = np.uintp(entry >> 32), np.uintp(entry & _ATOM_BITS)
                h, mass, size = H[row, k], masses[k], spans[k, 1]
                a = np.intp(k) * atoms.shape[1] + spans[k, 0]
                x = np.intp(row) * data.shape[1] + spans[k, 0]
                slope, bend = factor * penalty[k], zero
                if len(extra):
                    slope += extra[row, k]
                if smoothness[k] > 0:
                    smooth = smooth_factor * smoothness[k]
                    for other in (np.intp(row) - 1, np.intp(row) + 1):
                        if max(begin, 0) <= other < min(end, len(H)):
                            slope, bend = slope + smooth * (h - H[other, k]), bend + smooth
                if is_kl:
                    slope += mass if complete[row] else _visible_sum(atoms, a, data, x, size)
                    pull, curvature, top = _kl_moments(atoms, a, data, state, x, size, floor)
                    push = pull - slope
                    if push <= 0:  # a bound on the curvature all the way down, so no overshoot
                        bend += curvature - top * push
                    elif bend > 0:
                        bend += curvature
                    else:  # Newton's step on 1 / pull, which is concave and nearly linear
                        bend = curvature * slope / pull
                else:
                    push = dot(atoms, a, state, x, size) - slope
                    if not complete[row]:
                        # The floor keeps an atom that is barely in view from leaping.
                        mass = max(_visible_square(atoms, a, data, x, size), real(0.05) * mass)
                    bend += mass
                step = max(push / bend, -h) if bend > 0 else -h
                if step != 0:
                    H[row, k] = h + step
                    gain += step * (push - real(0.5) * bend * step)
                    if is_kl or complete[row]:
                        axpy(step if is_kl else -step, atoms, a, state, x, size)
                    else:
                        _visible_axpy(-step, atoms, a, data, state, x, size)
                entries[kept] = entry
                kept += np.uintp(h != 0 or step != 0)
            last = np.intp(kept)
        gains[i] = gain
    return gains
