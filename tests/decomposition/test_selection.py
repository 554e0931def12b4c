import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

from skprim import ConvolutiveNMF, ConvolutiveNMFSC
from skprim.datasets import make_planted_sequences
from skprim.decomposition import aic_search, atom_significance, match_atoms, restart_stability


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
    X, atoms, _ = make_planted_sequences(4, n_components=2, noise=0.1, random_state=0)
    noise = np.random.default_rng(0).random(X.shape) ** 4
    planted, spurious = (
        restart_stability(ConvolutiveNMF(2, 10), data, n_restarts=3, random_state=0)
        for data in (X, noise)
    )
    assert planted.score > 0.9 > spurious.score
    assert planted.atom_scores.min() > 0.9
    assert match_atoms(atoms, planted.estimator.components_).cosines.min() > 0.95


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
    X, atoms, _ = make_planted_sequences(n_features=20, noise=0.3, missing=0.1, random_state=1)
    reversed_atom, flat, empty = atoms[:1, ::-1], np.ones((1, 10, 20)), np.zeros((1, 10, 20))
    candidates = np.concatenate([atoms, reversed_atom, flat, empty])
    one, two = (atom_significance(candidates, X, n_jobs=n, random_state=0) for n in (1, 2))
    assert one.significant.tolist() == [True] * 3 + [False] * 3
    assert one.pvalues[4:].tolist() == [1, 1]
    assert_array_equal(one.pvalues, two.pvalues)


@pytest.mark.parametrize("decay", [0, 0.85])
def test_noise_passes_no_more_often_than_the_level(decay):
    rng, n_trials = np.random.default_rng(0), 600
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
    with pytest.raises(ValueError, match="n_atoms, n_lags"):
        atom_significance(ConvolutiveNMF(2, 5), np.ones((9, 3)))
    with pytest.raises(ValueError, match="two lags"):
        atom_significance(np.ones((2, 1, 3)), np.ones((9, 3)))
    with pytest.raises(ValueError, match="n_shuffles"):
        atom_significance(np.ones((2, 4, 3)), np.ones((9, 3)), n_shuffles=10)
