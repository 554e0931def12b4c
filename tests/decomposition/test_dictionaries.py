import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from skprim import ConvolutiveNMFSC, NMDLabelLearner, Segments
from skprim.decomposition import (
    ClassDictionary,
    ClusterDictionary,
    ExemplarDictionary,
    VariableLengthDictionary,
    context_atoms,
)
from skprim.recognition import SourceLabelMapper

WORDS = [np.arange(9), np.arange(9, 14), np.arange(14, 17)]


def make_speech(n_sequences=12, seed=0):
    """Sequences of three words in random order; each state has a channel of its own."""
    rng = np.random.default_rng(seed)
    y = [np.concatenate([WORDS[i] for i in rng.permutation(3)]) for _ in range(n_sequences)]
    return [np.eye(17)[labels] + 0.01 * rng.random((17, 17)) for labels in y], y


def test_class_atoms_by_hand():
    X = [np.array([[1.0], [2], [3], [np.nan]]), np.array([[6.0], [7]])]
    dictionary = ClassDictionary(3).fit(X, [list("abbb"), list("ba")])
    # Windows of a: (outside, 1, 2) and (6, 7, outside). Of b: (2, 3, NaN) and (outside, 6, 7).
    means = np.array([[6, 4, 2], [2, 4.5, 7]])
    assert_allclose(dictionary.components_[..., 0], means / np.linalg.norm(means, axis=1)[:, None])
    assert_allclose(dictionary.source_labels_[..., 0], [[0, 1, 0], [0, 0, 0.5]])
    assert dictionary.atom_classes_.tolist() == ["a", "b"]


def test_adjacent_intervals_count_apart_and_unlabelled_frames_give_no_label():
    X = Segments([np.arange(1.0, 6)[:, None]], [[[1, 2], [2, 3]]])
    dictionary = ClassDictionary(5).fit(X, ["a", "a"])
    mean = np.array([1, 1.5, 2.5, 3.5, 4.5])
    assert_allclose(dictionary.atoms_[0][:, 0], mean / np.linalg.norm(mean))
    assert_allclose(dictionary.source_labels_[0, :, 0], [0, 1, 1, 1, 0])


def test_clusters_follow_shape_and_not_gain():
    X = Segments([np.array([[gain, 0.0]])[:, ::way] for gain in (1, 5, 9) for way in (1, -1)])
    dictionary = ClassDictionary(1, n_per_class=4, random_state=0).fit(X, [0] * 6)
    assert sorted(dictionary.components_[:, 0].tolist()) == [[0, 1], [1, 0]]


@pytest.mark.parametrize("dictionary", [ClassDictionary(1, n_per_class=2), ClusterDictionary(2, 1)])
def test_a_gap_is_no_shape_of_its_own(dictionary):
    X = np.array([[9.0, 1, 0], [9, 0, 1], [np.nan, 1, 0], [np.nan, 0, 1]] * 5)
    for seed in range(5):
        atoms = dictionary.set_params(random_state=seed).fit(X[:, None], [0] * 20).components_
        assert_allclose(sorted(atoms[:, 0].tolist()), X[[1, 0]] / 82**0.5)


@pytest.mark.parametrize(
    "model",
    [ClassDictionary(), ClusterDictionary(), ExemplarDictionary(), ConvolutiveNMFSC()],
    ids=str,
)
def test_continuous_targets_are_refused(model):
    X = np.random.default_rng(0).random((40, 3))
    with pytest.raises(ValueError, match="continuous"):
        model.fit(X, X[:, 0])


def test_sparse_output_has_the_same_activations():
    X, y = make_speech(3)
    dictionary = ClusterDictionary(17, 3, alpha=0.1, random_state=0)
    expected = dictionary.fit_transform(X, y)
    H = dictionary.set_params(sparse_output=True).transform(X)
    assert_array_equal([each.toarray() for each in H], expected)


