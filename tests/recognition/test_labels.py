import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import kl_div
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from skprim import NMDLabelLearner, Segments
from skprim.decomposition import ClassDictionary
from skprim.features.audio import FRAME_RATE, mel_spectrogram
from skprim.io import read_audio, read_labels
from skprim.recognition import OLSLabelLearner, SourceLabelMapper

LOSSES = ["frobenius", "kullback-leibler"]


def make_problem(lengths=(30, 2, 17), n_atoms=4, n_classes=3, seed=0):
    rng = np.random.default_rng(seed)
    H = [rng.random((n, n_atoms)) * (rng.random((n, n_atoms)) < 0.4) for n in lengths]
    return H, [rng.integers(n_classes, size=n) for n in lengths]


def design_matrix(H, n_lags, lag):
    """Row n holds H[n - t + lag, k] at column (k, t), so that eq. 4 is a matrix product."""
    rows = []
    for sequence in H:
        padded = np.pad(sequence, ((n_lags, n_lags), (0, 0)))
        delayed = [padded[n_lags - t + lag :][: len(sequence)] for t in range(n_lags)]
        rows.append(np.stack(delayed, axis=2).reshape(len(sequence), -1))
    return np.concatenate(rows)


def textbook_updates(A, Z, loss, n_iter):
    B = np.ones((A.shape[1], Z.shape[1]))
    for _ in range(n_iter):
        if loss == "frobenius":
            B *= (A.T @ Z) / (A.T @ A @ B + 1e-300)
        else:
            B *= A.T @ (Z / (A @ B + 1e-300)) / A.sum(axis=0)[:, None]
    return B


def divergence(learner, H, y):
    estimate = np.concatenate(learner.transform(H))
    Z = np.concatenate(y)[:, None] == learner.classes_
    if learner.beta_loss == "frobenius":
        return np.sum((Z - estimate) ** 2) / 2
    return kl_div(Z, estimate + 1e-9).sum()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("anchor", "lag"), [("onset", 0), ("center", 2)])
@pytest.mark.parametrize("soft", [False, True])
def test_updates_match_the_textbook(loss, anchor, lag, soft):
    H, y = make_problem(lengths=(1100, 2, 17), n_classes=37)
    Z = [np.eye(37)[labels] * (0.8 if soft else 1) + 0.01 * soft for labels in y]
    learner = NMDLabelLearner(5, beta_loss=loss, anchor=anchor, max_iter=6).fit(H, Z if soft else y)
    A = design_matrix(H, 5, lag)
    expected = textbook_updates(A, np.concatenate(Z), loss, 6)
    assert_allclose(learner.components_.reshape(20, 37), expected, atol=1e-10)
    assert_allclose(np.concatenate(learner.transform(H)), A @ expected, atol=1e-10)


@pytest.mark.parametrize("loss", LOSSES)
def test_frames_outside_intervals_are_left_out(loss):
    H, _ = make_problem(lengths=(30,))
    X = Segments(H, [[[3, 12], [18, 27]]])
    rows = np.r_[3:12, 18:27]
    expected = textbook_updates(design_matrix(H, 3, 1)[rows], np.eye(2).repeat(9, axis=0), loss, 4)
    per_frame = X.with_frames(np.eye(2).repeat(15, axis=0))
    for y in (["a", "b"], [np.repeat(["a", "b"], 15)], np.eye(2), per_frame):
        learner = NMDLabelLearner(3, beta_loss=loss).fit(X, y)
        assert_allclose(learner.components_.reshape(12, 2), expected, atol=1e-10)


@pytest.mark.parametrize("loss", LOSSES)
def test_regularised_labels_meet_the_optimality_conditions(loss):
    H, y = make_problem()
    learner = NMDLabelLearner(3, beta_loss=loss, alpha=0.5, max_iter=5000, tol=1e-9).fit(H, y)
    A, Z = design_matrix(H, 3, 1), np.eye(3)[np.concatenate(y)]
    B = learner.components_.reshape(12, 3)
    slope = A @ B - Z if loss == "frobenius" else 1 - Z / (A @ B + 1e-300)
    gradient = A.T @ slope + 0.5 * np.mean(np.sum(A**2, axis=0)) * B
    assert gradient.min() > -1e-4
    assert np.abs(gradient * B).max() < 1e-5


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("factor", [1e-20, 1e20])
def test_likelihoods_ignore_scale_and_repeating_the_corpus(loss, factor):
    H, y = make_problem()
    scaled = [(each * factor).astype(np.float32) for each in H]
    learner = NMDLabelLearner(3, beta_loss=loss, alpha=0.3)
    expected = learner.fit(H, y).transform(H[0])
    likelihoods = learner.fit(scaled * 2, y * 2).transform(scaled[0])
    assert likelihoods.dtype == np.float32
    assert_allclose(likelihoods, expected, atol=1e-5)


