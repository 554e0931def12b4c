"""Coordinate descent on all activations, for the Frobenius and KL losses without a penalty.

Such activations are not sparse, so a working set saves nothing. Instead the rows of a block are
cut into runs of equal length, one per vector lane, and all runs are swept from left to right in
step. Runs are two atoms long, so the windows being updated never overlap, and the work is matrix
products. Arrays in lanes are indexed by [row in run * width + column, run].
"""

from __future__ import annotations

import numpy as np

from skprim._kernels import inlined, kernel
from skprim._kernels.products import add_product, aligned_empty
from skprim._kernels.simd import broadcast, exceeds, lanes, load, maximum, splat, sqrt, store


@kernel
def to_lanes(values: np.ndarray, stride: int, out: np.ndarray) -> None:
    """``out[j, lane] = values[lane * stride + j]``, or 0 past the end."""
    for j in range(len(out)):
        for lane in range(out.shape[1]):
            at = lane * stride + j
            out[j, lane] = values[np.uintp(at)] if at < len(values) else values.dtype.type(0)


@kernel
def from_lanes(values: np.ndarray, out: np.ndarray) -> None:
    """Undo `to_lanes` for runs that do not overlap."""
    for lane in range(values.shape[1]):
        run = out[lane * len(values) : (lane + 1) * len(values)]
        for j in range(len(run)):
            run[j] = values[j, lane]


@inlined
def _hand_over(state: np.ndarray, row: int, run_size: int, overhang: int, is_first: bool) -> None:
    """The frames past a run's end are also the first of the next run: refresh the stale copy."""
    if row == 0 and not is_first:
        for j in range(len(state) - run_size):
            for lane in range(state.shape[1] - 1):
                state[j, lane + 1] = state[run_size + j, lane]
    if row == overhang:
        for j in range(len(state) - run_size):
            for lane in range(state.shape[1] - 1):
                state[run_size + j, lane] = state[j, lane + 1]


@kernel
def _multiply(atoms: np.ndarray, transpose: bool, B: np.ndarray, out: np.ndarray) -> None:
    """``out += atoms @ B``, or the same with the atoms transposed, less their padding."""
    strides = (np.intp(1), atoms.shape[1]) if transpose else (atoms.shape[1], np.intp(1))
    width = B.shape[1]
    add_product(atoms, strides[0], strides[1], B, width, out, width, (len(out), len(B), width))


@kernel
def _solve_rows(
    H: np.ndarray, owned: np.ndarray, descent: np.ndarray, gram: np.ndarray, n_passes: int,
    steps: np.ndarray, gains: np.ndarray,
) -> None:  # fmt: skip
    """Find by how much to lower one row per run, for a quadratic with Hessian `gram`.

    Each coordinate goes the share of the way to its optimum that `owned` gives: 0 for rows of
    other pieces.
    """
    n_atoms, n_runs = steps.shape
    zero, half = splat(H, 0), splat(H, 0.5)
    steps.fill(0)
    for number in range(n_passes):
        for k in range(n_atoms):
            if gram[k, k] <= 0:
                continue
            bend, reach = splat(H, gram[k, k]), splat(H, 1 / gram[k, k])
            n_moved, at = n_atoms if number else k, k * n_atoms
            for m in range(0, n_runs, lanes(H)):
                j = k * n_runs + m
                even, odd = load(descent, j), zero
                for i in range(0, n_moved - 1, 2):
                    even = even + broadcast(gram, at + i) * load(steps, i * n_runs + m)
                    odd = odd + broadcast(gram, at + i + 1) * load(steps, (i + 1) * n_runs + m)
                if n_moved % 2:
                    i = n_moved - 1
                    odd = odd + broadcast(gram, at + i) * load(steps, i * n_runs + m)
                push, so_far = even + odd, load(steps, j)
                rise = maximum(push * reach * load(owned, m), so_far - load(H, j))
                store(steps, j, so_far - rise)
                store(gains, m, load(gains, m) + rise * (push - half * bend * rise))


