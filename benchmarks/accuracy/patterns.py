"""Simulated data with a known number of patterns. Each seed also draws the size and the noise."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from skprim.datasets import make_planted_sequences


def planted(n_patterns, rng):
    """`make_planted_sequences` at its default size: 8 channels, shared by all the patterns."""
    noise, seed = rng.choice([0, 0.1, 0.3]), int(rng.integers(2**31))
    return make_planted_sequences(n_components=n_patterns, noise=noise, random_state=seed)[0], 10


def planted_varied(n_patterns, rng):
    """The same with other sizes, gaps and more noise, counted with atoms up to half too long."""
    n_sequences, n_lags = rng.choice([1, 6, 30]), int(rng.choice([6, 10, 20]))
    X = make_planted_sequences(
        n_sequences,
        rng.choice([1800, 3600]) // n_sequences,
        rng.choice([12, 20, 40]),
        n_components=n_patterns,
        n_lags=n_lags,
        density=rng.choice([0.1, 0.2]) / n_lags,
        noise=rng.choice([0.05, 0.2, 0.5, 1]),
        missing=rng.choice([0, 0.1]),
        random_state=int(rng.integers(2**31)),
    )[0]
    return X, int(n_lags * rng.choice([1, 1.2, 1.5]))


def spikes(n_patterns, rng, backgrounds=(0.005, 0.02, 0.04)):
    """Binned spikes: sequences of 6 to 15 neurons that jitter and drop out, over a background."""
    n_frames, length, size = rng.choice([3000, 6000]), rng.choice([10, 20]), rng.choice([6, 10, 15])
    n_neurons = max(30, n_patterns * size + rng.choice([0, 10]))
    rates = rng.choice(backgrounds) * rng.lognormal(0, rng.choice([0, 0.5]), n_neurons)
    X = rng.poisson(rates, (n_frames, n_neurons)).astype(float)
    jitter, takes_part, shared = rng.choice([0, 0.5, 1]), rng.choice([0.7, 0.9]), rng.random() < 0.3
    for k in range(n_patterns):
        neurons = rng.permutation(n_neurons)[:size] if shared else k * size + np.arange(size)
        onsets = rng.integers(5, n_frames - length - 5, rng.integers(30, 60))
        times = onsets[:, None] + np.linspace(0, length - 1, size)
        times = (times + rng.normal(0, jitter, times.shape)).round().astype(int)
        np.add.at(X, (times, neurons), rng.random(times.shape) < takes_part)
    return _as_recorded(X, rng), int(length + rng.choice([2, 5, 10]))


def quiet_spikes(n_patterns, rng):
    """The same without the highest background, and from other draws."""
    return spikes(n_patterns, rng.spawn(1)[0], backgrounds=(0.005, 0.02))


def noise(_, rng):
    """Independent channels: uniform, rectified Gaussian or spikes, at unequal levels."""
    shape = rng.choice([600, 1800, 6000]), rng.choice([8, 20, 50])
    X = [
        rng.random(shape),
        rng.normal(size=shape).clip(0),
        rng.poisson(rng.choice([0.005, 0.05]), shape).astype(float),
    ][rng.integers(3)]
    levels = rng.lognormal(0, rng.choice([0, 0.5]), shape[1])
    return _as_recorded(X * levels, rng), int(rng.choice([10, 20]))


def _as_recorded(X, rng):
    """Leave as it is, smooth, or add calcium's decay; as one recording or as trials."""
    X = [X, X, gaussian_filter1d(X, 1.0, axis=0), lfilter([1], [1, -0.7], X, axis=0)]
    return np.split(X[rng.integers(4)], rng.choice([1, 20]))
