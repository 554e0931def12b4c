"""The factorisers as estimators: the invariants, awkward data and bad input."""

import pickle
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from sklearn import clone, config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from skprim import ConvolutiveCoder, ConvolutiveNMF, ConvolutiveNMFSC, Segments, SequenceKFold
from skprim.datasets import make_planted_sequences
from skprim.io import read_ts
from skprim.metrics import variance_explained

ATOMS = np.random.default_rng(0).random((3, 4, 5)) ** 2
ONCE = {"n_init": 1, "random_state": 0}
MODELS = [
    ConvolutiveNMF(3, 4, **ONCE),
    ConvolutiveNMF(3, 4, "kullback-leibler", **ONCE),
    ConvolutiveNMF(3, 4, "itakura-saito", tol=1e-2, **ONCE),
    ConvolutiveNMFSC(3, 4, 0.4, **ONCE),
    ConvolutiveCoder(ATOMS),
    ConvolutiveCoder(ATOMS, "kullback-leibler", 0.05),
]


@pytest.fixture(params=MODELS, ids=["frobenius", "kl", "is", "hoyer", "coder", "kl-coder"])
def model(request):
    return clone(request.param)


@pytest.fixture
def X():
    rng = np.random.default_rng(1)
    H = rng.random((160, 3)) * (rng.random((160, 3)) < 0.3)
    return reference.reconstruct(H, ATOMS, 2) + rng.uniform(0.01, 0.05, (160, 5))


def round_trip(model, X):
    return model.inverse_transform(model.fit_transform(X))


def relative_error(X, estimate):
    return np.linalg.norm((X - estimate).astype(float)) / np.linalg.norm(X.astype(float))


class AnyWidthCoder(ConvolutiveCoder):
    """scikit-learn's checks vary the number of channels, which a dictionary fixes."""

    @property
    def components_(self):
        return np.random.default_rng(0).random((4, self.dictionary, self.n_features_in_))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags


def expected_failures(estimator):
    if getattr(estimator, "n_lags", None) == 1 or getattr(estimator, "dictionary", None) == 1:
        return {}
    checks = ["check_methods_sample_order_invariance", "check_methods_subset_invariance"]
    return dict.fromkeys(checks, "Rows are the frames of one sequence.")


