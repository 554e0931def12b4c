"""The Frobenius and KL losses of each frame, with their derivatives. NaN in `data` is missing."""

from __future__ import annotations

from typing import Any

import numpy as np

from skprim._kernels import inlined, kernel
from skprim._kernels.simd import (
    VECTOR_BYTES,
    exceeds,
    lanes,
    load_first,
    maximum,
    splat,
    split_power,
    store_first,
    total,
)


@inlined
def _log(like: np.ndarray, x: Any) -> Any:
    """The logarithm of positive lanes, by the series of 2 atanh((m - 1) / (m + 1))."""
    mantissa, exponent = split_power(x)
    z = (mantissa - splat(like, 1)) / (mantissa + splat(like, 1))
    square, series = z * z, splat(like, 0)
    for odd in range(9 if lanes(like) * 4 == VECTOR_BYTES else 21, 0, -2):
        series = series * square + splat(like, 2 / odd)
    return z * series + exponent * splat(like, np.log(2))


@kernel
def subtract_from(data: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Replace `model` by the residual, 0 where unobserved, and return each frame's loss."""
    losses, width, zero = np.empty(len(data), data.dtype), data.shape[1], splat(data, 0)
    x, y = data.reshape(-1), model.reshape(-1)
    for i in range(len(x)):
        y[i] = x[i] - y[i] if x[i] == x[i] else data.dtype.type(0)
    for row in range(len(data)):
        squares = zero
        for p in range(0, width, lanes(data)):
            residual = load_first(model, row * width + p, width - p)
            squares = squares + residual * residual
        losses[row] = total(squares) / 2
    return losses


@kernel
def divide_into(
    data: np.ndarray, model: np.ndarray, floor: float, less: float, ratios: np.ndarray
) -> np.ndarray:
    """Raise `model` by `floor`, write ``data / model - less`` where observed, and return KL."""
    terms, width, zero = np.empty_like(data), data.shape[1], splat(data, 0)
    for p in range(0, data.size, lanes(data)):
        left = min(data.size - p, lanes(data))
        x, y = load_first(data, p, left), load_first(model, p, left) + splat(data, floor)
        seen, x = exceeds(x, splat(data, -1)), maximum(x, zero)
        ratio = x / y
        store_first(model, p, y, left)
        store_first(ratios, p, ratio - splat(data, less) * seen, left)
        term = x * _log(data, maximum(ratio, splat(data, 1e-30))) + (y - x) * seen
        store_first(terms, p, maximum(term, zero), left)
    losses = np.empty(len(data), data.dtype)
    for row in range(len(data)):
        sums = zero
        for p in range(0, width, lanes(data)):
            sums = sums + load_first(terms, row * width + p, width - p)
        losses[row] = total(sums)
    return losses


@kernel
def split_residual(data: np.ndarray, model: np.ndarray, observed: np.ndarray) -> None:
    """Write `data` to `observed`, and set both that and `model` to 0 where it is missing."""
    x, y, out, zero = data.reshape(-1), model.reshape(-1), observed.reshape(-1), data.dtype.type(0)
    for i in range(len(x)):
        out[i], y[i] = (x[i], y[i]) if x[i] == x[i] else (zero, zero)
