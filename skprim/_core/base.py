"""The base class of transformers that map frames to frames."""

from __future__ import annotations

from typing import Any

from sklearn.base import TransformerMixin

from skprim._core.batch import is_one_sequence
from skprim._core.estimator import Estimator
from skprim._core.typing import Frames, Targets


class _TableOutput(TransformerMixin, Estimator):
    """Holds the `transform` that scikit-learn wraps to honour `set_output`."""

    def transform(self, X: Frames) -> Any:
        return self._transform(X)


class _AnyOutput:
    """Goes past that wrapper for outputs that are not tables, which it cannot convert."""

    _transform: Any
    fit: Any

    def transform(self, X: Frames) -> Any:
        """Transform each sequence.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            The sequences.

        Returns
        -------
        Segments, ndarray or list of ndarrays
            The same kind of object as `X`.
        """
        return _TableOutput.transform(self, X) if is_one_sequence(X) else self._transform(X)  # type: ignore[arg-type]

    def fit_transform(self, X: Frames, y: Targets | None = None, **fit_params: Any) -> Any:
        """Return ``fit(X, y, **fit_params).transform(X)``: `y` acts only through the fit."""
        return self.fit(X, y, **fit_params).transform(X)


class FrameTransformer(_AnyOutput, _TableOutput):
    """Subclasses define `fit`, `_transform` and `get_feature_names_out`, and not `transform`."""
