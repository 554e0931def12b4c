"""Histograms and pooling."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

from skprim import AIBQuantizer, HACTransformer, SegmentPooler, Segments
from skprim.decomposition import ClusterDictionary
from skprim.features import CachedTransform, SignSplitter

ORDER_MATTERS = dict.fromkeys(
    ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
    "neighbouring frames take part",
)


@pytest.mark.parametrize(
    ("estimator", "failures"),
    [
        (AIBQuantizer(4), {}),
        (AIBQuantizer(4, softness=0.3, metric="hellinger"), {}),
        (HACTransformer(), {}),
        (SegmentPooler(context=()), {}),
        (SegmentPooler(normalize=True, sparse_output=True), ORDER_MATTERS),
        (CachedTransform(SignSplitter()), {}),
        (ClusterDictionary(6, n_lags=1), {}),
    ],
    ids=repr,
)
def test_estimator_checks(estimator, failures):
    check_estimator(estimator, expected_failed_checks=failures, on_skip=None)


def random_segments(seed, values):
    rng = np.random.default_rng(seed)
    sequences = [values(rng, (n, 2)) for n in rng.integers(1, 20, 4)]
    intervals = [np.sort(rng.integers(0, len(x), (3, 2))) + np.array([0, 1]) for x in sequences]
    X = Segments(sequences, intervals)[rng.permutation(12)]
    return X, [
        (X.sequences[i], *bounds) for i, bounds in zip(X.sequence_index, X.bounds, strict=True)
    ]


def named_rows(hac, X):
    counts = hac.fit_transform(X).toarray()
    names = hac.get_feature_names_out()
    return [dict(zip(names[row > 0], row[row > 0], strict=True)) for row in counts]


def test_histograms_by_eye():
    X = Segments([np.array([[0], [1], [0], [1], [1], [2]])], [[[0, 5], [5, 6]]])
    assert named_rows(HACTransformer((2,), normalize=False), X) == [
        {"x0_lag2_0_0": 1, "x0_lag2_1_1": 1, "x0_lag2_0_1": 1, "x0_0": 2, "x0_1": 3},
        {"x0_2": 1},
    ]


@pytest.mark.parametrize("seed", range(6))
def test_histograms_match_a_loop(seed):
    X, intervals = random_segments(seed, lambda rng, shape: rng.integers(-1, 4, shape))
    context, expected = seed % 3, []
    for sequence, start, stop in intervals:
        counts = Counter()
        for c, codes in enumerate(sequence[max(start - context, 0) : stop + context].T):
            counts.update(f"x{c}_{m}" for m in codes if m >= 0)
            for lag in (1, 3):
                pairs = zip(codes, codes[lag:], strict=False)
                counts.update(f"x{c}_lag{lag}_{m}_{n}" for m, n in pairs if min(m, n) >= 0)
        expected.append(counts)
    hac = HACTransformer((1, 3), context=context, normalize=False)
    assert named_rows(hac, X) == expected
    raw, unit = hac.transform(X).toarray(), hac.set_params(normalize=True).transform(X)
    assert_allclose(unit.toarray() ** 2 * raw.sum(axis=1, keepdims=True), raw)
    assert unit.indices.dtype == np.int32


@pytest.mark.parametrize("seed", range(6))
def test_soft_histograms_match_a_loop(seed):
    X, intervals = random_segments(seed, lambda rng, shape: rng.choice([0, 0.3, 1], shape))
    crossing, expected = bool(seed % 2), []
    for x, start, stop in intervals:
        row = np.zeros((2, 2, 2))
        for table, lag in zip(row, (1, 4), strict=True):
            for n in range(len(x) - lag):
                if (any if crossing else all)(start <= end < stop for end in (n, n + lag)):
                    table += np.outer(x[n], x[n + lag])
        parts = x[max(start - 2, 0) : start], x[start:stop], x[stop : stop + 2]
        expected.append([*row.ravel(), *np.ravel([part.sum(axis=0) for part in parts])])
    hac = HACTransformer((1, 4), crossing=crossing, flanks=(2,), normalize=False)
    counts = hac.fit_transform(X.with_frames(sparse.csr_array(X.frames)))
    assert_allclose(counts.toarray(), expected)
    assert hac.get_feature_names_out()[[7, 8, 13]].tolist() == [
        "code_lag4_1_1",
        "code_before0_0",
        "code_after0_1",
    ]


def test_hard_codes_are_a_special_case_of_soft_ones(monkeypatch):
    X, _ = random_segments(0, lambda rng, shape: rng.integers(0, 4, (shape[0], 1)))
    hac = HACTransformer(crossing=True, n_parts=2)
    hard = hac.fit_transform(X).toarray()
    weights = X.with_frames(sparse.csr_array(np.eye(4)[X.frames[:, 0]]))
    monkeypatch.setattr("skprim.features._intervals._CHUNK_VALUES", 10)
    assert_allclose(hac.fit_transform(weights).toarray(), hard)
    with pytest.raises(ValueError, match="fitted on sparse weights"):
        hac.transform(X.with_frames(weights.frames.toarray()))


@pytest.mark.parametrize(
    ("hac", "codes", "message"),
    [
        (HACTransformer(), [[0.5]], "AIBQuantizer before"),
        (HACTransformer(), [[100_000]], r"GiB.*fewer codes"),
        (HACTransformer(n_codes=2), [[2]], "Set n_codes"),
        (HACTransformer(), sparse.csr_array([[-0.5]]), "weights of soft codes"),
        (HACTransformer(lags=3), [[0]], "lags must be a list"),
        (HACTransformer(lags=(0, 1)), [[0]], "lags must be a list"),
    ],
)
def test_histogram_errors(hac, codes, message):
    with pytest.raises(ValueError, match=message):
        hac.fit_transform(codes)


@pytest.mark.parametrize("seed", range(6))
def test_pooling_matches_a_loop(seed):
    X, intervals = random_segments(seed, lambda rng, n: rng.choice([np.nan, 0, -2, 1, 7], n))
    expected = []
    for x, start, stop in intervals:
        cuts = np.linspace(start, stop, 4).round(9)
        spans = [(start - 3, start - 1), (start - 1, start)]
        spans += zip(np.floor(cuts[:-1]).astype(int), np.ceil(cuts[1:]).astype(int), strict=True)
        spans += [(stop, stop + 1), (stop + 1, stop + 3)]
        parts = [x[max(a, 0) : max(b, 0)] for a, b in spans]
        means = [np.nansum(p, 0) / np.maximum(np.isfinite(p).sum(0), 1) for p in parts]
        expected.append([*np.ravel(means), np.log(stop - start)])
    for each in (X, X.with_frames(sparse.csr_array(X.frames))):
        assert_allclose(SegmentPooler(context=(1, 2)).fit_transform(each), expected)

    means, durations = np.array(expected)[:, :-1], np.array(expected)[:, -1]
    pooler = SegmentPooler(context=(1, 2), normalize=True, sparse_output=True)
    unit = pooler.fit_transform(X).toarray()
    assert_allclose(unit[:, :-1] * abs(unit[:, :-1]) * abs(means).sum(1, keepdims=True), means)
    assert_allclose(pooler.set_params(sparse_output=False).transform(X), unit)
    assert_allclose(unit[:, -1], durations - durations.mean())


def test_cluster_dictionary_finds_each_shape_of_each_class():
    X = np.repeat(np.eye(3), 5, axis=0) * np.arange(1, 16)[:, None]
    dictionary = ClusterDictionary(4, n_lags=1, random_state=0).fit(X, ["a"] * 10 + ["b"] * 5)
    atoms = dictionary.components_[:, 0].argmax(axis=1)
    assert sorted(zip(dictionary.atom_classes_, atoms, strict=True)) == [
        ("a", 0),
        ("a", 1),
        ("b", 2),
    ]
