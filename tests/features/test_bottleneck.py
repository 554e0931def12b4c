"""The information bottleneck, k-means and the quantiser built from them."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax, xlogy
from sklearn.cluster import KMeans

from skprim import AIBQuantizer, Segments, agglomerative_information_bottleneck
from skprim._kernels.bottleneck import _x_log_x
from skprim._utils.kmeans import fit_codebook


def information(rows):
    p = np.array(list(rows)) / np.sum(list(rows))
    return sum(s * xlogy(q, q).sum() for s, q in ((1, p), (-1, p.sum(0)), (-1, p.sum(1))))


def merged(nodes, pair, name):
    return {k: v for k, v in nodes.items() if k not in pair} | {name: sum(nodes[k] for k in pair)}


@pytest.mark.parametrize("seed", range(24))
def test_every_merge_is_the_best_one(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(2, 14), rng.integers(1, 9)
    # Small counts give ties, repeated rows and empty rows.
    joint = rng.random((n, m)) ** 8 if seed % 2 else rng.poisson(0.7, (n, m))
    joint[0, 0] += 1
    children, curve = agglomerative_information_bottleneck(joint)
    nodes = dict(enumerate(joint))
    assert curve[0] == pytest.approx(information(joint), abs=1e-12)
    for step, pair in enumerate(children):
        best = max(information(merged(nodes, p, -1).values()) for p in combinations(nodes, 2))
        nodes = merged(nodes, tuple(pair), n + step)
        assert information(nodes.values()) == pytest.approx(best, abs=1e-12)
        assert curve[step + 1] == pytest.approx(best, abs=1e-12)


def test_a_long_tree_is_valid_and_ignores_scale():
    joint = np.random.default_rng(0).random((200, 7))
    children, curve = agglomerative_information_bottleneck(joint)
    assert sorted(children.ravel()) == list(range(398))
    assert np.all(np.diff(curve) <= 0) and curve[-1] == 0
    for scale in (1e-300, 1e307):
        assert_array_equal(agglomerative_information_bottleneck(joint * scale)[0], children)


def test_one_row():
    children, curve = agglomerative_information_bottleneck([[1, 2]])
    assert children.shape == (0, 2) and curve.tolist() == [0]


def test_logarithm_has_full_precision():
    x = np.concatenate([np.logspace(-300, 0, 500), np.linspace(0, 2, 500)])
    assert_allclose([_x_log_x(value) for value in x], xlogy(x, x), rtol=1e-15)


@pytest.mark.parametrize(
    ("joint", "message"),
    [([[1, -1]], "negative"), ([[0, 0]], "all zero"), ([[np.nan]], "NaN"), ([1, 2], "2D")],
)
def test_bad_tables(joint, message):
    with pytest.raises(ValueError, match=message):
        agglomerative_information_bottleneck(joint)


def test_huge_trees_are_refused():
    with pytest.raises(ValueError, match=r"GiB.*fewer rows"):
        agglomerative_information_bottleneck(np.ones((100_000, 2)))
    with pytest.raises(ValueError, match=r"GiB.*Lower n_cells"):
        AIBQuantizer(n_cells=10**6).fit(np.eye(3), [0, 1, 2])


def test_kmeans_assigns_the_nearest_centre_and_is_nearly_as_good_as_scikit_learns():
    X = np.random.default_rng(0).normal(5, 2, size=(3000, 4))
    codebook = fit_codebook(X, 20, 0)
    distances = cdist(X, codebook.centres, "sqeuclidean")
    assert_array_equal(codebook.assign(X), distances.argmin(axis=1))
    assert distances.min(axis=1).sum() < 1.05 * KMeans(20, random_state=0).fit(X).inertia_
    X[:, 0] = np.nan
    assert_array_equal(codebook.assign(X), cdist(X[:, 1:], codebook.centres[:, 1:]).argmin(axis=1))


@pytest.fixture
def square():
    """Frames whose first channel follows the labels, and whose second follows the relevance."""
    frames = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    frames += np.sign(frames)
    return frames, frames[:, 0] > 0, np.sign(frames[:, 1:])


def same_partition(a, b):
    pairs = set(zip(np.ravel(a), np.ravel(b), strict=True))
    return len(pairs) == len(np.unique(a)) == len(np.unique(b))


def test_codes_follow_relevance_and_else_the_labels(square):
    X, y, relevance = square
    assert same_partition(AIBQuantizer(2).fit_transform(X, y), y)
    assert same_partition(AIBQuantizer(2).fit_transform(X, y, relevance=relevance), relevance)
    assert same_partition(AIBQuantizer(2).fit_transform(X, relevance=relevance), relevance)


def test_a_new_cut_needs_no_fit(square):
    X, y, _ = square
    quantizer = AIBQuantizer(8).fit(X, y).set_params(n_clusters=3)
    assert_array_equal(quantizer.transform(X), AIBQuantizer(3).fit_transform(X, y))
    assert quantizer.information_[-2] == pytest.approx(np.log(2), abs=0.01)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_codes_ignore_scale(square, scale):
    X, y, _ = square
    assert same_partition(AIBQuantizer(2).fit_transform((X * scale).astype(np.float32), y), y)


def test_missing_values_and_constant_data(square):
    X, y, _ = square
    X[::3, 1], X[:10] = np.nan, np.nan
    codes = AIBQuantizer(2).fit_transform(X, y)
    assert np.all(codes[:10] == -1) and same_partition(codes[10:], y[10:])
    assert not AIBQuantizer().fit_transform(np.zeros_like(X), y).any()


def test_soft_codes_sum_the_weights_of_their_cells(square):
    X, y, _ = square
    quantizer = AIBQuantizer(12, softness=2).fit(X, y)
    spread = cdist(X, quantizer.cell_centers_, "sqeuclidean").min(axis=1).mean()
    X[0], X[1, 1] = np.nan, np.nan
    distances = np.nansum((X[:, None] - quantizer.cell_centers_) ** 2, axis=2)
    expected = softmax(-distances / (2 * spread), axis=1) @ np.eye(12)[quantizer.cell_labels_]
    expected *= expected > 0.02 * expected.max(axis=1, keepdims=True)
    expected /= expected.sum(axis=1, keepdims=True)
    expected[0] = 0
    weights = quantizer.transform(X)
    assert_allclose(weights.toarray(), expected, atol=0.025)  # a code at the threshold may be kept
    assert_allclose(weights.sum(axis=1)[1:], 1, rtol=1e-6)
    assert weights.nnz < 4 * len(X) and len(quantizer.get_feature_names_out()) == 12
    assert_array_equal(quantizer.transform(X[701:704]).toarray(), weights[701:704].toarray())
    nearly_hard = quantizer.set_params(softness=1e-9).transform(X[1:]).toarray().argmax(axis=1)
    assert_array_equal(nearly_hard, quantizer.set_params(softness=0).transform(X[1:])[:, 0])


def test_hellinger_codes_ignore_the_level_of_a_frame():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 300)
    X = (np.eye(3)[y] + 0.1) * 10 ** rng.uniform(-6, 6, (300, 1))
    assert same_partition(AIBQuantizer(3, metric="hellinger").fit_transform(X, y), y)


def test_parts_of_intervals_get_codes_of_their_own():
    x = np.tile([0.0, 1, 2, 3, 10, 11, 12, 13], 3)[:, None]
    codes = AIBQuantizer(4, n_parts=2).fit_transform(x, x[:, 0] > 5)
    assert same_partition(codes, x // 2)


def test_frames_outside_the_intervals_carry_no_label():
    frames = np.array([0.0, 0, 1, 1, 9, 9])[:, None]
    quantizer = AIBQuantizer().fit(Segments([frames], [[[0, 2], [2, 4]]]), ["a", "b"])
    assert sorted(quantizer.cell_centers_.ravel()) == [0, 1]


def test_misaligned_relevance_is_refused():
    X = Segments([np.ones((4, 1)), np.ones((4, 1))])
    for relevance in (X[[1]], np.ones((3, 1))):
        with pytest.raises(ValueError, match="frame by frame"):
            AIBQuantizer().fit(X[[0]], relevance=relevance)
