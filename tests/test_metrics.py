import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mutual_info_score, r2_score

from skprim import Segments, metrics

RNG = np.random.default_rng(0)
X = RNG.random((30_000, 3)) * [1, 2, 5]  # more than one block
MODEL = X + RNG.normal(0, 0.2, X.shape)


@pytest.mark.parametrize("origin", [0, [200, -3, 1e6]])
def test_variance_explained_is_r2_at_any_origin(origin):
    overall = metrics.variance_explained(X + origin, MODEL + origin)
    assert overall == pytest.approx(r2_score(X, MODEL, multioutput="variance_weighted"))
    each = metrics.variance_explained_per_channel(
        np.split(X + origin, 3), np.split(MODEL + origin, 3)
    )
    assert_allclose(each, r2_score(X, MODEL, multioutput="raw_values"))


def test_an_offset_counts_in_the_vaf_alone():
    means = np.broadcast_to(5 + X.mean(axis=0), X.shape)
    assert metrics.variance_explained(5 + X, means) == pytest.approx(0, abs=1e-9)
    squares = np.mean((5 + X) ** 2, axis=0)
    assert_allclose(metrics.uncentred_vaf_per_channel(5 + X, means), 1 - X.var(axis=0) / squares)
    assert_allclose(metrics.uncentred_vaf(5 + X, means), 1 - X.var(axis=0).sum() / squares.sum())


def test_missing_and_constant_channels_have_no_variance():
    data = np.column_stack([X[:, 0], np.full(len(X), 0.1), np.full(len(X), np.nan)])
    data[::2, 0] = np.nan
    expected = [r2_score(X[1::2, 0], MODEL[1::2, 0]), np.nan, np.nan]
    assert_allclose(metrics.variance_explained_per_channel(data, MODEL), expected)


def test_no_temporary_is_the_size_of_the_data():
    data = np.ones((200_000, 10), np.float32)
    tracemalloc.start()
    metrics.variance_explained(data, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes / 4


def test_errors_by_hand():
    X = Segments([[[0, 1], [2, np.nan]], [[4, 1], [8, 1]]])
    model = X.with_frames(np.array([[1, 1], [2, 5], [4, 3], [6, 1]]))
    assert_allclose(metrics.rmse_per_channel(X, model) ** 2, [5 / 4, 4 / 3])
    classes, rmse = metrics.rmse_per_class(X, model, ["b", "a"])
    assert classes.tolist() == ["a", "b"]
    assert_allclose(rmse**2, [[2, 2], [0.5, 0]])
    assert_allclose(metrics.fraction_of_variance_unexplained(X, model), [1 / 2, 8 / 8])
    assert metrics.akaike_information_criterion(X, model, 3) == pytest.approx(7 * np.log(9 / 7) + 6)
    with pytest.raises(ValueError, match="does not match"):
        metrics.rmse_per_channel(X, model[[0]])


def test_information_of_discrete_frames_is_exact():
    rng = np.random.default_rng(0)
    values = rng.integers(0, 9, 500)
    labels = (values + rng.integers(0, 2, 500)) % 4
    nats = mutual_info_score(values, values), mutual_info_score(values, labels)
    assert_allclose(metrics.entropy_and_information(values[:, None], labels), nats / np.log(2))
