"""How well a model rebuilds the data, and how much frames say about their labels.

Each function takes frames in any form that the estimators do, and leaves out NaN.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.special import entr

from skprim._core.batch import Batch, check_batch
from skprim._core.typing import Frames, Seed, Targets
from skprim._utils.checks import count
from skprim._utils.kmeans import contingency, fit_codebook

__all__ = [
    "akaike_information_criterion",
    "entropy_and_information",
    "fraction_of_variance_unexplained",
    "rmse_per_channel",
    "rmse_per_class",
    "uncentred_vaf",
    "uncentred_vaf_per_channel",
    "variance_explained",
    "variance_explained_per_channel",
]

# Sums run over blocks of this many values, so a memory-mapped input costs no large temporary.
_BLOCK_VALUES = 2**16


def _blocks(frames: np.ndarray) -> Iterator[slice]:
    step = max(1, _BLOCK_VALUES // frames.shape[1])
    return (slice(start, start + step) for start in range(0, len(frames), step))


def _n_observed(frames: np.ndarray) -> np.ndarray:
    missing = (np.isnan(frames[rows]).sum(axis=0) for rows in _blocks(frames))
    return len(frames) - sum(missing, np.zeros(frames.shape[1], int))


def squared_errors(frames: np.ndarray, model: np.ndarray | float) -> np.ndarray:
    """Return each channel's sum of ``(frames - model) ** 2`` where `frames` is not NaN."""
    total, model = np.zeros(frames.shape[1]), np.broadcast_to(model, frames.shape)
    for rows in _blocks(frames):
        errors = np.subtract(frames[rows], model[rows], dtype=np.float64)
        errors[np.isnan(frames[rows])] = 0
        total += np.einsum("tc,tc->c", errors, errors)
    return total


def squared_deviations(frames: np.ndarray) -> np.ndarray:
    """Return each channel's sum of squares about its mean: the variance there is to explain."""
    # Measured from the least value, so that a constant channel gives exactly 0.
    least = np.fmin.reduce(frames).astype(np.float64)
    above = sum(np.nansum(frames[rows] - least, axis=0) for rows in _blocks(frames))
    return squared_errors(frames, least + _ratio(above, _n_observed(frames)))


def _check_pair(X: Frames, reconstruction: Frames) -> tuple[Batch, np.ndarray]:
    data = check_batch(None, X, allow_nan=True)
    model = check_batch(None, reconstruction, allow_nan=True)
    if data.frames.shape != model.frames.shape or not np.array_equal(data.offsets, model.offsets):
        raise ValueError(
            "The reconstruction does not match X. Pass the same sequences and channels, as "
            "inverse_transform(transform(X)) gives."
        )
    return data, model.frames


