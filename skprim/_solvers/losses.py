"""Beta divergences between data and a model. NaN in the data counts for nothing."""

from __future__ import annotations

import numpy as np

from skprim._kernels.sweeps import kl_pull, subtract_from
from skprim._solvers.blocks import frame_buffer

_ZERO = 1e-3  # of the data's root mean square


def model_floor(dtype: np.dtype) -> float:
    """What is added to a model of data near 1, so that a loss other than Frobenius is finite."""
    return float(np.finfo(dtype).eps)


def step_exponent(beta: float, has_ridge: bool = False) -> float:
    """The power at which a multiplicative step cannot raise the loss (Fevotte and Idier, 2011)."""
    return 1 / (max(beta - 1, float(has_ridge), 0) - min(beta - 2, 0))


def pull_and_losses(
    data: np.ndarray, model: np.ndarray, beta: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return minus the derivative by the model, and each frame's loss, for beta 1 or 2.

    `model` becomes the state that the coordinate sweeps keep.
    """
    if beta == 2:
        return model, subtract_from(data, model)
    pull = frame_buffer(*data.shape, data.dtype)
    kl_pull(data, model, model_floor(data.dtype), pull)
    return pull, _floored_losses(data, model, beta)


def frame_losses(data: np.ndarray, model: np.ndarray, beta: float) -> np.ndarray:
    """Return each frame's loss."""
    if beta == 2:
        return subtract_from(data, model.copy())
    return _floored_losses(data, model + model_floor(data.dtype), beta)


def _floored_losses(data: np.ndarray, model: np.ndarray, beta: float) -> np.ndarray:
    if beta == 1:
        terms = np.log(np.maximum(data / model, 1e-30))
        terms *= data
        terms += model - data
    elif beta == 0:
        ratio = _above_zero(data, beta) / model
        terms = ratio - np.log(ratio) - 1
    else:
        x, y = _above_zero(data, beta).astype(float), model.astype(float)
        terms = (x**beta + y ** (beta - 1) * ((beta - 1) * y - beta * x)) / (beta * (beta - 1))
    return np.einsum("nf->n", np.fmax(terms, 0, out=terms))


def _above_zero(data: np.ndarray, beta: float) -> np.ndarray:
    """These losses are infinite at a zero in the data, and a tiny stand-in would rule the fit."""
    return np.where(data == 0, _ZERO, data) if beta <= 0 else data


def gradient_parts(
    data: np.ndarray, model: np.ndarray, beta: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the negative and the positive part of the derivative by the model.

    For KL the positive part only marks what was observed, and is one column if that will do.
    """
    negative, positive = (frame_buffer(*data.shape, data.dtype) for _ in range(2))
    seen = data == data
    if beta == 2:
        np.fmax(data, 0, out=negative)
        np.multiply(model, seen, out=positive)
        return negative, positive
    model = model + model_floor(data.dtype)
    np.fmax(_above_zero(data, beta) / model, 0, out=negative)
    if beta != 1:
        np.multiply(seen, model ** (beta - 1), out=positive)
        negative *= positive
    elif (seen == seen[:, :1]).all():
        positive = frame_buffer(len(data), 1, data.dtype)
        positive[:] = seen[:, :1]
    else:
        positive[:] = seen
    return negative, positive
