import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat
from scipy.signal import convolve, lfilter

from skprim import ConvolutiveCoder
from skprim._solvers.speeds import stretch
from skprim.datasets import make_planted_sequences
from skprim.decomposition import count_patterns, match_atoms


@pytest.mark.parametrize("n_patterns", [1, 3, 5])
def test_planted_patterns_are_counted_and_recovered(n_patterns):
    X, atoms, _ = make_planted_sequences(
        n_components=n_patterns, noise=0.2, missing=0.05, random_state=n_patterns
    )
    result = count_patterns(X, 10, random_state=0)
    assert result.count == len(result.atoms) == len(result.curve) - 2 == n_patterns
    assert match_atoms(atoms, result.atoms).cosines.min() > 0.95
    gains = np.diff(result.curve)
    assert result.curve[0] == 0
    assert gains[:-1].min() > 0.05 > gains[-1]


def test_jittered_spikes_in_one_long_recording():
    rng = np.random.default_rng(0)
    X = rng.poisson(0.02, (1500, 20))
    for neurons in (np.arange(8), np.arange(8, 16)):
        times = rng.integers(1480, size=(25, 1)) + 2 * np.arange(8) + rng.integers(2, size=(25, 8))
        np.add.at(X, (times, neurons), rng.random(times.shape) < 0.8)
    assert count_patterns(X, 20, random_state=0).count == 2


@pytest.mark.parametrize("decay", [0, 0.85])
def test_noise_has_no_patterns(decay):
    spikes = np.random.default_rng(0).poisson(0.05, (600, 12))
    result = count_patterns(lfilter([1.0], [1, -decay], spikes, axis=0), 10, random_state=0)
    assert (result.count, result.atoms.shape) == (0, (0, 10, 12))


@pytest.mark.parametrize("value", [0, 3, np.nan])
def test_constant_data_have_no_patterns(value):
    assert count_patterns(np.full((60, 3), value), 5).count == 0


def test_an_artefact_the_scale_the_origin_and_threads_change_nothing():
    X = make_planted_sequences(3, n_components=2, noise=0.2, random_state=0)[0]
    X[2, 50:53] += 5 * np.random.default_rng(0).random((3, 8))
    one, two = (count_patterns(X, 10, n_jobs=n, random_state=0) for n in (1, 2))
    assert one.count == 2
    assert_array_equal(one.atoms, two.atoms)
    assert_allclose(count_patterns(1e-9 * (X + 7), 10, random_state=0).atoms, one.atoms, atol=0.01)


def test_a_pattern_counts_once_at_all_its_speeds():
    atom = make_planted_sequences(1, 1, 20, n_components=1, n_lags=20, random_state=0)[1]
    coder = ConvolutiveCoder(stretch(atom, (0.7, 1.4), "center"))
    X = coder.inverse_transform(1.0 * (np.random.default_rng(0).random((1200, 2)) < 0.01))
    assert count_patterns(X, 30, random_state=0).count > 1
    assert count_patterns(X, 30, speeds=(0.7, 1.4), random_state=0).count == 1


def test_limits_are_named():
    X = make_planted_sequences(3, random_state=0)[0]
    with pytest.warns(UserWarning, match="more than max_count=1"):
        assert count_patterns(X, 10, max_count=1, random_state=0).count == 1
    for data, n_lags in [(X, 100_000), (X[..., :1], 10)]:
        with pytest.raises(ValueError, match="frames of 2 channels"):
            count_patterns(data, n_lags)


@pytest.mark.skipif(not os.environ.get("SKPRIM_DATA"), reason="needs SKPRIM_DATA")
def test_no_songbird_pattern_copies_one_moment():
    X = loadmat(f"{os.environ['SKPRIM_DATA']}/songbird/MackeviciusData.mat")["NEURAL"].T
    atoms = count_patterns(X, 20, random_state=0).atoms
    squares = ConvolutiveCoder(atoms).transform(X) ** 2
    assert 2 <= len(atoms) <= 4
    assert np.all(convolve(squares, np.ones((20, 1))).max(axis=0) < squares.sum(axis=0) / 2)