@pytest.mark.filterwarnings("ignore:n_components=. is fewer")
@parametrize_with_checks(
    [
        ConvolutiveNMF(n_lags=3, n_init=1, tol=0.01),
        ConvolutiveNMF(n_lags=1, beta_loss=1, n_init=1, tol=0.01),
        ConvolutiveNMFSC(n_lags=3, n_init=1, tol=0.1),
        AnyWidthCoder(1, tol=0.01),
        AnyWidthCoder(3, tol=0.01),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_fit_transform_is_fit_then_transform(model, X):
    segments, y = Segments([X[:90], X[90:]], [[[0, 40], [50, 90]], [[5, 70]]]), ["a", "b", "c"]
    expected = clone(model).fit(segments, y).transform(segments)
    assert_array_equal(model.fit_transform(segments, y).frames, expected.frames)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_sequence_does_not_depend_on_the_batch(model, X, dtype):
    X = X.astype(dtype)
    sequences = [X[:2], 100 * X[2:61], X[61:65], X[65:], X[:1]]
    together = model.fit(X).transform(sequences)
    for sequence, H in zip(sequences, together, strict=True):
        assert H.dtype == dtype
        assert_array_equal(model.transform(sequence), H)


@pytest.mark.parametrize("factor", [1e-20, 3.7e20])
def test_scaling_the_data_scales_the_reconstruction(model, X, factor):
    assert_allclose(round_trip(model, factor * X) / factor, round_trip(model, X), atol=1e-6)
    scaled = (factor * X).astype(np.float32)
    assert relative_error(scaled, round_trip(model, scaled)) < 0.3


def test_label_rows_scale_with_the_data(X):
    y, model = X.argmax(axis=1), ConvolutiveNMFSC(n_lags=4, random_state=0)
    assert_allclose(model.fit_transform(1e6 * X, y), model.fit_transform(X, y), atol=1e-7)


def test_labels_tie_atoms_to_classes():
    y = np.repeat(np.random.default_rng(0).integers(3, size=40), 8)
    X, names = np.eye(3)[y] + 0.05, np.array(["z", "a", "m"])
    model = ConvolutiveNMFSC(n_lags=3, sparseness=0.4, random_state=0).fit(X, names[y])
    assert model.classes_[model.components_.sum(axis=1).argmax(axis=0)].tolist() == names.tolist()
    assert np.mean(model.classes_[model.transform(X).argmax(axis=1)] == names[y]) > 0.8
    unsupervised = ConvolutiveNMFSC(3, 3, label_weight=0, **ONCE)
    assert_array_equal(unsupervised.fit(X, y).components_, clone(unsupervised).fit(X).components_)


def test_missing_values_are_filled_in(model, X):
    hidden = np.random.default_rng(2).random(X.shape) < 0.1
    hidden[70] = True
    filled = round_trip(model, np.where(hidden, np.nan, X))
    means = np.broadcast_to(X.mean(axis=0), X.shape)
    assert relative_error(X[hidden], filled[hidden]) < relative_error(X[hidden], means[hidden])
    assert_array_equal(model.transform([X, np.full((9, 5), np.nan)])[1], 0)


@pytest.mark.parametrize("learner", MODELS[:4], ids=str)
def test_spare_atoms_do_not_fill_gaps_with_spikes(learner):
    X = make_planted_sequences(n_sequences=3, noise=0.1, random_state=0)[0]
    gappy = X.copy()
    gappy[:, 50:70, 2] = gappy[:, 100:104] = np.nan
    learner = clone(learner).set_params(n_components=12, n_lags=10, max_iter=30, tol=0)
    assert round_trip(learner, gappy).max() < 2 * X.max()


@pytest.mark.parametrize(
    "learner",
    [ConvolutiveNMF(5, alpha=0.1), ConvolutiveNMF(5, beta_loss=1), ConvolutiveNMFSC(5)],
    ids=str,
)
def test_streaming_comes_near_the_batch_loss_on_real_data(learner, data_dir):
    tokens = np.array(read_ts(data_dir / "ema-words/ArticularyWordRecognition_TRAIN.ts")[0])
    X = np.random.default_rng(0).permutation(tokens - tokens.min())[:60].astype(np.float32)
    # From one start, or the luck of two local minima would be compared.
    start = clone(learner).set_params(max_iter=3, tol=0, **ONCE).fit(X[:20]).components_
    batch, stream = (clone(learner).set_params(init=start) for _ in range(2))
    for part in np.array_split(X, 3):
        stream.partial_fit(part)

    def loss(model):
        H = model.transform(X)
        beta, alpha = getattr(model, "beta_loss", 2), getattr(model, "alpha", 0)
        estimate = model.inverse_transform(H) + 1e-6
        return reference.divergence(X, estimate, 1 if beta == 1 else 2) + alpha * H.sum()

    assert loss(stream) < 1.05 * loss(batch.fit(X))


def test_streaming_with_labels_keeps_its_classes_and_size(X):
    y, model = X.argmax(axis=1) % 3, ConvolutiveNMFSC(n_lags=4, random_state=0)
    size = len(pickle.dumps(model.partial_fit(X[y < 2], y[y < 2], classes=[0, 1, 2])))
    assert len(pickle.dumps(model.partial_fit(X, y))) < size + 16
    assert relative_error(X, model.inverse_transform(model.transform(X))) < 0.5
    with pytest.raises(ValueError, match=r"new labels \[3\]"):
        model.partial_fit(X, y + 1)


AWKWARD = {
    "dead channel": lambda X: X * [1, 1, 0, 1, 1],
    "constant channel": lambda X: X * [1, 1, 0, 1, 1] + [0, 0, 0.5, 0, 0],
    "constant": np.ones_like,
    "long silence": lambda X: np.vstack([X[:60], np.zeros((100, 5)), X[60:]]),
    "as long as an atom": lambda X: X[10:14],
    "one frame": lambda X: X[10:11],
    "integer": lambda X: (100 * X).astype(np.int16),
    "column-major": np.asfortranarray,
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "data frame": lambda X: pd.DataFrame(X, columns=list("abcde")),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_are_explained(model, X, case):
    data = AWKWARD[case](X)
    estimate = round_trip(model, data)
    limit = 0.5 if isinstance(model, ConvolutiveNMFSC) else 0.2
    if isinstance(model, ConvolutiveCoder) and re.search("channel|constant|atom|one frame", case):
        limit = 0.7  # these data are not made of the given atoms
    assert relative_error(np.asarray(data), estimate) < limit
    assert np.all(estimate >= 0)


def test_all_zero_data(model):
    assert_array_equal(round_trip(model, np.zeros((30, 5))), 0)
    assert np.isfinite(model.components_).all()


@pytest.mark.parametrize("learner", [ConvolutiveNMF(2, 4), ConvolutiveNMFSC(2, 4, 0.3)])
def test_one_channel(learner, X):
    assert relative_error(X[:, :1], round_trip(learner.set_params(**ONCE), X[:, :1])) < 0.2


@pytest.mark.parametrize("anchor", ["onset", "center"])
def test_first_and_last_frames_are_explained(anchor, X):
    estimate = round_trip(ConvolutiveNMF(10, 4, anchor=anchor, prefer_events=False, **ONCE), X + 1)
    assert_allclose(estimate[[0, -1]], X[[0, -1]] + 1, rtol=0.1)


def test_output_has_the_kind_of_the_input(model, X):
    model.fit(X)
    cube = X.reshape(4, 40, 5)
    with config_context(transform_output="pandas"):
        assert list(model.transform(X).columns) == list(model.get_feature_names_out())
        assert model.transform(cube).shape == (4, 40, 3)
        assert [H.shape for H in model.transform(list(cube))] == [(40, 3)] * 4
        assert model.inverse_transform(model.transform(Segments(cube))).frames.shape == X.shape
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X), model.transform(X))


@pytest.mark.parametrize("beta", [2, 1, 0])
def test_fixed_atoms_come_back_bit_for_bit(beta, X):
    fixed = 7 * ATOMS[:2]
    model = ConvolutiveNMF(3, 4, beta, fixed_components=fixed, **ONCE)
    assert relative_error(X, round_trip(model, X.astype(np.float32))) < 0.15
    assert_array_equal(model.components_[:2], fixed)
    assert_array_equal(model.partial_fit(X).components_[:2], fixed)


def test_atoms_of_different_lengths():
    short, long = np.array([[1.0, 0], [2, 0]]), np.array([[0, 1.0], [0, 3], [0, 1], [0, 2], [0, 1]])
    X = np.zeros((20, 2))
    X[3:5], X[10:15] = 2 * short, long
    H = ConvolutiveCoder([short, long], "kullback-leibler", tol=1e-9).transform(X)
    assert_allclose(H[[4, 12], [0, 1]], [2, 1], rtol=1e-3)
    assert H.sum() == pytest.approx(3, rel=1e-3)


def test_a_penalty_means_the_same_for_any_corpus_size(X):
    small, large = (ConvolutiveNMF(3, 4, alpha=0.2, init=ATOMS).fit([X] * n) for n in (1, 12))
    assert_allclose(small.components_, large.components_, atol=0.01)
    assert_allclose(np.linalg.norm(large.components_, axis=(1, 2)), 1)


def test_dead_atoms_are_revived_or_reported(X):
    init = ATOMS * np.array([1, 1, 0])[:, None, None]
    assert ConvolutiveNMF(3, 4, init=init).fit(X).explained_variance_ratio_.min() > 0.1
    with pytest.warns(ConvergenceWarning, match="3 of 3 atoms explain nothing"):
        ConvolutiveNMF(3, 4, alpha=1e3).fit(X)


@pytest.mark.parametrize("learner", MODELS[:4], ids=str)
def test_warm_start_goes_on_from_the_last_fit(learner, X):
    learner = clone(learner).set_params(max_iter=30, tol=0, warm_start=True)
    settled = learner.fit(X).reconstruction_err_
    learner.set_params(max_iter=1)
    assert learner.fit(X).reconstruction_err_ < 1.1 * settled
    assert clone(learner).fit(X).reconstruction_err_ > 1.3 * settled
    with pytest.raises(ValueError, match="atoms to start from have shape"):
        learner.set_params(n_lags=5).fit(X)


def test_max_iter_warns_unless_tol_is_zero(X, recwarn):
    assert ConvolutiveNMF(3, 4, max_iter=2, tol=0).fit(X).n_iter_ == 2
    assert not recwarn
    with pytest.warns(ConvergenceWarning, match="the atoms"):
        ConvolutiveNMF(3, 4, max_iter=2).fit(X)
    with pytest.warns(ConvergenceWarning, match="1 of 1 sequences"):
        ConvolutiveCoder(ATOMS, max_iter=1).transform(X)


def test_progress_and_callback(X, capsys):
    seen = []

    def stop_at_three(model):
        seen.append(model.transform(X).shape)
        return len(seen) == 3

    assert ConvolutiveNMF(3, 4, verbose=True, callback=stop_at_three).fit(X).n_iter_ == 3
    assert seen == [(160, 3)] * 3
    assert "iteration 1, error" in capsys.readouterr().err


@pytest.mark.parametrize("learner", MODELS[:4], ids=str)
@pytest.mark.parametrize("missing", [0, 0.1])
def test_explained_variance_is_that_of_the_round_trip(learner, X, missing):
    data = np.where(np.random.default_rng(2).random(X.shape) < missing, np.nan, X + 0.2)
    learner, sequences = clone(learner), [data[:50], 3 * data[50:]]
    explained = variance_explained(sequences, round_trip(learner, sequences))
    assert learner.explained_variance_ratio_.sum() == pytest.approx(explained)
    assert np.all(np.diff(abs(learner.explained_variance_ratio_)) <= 0)


def test_an_offset_is_not_explained_variance():
    X = 5 + np.random.default_rng(0).random((300, 20))
    assert 0 < ConvolutiveNMF(1, **ONCE).fit(X).explained_variance_ratio_[0] < 0.15


def test_atoms_keep_their_own_penalties(X):
    model = ConvolutiveNMF(3, 4, alpha=[0.2, 0.05, 0.0], **ONCE).fit(X)
    assert np.all(np.diff(np.count_nonzero(model.transform(X), axis=0)) > 0)


def test_the_mask_of_score_is_independent_of_seeded_data():
    X = np.random.default_rng(0).random((300, 10))
    assert -1.5 < ConvolutiveNMF(1, **ONCE).fit(X).score(X) < -0.9


def test_itakura_saito_does_not_overshoot_a_wide_range():
    rng = np.random.default_rng(0)
    X = np.exp(5 * gaussian_filter(rng.normal(size=(200, 20)), (2, 1)) * 3)
    assert relative_error(X, round_trip(ConvolutiveNMF(4, beta_loss=0, **ONCE), X)) < 0.8


@pytest.mark.parametrize("model", [MODELS[2], ConvolutiveCoder(ATOMS, 0)], ids=["nmf", "coder"])
def test_itakura_saito_refuses_data_that_are_mostly_zero(model, X):
    with pytest.raises(ValueError, match="90% of the values are zero"):
        clone(model).fit_transform(X * (np.percentile(X, 90) < X))


def test_sparse_output_holds_the_same_activations(model, X, monkeypatch):
    monkeypatch.setattr("skprim.decomposition._base._CHUNK_VALUES", 200)
    sequences = np.split(X, 5)
    expected = model.fit_transform(sequences)
    model.sparse_output = True
    found = model.transform(sequences)
    assert {H.format for H in found} == {"csr"}
    assert_array_equal([H.toarray() for H in found], expected)
    assert_allclose(model.inverse_transform(found), model.inverse_transform(expected))


def test_defaults_recover_planted_atoms():
    cosines = []
    for seed in range(100, 106):
        X, planted, _ = make_planted_sequences(noise=0.2, missing=0.1, random_state=seed)
        model = ConvolutiveNMF(3, 10, random_state=seed).fit(X)
        cosines.append(reference.best_cosines(planted, model.components_).mean())
        assert np.all(np.diff(model.explained_variance_ratio_) <= 0)
    assert min(cosines) >= 0.98


def test_a_large_corpus_is_learned_on_an_excerpt_and_recovered():
    X, planted, _ = make_planted_sequences(45, 211, noise=0.2, missing=0.1, random_state=0)
    assert (
        reference.best_cosines(planted, ConvolutiveNMF(3, random_state=0).fit(X).components_).min()
        > 0.95
    )


def test_score_finds_the_number_of_atoms():
    X = make_planted_sequences(n_features=20, noise=0.4, random_state=0)[0]
    grid = {"n_components": [1, 3, 12]}
    search = GridSearchCV(ConvolutiveNMF(random_state=0), grid, cv=SequenceKFold(2)).fit(X)
    assert search.best_params_ == {"n_components": 3}


@pytest.mark.parametrize("learner", [ConvolutiveNMF(2, 3), ConvolutiveNMFSC(2, 3)], ids=str)
def test_memory_mapped_input_is_not_copied(learner, tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).random((40_000, 128), np.float32))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    learner.set_params(max_iter=1, tol=0, n_jobs=1).fit_transform(X[:1000])
    tracemalloc.start()
    learner.fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