@pytest.mark.parametrize("kind", [NMDLabelLearner, OLSLabelLearner])
@pytest.mark.parametrize(("anchor", "own"), [("onset", [0, 1]), ("center", [1, 2])])
def test_label_matrices_are_as_long_as_their_atoms(kind, anchor, own):
    labels = kind([5, 2, 5, 5], anchor=anchor).fit(*make_problem()).components_
    assert np.flatnonzero(labels[1].any(axis=1)).tolist() == own
    assert labels[0].any(axis=1).all()


@pytest.mark.parametrize("loss", LOSSES)
def test_threads_do_not_change_the_result(loss):
    H, y = make_problem(lengths=(400, 300), n_classes=70)
    one, three = (NMDLabelLearner(4, beta_loss=loss, n_jobs=n).fit(H, y) for n in (1, 3))
    assert_array_equal(one.components_, three.components_)


@pytest.mark.parametrize("kind", [NMDLabelLearner, OLSLabelLearner])
def test_unused_atoms_get_no_labels(kind):
    H, y = make_problem()
    assert not kind(3).fit([each * [1, 1, 0, 1] for each in H], y).components_[2].round(12).any()
    assert not kind(3).fit([each * 0 for each in H], y).components_.any()


@pytest.mark.parametrize("kind", [NMDLabelLearner, OLSLabelLearner])
def test_sparse_activations_give_the_same_likelihoods(kind):
    H, y = make_problem()
    compressed = list(map(sparse.csr_array, H))
    likelihoods = kind(3).fit(compressed, y).transform(compressed)
    assert_array_equal(np.concatenate(likelihoods), np.concatenate(kind(3).fit_transform(H, y)))


def test_parts_and_power_are_a_change_of_labels_and_activations():
    (H,), _ = make_problem(lengths=(11,))
    states = ["b_0", "b_0", "b_1", "b_1", "b_2", "b_2", "a_1", "c_0", "c_1", "c_1", "c_2"]
    expected = NMDLabelLearner(3).partial_fit(H**0.5, states, ["a_0", "a_2"])
    runs = H, [state[0] for state in states]
    for X, y in (runs, (Segments([H], [[[0, 6], [6, 7], [7, 11]]]), ["b", "a", "c"])):
        learner = NMDLabelLearner(3, n_parts=3, power=0.5).fit(X, y)
        assert_allclose(learner.transform(H), expected.transform(H**0.5))
        assert learner.get_feature_names_out().tolist() == expected.classes_.tolist()


def test_predictions_and_scores_take_the_form_of_the_labels():
    H = [np.eye(2)[[0, 0, 1]], np.eye(2)[[1, 1, 1, 0]]]
    frames = [np.array(list("aab")), np.array(list("bbba"))]
    learner = NMDLabelLearner(1).fit(H, frames)
    assert [each.tolist() for each in learner.predict(H)] == [list("aab"), list("bbba")]
    assert learner.score(H, [frames[0], list("bbbb")]) == 6 / 7
    assert learner.score(H[0], list("abb")) == 2 / 3
    assert learner.score(H, ["a", "a"]) == 1 / 2
    X = Segments(H, [[[0, 3], [2, 3]], [[3, 4]]])
    assert learner.predict(X).tolist() == list("aba")
    assert learner.score(X, list("abz")) == 2 / 3
    assert learner.fit(H, ["a", "b"]).predict(H).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="one per interval"):
        learner.score(X, ["a"])
    with pytest.raises(ValueError, match="mix strings and numbers"):
        learner.score(X, [0, 1, 0])


def test_parts_tell_classes_apart_by_their_order():
    H = [np.eye(2)[[0, 0, 1, 1]], np.eye(2)[[1, 1, 0, 0]]]
    assert NMDLabelLearner(1, n_parts=2).fit(H, ["up", "down"]).score(H, ["up", "down"]) == 1


