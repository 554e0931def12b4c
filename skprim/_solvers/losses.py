"""Beta divergences between data and a model. NaN in the data counts for nothing."""

from __future__ import annotations

import numpy as np

from skprim._kernels.losses import divide_into, split_residual, subtract_from
from skprim._solvers.blocks import buffer_like

ZERO = 1e-3  # of the data's root mean square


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
    pull = buffer_like(data)
    return pull, divide_into(data, model, model_floor(data.dtype), 1.0, pull)


def frame_losses(data: np.ndarray, model: np.ndarray, beta: float, guard: float = 0) -> np.ndarray:
    """Return each frame's loss. `model` is used up."""
    if beta in (1, 2):
        return pull_and_losses(data, model, beta)[1]
    return gradient_parts(data, model, beta, guard)[2]


def gradient_parts(
    data: np.ndarray, model: np.ndarray, beta: float, guard: float = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the derivative's negative and positive parts, and each frame's loss.

    `model` is used up. For KL the positive part is one column, which marks the frames inside
    the sequences. Any other beta than 1 and 2 gets `guard` times KL added.
    """
    negative, floor = buffer_like(data), model_floor(data.dtype)
    if beta == 2:
        losses = subtract_from(data, model.copy())
        split_residual(data, model, negative)
        return negative, model, losses
    marked = data[:, :1] if beta == 1 else data
    positive = buffer_like(marked)
    positive[:] = marked == marked
    if beta == 1:
        return negative, positive, divide_into(data, model, floor, 0.0, negative)
    if beta <= 0:  # the loss is infinite at a zero, and a tiny stand-in would rule the fit
        data = np.where(data == 0, ZERO, data)
    model += floor
    ratio = np.fmax(data / model, 0)
    positive *= model ** (beta - 1)
    if beta == 0:
        terms = (ratio - np.log(np.maximum(ratio, 1e-30)) - 1) * (data == data)
    else:
        r = np.maximum(ratio, 1e-30, dtype=float)
        terms = positive * model * (r**beta - beta * r + beta - 1) / (beta * (beta - 1))
    losses = np.einsum("nf->n", np.fmax(terms, 0))
    if guard:
        losses += guard * divide_into(data, model, 0.0, 0.0, negative)
        positive += guard * (data == data)
    np.multiply(positive, ratio, out=negative)
    return negative, positive, losses