@pytest.mark.parametrize(
    ("value", "message"), [(-1, "Negative values.*MinMaxScaler"), (np.inf, "infinity.*NaN")]
)
def test_bad_values(model, X, value, message):
    X[3, 1], X[4, 1] = value, np.nan
    with pytest.raises(ValueError, match=message):
        model.fit([X, X])


def test_wrong_number_of_channels(model, X):
    with pytest.raises(ValueError, match=r"X has 4 features.*time first"):
        model.fit(X).transform([X[:, :4]])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (ConvolutiveNMF(0), "n_components must be a whole number"),
        (ConvolutiveNMF(n_lags=2.5), "n_lags must be a whole number"),
        (ConvolutiveNMF(beta_loss="kl"), "beta_loss must be one of"),
        (ConvolutiveNMF(beta_loss=0, solver="cd"), "Use solver='auto'"),
        (ConvolutiveNMF(alpha=np.nan), "alpha must be a finite number"),
        (ConvolutiveNMF(anchor="end"), "anchor must be"),
        (ConvolutiveNMF(n_jobs=0), "n_jobs must be"),
        (ConvolutiveNMF(n_init="many"), "n_init"),
        (ConvolutiveNMF(2, 4, fixed_components=ATOMS), "counts the fixed atoms too"),
        (ConvolutiveNMF(10**6, 10**4), "GiB of memory.*fewer atoms"),
        (ConvolutiveNMF(3, 10**7), "GiB of memory.*fewer atoms"),
        (ConvolutiveNMF(8, 100_000), "over twice the longest sequence"),
        (ConvolutiveNMFSC(20_000), "more than the 160 frames"),
        (ConvolutiveNMFSC(sparseness=1.5), "sparseness must be a finite number from 0 to 1"),
        (ConvolutiveNMFSC(tol=-1), "tol must be"),
        (ConvolutiveCoder(-ATOMS), "non-negative atoms"),
        (ConvolutiveCoder(ATOMS[0]), "dictionary must be an array of shape"),
        (ConvolutiveCoder(ATOMS[..., :2]), "but the atoms have 2"),
        (ConvolutiveCoder(ATOMS, alpha=[1, 2]), "one per atom"),
        (ConvolutiveCoder(ATOMS, anchor="end"), "anchor must be"),
    ],
)
def test_bad_parameters(estimator, message, X):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X)