@kernel
def sweep_frobenius(
    H: np.ndarray, data: np.ndarray, residual: np.ndarray, owned: np.ndarray, atoms: np.ndarray,
    gram: np.ndarray, n_lags: int, n_sweeps: int, n_passes: int, gains: np.ndarray,
) -> None:  # fmt: skip
    """Sweep, and add the least by which each run's loss fell to `gains`."""
    (run, n_runs), n_atoms, n = owned.shape, len(atoms), lanes(H)
    width, zero = len(data) // (run + n_lags - 1), splat(H, 0)
    descent, steps = aligned_empty(n_atoms, n_runs, H), aligned_empty(n_atoms, n_runs, H)
    for number in range(n_sweeps):
        for row in range(run):
            _hand_over(residual, row, run * width, n_lags - 1, number == 0)
            frames, h = slice(row * width, (row + n_lags) * width), H[row * n_atoms :]
            window, x = residual[frames], data[frames]
            descent.fill(0)
            _multiply(atoms, np.bool_(False), window, descent)
            _solve_rows(h, owned[row], descent, gram, n_passes, steps, gains)
            for j in range(0, steps.size, n):
                store(h, j, maximum(load(h, j) - load(steps, j), zero))
            if run > 1 or number < n_sweeps - 1:
                _multiply(atoms, np.bool_(True), steps, window)
                for j in range(0, window.size, n):
                    store(window, j, load(window, j) * exceeds(load(x, j), splat(H, -1)))


@inlined
def _take_safe_step(
    h: np.ndarray, steps: np.ndarray, x: np.ndarray, model: np.ndarray, change: np.ndarray,
    floor: float, gains: np.ndarray,
) -> None:  # fmt: skip
    """Subtract as much of `steps`, and of their `change` to the model, as surely lowers KL."""
    n_runs, zero, one, least = steps.shape[1], splat(h, 0), splat(h, 1), splat(h, floor)
    for m in range(0, n_runs, lanes(h)):
        slope = bend = top = zero
        for j in range(m, model.size, n_runs):
            value, drop = maximum(load(x, j), zero), load(change, j)
            ratio = drop / load(model, j)
            slope = slope + drop * exceeds(load(x, j), zero - one) - value * ratio
            bend, top = bend + value * ratio * ratio, maximum(ratio * exceeds(value, zero), top)
        slope = maximum(slope, zero)
        # The curvature at a share t of the step is at most bend / (1 - t * top) ** 2.
        share = slope / maximum(splat(h, 0.6) * bend + top * slope, maximum(slope, splat(h, 1e-30)))
        store(gains, m, load(gains, m) + splat(h, 0.5) * share * slope)
        for j in range(m, model.size, n_runs):
            store(model, j, maximum(load(model, j) - share * load(change, j), least))
        for j in range(m, steps.size, n_runs):
            left = load(h, j) - share * load(steps, j)
            store(h, j, left * exceeds(left, splat(h, 1e-12)))  # smaller values breed denormals


@kernel
def sweep_kl(
    H: np.ndarray, data: np.ndarray, model: np.ndarray, owned: np.ndarray, atoms: np.ndarray,
    gram: np.ndarray, n_lags: int, n_sweeps: int, floor: float, gains: np.ndarray,
) -> None:  # fmt: skip
    """As `sweep_frobenius`, by Newton steps on each row.

    The Hessian has its exact diagonal and the correlations in `gram`, those of the unit atoms.
    """
    (run, n_runs), n_atoms, n = owned.shape, len(atoms), lanes(H)
    width, zero, one = len(data) // (run + n_lags - 1), splat(H, 0), splat(H, 1)
    descent, steps = aligned_empty(n_atoms, n_runs, H), aligned_empty(n_atoms, n_runs, H)
    roots, scaled = aligned_empty(n_atoms, n_runs, H), aligned_empty(n_atoms, n_runs, H)
    pull, bends = aligned_empty(n_lags * width, n_runs, H), aligned_empty(n_lags * width, n_runs, H)
    squares, ignored = atoms * atoms, np.zeros_like(gains)
    for j in range(0, model.size, n):
        store(model, j, maximum(load(model, j), splat(H, floor)))
    for number in range(n_sweeps):
        for row in range(run):
            _hand_over(model, row, run * width, n_lags - 1, number == 0)
            frames, h = slice(row * width, (row + n_lags) * width), H[row * n_atoms :]
            window, x = model[frames], data[frames]
            for j in range(0, window.size, n):
                inverse = one / load(window, j)
                ratio = maximum(load(x, j), zero) * inverse
                store(pull, j, ratio - exceeds(load(x, j), zero - one))
                store(bends, j, ratio * inverse)
            descent.fill(0)
            roots.fill(1e-6)
            _multiply(atoms, np.bool_(False), pull, descent)
            _multiply(squares, np.bool_(False), bends, roots)
            for j in range(0, steps.size, n):
                root = sqrt(load(roots, j))
                store(roots, j, one / root)
                store(descent, j, load(descent, j) / root)
                store(scaled, j, load(h, j) * root)
            _solve_rows(scaled, owned[row], descent, gram, np.intp(1), steps, ignored)
            for j in range(0, steps.size, n):
                store(steps, j, load(steps, j) * load(roots, j))
            pull.fill(0)
            _multiply(atoms, np.bool_(True), steps, pull)
            _take_safe_step(h, steps, x, window, pull, floor, gains)
