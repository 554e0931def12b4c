"""Sparse classification: state likelihoods straight from speech activations."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from skprim._core.segments import Segments
from skprim._core.typing import Frames
from skprim._utils.checks import ESTIMATOR, NONE, Rules, between, instance_of, one_of
from skprim._utils.threads import Threads
from skprim.features import CepstralTransformer
from skprim.recognition._decoding.search import Decoding
from skprim.recognition._decoding.transcript import Words, as_words
from skprim.recognition._grammar import Grammar
from skprim.recognition._hmm import GaussianHMMRecognizer
from skprim.recognition._labels.baselines import SourceLabelMapper
from skprim.recognition._labels.nmd import NMDLabelLearner
from skprim.recognition._pauses import with_pause_column
from skprim.recognition._recognizer import (
    Place,
    Recognizer,
    free_sides,
    in_chunks,
    placed,
    speech_spans,
)
from skprim.recognition._separator import SpeechSeparator


def align_states(
    grammar: Grammar, X: Segments, y: Sequence[Words]
) -> tuple[GaussianHMMRecognizer, list[np.ndarray]]:
    """Train an HMM on the cepstra of spectrograms, and return it with each speech frame's state."""
    cepstra = CepstralTransformer().fit_transform(X)
    aligner = GaussianHMMRecognizer(grammar).fit(cepstra, y)
    return aligner, list(map(aligner._path, map(aligner._score, speech_spans(cepstra)), y))


def split_by_words(y: Sequence[Words], share: float) -> tuple[np.ndarray, np.ndarray]:
    """Deal utterances into two parts that both hold every word, sharing one only if they must."""
    transcripts = [as_words(transcript) for transcript in y]
    counts = Counter(word for words in transcripts for word in words)
    rarest = [sorted((counts[word], word) for word in words) for words in transcripts]
    order = np.array(sorted(range(len(y)), key=rarest.__getitem__))
    is_first = np.diff(np.round(np.arange(len(y) + 1) * share)) > 0
    parts = []
    for own, others in ((order[is_first], order[~is_first]), (order[~is_first], order[is_first])):
        chosen, heard = list(own), {word for i in own for word in transcripts[i]}
        for i in others:
            if not heard.issuperset(transcripts[i]):
                chosen.append(i)
                heard.update(transcripts[i])
        parts.append(np.sort(chosen))
    return parts[0], parts[1]


def log_shares(likelihoods: np.ndarray, floor: float) -> np.ndarray:
    """Return the log of each state's share of a frame's likelihood."""
    totals = likelihoods.sum(axis=1, keepdims=True)
    return np.log(np.maximum(likelihoods / np.where(totals > 0, totals, 1), floor))


