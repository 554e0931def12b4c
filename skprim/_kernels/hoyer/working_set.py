"""Descent on one atom's activations at a time, over a working set of one sequence.

The set is held by columns, as in a CSC matrix: atom `k` has the `rows` and `values` from
``starts[k]`` to ``starts[k + 1]``, in order of time.
"""

from __future__ import annotations

import numpy as np

from skprim._kernels import inlined, kernel
from skprim._kernels.products import axpy, dot
from skprim._kernels.simd import exceeds, lanes, load_first, maximum, splat, store_first


@kernel
def note_peaks(
    descent: np.ndarray, first: int, n_rows: int, peaks: np.ndarray, places: np.ndarray
) -> None:
    """Keep each column's largest `descent` in each of ``len(peaks)`` equal stretches of a sequence.

    `descent` starts at row `first`. `places` holds where the peaks are, from the stretch's start.
    """
    (n_stretches, width), one = peaks.shape, splat(peaks, 1)
    for i in range(len(descent)):
        stretch = ((first + i + 1) * n_stretches - 1) // n_rows
        place = splat(peaks, first + i - stretch * n_rows // n_stretches)
        for p in range(0, width, lanes(peaks)):
            at, left = stretch * width + p, width - p
            value, peak = load_first(descent, i * width + p, left), load_first(peaks, at, left)
            is_new = exceeds(value, peak)
            kept = (one - is_new) * load_first(places, at, left)
            store_first(places, at, is_new * place + kept, left)
            store_first(peaks, at, maximum(value, peak), left)


@kernel
def renew(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, peaks: np.ndarray,
    places: np.ndarray, n_rows: int, penalties: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """Drop the set's zeros, and add the peaks of each atom that is used or could be."""
    size, n_stretches = len(rows) + peaks.size, len(peaks)
    new_starts = np.empty(len(starts), np.int64)
    new_rows, new_values = np.empty(size, np.int64), np.empty(size, values.dtype)
    count = new_starts[0] = 0
    for k in range(len(penalties)):
        e, is_wanted = starts[k], penalties[k] == 0
        for stretch in range(n_stretches + 1):
            peak_row = n_rows
            if stretch < n_stretches:
                peak_row = stretch * n_rows // n_stretches + int(places[stretch, k])
                is_wanted |= peaks[stretch, k] > penalties[k]
            while e < starts[k + 1] and rows[e] <= peak_row:
                if values[e] > 0:
                    new_rows[count], new_values[count], is_wanted = rows[e], values[e], True
                    count += 1
                e += 1
            if peak_row < n_rows and (count == new_starts[k] or new_rows[count - 1] < peak_row):
                new_rows[count], new_values[count] = peak_row, 0
                count += 1
        count = new_starts[k + 1] = count if is_wanted else new_starts[k]
    return new_starts, new_rows[:count], new_values[:count]


@inlined
def _curvature(rows: np.ndarray, overlaps: np.ndarray, sums: np.ndarray) -> float:
    """The largest row sum of a column's Hessian, from its atom's overlaps with itself."""
    for i in range(len(rows)):
        sums[i] = overlaps[0]
    largest = 1e-30
    for i in range(len(rows)):
        for j in range(i + 1, len(rows)):
            if rows[j] - rows[i] >= len(overlaps):
                break
            sums[i] += overlaps[rows[j] - rows[i]]
            sums[j] += overlaps[rows[j] - rows[i]]
        largest = max(largest, sums[i])
    return largest


@inlined
def _project(v: np.ndarray, ratio: float, least: float) -> tuple[float, float]:
    """The `threshold` and `scale` for which ``scale * max(v - threshold, 0)`` is nearest to `v`.

    Its L1 norm is `ratio` times its L2 norm, and that is at least `least`. As in Hoyer (2004), each
    pass solves for the values that are left, and drops those that came out negative.
    """
    top = size = 0.0
    for j in range(len(v)):
        top, size = max(top, v[j]), max(size, abs(v[j]))
    if size == 0 or (top == 0 and least == 0):
        return 0.0, 0.0
    for j in range(len(v)):
        v[j] += 1e-7 * size * j / len(v)  # equal values have no threshold
    threshold, n_before = -np.inf, 0.0
    while True:
        count = total = squares = 0.0
        for j in range(len(v)):
            count, total = count + (v[j] > threshold), total + v[j] * (v[j] > threshold)
        mean = total / count
        for j in range(len(v)):
            squares += (v[j] - mean) ** 2 * (v[j] > threshold)
        if count == 1:
            return max(threshold, mean - size), max(mean, least) / min(mean - threshold, size)
        if count == n_before or count <= ratio**2:
            first = count * (mean - threshold)
            second = squares + first**2 / count
            return threshold, max(1 + threshold * first / second, least / np.sqrt(second))
        spread = np.sqrt(squares / count / (count - ratio**2))
        threshold, n_before = max(threshold, mean - ratio * spread), count


@kernel
def sweep(
    residual: np.ndarray, lag: int, atoms: np.ndarray, overlaps: np.ndarray,
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, charges: np.ndarray,
    ratio: float, least: float, dampings: np.ndarray,
) -> None:  # fmt: skip
    """Take a projected gradient step on each column in turn, once for each of `dampings`.

    `charges` are the entries' L1 weights. `residual` is zero outside the sequence, and stays so.
    """
    (n_atoms, size), width, n_lags = atoms.shape, residual.shape[1], overlaps.shape[1]
    flat, end = residual.reshape(-1), len(residual) - (n_lags - 1 - lag)
    buffer, curvatures = np.empty(len(residual)), np.empty(n_atoms)
    for number in range(len(dampings)):
        for k in range(n_atoms):
            first, v = starts[k], buffer[: starts[k + 1] - starts[k]]
            if number == 0:
                curvatures[k] = _curvature(rows[first : starts[k + 1]], overlaps[k], buffer)
            elif curvatures[k] == 0:
                continue
            step = dampings[number] / curvatures[k]
            for j in range(len(v)):
                e = np.uintp(first + j)
                push = dot(atoms, k * size, residual, rows[e] * width, size) - charges[e]
                v[j] = values[e] + step * push
            threshold, scale = _project(v, ratio, least)
            if scale == 0:  # an atom that is not needed sits out the round
                curvatures[k] = 0
            for j in range(len(v)):
                e = np.uintp(first + j)
                old, values[e] = values[e], scale * max(v[j] - threshold, 0)
                if values[e] != old:
                    axpy(old - values[e], atoms, k * size, residual, rows[e] * width, size)
                    for p in range(rows[e] * width, lag * width):
                        flat[p] = 0
                    for p in range(end * width, (rows[e] + n_lags) * width):
                        flat[p] = 0


@kernel
def add_windows(
    residual: np.ndarray, starts: np.ndarray, rows: np.ndarray, values: np.ndarray,
    sums: np.ndarray, moments: np.ndarray,
) -> None:  # fmt: skip
    """Add each value times its window to `sums`, and it and its square to `moments`."""
    n_atoms, size = sums.shape
    for k in range(n_atoms):
        for e in range(starts[k], starts[k + 1]):
            if values[e] > 0:
                axpy(values[e], residual, rows[e] * residual.shape[1], sums, k * size, size)
                moments[0, k] += values[e]
                moments[1, k] += values[e] ** 2
