import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.pipeline import make_pipeline

from skprim import AIBQuantizer
from skprim.features import CachedTransform

X = np.arange(8.0)[:, None]
y = np.arange(8) % 4


def test_a_changed_transformer_is_not_answered_from_the_cache(tmp_path):
    step = CachedTransform(AIBQuantizer(4), str(tmp_path)).fit(X, y)
    assert len(np.unique(step.transform(X))) == 4
    step.transformer_.set_params(n_clusters=2)
    assert len(np.unique(step.transform(X))) == 2
    step.transformer_.fit(X, X[:, 0] > 3)
    assert_array_equal(step.transform(X), step.transformer_.transform(X))


@pytest.mark.parametrize("name", ["cachedtransform__relevance", "relevance"])
def test_relevance_reaches_the_transformer(name):
    step = CachedTransform(AIBQuantizer(2, n_cells=8))
    with config_context(enable_metadata_routing=name == "relevance"):
        codes = make_pipeline(step).fit_transform(X, y, **{name: X > 3})
    assert_array_equal(codes == codes[0], X <= 3)
