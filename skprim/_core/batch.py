"""One flat view of the four kinds of input that frame-level estimators take."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from skprim._core.segments import Segments, stack_sequences
from skprim._utils.arrays import offsets_of

FLOATS = (np.float64, np.float32)


def is_one_sequence(X: Any) -> bool:
    """Whether `X` is a plain table, and not `Segments`, a list of tables or a 3-D array."""
    if isinstance(X, Segments):
        return False
    if isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1):
        return len(X) == 0 or np.ndim(X[0]) < 2
    return getattr(X, "ndim", 2) != 3


@dataclass(frozen=True)
class Batch:
    """Validated sequences, end to end, and the input that they came from."""

    frames: np.ndarray
    offsets: np.ndarray
    source: Any

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def split(self, frames: np.ndarray) -> list[np.ndarray]:
        """Cut a row-per-frame array into one view per sequence."""
        return np.split(frames, self.offsets[1:-1])

    def wrap(self, frames: np.ndarray) -> Any:
        """Return a row-per-frame array as the same kind of object as the input."""
        if isinstance(self.source, Segments):
            return self.source.with_frames(frames)
        if is_one_sequence(self.source):
            return frames
        if getattr(self.source, "ndim", None) == 3:
            return frames.reshape(len(self.offsets) - 1, -1, frames.shape[1])
        return self.split(frames)

    def frame_labels(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted classes and each frame's index into them, -1 if it has no label.

        `y` has a label per interval for `Segments`, and per frame for one sequence. For several
        sequences it has a label, or an array of frame labels, per sequence.
        """
        if isinstance(self.source, Segments):
            unit, expected, owner = "interval", len(self.source), self.source.frame_intervals()
        elif is_one_sequence(self.source):
            unit, expected, owner = "frame", len(self.frames), np.arange(len(self.frames))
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
        return classes, np.where(owner < 0, -1, codes[owner])


def check_batch(
    estimator: BaseEstimator | None,
    X: Any,
    *,
    reset: bool = False,
    dtype: Any = FLOATS,
    allow_nan: bool = False,
    non_negative: bool = False,
) -> Batch:
    """Validate any frame-level input, and set or check the estimator's `n_features_in_`."""
    offsets = None
    if isinstance(X, Segments):
        frames, offsets = X.frames, X.offsets
    elif is_one_sequence(X):
        frames = X
    else:
        frames, offsets = stack_sequences(X)
    options = {"dtype": dtype, "order": "C", "ensure_all_finite": False}
    if estimator is None:
        frames = check_array(frames, **options)
    else:
        _check_channel_count(estimator, frames, reset)
        frames = validate_data(estimator, frames, reset=reset, **options)
    owner = "this function" if estimator is None else type(estimator).__name__
    _check_values(frames, owner, allow_nan, non_negative)
    return Batch(frames, offsets_of([len(frames)]) if offsets is None else offsets, X)


def _check_channel_count(estimator: BaseEstimator, frames: Any, reset: bool) -> None:
    """Add the remedy to scikit-learn's message; it reports named columns better itself."""
    expected = getattr(estimator, "n_features_in_", None)
    if reset or expected is None or not isinstance(frames, np.ndarray) or frames.ndim != 2:
        return
    if frames.shape[1] != expected:
        raise ValueError(
            f"X has {frames.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{expected} features as input. Pass the channels it was fitted on, with time first."
        )


def _check_values(frames: np.ndarray, owner: str, allow_nan: bool, non_negative: bool) -> None:
    # Reductions, not masks: a memory-mapped input must not cost its size in temporaries.
    low, high = frames.min(), frames.max()
    if np.isnan(low):
        if not allow_nan:
            raise ValueError(
                f"X contains NaN, which {owner} does not accept. Fill the gaps first, for "
                "example with a factoriser's inverse_transform."
            )
        low, high = np.fmin.reduce(frames, axis=None), np.fmax.reduce(frames, axis=None)
    if np.isinf(low) or np.isinf(high):
        remedy = "Mark such values as missing with NaN." if allow_nan else "Replace such values."
        raise ValueError(f"X contains infinity, which {owner} does not accept. {remedy}")
    if non_negative and low < 0:
        raise ValueError(
            f"Negative values in data passed to {owner} (the least is {low:.3g}). Make the data "
            "non-negative first, for example with Framewise(MinMaxScaler(clip=True))."
        )
