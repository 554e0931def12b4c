"""How well a model rebuilds the data, and how much frames say about their labels.

Each function takes frames in any form that the estimators do, and leaves out NaN.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import entr

from skprim._core.batch import Batch, check_batch
from skprim._utils.checks import check_count
from skprim._utils.kmeans import contingency, fit_codebook

__all__ = [
    "akaike_information_criterion",
    "entropy_and_information",
    "fraction_of_variance_unexplained",
    "rmse_per_channel",
    "rmse_per_class",
]


def _squared_errors(X: Any, reconstruction: Any) -> tuple[Batch, np.ndarray, np.ndarray]:
    """Return the data, the squared errors with 0 where it is missing, and where it is not."""
    data = check_batch(None, X, allow_nan=True, dtype=np.float64)
    model = check_batch(None, reconstruction, allow_nan=True)
    if data.frames.shape != model.frames.shape or not np.array_equal(data.offsets, model.offsets):
        raise ValueError(
            "The reconstruction does not match X. Pass the same sequences and channels, as "
            "inverse_transform(transform(X)) gives."
        )
    observed = ~np.isnan(data.frames)
    return data, np.where(observed, (data.frames - model.frames) ** 2, 0), observed


def _ratio(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    return total / np.where(count > 0, count, np.nan)


def rmse_per_channel(X: Any, reconstruction: Any) -> np.ndarray:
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
    _, errors, observed = _squared_errors(X, reconstruction)
    return np.sqrt(_ratio(errors.sum(axis=0), observed.sum(axis=0)))


def rmse_per_class(X: Any, reconstruction: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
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
    data, errors, observed = _squared_errors(X, reconstruction)
    classes, codes = data.frame_labels(y)
    members = [codes == code for code in range(len(classes))]
    means = [_ratio(errors[rows].sum(axis=0), observed[rows].sum(axis=0)) for rows in members]
    return classes, np.sqrt(means)


def fraction_of_variance_unexplained(X: Any, reconstruction: Any) -> np.ndarray:
    """Return each sequence's squared error over its squared deviation from its channel means.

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
    data, errors, observed = _squared_errors(X, reconstruction)

    def totals(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(np.where(observed, values, 0), data.offsets[:-1])

    means = _ratio(totals(data.frames), totals(np.ones(1)))
    deviations = data.frames - np.repeat(means, data.lengths, axis=0)
    return _ratio(totals(errors).sum(axis=1), totals(deviations**2).sum(axis=1))


def akaike_information_criterion(X: Any, reconstruction: Any, n_parameters: float) -> float:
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
    _, errors, observed = _squared_errors(X, reconstruction)
    n = observed.sum()
    with np.errstate(divide="ignore"):  # a perfect fit is minus infinity
        return float(n * np.log(errors.sum() / n) + 2 * n_parameters)


def entropy_and_information(
    X: Any, y: Any, *, n_clusters: int = 128, random_state: Any = 0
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
    check_count(n_clusters, "n_clusters")
    batch = check_batch(None, X, allow_nan=True)
    labels = batch.frame_labels(y)[1]
    frames, labels = batch.frames[labels >= 0], labels[labels >= 0]
    joint = contingency(fit_codebook(frames, n_clusters, random_state).assign(frames), labels)
    cells, classes, both = (
        float(entr(counts / joint.sum()).sum() / np.log(2))
        for counts in (joint.sum(axis=1), joint.sum(axis=0), joint)
    )
    return cells, max(cells + classes - both, 0.0)
