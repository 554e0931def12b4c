import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from skprim import Framewise, Segments, SequenceKFold
from skprim._core.batch import check_batch


def random_segments(seed):
    rng = np.random.default_rng(seed)
    sequences = [rng.random((rng.integers(6, 20), 2)) for _ in range(7)]
    cuts = [np.sort(rng.choice(len(s) + 1, rng.integers(2, 6), replace=False)) for s in sequences]
    return Segments(sequences, [np.c_[c[:-1], c[1:]] for c in cuts]), rng


def contents(X):
    return [X.frames[start:stop].tolist() for start, stop in X.flat_bounds]


@pytest.mark.parametrize("seed", range(10))
def test_indexing_keeps_each_interval_with_its_context(seed):
    X, rng = random_segments(seed)
    keys = [rng.integers(len(X), size=6), rng.random(len(X)) < 0.5, slice(None, None, -2), [-1], []]
    for key in keys:
        chosen, subset = np.arange(len(X))[key], X[key, ...]
        assert subset.shape == (len(chosen),)
        assert contents(subset) == [contents(X)[i] for i in chosen]
        assert_array_equal(subset.groups, X.groups[chosen])
        assert_array_equal(subset.sequence_ids, np.unique(subset.groups))
        for number, sequence in zip(subset.sequence_ids, subset.sequences, strict=True):
            assert_array_equal(sequence, X.sequences[number])


def test_scikit_learn_splits_keep_the_container():
    assert all(isinstance(part, Segments) for part in train_test_split(random_segments(0)[0]))


def test_frames_outside_the_chosen_intervals_have_no_label():
    X = Segments([np.ones((6, 1))], [[[0, 2], [2, 3], [4, 6]]])
    classes, codes = check_batch(None, X[[2, 0]]).frame_labels(["b", "a"])
    assert classes.tolist() == ["a", "b"]
    assert codes.tolist() == [0, 0, -1, -1, 1, 1]


@pytest.mark.parametrize(
    ("intervals", "message"),
    [
        ([[[0, 6]]], "outside sequence 0, which has 5 frames"),
        ([[[-1, 2]]], "outside sequence 0"),
        ([[[2, 2]]], "empty"),
        ([[[0.1, 0.3]]], "multiply seconds by the frame rate"),
        ([[0, 2]], "an .n_intervals, 2. array"),
        ([[[0, 2]], [[0, 2]]], "1 sequences but 2 arrays"),
    ],
)
def test_bad_intervals(intervals, message):
    with pytest.raises(ValueError, match=message):
        Segments([np.ones((5, 2))], intervals)


def test_bad_sequences():
    with pytest.raises(ValueError, match="Sequence 1 has 3 channels"):
        Segments([np.ones((5, 2)), np.ones((5, 3))])
    with pytest.raises(ValueError, match=r"pass \[x\]"):
        Segments(np.ones((5, 2)))
    with pytest.raises(ValueError, match="sequence by sequence"):
        Segments([np.ones((5, 2)), np.ones((3, 2))]).with_frames([np.ones((4, 1))] * 2)


@pytest.mark.parametrize("seed", range(5))
def test_folds_never_split_a_sequence(seed):
    X, _ = random_segments(seed)
    folds = list(SequenceKFold(3, shuffle=True, random_state=seed).split(X))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(X)))
    assert not any(set(X.groups[train]) & set(X.groups[test]) for train, test in folds)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda X: (X[X.groups < 2],), "3 folds from 2 sequences"),
        (lambda X: (X.frames,), "cannot tell which rows"),
        (lambda X: (X, None, np.arange(len(X))), "would split it"),
    ],
)
def test_bad_folds(arguments, message):
    with pytest.raises(ValueError, match=message):
        next(SequenceKFold(3).split(*arguments(random_segments(0)[0])))


@parametrize_with_checks([Framewise(StandardScaler()), Framewise(MinMaxScaler())])
def test_framewise_conventions(estimator, check):
    check(estimator)


def test_framewise_leaves_its_input_alone():
    X, _ = random_segments(1)
    before = X.frames.copy()
    scaled = Framewise(StandardScaler(copy=False)).fit_transform(X)
    assert_array_equal(X.frames, before)
    assert_allclose(scaled.frames, StandardScaler().fit_transform(before))


def test_framewise_gives_a_supervised_transformer_the_labelled_frames():
    X, _ = random_segments(2)
    y, owner = np.arange(len(X)) % 2, X.frame_intervals()
    expected = LinearDiscriminantAnalysis().fit(X.frames[owner >= 0], y[owner[owner >= 0]])
    found = Framewise(LinearDiscriminantAnalysis()).fit_transform(X, y)
    assert_allclose(found.frames, expected.transform(X.frames))
