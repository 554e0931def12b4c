"""A Gaussian hidden Markov model: the forced aligner, and the conventional baseline."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from skprim._core.segments import Segments
from skprim._core.typing import Frames
from skprim._utils.arrays import observed_mean, offsets_of
from skprim._utils.checks import Rules, between, count
from skprim.features._pauses import long_runs
from skprim.recognition._decoding.transcript import Transcript, Words
from skprim.recognition._grammar import Grammar
from skprim.recognition._network.blas import one_blas_thread
from skprim.recognition._pauses import with_pause_column
from skprim.recognition._recognizer import Recognizer, check_utterances, speech_spans

_SETTLED = 0.01  # the share of frames that may still change state when training stops


def _moments(frames: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return powers 0, 1 and 2 of each value about `centre`, all zero where it is missing."""
    values = np.nan_to_num(frames - centre)
    return np.hstack([np.isfinite(frames), values, values**2])


def _centred_moments(X: Segments) -> tuple[np.ndarray, np.ndarray]:
    frames = np.concatenate(speech_spans(X), dtype=np.float64)
    centre = observed_mean(frames)
    return centre, _moments(frames, centre)


@dataclass(frozen=True, eq=False)
class Gaussians:
    """A diagonal Gaussian for each state. Both arrays are (n_states, n_features)."""

    means: np.ndarray
    variances: np.ndarray

    def weights(self, centre: np.ndarray) -> np.ndarray:
        """Return the matrix that takes `_moments` about `centre` to log densities."""
        means, precisions = self.means - centre, 1 / self.variances
        constants = np.log(2 * np.pi * self.variances) + means**2 * precisions
        return np.hstack([-constants / 2, means * precisions, -precisions / 2]).T

    @cached_property
    def _centred(self) -> tuple[np.ndarray, np.ndarray]:
        centre = self.means.mean(axis=0)
        return centre, self.weights(centre)

    def log_densities(self, frames: np.ndarray) -> np.ndarray:
        """Return each state's log density of each frame's observed values."""
        centre, weights = self._centred
        with one_blas_thread():
            return _moments(frames, centre) @ weights