def test_no_frames_by_classes_matrix_is_built():
    H, y = make_problem(lengths=[200] * 100, n_classes=1000)
    NMDLabelLearner(2).fit(H[:1], y[:1])  # compiles
    tracemalloc.start()
    NMDLabelLearner(2).fit(H, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 1000 / 2


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_parts", [1, 2])
def test_streaming_meets_new_classes_and_keeps_its_size(loss, n_parts):
    H, y = make_problem(lengths=[60] * 12)
    y[0][y[0] == 0] = 1
    found = NMDLabelLearner(3, n_parts=n_parts, beta_loss=loss, max_iter=8)
    declared, whole = clone(found), clone(found).fit(H, y)
    sizes = []
    for sequence, labels in zip(H, y, strict=True):
        found.partial_fit(sequence, labels)
        declared.partial_fit(sequence, labels, classes=[0, 1, 2])
        sizes.append(len(pickle.dumps(found)))
    assert_allclose(found.components_, declared.components_)
    assert sizes[2] == sizes[-1]
    assert n_parts > 1 or divergence(found, H, y) < 1.05 * divergence(whole, H, y)


def test_least_squares_matches_a_regression_per_lag():
    H, y = make_problem()
    learner = OLSLabelLearner(3).fit(H, y)
    A, Z = design_matrix(H, 3, 1), np.eye(3)[np.concatenate(y)]
    expected = np.stack([np.linalg.lstsq(A[:, t::3], Z)[0] for t in range(3)], axis=1) / 3
    assert_allclose(learner.components_, expected, atol=1e-10)
    likelihoods = np.maximum(A @ expected.reshape(12, 3), 0)
    assert_allclose(np.concatenate(learner.transform(H)), likelihoods, atol=1e-10)


def test_source_labels_follow_equation_4():
    H, _ = make_problem()
    labels = np.random.default_rng(0).random((4, 3, 2))
    mapper = SourceLabelMapper(labels, classes=["x", "y"])
    assert_allclose(
        np.concatenate(mapper.transform(H)), design_matrix(H, 3, 1) @ labels.reshape(12, 2)
    )
    assert mapper.get_feature_names_out().tolist() == ["x", "y"]
    with pytest.raises(ValueError, match="labelled atoms alone"):
        mapper.transform(H[0][:, :3])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_lags": 0}, "n_lags must be"),
        ({"n_lags": [2, 3]}, "each of the 4 atoms"),
        ({"n_lags": 10**9}, "GiB"),
        ({"beta_loss": "itakura-saito"}, "beta_loss must be"),
        ({"power": 50}, "power"),
        ({"n_parts": 10**9}, "GiB"),
        ({"alpha": -1}, "alpha"),
        ({"alpha": np.nan}, "finite"),
        ({"max_iter": 0}, "max_iter"),
        ({"anchor": "middle"}, "anchor must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        NMDLabelLearner(**settings).fit(*make_problem())


def test_tuples_are_labels():
    learner = NMDLabelLearner(1).fit(np.eye(3), [(2, 0), (1, 5), (2, 0)])
    assert learner.classes_.tolist() == [(1, 5), (2, 0)]
    assert learner.transform(np.eye(3)).argmax(axis=1).tolist() == [1, 0, 1]


@pytest.mark.parametrize("kind", [NMDLabelLearner, OLSLabelLearner])
def test_continuous_targets_are_refused(kind):
    H, _ = make_problem()
    values = [np.linspace(0, 1, len(each)) for each in H]
    for X, y in ((H[0], values[0]), (H, values), (Segments(H), values), (H, [0.1, 0.2, 0.3])):
        with pytest.raises(ValueError, match="continuous"):
            kind().fit(X, y)


def test_bad_targets_are_named():
    H, y = make_problem()
    with pytest.raises(ValueError, match="do not match X"):
        NMDLabelLearner().fit(H[0], np.ones((29, 3)))
    with pytest.raises(ValueError, match=r"soft targets.*Negative"):
        NMDLabelLearner().fit(H[0], -np.ones((30, 3)))
    with pytest.raises(ValueError, match="changed between batches"):
        NMDLabelLearner().fit(H, y).set_params(n_lags=3).partial_fit(H, y)
    with pytest.raises(ValueError, match="mix strings and numbers"):
        NMDLabelLearner().fit(H, y).partial_fit(H, ["a", "b", "c"])
    with pytest.raises(ValueError, match="one label per frame"):
        NMDLabelLearner().fit(Segments(H), y[::-1])
    with pytest.warns(ConvergenceWarning):
        NMDLabelLearner(tol=1e-9).fit(H, y)


@parametrize_with_checks([NMDLabelLearner(1), OLSLabelLearner(1)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def speech(data_dir):
    """Activations of phone-centred atoms in real sentences, and each frame's phone."""
    pytest.importorskip("soundfile")
    spectra, phones = [], []
    for path in sorted((data_dir / "arctic-slt" / "wav").iterdir())[:120]:
        spectrum = np.sqrt(mel_spectrogram(*read_audio(path), n_bands=20))
        labels = read_labels(data_dir / "arctic-slt" / "lab" / f"{path.stem}.lab")
        bounds = labels.to_frames(FRAME_RATE, len(spectrum))
        spectra.append(np.concatenate([spectrum[start:stop] for start, stop in bounds]))
        phones.append(labels.names.repeat(bounds[:, 1] - bounds[:, 0]))
    return ClassDictionary(10, alpha=0.01, tol=1e-2).fit_transform(spectra, phones), phones


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("max_iter", [4, 30])
def test_one_pass_over_real_speech_comes_within_5_percent_of_the_batch_loss(speech, loss, max_iter):
    H, y = speech
    whole, streamed = (NMDLabelLearner(10, beta_loss=loss, max_iter=max_iter) for _ in range(2))
    for start in range(0, len(H), 10):
        streamed.partial_fit(H[start : start + 10], y[start : start + 10])
    assert divergence(streamed, H, y) < 1.05 * divergence(whole.fit(H, y), H, y)