def test_exemplars_are_distinct_windows_balanced_over_classes():
    X = np.column_stack([np.arange(100.0), np.ones(100)])
    X[10:80] = 0
    dictionary = ExemplarDictionary(10, 1, random_state=0).fit(X, np.arange(100) >= 5)
    drawn = (dictionary.components_[:, 0, 0] / dictionary.components_[:, 0, 1]).round()
    assert len(set(drawn)) == 10
    assert (drawn < 5).sum() == 5
    assert_array_equal(dictionary.source_labels_[:, 0, 1], drawn >= 5)


def test_variable_atoms_take_the_lengths_of_the_words():
    dictionary = VariableLengthDictionary((9, 7, 5, 3), similarity=0.95, min_count=10)
    dictionary.fit(*make_speech())
    assert dictionary.lengths_.tolist() == [9, 5, 3]
    for atom, labels, word in zip(dictionary.atoms_, dictionary.source_labels_, WORDS, strict=True):
        assert_array_equal(atom.argmax(axis=1), word)
        assert_array_equal(labels[labels.any(axis=1)].argmax(axis=1), word)


def test_a_rare_class_still_gets_an_atom():
    X, y = make_speech()
    dictionary = VariableLengthDictionary((9, 3)).fit([*X, np.ones((2, 17))], [*y, [17, 17]])
    assert dictionary.source_labels_.any(axis=(0, 1)).all()


@pytest.mark.parametrize("anchor", ["onset", "center"])
@pytest.mark.parametrize(
    "dictionary",
    [
        ClassDictionary(1),
        ExemplarDictionary(51, 3, random_state=0),
        VariableLengthDictionary((9, 5, 3), similarity=0.95, min_count=10),
    ],
)
def test_dictionaries_recognise_new_sequences_despite_missing_values(dictionary, anchor):
    (X, y), (X_new, y_new) = make_speech(), make_speech(seed=1)
    X[0][3, 2:9] = np.nan
    dictionary.set_params(anchor=anchor).fit(X, y)
    learned = make_pipeline(dictionary, NMDLabelLearner(dictionary.lengths_, anchor=anchor))
    source = SourceLabelMapper(dictionary.source_labels_, anchor=anchor)
    for likelihoods in (
        source.transform(dictionary.transform(X_new)),
        learned.fit(X, y).transform(X_new),
    ):
        assert np.mean(np.argmax(likelihoods, axis=2) == y_new) > 0.95


def test_context_atoms_are_evenly_spaced_and_span_no_gap():
    ramp = np.arange(1.0, 13)[:, None]
    atoms = context_atoms([ramp[:6], ramp[:0], ramp[6:]], 4, 2)[..., 0]
    assert_allclose(atoms[:, 0] / (atoms[:, 1] - atoms[:, 0]), [1, 4, 8, 11])
    assert_allclose(np.linalg.norm(atoms, axis=1), 1)


def test_context_that_is_short_silent_or_absent():
    assert_allclose(context_atoms([np.array([[2.0], [np.nan]])], 5, 4), np.full((1, 4, 1), 0.5))
    assert context_atoms([np.zeros((9, 2))], 5, 4).shape == (0, 4, 2)
    assert context_atoms([np.zeros((0, 2))], 5, 4).shape == (0, 4, 2)


@pytest.mark.parametrize(
    ("dictionary", "message"),
    [
        (ClassDictionary(0), "n_lags"),
        (ClassDictionary(10**9), "GiB"),
        (ClassDictionary(n_per_class=0), "n_per_class"),
        (ClassDictionary(beta_loss="junk"), "beta_loss"),
        (ClusterDictionary(alpha=-1), "alpha"),
        (ExemplarDictionary(tol=-1), "tol"),
        (ExemplarDictionary(0), "n_components"),
        (VariableLengthDictionary(5), "lengths"),
        (VariableLengthDictionary(similarity=2), "similarity"),
    ],
)
def test_bad_settings_are_named(dictionary, message):
    with pytest.raises(ValueError, match=message):
        dictionary.fit(*make_speech())


ROWS_ARE_FRAMES = dict.fromkeys(
    ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
    "an atom spans several rows",
)


@parametrize_with_checks(
    [ClassDictionary(2, n_per_class=2), ExemplarDictionary(3, 2), VariableLengthDictionary((3, 2))],
    expected_failed_checks=lambda _: ROWS_ARE_FRAMES,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
