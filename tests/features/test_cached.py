import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skprim import AIBQuantizer
from skprim._utils import cache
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


def test_a_search_cache_is_shared_by_clones_and_goes_with_them(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setitem(cache._LIMITS, "items_limit", 2)
    memory, counter = cache.SearchCache(), itertools.count()

    def call(memory, key):
        return cache.remembered(memory, None, key, lambda: next(counter))

    assert [call(memory, "a"), call(memory, "a")] == [0, 1] and not any(tmp_path.iterdir())
    in_a_worker = pickle.loads(pickle.dumps(clone(memory)))
    assert [call(memory, "a"), call(in_a_worker, "a"), call(memory, "b")] == [2, 2, 3]
    for key in range(5):
        call(memory, key)
    assert len(list(tmp_path.rglob("output.pkl"))) == 3
    del memory
    assert call(in_a_worker, 4) == 9 and not any(tmp_path.iterdir())
