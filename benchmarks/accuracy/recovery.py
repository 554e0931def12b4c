"""How well default fits recover planted atoms in simulated data, at one speed and at three.

python -m benchmarks.accuracy.recovery
"""

import time

import numpy as np
from scipy.ndimage import zoom

from skprim import ConvolutiveNMF
from skprim.datasets import make_planted_sequences
from skprim.decomposition import match_atoms
from skprim.metrics import variance_explained

SPEEDS, N_SEEDS = (0.7, 1, 1.4), 10


def play(atoms, n_sequences, rng):
    """Each pattern at random times, heights and speeds, with 5% noise."""
    X = np.zeros((n_sequences, 300, atoms.shape[2]))
    for x in X:
        for start in np.cumsum(rng.integers(10, 40, size=30)):
            copy = zoom(rng.choice(atoms), (1 / rng.choice(SPEEDS), 1), order=1)
            if start + len(copy) <= len(x):
                x[start : start + len(copy)] += rng.uniform(0.5, 1.5) * copy
    return np.maximum(X + 0.05 * np.sqrt(np.mean(X**2)) * rng.normal(size=X.shape), 0)


def one_speed(seed):
    X, atoms, _ = make_planted_sequences(12, noise=0.2, missing=0.1, random_state=seed)
    return X[:8], X[8:], atoms


def three_speeds(seed):
    atoms = make_planted_sequences(n_components=2, n_lags=20, n_features=12, random_state=seed)[1]
    return *np.split(play(atoms, 14, np.random.default_rng(seed)), [10]), atoms


def measure(simulate, speeds, seed):
    train, held_out, atoms = simulate(seed)
    model = ConvolutiveNMF(*atoms.shape[:2], speeds=speeds, random_state=seed)
    began = time.process_time()
    model.fit(train)
    seconds = time.process_time() - began
    left = 1 - variance_explained(held_out, model.inverse_transform(model.transform(held_out)))
    return match_atoms(atoms, model.components_).cosines.min(), left, seconds


def main():
    print(
        "| Data | `speeds` | Worst atom's cosine: median, least | Held-out variance left | Time |"
    )
    print("|---|---|---|---|---|")
    for simulate, speeds in ((one_speed, None), (three_speeds, None), (three_speeds, SPEEDS)):
        cosines, left, seconds = np.array([measure(simulate, speeds, s) for s in range(N_SEEDS)]).T
        print(
            f"| {simulate.__name__.replace('_', ' ')} | {speeds} "
            f"| {np.median(cosines):.3f}, {cosines.min():.3f} | {np.median(left):.1%} "
            f"| {1000 * np.median(seconds):.0f} ms |"
        )


if __name__ == "__main__":
    main()
