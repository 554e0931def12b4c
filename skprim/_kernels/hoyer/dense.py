"""Projection of columns onto a Hoyer sparseness, and the label rows of the supervised model.

The nearest column of given sparseness and free scale is a multiple of ``max(v - threshold, 0)``.
A `search` array holds, for each column, the threshold, a bracket around it and that multiple.
"""

from __future__ import annotations

import numpy as np

from skprim._kernels import inlined, kernel
from skprim._kernels.simd import exceeds, lanes, load_first, maximum, splat, store_first

THRESHOLD, BELOW, ABOVE, SCALE = range(4)
MAX_PASSES = 30


@inlined
def _moments_above(V: np.ndarray, search: np.ndarray) -> np.ndarray:
    """The count, sum and sum of squares of ``max(V - threshold, 0)``, and of all ``V**2``."""
    width, zero = V.shape[1], splat(V, 0)
    moments, tile = np.zeros((4, width)), np.empty((4, width), V.dtype)
    for top in range(0, len(V), 256):  # short sums keep float32 accurate
        for p in range(0, width, lanes(V)):
            left = width - p
            threshold = load_first(search, p, left)
            count = first = second = energy = zero
            for at in range(top * width + p, min(top + 256, len(V)) * width, width):
                value = load_first(V, at, left)
                excess = maximum(value - threshold, zero)
                count, first = count + exceeds(excess, zero), first + excess
                second, energy = second + excess * excess, energy + value * value
            for i, sums in enumerate((count, first, second, energy)):
                store_first(tile, i * width + p, sums, left)
        for i in range(4):
            for k in range(width):
                moments[i, k] += tile[i, k]
    return moments


@inlined
def _refine(
    search: np.ndarray, moments: np.ndarray, n: int, ratio: float, least: float, number: int
) -> bool:
    """Take pass `number` of the search, and return whether it is over.

    A column that should vanish keeps the norm `least`, so that it still has its sparseness. One for
    which ties leave no threshold gets a negative scale.
    """
    is_last, is_over = number == MAX_PASSES - 1, True
    tolerance = 1e-3 if is_last else 2e-5 if search.itemsize == 4 else 1e-10
    for k in range(search.shape[1]):
        if number == 0:
            search[BELOW, k], search[ABOVE, k] = -np.inf, np.inf
        count, first, second, energy = moments[0, k], moments[1, k], moments[2, k], moments[3, k]
        threshold, excess = search[THRESHOLD, k], first / np.sqrt(second) - ratio
        if energy == 0:
            search[SCALE, k] = 0
        elif abs(excess) <= tolerance * ratio or (n == 1 and count):
            search[SCALE, k] = max(1 + threshold * first / second, least / np.sqrt(second))
        elif is_last:
            search[SCALE, k] = -1
        else:
            is_over = False
            search[BELOW if excess > 0 else ABOVE, k] = threshold
            below, above = search[BELOW, k], search[ABOVE, k]
            # Exact if no value crosses the threshold on the way.
            mean = first / count
            spread = np.sqrt(max(second / count - mean * mean, 0) / (count - ratio * ratio))
            guess = search.dtype.type(threshold + mean - ratio * spread)
            if below < guess < above:
                search[THRESHOLD, k] = guess
            elif np.isfinite(below) and np.isfinite(above):
                search[THRESHOLD, k] = (below + above) / 2
            elif excess > 0:
                search[THRESHOLD, k] = threshold + mean
            else:
                search[THRESHOLD, k] = min(threshold, 0) - 2.0**number * np.sqrt(energy / n)
    return is_over


@inlined
def _apply_search(
    V: np.ndarray, search: np.ndarray, momentum: float, H: np.ndarray, Y: np.ndarray
) -> None:
    """Replace `H` by the projection of `V`, and write that plus momentum to `Y`."""
    width, zero, carry = V.shape[1], splat(V, 0), splat(V, momentum)
    for row in range(len(V)):
        for p in range(0, width, lanes(V)):
            at, left = row * width + p, width - p
            scale, old = load_first(search, SCALE * width + p, left), load_first(H, at, left)
            excess = maximum(load_first(V, at, left) - load_first(search, p, left), zero)
            new = excess * maximum(scale, zero) + old * exceeds(zero, scale)
            store_first(H, at, new, left)
            store_first(Y, at, new + carry * (new - old), left)


@kernel
def project_sequences(
    V: np.ndarray, bounds: np.ndarray, active: np.ndarray, searches: np.ndarray,
    ratios: np.ndarray, least: np.ndarray, momenta: np.ndarray, H: np.ndarray, Y: np.ndarray,
) -> None:  # fmt: skip
    """Give the rows within each active sequence's `bounds` its ratio of L1 to L2 norm.

    Each search starts from the sequence's last thresholds.
    """
    for s in range(len(active)):
        if active[s]:
            rows, search = slice(bounds[s, 0], bounds[s, 1]), searches[s]
            for number in range(MAX_PASSES):
                moments = _moments_above(V[rows], search)
                if _refine(search, moments, len(V[rows]), ratios[s], least[s], number):
                    break
            _apply_search(V[rows], search, momenta[s], H[rows], Y[rows])


@kernel
def add_label_descent(
    H: np.ndarray, codes: np.ndarray, n_classes: int, weight: float, sizes: np.ndarray,
    descent: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Add minus the label rows' gradient, times `sizes`, and return each frame's loss on them.

    Atom `k` puts `weight` on class ``k % n_classes`` at every lag, so both products are running
    sums. `codes` is each local frame's class, or NaN.
    """
    (n_rows, n_atoms), n_lags = H.shape, len(codes) - len(H) + 1
    errors, losses = np.zeros((len(codes), n_classes)), np.zeros(len(codes), H.dtype)
    model, pull = np.zeros(n_classes), np.zeros(n_classes)
    for n in range(len(codes)):
        for first in range(0, n_atoms, n_classes):
            for row, sign in ((n, 1), (n - n_lags, -1)):
                if 0 <= row < n_rows:
                    values = H[row, first : first + n_classes]
                    for c in range(len(values)):
                        model[c] += sign * values[c]
        error, squares = errors[n], 0.0
        if codes[n, 0] >= 0:
            error[int(codes[n, 0])] = 1
            for c in range(n_classes):
                error[c] -= model[c]
                squares += error[c] ** 2
                pull[c] += error[c]
        losses[n] = weight**2 * squares / 2
        if n >= n_lags - 1:
            for first in range(0, n_atoms, n_classes):
                values = descent[n - n_lags + 1, first : first + n_classes]
                for c in range(len(values)):
                    values[c] += weight**2 * pull[c] * sizes[first + c]
            error = errors[n - n_lags + 1]
            for c in range(n_classes):
                pull[c] -= error[c]
    return losses
