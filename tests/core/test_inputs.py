"""Every container in which users hold recordings gives the plain arrays' result."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_selection import SelectFwe, f_regression
from sklearn.preprocessing import MinMaxScaler

import skprim
from skprim import Framewise, Segments
from skprim._core import estimator
from skprim._core.batch import check_batch

TRIALS = [np.random.default_rng(n).random((n, 3)) * [1, 10, 100] for n in (5, 8)]
NAMES = ["jaw", "lip", "tongue"]
TABLES = [pd.DataFrame(trial, columns=NAMES) for trial in TRIALS]


def scaled(X):
    return check_batch(None, Framewise(MinMaxScaler()).fit_transform(X), allow_nan=True).frames


@pytest.mark.parametrize("hold", [list, Segments, lambda X: pd.Series(X, index=[7, 3])])
@pytest.mark.parametrize(
    "trials",
    [
        [TABLES[0], TABLES[1][["tongue", "jaw", "lip"]]],
        [table.astype("Float64") for table in TABLES],
        [sparse.csr_matrix(TRIALS[0]), sparse.coo_array(TRIALS[1])],
        [TRIALS[0], sparse.csc_array(TRIALS[1])],
    ],
)
def test_containers_give_the_same_frames(hold, trials):
    assert_array_equal(scaled(hold(trials)), scaled(TRIALS))


@pytest.mark.parametrize("hold", [list, Segments, lambda X: X[0]])
def test_names_are_kept_and_checked(hold, recwarn):
    model = Framewise(MinMaxScaler()).fit(hold(TABLES))
    assert model.get_feature_names_out().tolist() == NAMES
    with pytest.raises(ValueError, match="in that order"):
        model.transform(hold([table[NAMES[::-1]] for table in TABLES]))
    model.transform(hold(TRIALS))
    # A corpus names the channels of its Segments unasked, so plain arrays may follow them.
    assert any("valid feature names" in str(x.message) for x in recwarn) == (hold is not Segments)
    assert not hasattr(model.fit(hold(TRIALS)), "feature_names_in_")


def test_tables_with_other_columns_are_refused():
    with pytest.raises(ValueError, match=r"Sequence 1 has the columns .*velum"):
        scaled([TABLES[0], TABLES[1].rename(columns={"lip": "velum"})])


@pytest.mark.parametrize(
    "hold", [lambda x: x, lambda x: [x], lambda x: x[None], lambda x: Segments([x])]
)
@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
def test_masked_values_are_missing(hold, dtype):
    masked = np.ma.masked_equal(np.array([[0, 1], [-9999, 2], [4, 3]], dtype), -9999)
    assert_allclose(scaled(hold(masked)), [[0, 0], [np.nan, 0.5], [1, 1]])
    assert masked.data[1, 0] == -9999


def test_sparse_frames_stay_sparse_in_subsets():
    X = Segments([sparse.csr_array(trial) for trial in TRIALS], [[[0, 2]], [[0, 3], [4, 8]]])[[2]]
    batch = check_batch(None, X, accept_sparse=True)
    assert_array_equal(batch.wrap(batch.frames).sequences[0].toarray(), TRIALS[1])
    assert X.covered.tolist() == [True] * 3 + [False] + [True] * 4


def test_too_much_to_make_dense_is_refused():
    with pytest.raises(ValueError, match="made dense"):
        check_batch(None, sparse.csr_array((10**6, 10**5)))


def test_continuous_targets_are_not_classes():
    x = TRIALS[1]
    with pytest.raises(ValueError, match="continuous"):
        check_batch(None, x).frame_labels(x[:, 1])
    selector = Framewise(SelectFwe(f_regression, alpha=1e-4)).fit(x, x[:, 1] + x[:, 0])
    assert_array_equal(selector.transform(x), x[:, [1]])


def test_a_pickle_from_another_version_warns(monkeypatch, recwarn):
    model = Framewise(MinMaxScaler()).fit(TRIALS)
    stored = pickle.dumps(model)
    assert vars(pickle.loads(stored)).keys() == vars(model).keys()
    assert not recwarn
    monkeypatch.setattr(estimator, "__version__", "99.0")
    with pytest.warns(UserWarning, match=f"pickled by skprim {skprim.__version__}.* 99.0"):
        pickle.loads(stored)


def test_fingerprints_follow_a_sequence_wherever_it_goes():
    X = Segments(TRIALS)
    assert X.fingerprints[0] != X.fingerprints[1]
    later = Framewise(MinMaxScaler()).fit_transform(X[[1]])
    assert_array_equal(later.fingerprints, Segments([TRIALS[1].copy()]).fingerprints)


def test_other_collections_of_trials_are_told_to_become_lists():
    named = dict(enumerate(TRIALS))
    for X in (named, named.values(), iter(TRIALS), TABLES[0].groupby([0, 0, 0, 1, 1])):
        with pytest.raises(TypeError, match="Pass a list of sequences"):
            scaled(X)
