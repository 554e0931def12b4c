"""Noticing that a recording was split between training and test."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np

from skprim._core.estimator import Estimator
from skprim._core.segments import Segments
from skprim._core.typing import Frames


class _Once:
    """A flag that is not pickled, so that setting it changes no cache's key."""

    done = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _Once, ()


def _interval_keys(X: Segments) -> np.ndarray:
    start, stop = X.bounds.T
    return X.fingerprints[X.sequence_index] ^ (start << 32) ^ stop


class SplitWatcher(Estimator):
    """Warns once when given other intervals of the recordings that it was fitted on."""

    _fitted_on: tuple[np.ndarray, np.ndarray] | None = None

    def _note_intervals(self, X: Frames | None) -> None:
        self._once = getattr(self, "_once", _Once())
        self._fitted_on = None
        if isinstance(X, Segments):
            self._fitted_on = (
                X.fingerprints[np.bincount(X.sequence_index).nonzero()],
                _interval_keys(X),
            )

    def _warn_of_split(self, X: Frames) -> None:
        if self._fitted_on is None or self._once.done or not isinstance(X, Segments):
            return
        recordings, intervals = self._fitted_on
        known = np.isin(X.fingerprints, recordings)[X.sequence_index]
        keys = _interval_keys(X)[known]
        if not (np.array_equal(keys, intervals) or np.isin(keys, intervals).all()):
            warnings.warn(
                "These are other intervals of recordings that the model was fitted on, so a score "
                "on them is too high. Split by recording, with cv=skprim.SequenceKFold().",
                stacklevel=3,
            )
            self._once.done = True

    def __sklearn_clone__(self) -> Self:
        # A search fits clones of one clone. They share a flag, so the search warns once.
        clone = super().__sklearn_clone__()
        clone._once = _Once() if self._fitted_on else getattr(self, "_once", _Once())
        return clone
