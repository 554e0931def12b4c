"""What all recognisers share: their input, and the step from state scores to words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.batch import check_batch, is_one_sequence
from skprim._core.estimator import Estimator
from skprim._core.segments import Segments
from skprim._core.typing import Frames
from skprim._utils.checks import NONE, Rules, instance_of
from skprim.recognition._decoding.search import Decoding
from skprim.recognition._decoding.transcript import Words, as_words
from skprim.recognition._grammar import Grammar, grid_grammar
from skprim.recognition._scoring import keyword_accuracy

_CHUNK = 256


def check_utterances(estimator: Estimator, X: Frames, *, reset: bool = False) -> Segments:
    """Return validated utterances. A sequence without intervals is speech throughout."""
    if not reset:
        check_is_fitted(estimator)
    if is_one_sequence(X):
        raise ValueError(
            f"{type(estimator).__name__} takes Segments or a list of (n_frames, n_features) "
            "utterances. For a single utterance x, pass [x]."
        )
    positive = estimator.__sklearn_tags__().input_tags.positive_only
    batch = check_batch(estimator, X, reset=reset, allow_nan=True, non_negative=positive)
    if isinstance(X, Segments):
        return X.with_frames(batch.frames)
    return Segments(batch.split(batch.frames))


class UtteranceEstimator(Estimator):
    """Takes what `check_utterances` does, with a target for each utterance."""

    _takes_magnitudes = True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.positive_only = self._takes_magnitudes
        return tags


def speech_spans(X: Segments) -> list[np.ndarray]:
    """Return the frames of each interval."""
    return [X.frames[start:stop] for start, stop in X.flat_bounds]


def in_chunks(X: Segments) -> Iterator[Segments]:
    """Yield runs of whole recordings, so that only a few hundred are factorised at a time."""
    breaks = np.flatnonzero(np.diff(X.sequence_index)) + 1
    return (X[rows] for rows in np.split(np.arange(len(X)), breaks[_CHUNK - 1 :: _CHUNK]))


@contextmanager
def naming_utterance(index: int) -> Iterator[None]:
    """Say which utterance a ValueError is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Utterance {index}: {error}") from None


class Recognizer(UtteranceEstimator):
    """Subclasses define `fit` and `_log_likelihoods`, and set `grammar_` and `stay_`."""

    grammar: Grammar | None
    stay_: np.ndarray
    _rules: ClassVar[Rules] = {"grammar": NONE | instance_of(Grammar)}

    def _log_likelihoods(self, X: Segments) -> Iterator[np.ndarray]:
        raise NotImplementedError

    def _check_transcripts(self, X: Segments, y: Sequence[Words]) -> list[list[str]]:
        if y is None or isinstance(y, str) or len(y) != len(X):
            raise ValueError(f"y must hold {len(X)} transcripts, one for each utterance of X.")
        for i, (transcript, n_frames) in enumerate(zip(y, X.durations, strict=True)):
            with naming_utterance(i):
                self.grammar_.check_transcript(transcript, n_frames)
        return [as_words(transcript) for transcript in y]

    def _start_fit(self, X: Frames, y: Sequence[Words]) -> tuple[Segments, list[list[str]]]:
        self._check_params()
        self.grammar_ = self.grammar or grid_grammar()
        X = check_utterances(self, X, reset=True)
        return X, self._check_transcripts(X, y)

    def log_likelihoods(self, X: Frames) -> list[np.ndarray]:
        """Return an ``(n_frames, n_states)`` array of state scores for each utterance's speech."""
        return list(self._log_likelihoods(check_utterances(self, X)))

    def decode(self, X: Frames) -> list[Decoding]:
        """Return each utterance's words, their times in frames of its recording, and its states."""
        X = check_utterances(self, X)
        for i, n_frames in enumerate(X.durations):
            with naming_utterance(i):
                self.grammar_.check_duration(n_frames)
        return self._search(X, self._log_likelihoods(X))

    def align(self, X: Frames, y: Sequence[Words]) -> list[Decoding]:
        """Return what `decode` does, for the known transcripts `y`."""
        X = check_utterances(self, X)
        return self._search(X, self._log_likelihoods(X), self._check_transcripts(X, y))

    def _search(
        self, X: Segments, scores: Iterator[np.ndarray], y: list[list[str]] | None = None
    ) -> list[Decoding]:
        paths = []
        for i, score in enumerate(scores):
            with naming_utterance(i):
                if y is None:
                    path = self.grammar_.decode(score, stay=self.stay_)
                else:
                    path = self.grammar_.align(score, y[i], stay=self.stay_)
            paths.append(path._replace(bounds=path.bounds + X.bounds[i, 0]))
        return paths

    def predict(self, X: Frames) -> list[list[str]]:
        """Return the words of each utterance."""
        return [path.words for path in self.decode(X)]

    def score(self, X: Frames, y: Sequence[Words]) -> float:
        """Return the share of the grammar's keywords that are recognised."""
        predicted = self.predict(X)
        return keyword_accuracy(y, predicted, self.grammar_)