def _ratio(part: np.ndarray | float, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


def _unexplained(frames: np.ndarray, model: np.ndarray) -> float:
    return float(_ratio(squared_errors(frames, model).sum(), squared_deviations(frames).sum()))


def _rmse(frames: np.ndarray, model: np.ndarray) -> np.ndarray:
    return np.sqrt(_ratio(squared_errors(frames, model), _n_observed(frames)))


def variance_explained(X: Frames, reconstruction: Frames) -> float:
    """Return 1 minus the squared error over the squared deviation from each channel's mean.

    This is R², and what skprim means by explained variance everywhere. It does not depend on the
    origin of any channel. A model no better than the channels' means scores 0 or less.

    Parameters
    ----------
    X, reconstruction : Segments, 2-D array, list of 2-D arrays, or 3-D array
        The data and the model's version of it. The means are over all sequences.

    Returns
    -------
    float
        NaN if `X` has no variance.

    Examples
    --------
    >>> from skprim.metrics import variance_explained
    >>> variance_explained([[10], [12]], [[11], [12]])
    0.5
    """
    data, model = _check_pair(X, reconstruction)
    return 1 - _unexplained(data.frames, model)


def variance_explained_per_channel(X: Frames, reconstruction: Frames) -> np.ndarray:
    """Return `variance_explained` of each channel alone; NaN for one that is constant."""
    data, model = _check_pair(X, reconstruction)
    return 1 - _ratio(squared_errors(data.frames, model), squared_deviations(data.frames))


def uncentred_vaf(X: Frames, reconstruction: Frames) -> float:
    """Return 1 minus the squared error over the sum of squares: the "variance accounted for".

    Studies of muscle synergies report it. It counts the channels' means as explained, so it is
    never below `variance_explained`, and means little unless zero is a real origin.

    Parameters
    ----------
    X, reconstruction : Segments, 2-D array, list of 2-D arrays, or 3-D array
        The data and the model's version of it.

    Returns
    -------
    float
        NaN if `X` is all zero.

    Examples
    --------
    >>> from skprim.metrics import uncentred_vaf
    >>> round(uncentred_vaf([[10], [12]], [[11], [12]]), 3)
    0.996
    """
    data, model = _check_pair(X, reconstruction)
    errors, squares = squared_errors(data.frames, model), squared_errors(data.frames, 0)
    return float(1 - _ratio(errors.sum(), squares.sum()))


def uncentred_vaf_per_channel(X: Frames, reconstruction: Frames) -> np.ndarray:
    """Return `uncentred_vaf` of each channel alone; NaN for one that is all zero."""
    data, model = _check_pair(X, reconstruction)
    return 1 - _ratio(squared_errors(data.frames, model), squared_errors(data.frames, 0))


def rmse_per_channel(X: Frames, reconstruction: Frames) -> np.ndarray:
    """Return each channel's root mean squared error.

    Parameters
    ----------
    X, reconstruction : Segments, 2-D array, list of 2-D arrays, or 3-D array
        The data and the model's version of it.

    Returns
    -------
    ndarray of shape (n_features,)

    Examples
    --------
    >>> from skprim.metrics import rmse_per_channel
    >>> rmse_per_channel([[1, 0], [1, 0]], [[1, 2], [1, 2]])
    array([0., 2.])
    """
    data, model = _check_pair(X, reconstruction)
    return _rmse(data.frames, model)


def rmse_per_class(X: Frames, reconstruction: Frames, y: Targets) -> tuple[np.ndarray, np.ndarray]:
    """Return the root mean squared error of each channel over the frames of each class.

    Parameters
    ----------
    X, reconstruction : Segments, 2-D array, list of 2-D arrays, or 3-D array
        The data and the model's version of it.
    y : array
        A label per sample of `X`.

    Returns
    -------
    classes : ndarray of shape (n_classes,)
    rmse : ndarray of shape (n_classes, n_features)

    Examples
    --------
    >>> from skprim.metrics import rmse_per_class
    >>> rmse_per_class([[1], [1]], [[1], [4]], ["a", "b"])[1].ravel()
    array([0., 3.])
    """
    data, model = _check_pair(X, reconstruction)
    classes, codes = data.frame_labels(y)
    members = (codes == code for code in range(len(classes)))
    return classes, np.array([_rmse(data.frames[rows], model[rows]) for rows in members])


def fraction_of_variance_unexplained(X: Frames, reconstruction: Frames) -> np.ndarray:
    """Return 1 minus `variance_explained` of each sequence alone, about its own means.

    Parameters
    ----------
    X, reconstruction : Segments, 2-D array, list of 2-D arrays, or 3-D array
        The data and the model's version of it.

    Returns
    -------
    ndarray of shape (n_sequences,)
        NaN for a sequence without variance.

    Examples
    --------
    >>> from skprim.metrics import fraction_of_variance_unexplained
    >>> fraction_of_variance_unexplained([[0], [2]], [[1], [2]])
    array([0.5])
    """
    data, model = _check_pair(X, reconstruction)
    return np.array(list(map(_unexplained, data.split(data.frames), data.split(model))))


def akaike_information_criterion(X: Frames, reconstruction: Frames, n_parameters: float) -> float:
    """Return ``n ln(RSS / n) + 2 n_parameters``: AIC for Gaussian errors, up to a constant.

    Parameters
    ----------
    X, reconstruction : Segments, 2-D array, list of 2-D arrays, or 3-D array
        The data, with ``n`` observed values, and the model's version of it.
    n_parameters : float
        The number of fitted values, such as the atoms' entries and the non-zero activations.

    Returns
    -------
    float
        Lower is better.

    Examples
    --------
    >>> from skprim.metrics import akaike_information_criterion
    >>> akaike_information_criterion([[0], [2]], [[1], [1]], n_parameters=1)
    2.0
    """
    data, model = _check_pair(X, reconstruction)
    n, error = _n_observed(data.frames).sum(), squared_errors(data.frames, model).sum()
    with np.errstate(divide="ignore"):  # a perfect fit is minus infinity
        return float(n * np.log(error / n) + 2 * n_parameters)


def entropy_and_information(
    X: Frames, y: Targets, *, n_clusters: int = 128, random_state: Seed = 0
) -> tuple[float, float]:
    """Return the entropy of the labelled frames and their mutual information with the labels.

    The frames are made discrete by k-means, as in Ramanarayanan et al. (2013), footnote 5.

    Parameters
    ----------
    X : Segments, 2-D array, list of 2-D arrays, or 3-D array
        The frames.
    y : array
        A label per sample of `X`.
    n_clusters : int, default=128
        The number of k-means cells.
    random_state : int, RandomState or None, default=0
        Seeds k-means.

    Returns
    -------
    entropy, information : float
        In bits.

    Examples
    --------
    >>> from skprim.metrics import entropy_and_information
    >>> entropy_and_information([[0], [1], [2], [3]], ["a", "a", "b", "b"])
    (2.0, 1.0)
    """
    count().check(n_clusters, "n_clusters")
    batch = check_batch(None, X, allow_nan=True)
    labels = batch.frame_labels(y)[1]
    frames, labels = batch.frames[labels >= 0], labels[labels >= 0]
    joint = contingency(fit_codebook(frames, n_clusters, random_state).assign(frames), labels)
    cells, classes, both = (
        float(entr(counts / joint.sum()).sum() / np.log(2))
        for counts in (joint.sum(axis=1), joint.sum(axis=0), joint)
    )
    return cells, max(cells + classes - both, 0.0)
