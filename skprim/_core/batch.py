"""One flat view of the four kinds of input that frame-level estimators take."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping, MappingView
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d

from skprim._core.segments import Segments
from skprim._core.sequences import FLOATS, column_names, stack_sequences, unmasked
from skprim._core.typing import Frames
from skprim._utils.arrays import offsets_of
from skprim._utils.limits import check_memory

_NOT_LISTS = (Mapping, MappingView, Iterator)


def is_one_sequence(X: Any) -> bool:
    """Whether `X` is a plain table, and not `Segments`, a list of tables or a 3-D array."""
    if isinstance(X, Segments):
        return False
    if isinstance(X, list | tuple) or (getattr(X, "ndim", 2) == 1 and not sparse.issparse(X)):
        return np.ndim(next(iter(X), 0)) < 2
    return getattr(X, "ndim", 2) != 3


@dataclass(frozen=True)
class Batch:
    """Validated sequences, end to end, and the input that they came from."""

    frames: Any
    offsets: np.ndarray
    source: Any

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def split(self, frames: Any) -> list[Any]:
        """Cut a row-per-frame array into one view per sequence."""
        return [frames[start:stop] for start, stop in pairwise(self.offsets)]

    def wrap(self, frames: Any) -> Any:
        """Return a row-per-frame array as the same kind of object as the input."""
        if isinstance(self.source, Segments):
            return self.source.with_frames(frames)
        if is_one_sequence(self.source):
            return frames
        if getattr(self.source, "ndim", None) == 3 and not sparse.issparse(frames):
            return frames.reshape(len(self.offsets) - 1, -1, frames.shape[1])
        return self.split(frames)

    def frame_labels(self, y: Any, continuous: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted classes and each frame's index into them, -1 if it has no label.

        `y` has a label per interval for `Segments`, and per frame for one sequence. For several
        sequences it has a label, or an array of frame labels, per sequence. Fractions are refused
        unless `continuous`.
        """
        if isinstance(self.source, Segments):
            unit, expected, owner = "interval", len(self.source), self.source.frame_intervals()
        elif is_one_sequence(self.source):
            unit, expected, owner = "frame", self.offsets[-1], np.arange(self.offsets[-1])
        elif np.ndim(next(iter(y), 0)) == 0:
            unit, expected = "sequence", len(self.lengths)
            owner = np.repeat(np.arange(expected), self.lengths)
        else:
            if [len(labels) for labels in y] != self.lengths.tolist():
                raise ValueError("y does not match X. Give each sequence one label per frame.")
            y = np.concatenate(list(y))
            unit, expected, owner = "frame", len(y), np.arange(len(y))
        y = column_or_1d(y, warn=True)
        if len(y) != expected:
            raise ValueError(f"y has {len(y)} labels. Pass {expected}, one per {unit} of X.")
        if np.any(y != y):
            raise ValueError("y contains NaN. Use Segments to leave some frames without a label.")
        classes, codes = np.unique(y, return_inverse=True)
        if not continuous and any(isinstance(c, float | np.floating) and c % 1 for c in classes):
            raise ValueError(
                "Unknown label type: y is continuous, and each value would be a class of its own. "
                "Pass class labels, or no y."
            )
        return classes, np.where(owner < 0, -1, codes[owner])


def check_batch(
    estimator: BaseEstimator | None,
    X: Frames,
    *,
    reset: bool = False,
    dtype: Any = FLOATS,
    allow_nan: bool = False,
    non_negative: bool = False,
    accept_sparse: bool = False,
) -> Batch:
    """Validate any frame-level input, and set or check the estimator's channels.

    Sparse frames become a CSR array if `accept_sparse`, and are made dense otherwise.
    """
    if isinstance(X, Segments):
        frames, offsets, names = X.frames, X.offsets, X.channels
    elif not sparse.issparse(X) and (isinstance(X, _NOT_LISTS) or hasattr(type(X), "ngroups")):
        raise TypeError(
            f"X is a {type(X).__name__}. Pass a list of sequences, such as list(trials.values()) "
            "for a dict, or [trial for _, trial in groups] for a grouped data frame."
        )
    elif is_one_sequence(X):
        frames, offsets, names = unmasked(X), None, column_names(X)
    else:
        frames, offsets, names = stack_sequences(X)
    frames = check_array(
        frames, "csr", dtype=dtype, order="C", ensure_all_finite=False, estimator=estimator
    )
    if sparse.issparse(frames):
        frames = sparse.csr_array(frames) if accept_sparse else dense(frames)
    if estimator is not None:
        _check_channels(estimator, frames.shape[1], names, reset)
        if reset and names:  # a corpus names its channels unasked
            estimator._names_optional = isinstance(X, Segments)
    owner = "this function" if estimator is None else type(estimator).__name__
    _check_values(
        frames.data if sparse.issparse(frames) else frames, owner, allow_nan, non_negative
    )
    return Batch(frames, offsets_of([frames.shape[0]]) if offsets is None else offsets, X)


def dense(frames: Any) -> np.ndarray:
    """Return frames as an array, if the limit on memory allows."""
    if not sparse.issparse(frames):
        return np.asarray(frames)
    what = "{:,} sparse frames of {:,} channels, made dense,".format(*frames.shape)
    check_memory(math.prod(frames.shape) * frames.dtype.itemsize, what, "Pass fewer at a time")
    return frames.toarray(order="C")


def _check_channels(estimator: Any, count: int, names: tuple[str, ...] | None, reset: bool) -> None:
    """Do what scikit-learn's `validate_data` does, which sees no names in a list of tables."""
    if reset:
        estimator.n_features_in_ = count
        vars(estimator).pop("feature_names_in_", None)
        if names:
            estimator.feature_names_in_ = np.array(names, dtype=object)
        return
    owner, fitted = type(estimator).__name__, tuple(getattr(estimator, "feature_names_in_", ()))
    if names and fitted and names != fitted:
        raise ValueError(
            f"The feature names should match those that were passed during fit. X has the columns "
            f"{list(names)}, but {owner} was fitted on {list(fitted)}. Pass those, in that order."
        )
    if count != getattr(estimator, "n_features_in_", count):
        raise ValueError(
            f"X has {count} features, but {owner} is expecting {estimator.n_features_in_} features "
            "as input. Pass the channels it was fitted on, with time first."
        )
    if fitted and not names and not getattr(estimator, "_names_optional", False):
        warnings.warn(
            f"X does not have valid feature names, but {owner} was fitted with feature names. "
            "Its columns are taken in the same order.",
            stacklevel=4,
        )


def _check_values(frames: np.ndarray, owner: str, allow_nan: bool, non_negative: bool) -> None:
    # Reductions, not masks: a memory-mapped input must not cost its size in temporaries.
    low, high = frames.min(initial=0), frames.max(initial=0)
    if np.isnan(low):
        if not allow_nan:
            raise ValueError(
                f"X contains NaN, which {owner} does not accept. Fill the gaps first, for "
                "example with a factoriser's inverse_transform."
            )
        low, high = np.fmin.reduce(frames, None), np.fmax.reduce(frames, None)
    if np.isinf(low) or np.isinf(high):
        remedy = "Mark such values as missing with NaN." if allow_nan else "Replace such values."
        raise ValueError(f"X contains infinity, which {owner} does not accept. {remedy}")
    if non_negative and low < 0:
        raise ValueError(
            f"Negative values in data passed to {owner} (the least is {low:.3g}). Make the data "
            "non-negative first, for example with Framewise(MinMaxScaler(clip=True))."
        )