class SparseRecognizer(Recognizer):
    """Recognise sentences in noise from the activations of speech atoms.

    This is the system of Hurmalainen and Virtanen (2013). A Gaussian HMM aligns the training
    speech to states. One part of it gives the atoms, and the other teaches their labels.

    Parameters
    ----------
    grammar : Grammar, default=None
        The sentences and states. None is `grid_grammar`.
    separator : SpeechSeparator, default=None
        The factorisation. None has the default settings.
    labeler : estimator or "source", default=None
        Learns the label matrices; its `n_lags` is set to the atoms' lengths. None is
        `NMDLabelLearner`, and "source" takes the labels of the frames that made each atom.
    atom_share : float, default=0.6
        The share of the training utterances that gives the atoms.
    floor : float, default=1e-3
        The least likelihood of a state, once each frame's likelihoods sum to 1.

    Attributes
    ----------
    aligner_ : GaussianHMMRecognizer
        The HMM, whose transition probabilities decoding uses.
    separator_ : SpeechSeparator
        Gives activations, and the speech and noise estimates.
    labeler_ : estimator
        Its `components_` are the label matrices.

    See Also
    --------
    HybridRecognizer : Adds an HMM and a network, and is more accurate.
    SpeechSeparator, skprim.NMDLabelLearner : Its two stages.

    References
    ----------
    A. Hurmalainen and T. Virtanen, "Learning state labels for sparse classification of speech with
    matrix deconvolution", 2013.

    Examples
    --------
    >>> from skprim.datasets import make_word_corpus, simulated_grammar
    >>> from skprim.recognition import SparseRecognizer
    >>> train, test = make_word_corpus(60, random_state=0), make_word_corpus(20, random_state=1)
    >>> recognizer = SparseRecognizer(simulated_grammar()).fit(train.X, train.y)
    >>> recognizer.score(test.X, test.y) > 0.75
    True
    """

    _rules: ClassVar[Rules] = {
        "separator": NONE | instance_of(SpeechSeparator),
        "labeler": NONE | ESTIMATOR | one_of("source"),
        **dict.fromkeys(["atom_share", "floor"], between(0, 1)),
    }

    def __init__(
        self,
        grammar: Grammar | None = None,
        *,
        separator: SpeechSeparator | None = None,
        labeler: Any = None,
        atom_share: float = 0.6,
        floor: float = 1e-3,
    ) -> None:
        self.grammar = grammar
        self.separator = separator
        self.labeler = labeler
        self.atom_share = atom_share
        self.floor = floor

    def fit(self, X: Frames, y: Sequence[Words]) -> Self:
        """Train on clean utterances and their transcripts.

        Parameters
        ----------
        X : Segments, or list of arrays of shape (n_frames, n_features)
            Magnitude spectrograms. An interval is the speech of one utterance, and the frames
            around it are noise. Pauses are left out. NaN is missing.
        y : list of transcripts
            Each is a `Transcript`, a list of words, or a string with spaces between them.
        """
        X, y = self._start_fit(X, y)
        self.aligner_, states = align_states(self.grammar_, X, y)
        self.stay_ = self.aligner_.stay_
        for_atoms, for_labels = split_by_words(y, self.atom_share)
        self.separator_ = SpeechSeparator() if self.separator is None else clone(self.separator)
        self.separator_.fit(X[for_atoms], [states[i] for i in for_atoms])
        self._activations = list(map(sparse.csr_array, self.separator_.transform(X[for_labels])))
        self._states = [states[i] for i in for_labels]
        return self._fit_labels()

    def _fit_labels(self) -> Self:
        dictionary = self.separator_.dictionary_
        if self.labeler == "source":
            self.labeler_ = SourceLabelMapper(
                dictionary.source_labels_, classes=dictionary.classes_
            )
        else:
            learner = NMDLabelLearner() if self.labeler is None else clone(self.labeler)
            learner.set_params(n_lags=dictionary.lengths_, anchor="center")
            self.labeler_ = learner.fit(self._activations, self._states)
        return self

    def with_labeler(self, labeler: Any) -> Self:
        """Return the recogniser that `fit` gives with this `labeler`, without factorising again."""
        check_is_fitted(self)
        other = copy.copy(self)
        other.set_params(labeler=labeler)._check_params()
        return other._fit_labels()

    def decode_activations(self, activations: Sequence[np.ndarray]) -> list[Decoding]:
        """Decode the output of ``separator_.transform``. Times count from the speech's start."""
        check_is_fitted(self)
        scores = self._score_activations(activations)
        return [self.grammar_.decode(score, stay=self.stay_) for score in scores]

    def _score_activations(self, activations: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        for likelihoods in self.labeler_.transform(activations):
            scores = np.full((len(likelihoods), self.grammar_.n_states), -np.inf)
            scores[:, self.labeler_.classes_] = log_shares(likelihoods, self.floor)
            yield scores

    def _factorize(self, X: Segments) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each utterance's pauses, which serve as noise, and the activations of the rest."""
        atoms = self.separator_._atoms()

        def factorize(task: tuple[Place, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
            (frames, _, start, stop), is_pause = task
            span, sides = frames[start:stop], free_sides(*task[0], atoms.context)
            if is_pause.all():
                return is_pause, np.zeros((1, len(atoms.components)), span.dtype)
            factors = atoms.factorize(span[~is_pause], [*sides, span[is_pause]])
            return is_pause, factors.speech_activations

        with Threads(self.separator_.n_jobs) as threads:
            return threads.map(factorize, list(zip(placed(X), self._pauses(X), strict=True)))

    def _score_factors(self, factors: list[tuple[np.ndarray, np.ndarray]]) -> Iterator[np.ndarray]:
        pauses, activations = zip(*factors, strict=True)
        for is_pause, scores in zip(pauses, self._score_activations(activations), strict=True):
            nearest = np.maximum(np.cumsum(~is_pause) - 1, 0)
            yield with_pause_column(scores[nearest], is_pause)

    def _scores(self, X: Segments) -> Iterator[np.ndarray]:
        for chunk in in_chunks(X):
            yield from self._score_factors(self._factorize(chunk))
