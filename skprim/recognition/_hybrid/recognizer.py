"""Sparse classification, fused with an HMM on the separated speech and a neural network."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from skprim._core.segments import Segments
from skprim._core.typing import Frames, Seed
from skprim._utils.checks import NONE, SEED, Rule, Rules, count, instance_of, list_of, real
from skprim.decomposition import ClassDictionary
from skprim.features import CepstralTransformer
from skprim.features._cepstra import without_gaps
from skprim.recognition._decoding.transcript import Words
from skprim.recognition._grammar import Grammar
from skprim.recognition._hybrid.noise import Copy, NoiseMixer
from skprim.recognition._labels.nmd import NMDLabelLearner
from skprim.recognition._network.trainer import NetworkTrainer
from skprim.recognition._recognizer import Recognizer, check_utterances, in_chunks, speech_spans
from skprim.recognition._separator import Factors, SpeechSeparator
from skprim.recognition._sparse import align_states, label_scores

_KEYWORD_EMPHASIS = 4
_LABEL_FLOOR = 1e-3
_LAGS = range(-12, 13, 2)
_FLOOR = 0.03  # relative to the mean magnitude; weaker detail does not survive noise
_WEIGHTS = Rule(
    "three non-negative numbers, not all zero",
    lambda value: list_of(real()).allows(value) and len(value) == 3 and any(value),
)


def quick_separator(n_jobs: int | None = None) -> SpeechSeparator:
    """Return a separator with short atoms, light penalties and an early stop."""
    return SpeechSeparator(
        ClassDictionary(17),
        n_noise_lags=17,
        equalization=0.5,
        alpha=0.08,
        noise_alpha=0.064,
        tol=1e-2,
        n_jobs=n_jobs,
    )


class HybridRecognizer(Recognizer):
    """Recognise sentences in noise by adding three kinds of state scores.

    One factorisation of an utterance gives speech activations and an estimate of the speech. The
    scores come from label matrices on the activations, a Gaussian HMM on the estimate, and a
    neural network on the mixture. All three train on noisy copies of the training speech, at
    -10 to 20 dB.

    Parameters
    ----------
    grammar : Grammar, default=None
        The sentences and states. None is `grid_grammar`.
    noise : list of arrays of shape (n_frames, n_features), default=None
        Spectrograms of noise to make the copies with. Simulated noise is always used too.
    separator : SpeechSeparator, default=None
        The factorisation. None has atoms of 17 frames, lighter penalties and ``tol=1e-2``.
    n_copies : int, default=80
        How many noisy copies of each utterance the network sees.
    n_factorized_copies : int, default=4
        How many are factorised, for the label matrices and the HMM.
    hidden_layer_sizes : tuple of int, default=(256, 256)
        The widths of the network's hidden layers.
    weights : tuple of 3 floats, default=(0.5, 0.2, 1.0)
        The weights of the three scores, in the order above. They can be changed after `fit`.
    random_state : int, RandomState or None, default=None
        Seeds the copies and the network.

    Attributes
    ----------
    aligner_ : GaussianHMMRecognizer
        The HMM that aligned the clean speech.
    separator_ : SpeechSeparator
        Gives activations, and the speech and noise estimates.
    labeler_ : NMDLabelLearner
        Its `components_` are the label matrices.
    hmm_ : GaussianHMMRecognizer
        The HMM on the cepstra of the speech estimate.

    See Also
    --------
    SparseRecognizer : The label matrices alone, trained on clean speech.
    skprim.features.add_noise : Makes the noisy copies.

    Examples
    --------
    >>> from skprim.datasets import make_word_corpus, simulated_grammar
    >>> from skprim.recognition import HybridRecognizer
    >>> train, test = make_word_corpus(60, random_state=0), make_word_corpus(2, random_state=1)
    >>> recognizer = HybridRecognizer(simulated_grammar(), n_copies=5, random_state=0)
    >>> recognizer.fit(train.X, train.y).predict(test.X) == test.y
    True
    """

    _rules: ClassVar[Rules] = {
        "noise": NONE | Rule("a list of spectrograms", np.iterable),
        "separator": NONE | instance_of(SpeechSeparator),
        "hidden_layer_sizes": list_of(count()),
        "weights": _WEIGHTS,
        "random_state": SEED,
        **dict.fromkeys(["n_copies", "n_factorized_copies"], count()),
    }

    def __init__(
        self,
        grammar: Grammar | None = None,
        *,
        noise: Sequence[np.ndarray] | None = None,
        separator: SpeechSeparator | None = None,
        n_copies: int = 80,
        n_factorized_copies: int = 4,
        hidden_layer_sizes: Sequence[int] = (256, 256),
        weights: Sequence[float] = (0.5, 0.2, 1.0),
        random_state: Seed = None,
    ) -> None:
        self.grammar = grammar
        self.noise = noise
        self.separator = separator
        self.n_copies = n_copies
        self.n_factorized_copies = n_factorized_copies
        self.hidden_layer_sizes = hidden_layer_sizes
        self.weights = weights
        self.random_state = random_state

    def fit(self, X: Frames, y: Sequence[Words]) -> Self:
        """Train on clean utterances and their transcripts, as `SparseRecognizer.fit` takes them."""
        X, _ = self._start_fit(X, y)
        clips = self._check_noise()
        self.aligner_, alignments = align_states(self.grammar_, X, y)
        self.stay_ = self.aligner_.stay_
        self.separator_ = quick_separator() if self.separator is None else clone(self.separator)
        self.separator_.fit(X, alignments)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        mixer = NoiseMixer(speech_spans(X), alignments, clips, rng)
        self._fit_on_factors(mixer.copies(self.n_factorized_copies, self.separator_.context))
        self._fit_network(mixer.copies(self.n_copies, 0), self.n_copies * len(X), rng)
        return self

    def _check_noise(self) -> list[np.ndarray]:
        if self.noise is None:
            return []
        try:
            clips = speech_spans(check_utterances(self, self.noise))
        except ValueError as error:
            raise ValueError(f"noise must be a list of spectrograms like X's. {error}") from error
        if not any(np.any(clip > 0) for clip in clips):
            raise ValueError("The noise clips are all silent. Pass others, or none.")
        return clips

    def _fit_on_factors(self, copies: Iterator[Copy]) -> None:
        self.labeler_ = NMDLabelLearner(
            self.separator_.dictionary_.lengths_, n_jobs=self.separator_.n_jobs
        )
        all_cepstra, all_states = [], []
        for X, states in copies:
            activations, cepstra = self._factorize(X)
            self.labeler_.partial_fit(activations, states)
            all_cepstra += cepstra
            all_states += states
        self.hmm_ = self.aligner_.with_emissions(all_cepstra, all_states)

    def _fit_network(
        self, copies: Iterator[Copy], n_utterances: int, rng: np.random.Generator
    ) -> None:
        is_keyword = np.isin(self.grammar_.state_words, list(self.grammar_.keywords))
        layers = [(size, [0] if i else _LAGS) for i, size in enumerate(self.hidden_layer_sizes)]
        trainer = NetworkTrainer(self.n_features_in_, len(is_keyword), layers, rng)
        emphasis, done = np.where(is_keyword, _KEYWORD_EMPHASIS, 1), 0.0
        for X, states in copies:
            progress = done, done + len(X) / n_utterances
            trainer.learn(
                list(map(self._log_spectra, X.sequences)), states, progress, 0.5, emphasis
            )
            done = progress[1]
        self._network = trainer.network()

    def _log_spectra(self, spectrogram: np.ndarray) -> np.ndarray:
        filled = without_gaps(spectrogram / self.separator_.band_levels_)
        logs = np.log(filled / (filled.mean() or 1) + _FLOOR)
        return logs - logs.mean(axis=0)

    def _network_scores(self, spectrogram: np.ndarray) -> np.ndarray:
        return (
            self._network.log_posteriors(self._log_spectra(spectrogram)) - self._network.log_prior
        )

    def _factorize(self, X: Segments) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return each utterance's speech activations, and the cepstra of its speech estimate."""

        def keep(factors: Factors) -> tuple[np.ndarray, np.ndarray]:
            return factors.speech_activations, factors.mixture * factors.speech_mask()

        activations, estimates = zip(*self.separator_._map(keep, X), strict=True)
        return list(activations), CepstralTransformer().fit_transform(list(estimates))

    def score_streams(self, X: Frames) -> Iterator[np.ndarray]:
        """Yield each utterance's three unweighted scores, of shape (3, n_frames, n_states)."""
        for chunk in in_chunks(check_utterances(self, X)):
            activations, cepstra = self._factorize(chunk)
            streams = zip(
                label_scores(self.labeler_, activations, self.grammar_.n_states, _LABEL_FLOOR),
                self.hmm_._log_likelihoods(Segments(cepstra)),
                map(self._network_scores, speech_spans(chunk)),
                strict=True,
            )
            yield from map(np.stack, streams)

    def _log_likelihoods(self, X: Segments) -> Iterator[np.ndarray]:
        weights, heard = _WEIGHTS.check(self.weights, "weights"), self.aligner_.state_counts_ > 0
        for streams in self.score_streams(X):
            yield np.where(heard, np.tensordot(weights, np.where(heard, streams, 0), 1), -np.inf)
