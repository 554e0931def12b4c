"""Simulated sequences whose atoms are known."""

from __future__ import annotations

import numpy as np
from sklearn.utils import check_random_state

from skprim._core.typing import Seed
from skprim._solvers.convolution import anchor_lag, reconstruct
from skprim._utils.checks import ANCHOR, count, real


def make_planted_sequences(
    n_sequences: int = 8,
    n_frames: int = 200,
    n_features: int = 8,
    *,
    n_components: int = 3,
    n_lags: int = 10,
    density: float = 0.02,
    noise: float = 0.0,
    missing: float = 0.0,
    anchor: str = "center",
    random_state: Seed = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Simulate sequences from the convolutive model, to test whether its atoms are recovered.

    In each atom, about half of the channels have a smooth bump, each at a lag of its own.

    Parameters
    ----------
    n_sequences, n_frames, n_features : int, default=8, 200, 8
        The shape of the data.
    n_components, n_lags : int, default=3, 10
        The number of atoms and their length.
    density : float, default=0.02
        The chance that an atom is active in a frame. Heights are uniform from 0.5 to 1.5.
    noise : float, default=0
        The deviation of Gaussian noise, relative to the clean data's root mean square. Values
        that it makes negative become zero.
    missing : float, default=0
        The chance that a value is NaN.
    anchor : {"center", "onset"}, default="center"
        Where in its atom an activation stands.
    random_state : int, RandomState or None, default=None
        The same seed gives the same atoms and activations, whatever `noise` and `missing`.

    Returns
    -------
    X : ndarray of shape (n_sequences, n_frames, n_features)
    atoms : ndarray of shape (n_components, n_lags, n_features)
        Each has unit L2 norm.
    activations : ndarray of shape (n_sequences, n_frames, n_components)

    Examples
    --------
    >>> from skprim.datasets import make_planted_sequences
    >>> X, atoms, activations = make_planted_sequences(random_state=0)
    >>> X.shape, atoms.shape, activations.shape
    ((8, 200, 8), (3, 10, 8), (8, 200, 3))
    """
    sizes = {"n_sequences": n_sequences, "n_frames": n_frames, "n_features": n_features}
    for name, size in (sizes | {"n_components": n_components, "n_lags": n_lags}).items():
        count().check(size, name)
    real(0, 1).check(density, "density")
    real(0, 1).check(missing, "missing")
    real().check(noise, "noise")
    ANCHOR.check(anchor, "anchor")
    rng = check_random_state(random_state)

    per_channel = (n_components, 1, n_features)
    peaks = rng.uniform(0, n_lags - 1, per_channel)
    ranks = rng.uniform(size=per_channel).argsort(axis=2)
    heights = rng.uniform(0.5, 1, per_channel) * (ranks <= n_features // 2)
    distances = (np.arange(n_lags)[:, None] - peaks) / max(n_lags / 10, 0.5)
    atoms = heights * np.exp(-0.5 * distances**2)
    atoms /= np.linalg.norm(atoms, axis=(1, 2), keepdims=True)

    shape = (n_sequences * n_frames, n_components)
    activations = rng.uniform(0.5, 1.5, shape) * (rng.uniform(size=shape) < density)
    offsets = np.arange(n_sequences + 1) * n_frames
    X = reconstruct(activations, atoms, offsets, anchor_lag(anchor, n_lags))
    X = np.maximum(X + noise * np.sqrt(np.mean(X**2)) * rng.standard_normal(X.shape), 0)
    X[rng.uniform(size=X.shape) < missing] = np.nan
    per_sequence = (n_sequences, n_frames, -1)
    return X.reshape(per_sequence), atoms, activations.reshape(per_sequence)
