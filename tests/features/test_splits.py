"""The warning about split recordings."""

import warnings

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union

from skprim import HACTransformer, SegmentPooler, Segments, SequenceKFold
from skprim.features import CachedTransform, SignSplitter

pytestmark = pytest.mark.filterwarnings("error")
THIRDS = [[0, 5], [5, 10], [10, 15]]


def recordings(seed=0):
    return Segments(np.random.default_rng(seed).integers(0, 3, (4, 15, 1)), [THIRDS] * 4)


def n_warnings(call, *args):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*args)
    return sum("SequenceKFold" in str(each.message) for each in caught)


@pytest.mark.parametrize("kind", [HACTransformer, SegmentPooler])
def test_only_other_intervals_of_the_same_recordings_warn(kind):
    X = recordings()
    step = kind().fit(X[[0, 1, 3]])
    for harmless in (X[[0, 1, 3]], X[[3]], X[6:], X[[0, 7]], recordings(1), X.sequences):
        step.transform(harmless)
    copied = Segments([X.sequences[1].copy()], [THIRDS])
    assert [n_warnings(step.transform, copied) for _ in range(2)] == [1, 0]


def test_recordings_with_equal_codes_are_still_told_apart():
    X = recordings().with_frames(np.zeros((60, 1)))
    HACTransformer().fit(X[[0]]).transform(X[[4]])


@pytest.mark.parametrize("cached", [False, True])
def test_each_search_that_splits_recordings_warns_once(cached, tmp_path):
    X, y = recordings(), np.arange(12) % 2
    rows = SegmentPooler()
    if cached:
        rows = CachedTransform(make_union(rows, SegmentPooler(1)), str(tmp_path))
    pipeline = make_pipeline(SignSplitter(), rows, DummyClassifier())
    grid = {"dummyclassifier__strategy": ["prior", "most_frequent"]}
    searches = [GridSearchCV(pipeline, grid, cv=cv) for cv in (3, 3, SequenceKFold(2))]
    assert [n_warnings(search.fit, X, y) for search in searches] == [1, 1, 0]
