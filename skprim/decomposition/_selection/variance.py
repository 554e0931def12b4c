"""Variance explained against the number of atoms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from skprim import metrics
from skprim._core.batch import check_batch
from skprim._core.typing import Frames, Seed
from skprim._utils.checks import count, list_of
from skprim._utils.seeds import generator
from skprim.decomposition._units import Chain


class VarianceCurve(NamedTuple):
    """What each number of atoms explains. Every field has a row for each number.

    Attributes
    ----------
    n_components : ndarray of shape (n_sizes,)
        The numbers of atoms.
    explained, explained_per_channel : ndarrays of shape (n_sizes,) and (n_sizes, n_features)
        `skprim.metrics.variance_explained`, about each channel's mean.
    vaf, vaf_per_channel : ndarrays of the same shapes
        `skprim.metrics.uncentred_vaf`.
    shuffled_explained, shuffled_vaf : ndarrays of shape (n_sizes,)
        The two for a fit to data whose channels have lost their common timing.
    """

    n_components: np.ndarray
    explained: np.ndarray
    explained_per_channel: np.ndarray
    vaf: np.ndarray
    vaf_per_channel: np.ndarray
    shuffled_explained: np.ndarray
    shuffled_vaf: np.ndarray


def variance_curve(
    estimator: Any,
    X: Frames,
    n_components: Sequence[int] = range(1, 7),
    *,
    random_state: Seed = None,
) -> VarianceCurve:
    """Fit a model with each number of atoms, and measure how much of `X` it explains.

    More atoms explain more of any data. So the same is done with a shuffled copy, in which each
    channel of each sequence is rotated in time by a random amount. That keeps each channel's
    values and smoothness, and destroys what the channels have in common.

    Parameters
    ----------
    estimator : ConvolutiveNMF, ConvolutiveNMFSC, or a Pipeline with one
        The model. It is cloned. A pipeline is measured in the units of `X`, against the data as
        its first steps leave them.
    X : Segments, 2-D array, list of 2-D arrays, or 3-D array
        The data. The curve is that of the fit to all of them.
    n_components : list of int, default=range(1, 7)
        The numbers of atoms.
    random_state : int, RandomState or None, default=None
        Seeds the shuffle, and the model if it has no seed of its own.

    Returns
    -------
    VarianceCurve

    See Also
    --------
    count_patterns : Chooses the number, on held-out data.
    skprim.plot.VarianceCurveDisplay : Draws the curve.

    Examples
    --------
    >>> from skprim import ConvolutiveNMF
    >>> from skprim.datasets import make_planted_sequences
    >>> from skprim.decomposition import variance_curve
    >>> X, _, _ = make_planted_sequences(2, n_components=1, random_state=0)
    >>> curve = variance_curve(ConvolutiveNMF(n_lags=10), X, [1], random_state=0)
    >>> bool(curve.explained[0] > 0.99 > 0.6 > curve.shuffled_explained[0])
    True
    """
    list_of(count()).check(n_components, "n_components")
    batch, rng, model = (
        check_batch(None, X, allow_nan=True),
        generator(random_state),
        clone(estimator),
    )
    rotated = [
        np.column_stack([np.roll(channel, rng.integers(len(x))) for channel in x.T])
        for x in batch.split(batch.frames)
    ]
    shuffled, template = batch.wrap(np.concatenate(rotated)), Chain(model).factorizer
    if template.random_state is None:
        template.set_params(random_state=int(rng.integers(2**31)))
    rows = []
    for size in n_components:
        template.set_params(n_components=size)
        real, null = (Chain(clone(model).fit(data)).rebuild(data) for data in (X, shuffled))
        rows.append(
            (
                size,
                metrics.variance_explained(*real),
                metrics.variance_explained_per_channel(*real),
                metrics.uncentred_vaf(*real),
                metrics.uncentred_vaf_per_channel(*real),
                metrics.variance_explained(*null),
                metrics.uncentred_vaf(*null),
            )
        )
    return VarianceCurve(*map(np.array, zip(*rows, strict=True)))
