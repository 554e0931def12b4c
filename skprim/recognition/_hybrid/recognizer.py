"""Sparse classification, fused with an HMM on the separated speech and a neural network."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from skprim._core.segments import Segments
from skprim._core.typing import Frames, Seed
from skprim._utils.checks import NONE, SEED, Rule, Rules, count, instance_of, list_of, real
from skprim._utils.seeds import generator
from skprim._utils.threads import Threads
from skprim.decomposition import ClassDictionary
from skprim.features._cepstra import cepstra, local_log_spectra
from skprim.recognition._decoding.transcript import Words
from skprim.recognition._grammar import Grammar
from skprim.recognition._hybrid.copies import NoisyCopies
from skprim.recognition._hybrid.scorer import HybridScorer, penalties
from skprim.recognition._labels.nmd import NMDLabelLearner
from skprim.recognition._network.network import FrameNetwork
from skprim.recognition._network.trainer import NetworkTrainer
from skprim.recognition._recognizer import Recognizer, check_utterances, placed, speech_spans
from skprim.recognition._separator import SpeechSeparator
from skprim.recognition._sparse import align_states
from skprim.recognition._speech_atoms import Factors

_LAGS = range(-12, 13, 2)
_SHARE = 0.25  # of a copy's frames that the network learns from; neighbours would add little
_FEWEST_FRAMES = 300_000  # of speech; a small corpus gives a larger share to reach them
_KEYWORD_EMPHASIS = 4
_PAUSE_EMPHASIS = 0.5
_CHUNK = 32  # utterances whose scores are held at once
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
    -10 to 20 dB. The network also learns pauses and noise alone, so it finds the speech in a
    recording that has no interval.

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
    >>> quick = {"n_copies": 5, "n_factorized_copies": 1, "random_state": 0}
    >>> recognizer = HybridRecognizer(simulated_grammar(), **quick)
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
        return self._fit(X, y, lambda _: None)

    def _fit(self, X: Frames, y: Sequence[Words], report: Callable[[str], None]) -> Self:
        X, y = self._start_fit(X, y)
        clips = self._check_noise()
        report("Aligning the speech")
        self.aligner_, states = align_states(self.grammar_, X, y)
        self.stay_ = self.aligner_.stay_
        self.separator_ = quick_separator() if self.separator is None else clone(self.separator)
        self.separator_.fit(X, states)
        rng = generator(self.random_state)
        copies = NoisyCopies(X, states, self.grammar_, clips, self.n_copies, rng)
        report("Factorising noisy copies")
        self._fit_on_factors(copies)
        labels = self.labeler_.components_
        label_matrices = np.zeros((*labels.shape[:2], self.grammar_.n_states), np.float32)
        label_matrices[:, :, self.labeler_.classes_] = labels
        self._scorer = HybridScorer(
            self.separator_._atoms(),
            label_matrices,
            self.hmm_._gaussians,
            self._fit_network(copies, report),
            self.separator_.band_levels_,
            self.stay_,
            self.aligner_.state_counts_ > 0,
            tuple(map(float, self.weights)),
        )
        return self

    def _check_noise(self) -> list[np.ndarray]:
        if self.noise is None:
            return []
        try:
            return speech_spans(check_utterances(self, self.noise))
        except ValueError as error:
            raise ValueError(f"noise must be a list of spectrograms like X's. {error}") from error

    def _fit_on_factors(self, copies: NoisyCopies) -> None:
        def keep(factors: Factors) -> tuple[sparse.csr_array, np.ndarray]:
            estimate = factors.mixture * factors.speech_mask()
            return sparse.csr_array(factors.speech_activations), cepstra(estimate)

        separator = self.separator_
        self.labeler_ = NMDLabelLearner(separator.dictionary_.lengths_, n_jobs=separator.n_jobs)
        all_cepstra, all_states = [], []
        for batch in copies.batches(self.n_factorized_copies):
            X, states = copies.in_context(batch, separator.context)
            activations, features = map(list, zip(*separator._map(keep, X), strict=True))
            self.labeler_.partial_fit(activations, states)
            all_cepstra += features
            all_states += states
        self.hmm_ = self.aligner_.with_emissions(all_cepstra, all_states)

    def _fit_network(self, copies: NoisyCopies, report: Callable[[str], None]) -> FrameNetwork:
        is_keyword = np.isin(self.grammar_.state_words, list(self.grammar_.keywords))
        emphasis = np.append(np.where(is_keyword, _KEYWORD_EMPHASIS, 1), _PAUSE_EMPHASIS)
        layers = [(size, [0] if i else _LAGS) for i, size in enumerate(self.hidden_layer_sizes)]
        trainer = NetworkTrainer(self.n_features_in_, len(emphasis), layers, copies.rng)
        batches = copies.batches(self.n_copies)
        n_frames = self.n_copies * sum(map(len, copies.states))
        share = float(np.clip(_FEWEST_FRAMES / n_frames, _SHARE, 1))
        for i, batch in enumerate(batches):
            report(f"Training the network, pass {i + 1} of {len(batches)}")
            mixtures, states = zip(*copies.with_pauses(batch), strict=True)
            spectra = [local_log_spectra(x / self.separator_.band_levels_) for x in mixtures]
            progress = i / len(batches), (i + 1) / len(batches)
            trainer.learn(spectra, states, progress, share, emphasis)
        return trainer.network()

    def score_streams(self, X: Frames) -> Iterator[np.ndarray]:
        """Yield each utterance's three unweighted scores, of shape (3, n_frames, n_states)."""
        return self._each(lambda *place: self._scorer.streams(*place)[0], check_utterances(self, X))

    def _scores(self, X: Segments) -> Iterator[np.ndarray]:
        scorer = replace(self._scorer, weights=tuple(_WEIGHTS.check(self.weights, "weights")))

        def score(frames: np.ndarray, covered: np.ndarray, start: int, stop: int) -> np.ndarray:
            if stop - start < len(frames):
                return scorer.score_speech(frames, covered, start, stop, bonus=None)
            return np.vstack(list(scorer.score_recording(frames, self.grammar_)))

        return self._each(score, X)

    def _penalties(self) -> dict[str, Any]:
        return penalties(self.grammar_)

    def _each(self, function: Callable[..., np.ndarray], X: Segments) -> Iterator[np.ndarray]:
        places = placed(X)
        for first in range(0, len(X), _CHUNK):
            with Threads(self.separator_.n_jobs) as threads:
                results = threads.map(lambda each: function(*each), places[first : first + _CHUNK])
            yield from results
