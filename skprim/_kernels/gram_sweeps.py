"""Coordinate descent for the Frobenius loss that never touches the data.

A step changes the gradient of the activations less than an atom's length away, by a row of the
atoms' lagged Gram matrix. With fewer atoms than channels that is less work than a window of data.
"""

from __future__ import annotations

import numpy as np

from skprim._kernels import kernel
from skprim._kernels.blocks import SHIFT, START, STOP
from skprim._kernels.products import axpy


@kernel
def sweep_gram(
    H: np.ndarray, descent: np.ndarray, gram: np.ndarray, reaches: np.ndarray, shares: np.ndarray,
    penalty: np.ndarray, factors: np.ndarray, pieces: np.ndarray, n_sweeps: int, gains: np.ndarray,
) -> None:  # fmt: skip
    """Sweep each piece, and write the least by which its objective fell to `gains`.

    `descent` has ``n_lags - 1`` more rows than `H` at either end. `reaches` is the step per unit
    of gradient, of which each piece takes its share. The L1 weight of an entry is
    ``factors[piece] * penalty[atom]``.
    """
    n_atoms, size, real = H.shape[1], gram.shape[1], H.dtype.type
    margin = (len(descent) - len(H)) // 2
    for i in range(len(pieces)):
        first, last = pieces[i, START] + pieces[i, SHIFT], pieces[i, STOP] + pieces[i, SHIFT]
        factor, share, gain = real(factors[i]), real(shares[i]), real(0)
        for _ in range(n_sweeps):
            for row in range(first, last):
                for k in range(n_atoms):
                    h = H[np.uintp(row), k]
                    push = descent[np.uintp(row + margin), k] - factor * penalty[k]
                    step = push * (share * reaches[k])
                    step = step if step > -h else -h
                    if step != 0:
                        H[np.uintp(row), k] = h + step
                        axpy(-step, gram, k * size, descent, row * n_atoms, size)
                        gain += step * (push - real(0.5) * step * gram[k, margin * n_atoms + k])
        gains[i] = gain
