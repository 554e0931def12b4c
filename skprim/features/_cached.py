"""A cache for `transform`, which a pipeline's own `memory` does not cover."""

from __future__ import annotations

from typing import Any, ClassVar, Self

from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.typing import Frames, Targets
from skprim._utils.cache import remembered
from skprim._utils.checks import ESTIMATOR, Rules
from skprim.features._splits import SplitWatcher


class CachedTransform(MetaEstimatorMixin, SplitWatcher, FrameTransformer):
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

    See Also
    --------
    sklearn.pipeline.Pipeline : Its `memory` caches the fits.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from skprim.features import CachedTransform, SignSplitter
    >>> with TemporaryDirectory() as folder:
    ...     CachedTransform(SignSplitter(), folder).fit([[1.0]]).transform([[-2.0]])
    array([[0., 2.]])
    """

    _rules: ClassVar[Rules] = {"transformer": ESTIMATOR}  # scikit-learn checks `memory`

    def __init__(self, transformer: Any, memory: Any = None) -> None:
        self.transformer = transformer
        self.memory = memory

    def fit(self, X: Frames, y: Targets | None = None, **fit_params: Any) -> Self:
        """Fit a clone of the transformer, which gets `fit_params`, such as `relevance`."""
        self._check_params()
        if get_config()["enable_metadata_routing"]:
            fit_params = process_routing(self, "fit", **fit_params).transformer.fit
        self.transformer_ = clone(self.transformer).fit(X, y, **fit_params)
        # The steps inside do not run when the cache answers, so this one watches in their place.
        parts = [self.transformer_, *self.transformer_.get_params().values()]
        watchers = [part for part in parts if isinstance(part, SplitWatcher) and part._fitted_on]
        for part in watchers:
            part._note_intervals(None)
        self._note_intervals(X if watchers else None)
        return self

    def _transform(self, X: Frames) -> Any:
        check_is_fitted(self)
        self._warn_of_split(X)
        model = self.transformer_
        return remembered(self.memory, model, X, lambda: model.transform(X))

    def get_metadata_routing(self) -> MetadataRouter:
        """Pass on to the transformer's `fit` whatever it asks for."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        mapping.add(caller="fit_transform", callee="fit")
        return MetadataRouter(owner=self).add(transformer=self.transformer, method_mapping=mapping)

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
