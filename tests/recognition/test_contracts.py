"""scikit-learn skips its checks on estimators that take no tables, so these stand in for them."""

import pickle

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks as checks

from skprim import Segments
from skprim.decomposition import ClassDictionary
from skprim.recognition import (
    GaussianHMMRecognizer,
    Grammar,
    HybridRecognizer,
    SparseRecognizer,
    SpeechSeparator,
)

GRAMMAR = Grammar(["up down"], 3)
SEPARATOR = SpeechSeparator(ClassDictionary(3), n_noise_lags=3, context=10, tol=0.1, n_jobs=1)
SMALL = {"n_copies": 2, "n_factorized_copies": 1, "hidden_layer_sizes": (8,), "random_state": 0}
SWEEP = np.eye(6).repeat(2, axis=0)
X = [SWEEP, SWEEP[::-1]] * 3 + 0.1 * np.random.default_rng(0).random((6, 12, 6))


@pytest.fixture(
    params=[
        GaussianHMMRecognizer(GRAMMAR),
        SparseRecognizer(GRAMMAR, separator=SEPARATOR),
        HybridRecognizer(GRAMMAR, separator=SEPARATOR, **SMALL),
        SEPARATOR,
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def estimator(request):
    return clone(request.param)


@pytest.fixture
def y(estimator):
    states = np.arange(3).repeat(4)
    return ([states, states + 3] if hasattr(estimator, "transform") else ["up", "down"]) * 3


def outputs(estimator, X):
    method = estimator.transform if hasattr(estimator, "transform") else estimator.log_likelihoods
    return np.stack(method(X))


@pytest.mark.parametrize(
    "check",
    [
        checks.check_no_attributes_set_in_init,
        checks.check_set_params,
        checks.check_get_params_invariance,
        checks.check_do_not_raise_errors_in_init_or_set_params,
        checks.check_parameters_default_constructible,
    ],
)
def test_construction(estimator, check):
    check(type(estimator).__name__, type(estimator)())


def test_fit_returns_self_and_changes_neither_settings_nor_data(estimator, y):
    frames, public = X.copy(), set(vars(estimator))
    frames.flags.writeable, before = False, joblib.hash([estimator.get_params(), y])
    assert estimator.fit(frames, y) is estimator
    assert joblib.hash([estimator.get_params(), y]) == before
    assert all(name[0] == "_" or name[-1] == "_" for name in vars(estimator).keys() - public)
    assert estimator.n_features_in_ == 6


def test_results_survive_refitting_and_pickling(estimator, y):
    expected = outputs(estimator.fit(X, y), X)
    outputs(estimator.fit(X[:4, :, :5], y[:4]), X[:, :, :5])
    np.testing.assert_array_equal(outputs(estimator.fit(X, y), X), expected)
    np.testing.assert_array_equal(outputs(pickle.loads(pickle.dumps(estimator)), X), expected)


def test_threads_change_nothing(estimator, y):
    expected = outputs(estimator.fit(X, y), X)
    estimator.set_params(**{name: None for name in estimator.get_params() if "n_jobs" in name})
    with joblib.parallel_config(n_jobs=2):
        np.testing.assert_array_equal(outputs(estimator.fit(X, y), X), expected)


def test_results_ignore_the_container_the_order_and_the_batch(estimator, y):
    expected = outputs(estimator.fit(X, y), X)
    for same in (list(X), Segments(X), [np.asfortranarray(x) for x in X]):
        np.testing.assert_array_equal(outputs(estimator, same), expected)
    np.testing.assert_array_equal(outputs(estimator, X[[4, 1]]), expected[[4, 1]])


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_other_types_give_the_same_results(estimator, y, dtype):
    counts = (100 * X).round()
    expected = outputs(estimator.fit(counts, y), counts)
    found = outputs(estimator.fit(counts.astype(dtype), y), counts.astype(dtype))
    np.testing.assert_allclose(found, expected, atol=1e-2 * np.abs(expected).max())


def test_faulty_input_is_refused(estimator, y):
    with pytest.raises(NotFittedError):
        outputs(estimator, X)
    with pytest.raises(ValueError, match=r"\by\b"):
        estimator.fit(X, y[:-1])
    faults = {"5 features": X[:, :, :5], r"pass \[x\]": X[0], "infinity": X * np.inf}
    if not isinstance(estimator, GaussianHMMRecognizer):
        faults["Negative"] = -X
    estimator.fit(X, y)
    for message, frames in faults.items():
        with pytest.raises(ValueError, match=message):
            outputs(estimator, frames)


def test_every_parameter_is_checked(estimator, y):
    for name in estimator.get_params(deep=False):
        with pytest.raises(ValueError, match=f"{name} must be"):
            clone(estimator).set_params(**{name: object()}).fit(X, y)
