"""A neural network that scores states from a window of log spectra, taught a copy at a time."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np
from sklearn.neural_network import MLPClassifier

from skprim._utils.arrays import offsets_of
from skprim.features._cepstra import without_gaps

_LAGS = np.arange(-12, 13, 2)
_FLOOR = 0.03  # relative to the mean magnitude; weaker detail does not survive noise
_BATCH = 256
_RECENCY = 6  # lesson n weighs about n ** (_RECENCY - 1) in the average


class FrameNetwork:
    """Learns from frames drawn in proportion to `emphasis` of their state.

    It predicts with a running average of its weights, which steadies them as a falling learning
    rate would.
    """

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int],
        levels: np.ndarray,
        emphasis: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.levels, self.emphasis, self.rng = levels, emphasis, rng
        self.counts = np.zeros(len(emphasis), np.int64)
        self.learner = MLPClassifier(
            hidden_layer_sizes,
            alpha=0.01,
            learning_rate_init=2e-3,
            shuffle=False,
            random_state=np.random.RandomState(rng.integers(2**31)),
        )
        self.n_lessons = 0

    def learn(self, spectrograms: Sequence[np.ndarray], states: np.ndarray) -> None:
        """Take one pass over half of the frames; neighbours would add little."""
        weights = self.emphasis[states]
        rows = self.rng.choice(len(states), (len(states) + 1) // 2, False, weights / weights.sum())
        self.rng.shuffle(rows)
        self.learner.set_params(batch_size=min(_BATCH, len(rows)))
        self.counts += np.bincount(states[rows], minlength=len(self.counts))
        self.learner.partial_fit(
            self._windows(spectrograms, rows), states[rows], classes=np.arange(len(self.counts))
        )
        if self.learner.t_ < self.counts.sum():
            raise KeyboardInterrupt  # scikit-learn turns Ctrl-C into a warning
        self.n_lessons += 1
        if self.n_lessons == 1:
            self.average = copy.deepcopy(self.learner)
        step = _RECENCY / (self.n_lessons + _RECENCY - 1)
        for mean, latest in zip(_weights(self.average), _weights(self.learner), strict=True):
            mean += step * (latest - mean)

    def log_likelihoods(self, spectrogram: np.ndarray) -> np.ndarray:
        """Return each state's log probability less its log prior."""
        windows = self._windows([spectrogram], np.arange(len(spectrogram)))
        prior = (self.counts + 1) / (self.counts + 1).sum()
        return np.log((self.average.predict_proba(windows) + 1e-12) / prior)

    def _log_spectra(self, spectrogram: np.ndarray) -> np.ndarray:
        filled = without_gaps(spectrogram / self.levels)
        logs = np.log(filled / (filled.mean() or 1) + _FLOOR)
        return (logs - logs.mean(axis=0)).astype(np.float32)

    def _windows(self, spectrograms: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Return the frames around each of `rows`; an utterance's ends repeat."""
        offsets = offsets_of([len(each) for each in spectrograms])
        owner = offsets.searchsorted(rows, "right")[:, None]
        around = np.clip(rows[:, None] + _LAGS, offsets[owner - 1], offsets[owner] - 1)
        return np.concatenate(list(map(self._log_spectra, spectrograms)))[around].reshape(
            len(rows), -1
        )


def _weights(network: MLPClassifier) -> list[np.ndarray]:
    return [*network.coefs_, *network.intercepts_]
