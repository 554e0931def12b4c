"""Updates that need no data: multiplicative steps, and atoms from the activations' Gram matrix."""

from __future__ import annotations

import numpy as np

from skprim._kernels import kernel
from skprim._kernels.blocks import SHIFT, START, STOP
from skprim._kernels.products import axpy
from skprim._kernels.simd import lanes, load_first, splat, store_first


@kernel
def scale_columns(H: np.ndarray, scales: np.ndarray, backup: np.ndarray) -> None:
    """``H *= scales``, with a copy of the result in `backup`, which may be `H`."""
    width = H.shape[1]
    for row in range(len(H)):
        for p in range(0, width, lanes(H)):
            at, left = row * width + p, width - p
            scaled = load_first(scales, p, left) * load_first(H, at, left)
            store_first(backup, at, scaled, left)
            store_first(H, at, scaled, left)


@kernel
def column_moments(H: np.ndarray, moments: np.ndarray) -> None:
    """Write each column's sum and sum of squares."""
    width = H.shape[1]
    for p in range(0, width, lanes(H)):
        sums = squares = splat(H, 0)
        for at in range(p, H.size, width):
            values = load_first(H, at, width - p)
            sums, squares = sums + values, squares + values * values
        store_first(moments, p, sums, width - p)
        store_first(moments, width + p, squares, width - p)


@kernel
def multiply_rows(
    H: np.ndarray, up: np.ndarray, down: np.ndarray, penalty: np.ndarray, factors: np.ndarray,
    exponent: float, pieces: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """``H *= (up / (down + penalty)) ** exponent``; returns each piece's fall, to first order."""
    real, n_atoms = H.dtype.type, H.shape[1]
    zero, one, tiny = real(0), real(1), real(1e-20)  # smaller values would breed denormals
    gains = np.zeros(len(pieces))
    for i in range(len(pieces)):
        first, last = pieces[i, START] + pieces[i, SHIFT], pieces[i, STOP] + pieces[i, SHIFT]
        h, rise, fall = H[first:last].ravel(), up[first:last].ravel(), down[first:last].ravel()
        if penalty.any():
            for row in range(first, last):
                for k in range(n_atoms):
                    down[np.uintp(row), k] += real(factors[i]) * penalty[k]
        gain = zero
        for j in range(len(h)):
            ratio = max(rise[j], zero) / fall[j] if fall[j] > 0 else zero
            gain += h[j] * (ratio - one) * (rise[j] - fall[j])
            rise[j] = ratio
        if exponent == 0.5:
            np.sqrt(rise, rise)
        elif exponent != 1:
            for j in range(len(h)):
                rise[j] **= real(exponent)
        for j in range(len(h)):
            value = h[j] * rise[j]
            h[j] = value if value > tiny else zero
        gains[i] = exponent * gain
    return gains


@kernel
def descend_atoms(
    atoms: np.ndarray, descent: np.ndarray, table: np.ndarray, ridge: np.ndarray,
    bends: np.ndarray, n_lags: int, n_fixed: int, n_passes: int,
) -> None:  # fmt: skip
    """Coordinate descent on the atoms, one independent problem per channel.

    `atoms` and `descent`, which is kept up to date, have a row per channel, indexed by
    ``lag * n_atoms + atom``. The Hessian's row for one of those is a run of ``table[atom]``.
    """
    n_atoms, size = len(table), descent.shape[1]
    for f in range(len(atoms)):
        for _ in range(n_passes):
            for k in range(n_fixed, n_atoms):
                bend = bends[k]
                if bend <= 0:
                    continue
                for t in range(n_lags):
                    j = t * n_atoms + k
                    step = (descent[f, j] - ridge[k] * atoms[f, j]) / bend
                    step = step if step > -atoms[f, j] else -atoms[f, j]
                    if step != 0:
                        atoms[f, j] += step
                        run = k * table.shape[1] + (n_lags - 1 - t) * n_atoms
                        axpy(-step, table, run, descent, f * size, size)
