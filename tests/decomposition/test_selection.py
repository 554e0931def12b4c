import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats
from sklearn.pipeline import make_pipeline

from skprim import ConvolutiveNMF, ConvolutiveNMFSC
from skprim.datasets import make_planted_sequences
from skprim.decomposition import (
    aic_search,
    atom_significance,
    compare_atoms,
    match_atoms,
    restart_stability,
    variance_curve,
)
from skprim.features import SignSplitter


@pytest.mark.parametrize("seed", range(3))
def test_matching_undoes_order_scale_and_shift(seed):
    rng = np.random.default_rng(seed)
    atoms, order, shifts = rng.random((5, 4, 3)), rng.permutation(5), rng.integers(4, size=5)
    moved = np.zeros((5, 7, 3))
    for atom, place, shift in zip(atoms, order, shifts, strict=True):
        moved[place, shift : shift + 4] = (1 + place) * atom
    match = match_atoms(atoms, moved)
    assert_array_equal(match.indices, order)
    assert_array_equal(match.shifts, shifts)
    assert_allclose(match.cosines, 1)
    assert_array_equal(match_atoms(moved, atoms).shifts[order], -shifts)


def test_matching_is_one_to_one_and_counts_what_is_cut_off():
    match = match_atoms([[[3], [4]], [[1], [1]]], [[[1]]])
    assert match.indices.tolist() == [0, -1]
    assert_allclose(match.cosines, [0.8, 0])
    assert match_atoms([[[0]]], [[[1]]]).cosines == 0


def test_planted_atoms_are_stable_and_noise_is_not():
    X, atoms, _ = make_planted_sequences(2, n_components=2, noise=0.1, random_state=0)
    noise = np.random.default_rng(0).random(X.shape) ** 4
    planted, spurious = (
        restart_stability(ConvolutiveNMF(2, 10, n_init=1), data, n_restarts=3, random_state=0)
        for data in (X, noise)
    )
    assert planted.score > 0.9 > spurious.score
    assert planted.atom_scores.min() > 0.9
    assert match_atoms(atoms, planted.estimator.components_).cosines.min() > 0.95


def test_pipelines_and_signed_atoms_are_compared():
    X, atoms, _ = make_planted_sequences(2, n_components=2, random_state=0)
    signs = np.resize([1, -1], 8)
    model = make_pipeline(SignSplitter(), ConvolutiveNMF(2, 10, n_init=1))
    stability = restart_stability(model, X * signs, n_restarts=2, random_state=0)
    assert stability.score > 0.9
    assert match_atoms(atoms * signs, stability.estimator).cosines.min() > 0.95
    assert match_atoms([[[1, -1]]], [[[1, 1]]]).cosines == pytest.approx(0)


def test_chance_level_holds_for_unrelated_groups_and_shared_atoms_beat_it():
    atoms = make_planted_sequences(1, 1, 12, n_components=600, random_state=0)[1]
    groups = atoms.reshape(100, 2, 3, 10, 12)
    results = [compare_atoms(*pair, n_shuffles=39, random_state=0) for pair in groups]
    assert 0.01 < np.mean([result.pvalues <= 0.05 for result in results]) < 0.08
    assert 0.01 < np.mean([result.cosines > result.chance for result in results]) < 0.08
    shared = compare_atoms(atoms[:3], atoms[2:4] + 0.02, random_state=0)
    assert (shared.cosines > shared.chance).tolist() == [False, False, True]
    assert (shared.indices[2], shared.pvalues[2]) == (0, 0.001)


def test_variance_curve_reports_each_fit_and_a_lower_baseline():
    X = make_planted_sequences(2, 100, n_components=2, noise=0.1, random_state=0)[0]
    model = ConvolutiveNMF(2, 10, n_init=1, random_state=0)
    curve = variance_curve(model, X, [1, 2], random_state=0)
    errors = np.mean((X - model.inverse_transform(model.fit_transform(X))) ** 2, axis=(0, 1))
    for overall, each, total in [
        (curve.explained, curve.explained_per_channel, X.var(axis=(0, 1))),
        (curve.vaf, curve.vaf_per_channel, np.mean(X**2, axis=(0, 1))),
    ]:
        assert_allclose(each[1], 1 - errors / total)
        assert overall[0] < overall[1] == pytest.approx(1 - errors.sum() / total.sum())
    assert np.all(curve.shuffled_explained < curve.explained - 0.15)
    assert np.all(
        (curve.shuffled_explained < curve.shuffled_vaf) & (curve.shuffled_vaf < curve.vaf)
    )


