"""Any scikit-learn transformer, applied to the frames of sequences."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import Batch, check_batch, dense
from skprim._core.typing import Frames, Targets
from skprim._utils.checks import ESTIMATOR, Rules


class Framewise(MetaEstimatorMixin, FrameTransformer):
    """Apply a scikit-learn transformer to frames, keeping the sequences and their intervals.

    Parameters
    ----------
    transformer : transformer
        Fitted on all frames of the training sequences. One that requires `y` is fitted on
        the labelled frames, each with its label.

    Attributes
    ----------
    transformer_ : transformer
        The fitted clone.

    See Also
    --------
    skprim.Segments : Intervals that keep their sequences as context.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.preprocessing import MinMaxScaler
    >>> from skprim import Framewise
    >>> Framewise(MinMaxScaler()).fit_transform([np.array([[1.0], [2.0]]), np.array([[5.0]])])[1]
    array([[1.]])
    """

    _rules: ClassVar[Rules] = {"transformer": ESTIMATOR}

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Fit a clone of the transformer on the frames of `X`."""
        self._check_params()
        batch = self._check(X, reset=True)
        self.transformer_ = clone(self.transformer)
        # A Pipeline's own tags do not say that one of its steps needs labels.
        parts = [self.transformer, *self.transformer.get_params().values()]
        supervised = any(
            get_tags(part).target_tags.required
            for part in parts
            if hasattr(part, "__sklearn_tags__") and not isinstance(part, type)
        )
        if supervised and y is not None:
            classes, codes = batch.frame_labels(y, continuous=True)
            self.transformer_.fit(batch.frames[codes >= 0], classes[codes[codes >= 0]])
        else:
            self.transformer_.fit(self._protected(batch), None)
        return self

    def _check(self, X: Frames, reset: bool) -> Batch:
        # The wrapped transformer decides about NaN.
        return check_batch(self, X, reset=reset, allow_nan=True)

    def _protected(self, batch: Batch) -> np.ndarray:
        """Return read-only frames, so that `copy=False` cannot alter what other folds share."""
        frames = batch.frames.view()
        frames.flags.writeable = False
        return frames

    def _transform(self, X: Frames) -> Any:
        check_is_fitted(self)
        batch = self._check(X, reset=False)
        return batch.wrap(dense(self.transformer_.transform(self._protected(batch))))

    @available_if(lambda self: hasattr(self.transformer, "inverse_transform"))
    def inverse_transform(self, X: Frames) -> Any:
        """Undo the transformer, and return the same kind of object as `X`."""
        check_is_fitted(self)
        batch = check_batch(None, X, allow_nan=True)
        return batch.wrap(dense(self.transformer_.inverse_transform(self._protected(batch))))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the wrapped transformer's names for its output channels."""
        check_is_fitted(self)
        if input_features is None:
            input_features = getattr(self, "feature_names_in_", None)
        return self.transformer_.get_feature_names_out(input_features)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.transformer)
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.input_tags.positive_only = inner.input_tags.positive_only
        tags.target_tags.required = inner.target_tags.required
        tags.transformer_tags = inner.transformer_tags or tags.transformer_tags
        return tags