class GaussianHMMRecognizer(Recognizer):
    """Recognise and align sentences with one diagonal Gaussian for each state.

    Training starts from an equal share of each word for its states, and alternates between
    fitting the Gaussians and aligning. Without word times it starts from equal shares of the
    whole sentence, which gives a weaker model. A quarter of a second or more of missing frames
    is a pause; ``CepstralTransformer(mask_pauses=True)`` marks silence so.

    Parameters
    ----------
    grammar : Grammar, default=None
        The sentences and states. None is `grid_grammar`.
    max_iter : int, default=20
        The most rounds of alignment.
    prior_frames : float, default=10
        Each state's variance is drawn to that of all speech, with the weight of this many frames.

    Attributes
    ----------
    means_, variances_ : ndarray of shape (n_states, n_features)
        The Gaussians.
    stay_ : ndarray of shape (n_states,)
        The probability that a state lasts one more frame.
    state_counts_ : ndarray of shape (n_states,)
        Training frames in each state. A word that had none is never recognised.
    n_iter_ : int
        The rounds of alignment that were run.

    See Also
    --------
    skprim.features.CepstralTransformer : Makes its usual features from spectrograms.
    SparseRecognizer, HybridRecognizer : Recognisers that model noise.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.recognition import GaussianHMMRecognizer, Grammar
    >>> up, down = np.linspace([0], [1], 12), np.linspace([1], [0], 12)
    >>> grammar = Grammar(["up down"], n_states=3, repeat=True)
    >>> hmm = GaussianHMMRecognizer(grammar, prior_frames=1).fit([up, down], ["up", "down"])
    >>> hmm.predict([np.vstack([up, up, down])])
    [['up', 'up', 'down']]
    """

    state_counts_: np.ndarray
    _rules: ClassVar[Rules] = {"max_iter": count(), "prior_frames": between()}
    _takes_magnitudes = False

    def __init__(
        self, grammar: Grammar | None = None, *, max_iter: int = 20, prior_frames: float = 10
    ) -> None:
        self.grammar = grammar
        self.max_iter = max_iter
        self.prior_frames = prior_frames

    def fit(self, X: Frames, y: Sequence[Words]) -> Self:
        """Train on utterances and their transcripts.

        Parameters
        ----------
        X : Segments, or list of arrays of shape (n_frames, n_features)
            An interval is the speech of one utterance. NaN is missing.
        y : list of transcripts
            Each is a `Transcript`, a list of words, or a string with spaces between them.
        """
        X, y = self._start_fit(X, y)
        chains = list(map(self.grammar_.check_transcript, y, X.durations))
        visits = np.bincount(np.concatenate(chains), minlength=self.grammar_.n_states)
        if not visits.all():
            unheard = ", ".join(dict.fromkeys(self.grammar_.state_words[visits == 0]))
            warnings.warn(
                f"No training utterance has these words, so they are never recognised: {unheard}.",
                stacklevel=2,
            )
        states = np.concatenate(list(map(self._equal_shares, y, X.bounds)))
        centre, moments = _centred_moments(X)
        spans = np.split(moments, np.cumsum(X.durations)[:-1])
        self.n_iter_, moved = 0, 1.0
        while self.n_iter_ < self.max_iter and moved > _SETTLED:
            self._estimate(centre, moments, states, visits)
            weights = self._gaussians.weights(centre)
            with one_blas_thread():
                paths = list(map(self._path, (span @ weights for span in spans), y))
            previous, states = states, np.concatenate(paths)
            self.n_iter_, moved = self.n_iter_ + 1, float(np.mean(states != previous))
        self._estimate(centre, moments, states, visits)
        return self

    def _path(self, scores: np.ndarray, words: Words) -> np.ndarray:
        """Return the state of each frame of speech that has no pauses."""
        return self.grammar_.align(scores, words, stay=self.stay_).states

    def with_emissions(self, X: Frames, states: Sequence[ArrayLike]) -> Self:
        """Return a copy whose Gaussians fit other features, given each speech frame's state."""
        check_is_fitted(self)
        other = copy.copy(self)
        X = check_utterances(other, X, reset=True)
        if [len(np.atleast_1d(each)) for each in states] != X.durations.tolist():
            raise ValueError("states does not match X. Give each frame of speech one state.")
        other._fit_gaussians(*_centred_moments(X), np.concatenate(states))
        return other

    def _equal_shares(self, transcript: Words, span: np.ndarray) -> np.ndarray:
        """Spread the states evenly over each word if its time is known, else over the sentence."""
        chain = self.grammar_.check_transcript(transcript, span[1] - span[0])
        times, positions = span, np.array([0, len(chain)])
        if isinstance(transcript, Transcript):
            times = np.r_[span[0], transcript.bounds[1:, 0], span[1]]
            positions = offsets_of([len(self.grammar_.word_states[word]) for word in transcript])
        return chain[np.interp(np.arange(*span) + 0.5, times, positions).astype(np.intp)]

    def _estimate(
        self, centre: np.ndarray, moments: np.ndarray, states: np.ndarray, visits: np.ndarray
    ) -> None:
        self._fit_gaussians(centre, moments, states)
        # The first shares skip states if a word's given time is shorter than its chain.
        self.state_counts_ = np.maximum(self.state_counts_, visits)
        self.stay_ = (self.state_counts_ - visits + 1) / (self.state_counts_ + 2)

    def _fit_gaussians(self, centre: np.ndarray, moments: np.ndarray, states: np.ndarray) -> None:
        n_states = self.grammar_.n_states
        members = sparse.csr_array(
            (np.ones(len(states)), (states, np.arange(len(states)))), (n_states, len(states))
        )
        counts, sums, squares = np.hsplit(members @ moments, 3)
        overall = squares.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        overall[overall == 0] = 1  # a constant channel scores every state alike
        means = sums / np.maximum(counts, 1)
        scatter = np.maximum(squares - sums * means, 0)
        variances = (scatter + self.prior_frames * overall) / (counts + self.prior_frames)
        self.means_, self.variances_ = means + centre, variances
        self._gaussians = Gaussians(self.means_, self.variances_)
        self.state_counts_ = np.bincount(states, minlength=n_states)

    def _score(self, span: np.ndarray) -> np.ndarray:
        return np.where(self.state_counts_ > 0, self._gaussians.log_densities(span), -np.inf)

    def _pauses(self, X: Segments) -> list[np.ndarray]:
        return [long_runs(np.isnan(span).all(axis=1)) for span in speech_spans(X)]

    def _scores(self, X: Segments) -> Iterator[np.ndarray]:
        return map(with_pause_column, map(self._score, speech_spans(X)), self._pauses(X))
