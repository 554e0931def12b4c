"""A cache for `transform`, which a pipeline's own `memory` does not cover."""

from __future__ import annotations

from typing import Any, Self
from uuid import uuid4

from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, check_memory

from skprim._core.base import FrameTransformer


def _transform(transformer: Any, fit_id: str, X: Any) -> Any:
    return transformer.transform(X)


class CachedTransform(MetaEstimatorMixin, FrameTransformer):
    """Remember what a costly transformer returns for each input.

    ``Pipeline(memory=...)`` saves refitting a step, but still runs its `transform` on the held-out
    fold for every candidate of a search. Wrap the step in this class, and give both the same
    `memory`: a grid over later steps then runs it once on each side of each fold.

    Parameters
    ----------
    transformer : transformer
        The costly step.
    memory : str, joblib.Memory or None, default=None
        The cache or its folder. None caches nothing.

    Attributes
    ----------
    transformer_ : transformer
        The fitted clone.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from skprim.features import CachedTransform, SignSplitter
    >>> with TemporaryDirectory() as folder:
    ...     CachedTransform(SignSplitter(), folder).fit([[1.0]]).transform([[-2.0]])
    array([[0., 2.]])
    """

    def __init__(self, transformer: Any, memory: Any = None) -> None:
        self.transformer = transformer
        self.memory = memory

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a clone of the transformer."""
        self.transformer_ = clone(self.transformer).fit(X, y)
        # A fitted model's hash changes when it is pickled, as the pipeline's cache does to it.
        self._fit_id = uuid4().hex
        return self

    def _transform(self, X: Any) -> Any:
        check_is_fitted(self)
        cached = check_memory(self.memory).cache(_transform, ignore=["transformer"])
        return cached(self.transformer_, self._fit_id, X)

    @property
    def n_features_in_(self) -> int:
        """The number of channels seen in `fit`."""
        return self.transformer_.n_features_in_

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return the wrapped transformer's names for its output channels."""
        check_is_fitted(self)
        return self.transformer_.get_feature_names_out(input_features)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.transformer)
