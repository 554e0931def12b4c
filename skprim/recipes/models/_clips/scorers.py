"""Two ways to score a clip's classes: sparse activations of atoms, and a small network."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC

from skprim._core.segments import Segments
from skprim.decomposition import ClusterDictionary, ConvolutiveCoder
from skprim.features import SegmentPooler
from skprim.recognition._network.network import FrameNetwork
from skprim.recognition._network.trainer import NetworkTrainer

Examples = tuple[list[np.ndarray], np.ndarray]

_LAGS = (3, 7, 13)
_MOST_ATOMS, _FRAMES_PER_ATOM = 1000, 80
_PENALTY = 0.4  # grows as a window's norm does
_ROUNDS = 4
_N_PARTS = 3
_N_STATES = 5
_LAYERS = ((128, (-2, -1, 0, 1, 2)), (128, (-2, 0, 2)), (128, (-4, 0, 4)))


@dataclass(frozen=True, eq=False)
class AtomScorer:
    """A linear classifier on each dictionary's activations, pooled over thirds of the clip."""

    dictionaries: tuple[np.ndarray, ...]
    weights: np.ndarray
    biases: np.ndarray

    @classmethod
    def fit(cls, examples: Examples, seed: int, n_jobs: int | None) -> AtomScorer:
        clips, y = [_by_sign(x) for x in examples[0]], examples[1]
        n_atoms = min(_MOST_ATOMS, sum(map(len, clips)) // _FRAMES_PER_ATOM + int(y.max()) + 1)
        dictionaries = tuple(
            ClusterDictionary(n_atoms, n_lags, random_state=seed).fit(clips, y).components_
            for n_lags in _LAGS
        )
        rows = _pooled([_coder(atoms, n_jobs) for atoms in dictionaries], clips)
        svm = LinearSVC(C=0.3, dual=True, tol=0.1, multi_class="crammer_singer", random_state=seed)
        svm.fit(rows, y)
        return cls(dictionaries, svm.coef_.T.astype(np.float32), svm.intercept_)

    def scores(self, clips: list[np.ndarray]) -> np.ndarray:
        """Return each clip's margin for each class."""
        return _pooled(self._coders, [_by_sign(x) for x in clips]) @ self.weights + self.biases

    @cached_property
    def _coders(self) -> list[ConvolutiveCoder]:
        return [_coder(atoms, 1) for atoms in self.dictionaries]


def _by_sign(x: np.ndarray) -> np.ndarray:
    return np.maximum(np.hstack([x, -x]), 0)


def _coder(atoms: np.ndarray, n_jobs: int | None) -> ConvolutiveCoder:
    alpha = _PENALTY * atoms.shape[1] ** 0.5
    return ConvolutiveCoder(
        atoms, alpha=alpha, max_iter=_ROUNDS, tol=0, n_jobs=n_jobs, sparse_output=True
    )


def _pooled(coders: list[ConvolutiveCoder], clips: list[np.ndarray]) -> sparse.csr_array:
    pooler = SegmentPooler(_N_PARTS, context=(), duration=False, normalize=True, sparse_output=True)
    X = Segments(clips)
    return sparse.hstack([pooler.fit_transform(coder.transform(X)) for coder in coders], "csr")


@dataclass(frozen=True, eq=False)
class StateScorer:
    """A network that tells which of five successive states of which class a frame is in."""

    network: FrameNetwork

    @classmethod
    def fit(
        cls, draw: Callable[[], Examples], n_passes: int, rng: np.random.Generator
    ) -> StateScorer:
        """Learn from new examples in each pass."""
        for done in range(n_passes):
            clips, y = draw()
            if done == 0:
                shape = clips[0].shape[1], (int(y.max()) + 1) * _N_STATES
                trainer = NetworkTrainer(*shape, _LAYERS, rng, dropout=0.1, learning_rate=4e-3)
            states = [
                code * _N_STATES + np.arange(len(x)) * _N_STATES // len(x)
                for x, code in zip(clips, y, strict=True)
            ]
            trainer.learn(clips, states, (done / n_passes, (done + 1) / n_passes))
        return cls(trainer.network())

    def scores(self, clips: list[np.ndarray]) -> np.ndarray:
        """Return the mean log probability on each class's best path through its states."""
        return np.array([self._best_paths(x) for x in clips])

    def _best_paths(self, x: np.ndarray) -> np.ndarray:
        totals = self.network.log_posteriors(x).reshape(len(x), -1, _N_STATES).cumsum(axis=0)
        best = totals[..., 0]
        for state in range(1, _N_STATES):
            best = totals[..., state] + np.maximum.accumulate(best - totals[..., state])
        return best[-1] / len(x)