def test_a_copy_of_one_moment_is_not_significant():
    X, atoms, _ = make_planted_sequences(2, n_features=40, n_components=1, random_state=0)
    rng = np.random.default_rng(0)
    copy = atoms + 1.5 * atoms.max() * (rng.random(atoms.shape) < 0.06)  # with what else happened
    test = atom_significance(copy, X, n_shuffles=99, random_state=0)
    assert test.pvalues[0] < 0.05
    assert not test.significant[0]


def test_aic_follows_its_formula():
    X = make_planted_sequences(1, noise=0.2, random_state=0)[0][0]
    model = ConvolutiveNMFSC(2, 5, random_state=0)
    rows = aic_search(model, X, {"sparseness": [0.5, 0.8]})
    assert rows[0]["aic"] < rows[1]["aic"]
    H = model.set_params(sparseness=rows[0]["sparseness"]).fit_transform(X)
    count = np.count_nonzero(H) + np.count_nonzero(model.components_)
    error = np.mean((X - model.inverse_transform(H)) ** 2)
    assert rows[0]["aic"] == pytest.approx(X.size * np.log(error) + 2 * count, abs=4)


def test_skewness_matches_a_naive_overlap():
    rng = np.random.default_rng(0)
    X, atoms = rng.exponential(size=(60, 3)), rng.random((1, 5, 3))
    padded = np.pad(X - X.mean(axis=0), ((2, 2), (0, 0)))
    overlap = [np.sum(padded[n : n + 5] * atoms[0]) for n in range(60)]
    assert_allclose(atom_significance(atoms, X).skewness, stats.skew(overlap), rtol=1e-4)


def test_only_planted_atoms_are_significant():
    X, atoms, _ = make_planted_sequences(4, n_features=20, noise=0.3, missing=0.1, random_state=1)
    reversed_atom, flat, empty = atoms[:1, ::-1], np.ones((1, 10, 20)), np.zeros((1, 10, 20))
    candidates = np.concatenate([atoms, reversed_atom, flat, empty])
    one, two = (
        atom_significance(candidates, X, n_shuffles=199, n_jobs=n, random_state=0) for n in (1, 2)
    )
    assert one.significant.tolist() == [True] * 3 + [False] * 3
    assert one.pvalues[4:].tolist() == [1, 1]
    assert_array_equal(one.pvalues, two.pvalues)


@pytest.mark.parametrize("decay", [0, 0.85])
def test_noise_passes_no_more_often_than_the_level(decay):
    rng, n_trials = np.random.default_rng(0), 400
    pvalues = []
    for seed in range(n_trials):
        X = signal.lfilter([1], [1, -decay], 1.0 * (rng.random((400, 12)) < 0.03), axis=0)
        since_onset = np.arange(10)[:, None] - rng.integers(10, size=12)
        atom = (since_onset >= 0) * decay ** np.abs(since_onset)
        pvalues.append(atom_significance([atom], X, n_shuffles=39, random_state=seed).pvalues[0])
    low, high = stats.binom.interval(0.99, n_trials, 0.05)
    assert low / 2 <= np.sum(np.array(pvalues) <= 0.05) <= high


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="same channels"):
        match_atoms(np.ones((1, 2, 3)), np.ones((1, 2, 4)))
    with pytest.raises(ValueError, match="Fit it first"):
        match_atoms(ConvolutiveNMF(2, 5), np.ones((1, 2, 4)))
    with pytest.raises(ValueError, match="n_atoms, n_lags"):
        atom_significance(ConvolutiveNMF(2, 5), np.ones((9, 3)))
    with pytest.raises(ValueError, match="two lags"):
        atom_significance(np.ones((2, 1, 3)), np.ones((9, 3)))
    with pytest.raises(ValueError, match="n_shuffles"):
        atom_significance(np.ones((2, 4, 3)), np.ones((9, 3)), n_shuffles=10)
