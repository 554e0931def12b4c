"""State scores from the sparse activations of many short atoms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from skprim._solvers.convolution import anchor_lag
from skprim._solvers.labels import convolve_labels
from skprim.decomposition import ClusterDictionary, ConvolutiveCoder
from skprim.recognition._labels.nmd import NMDLabelLearner

_N_CEPSTRA = 13
_N_ATOMS, _N_LAGS, _LABEL_LAGS = 1000, 5, 13
_FRAMES_PER_ATOM = 4  # at least, so that a small corpus gives a small model
_ALPHA, _N_ITER = 0.4 * _N_LAGS**0.5, 4
_FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class Primitives:
    """Atoms, and the label matrices that turn the roots of their activations into likelihoods.

    The atoms model ``features @ projection`` and its slope over time, split by sign.
    """

    projection: np.ndarray
    slope_scale: np.ndarray
    atoms: np.ndarray
    alpha: float
    n_iter: int
    labels: np.ndarray

    @classmethod
    def learn(
        cls,
        features: Sequence[np.ndarray],
        states: Sequence[np.ndarray],
        n_states: int,
        is_sound: bool,
        seed: int,
        n_jobs: int | None,
    ) -> Primitives:
        """Learn from standardised features and each frame's state."""
        frames = np.concatenate(features)
        basis = np.eye(frames.shape[1], dtype=np.float32)
        basis = fft.dct(basis, norm="ortho")[:, :_N_CEPSTRA] if is_sound else basis
        projection = basis / safe_spread(frames @ basis)
        slope_scale = 1 / safe_spread(_slopes(frames @ projection))
        channels = [_channels(x, projection, slope_scale) for x in features]
        dictionary = ClusterDictionary(
            max(1, min(_N_ATOMS, len(frames) // _FRAMES_PER_ATOM)),
            _N_LAGS,
            n_jobs=n_jobs,
            random_state=seed,
        )
        atoms = dictionary.fit(channels, states).components_.astype(np.float32)
        coding = cls(projection, slope_scale, atoms, _ALPHA, _N_ITER, np.empty(0))
        learner = NMDLabelLearner(_LABEL_LAGS, power=0.5, alpha=0.3, max_iter=10, n_jobs=n_jobs)
        learner.fit(coding._coder(n_jobs).transform(channels), states)
        labels = np.zeros((len(atoms), _LABEL_LAGS, n_states), np.float32)
        labels[:, :, learner.classes_] = learner.components_
        return replace(coding, labels=labels)

    def _coder(self, n_jobs: int | None) -> ConvolutiveCoder:
        return ConvolutiveCoder(
            self.atoms,
            alpha=self.alpha,
            max_iter=self.n_iter,
            tol=0,
            n_jobs=n_jobs,
            sparse_output=True,
        )

    def log_posteriors(self, features: np.ndarray) -> np.ndarray:
        """Return each state's log probability at each frame."""
        activations = self._coder(1).transform(
            _channels(features, self.projection, self.slope_scale)
        )
        offsets, lag = np.array([0, len(features)]), anchor_lag("center", self.labels.shape[1])
        likelihoods = convolve_labels(activations.sqrt(), self.labels, offsets, lag)
        totals = likelihoods.sum(axis=1, keepdims=True)
        return np.log(likelihoods / np.where(totals > 0, totals, 1) + _FLOOR)


def safe_spread(frames: np.ndarray) -> np.ndarray:
    """Return each column's standard deviation, or 1 if it is constant."""
    spread = frames.std(axis=0, dtype=np.float64).astype(np.float32)
    return np.where(spread > 1e-6, spread, 1)


def _slopes(x: np.ndarray) -> np.ndarray:
    return np.gradient(x, axis=0) if len(x) > 1 else np.zeros_like(x)


def _channels(features: np.ndarray, projection: np.ndarray, slope_scale: np.ndarray) -> np.ndarray:
    values = features @ projection
    signed = np.hstack([values, _slopes(values) * slope_scale])
    return np.maximum(np.hstack([signed, -signed]), 0)
