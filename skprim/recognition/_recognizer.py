"""What all recognisers share: their input, and the step from state scores to words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.batch import check_batch, is_one_sequence
from skprim._core.estimator import Estimator
from skprim._core.segments import Segments
from skprim._core.typing import Frames
from skprim._utils.checks import NONE, Rules, instance_of
from skprim.features._pauses import find_pauses
from skprim.recognition._decoding.search import Decoding
from skprim.recognition._decoding.transcript import Transcript, Words
from skprim.recognition._grammar import Grammar, grid_grammar
from skprim.recognition._pauses import cut_pauses
from skprim.recognition._scoring import keyword_accuracy

PAUSE_STAY = 0.95
_CHUNK = 256

Place = tuple[np.ndarray, np.ndarray, int, int]


def check_utterances(estimator: Estimator, X: Frames, *, reset: bool = False) -> Segments:
    """Return validated utterances. A sequence without intervals is one utterance."""
    if not reset:
        check_is_fitted(estimator)
    if is_one_sequence(X):
        raise ValueError(
            f"{type(estimator).__name__} takes Segments or a list of (n_frames, n_features) "
            "utterances. For a single utterance x, pass [x]."
        )
    positive = estimator.__sklearn_tags__().input_tags.positive_only
    try:
        batch = check_batch(estimator, X, reset=reset, allow_nan=True, non_negative=positive)
    except ValueError as error:
        if "features as input" in str(error):
            raise ValueError(f"{error} For audio, use the training max_frequency.") from None
        raise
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


def placed(X: Segments) -> list[Place]:
    """Return each interval's recording, which of its frames are `covered`, its start and stop."""
    rows = [slice(*X.offsets[i : i + 2]) for i in X.sequence_index]
    return [
        (X.frames[own], X.covered[own], start, stop)
        for own, (start, stop) in zip(rows, X.bounds.tolist(), strict=True)
    ]


def free_sides(
    frames: np.ndarray, covered: np.ndarray, start: int, stop: int, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return at `most` so many frames before and after an interval, up to any that is `covered`."""
    before = np.logical_and.accumulate(~covered[:start][::-1][:most]).sum()
    after = np.logical_and.accumulate(~covered[stop:][:most]).sum()
    return frames[start - before : start], frames[stop : stop + after]


def lacks_endpoints(X: Segments) -> np.ndarray:
    """Return which intervals are whole recordings, and so do not say where the speech is."""
    return X.durations == np.diff(X.offsets)[X.sequence_index]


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
    """Subclasses define `fit` and `_scores`, and set `grammar_` and `stay_`."""

    grammar: Grammar | None
    stay_: np.ndarray
    _rules: ClassVar[Rules] = {"grammar": NONE | instance_of(Grammar)}

    def _scores(self, X: Segments) -> Iterator[np.ndarray]:
        """Yield each utterance's scores: a column for each state, and a last for the pause."""
        raise NotImplementedError

    def _penalties(self) -> dict[str, Any]:
        return {"pause_penalty": 0.0}

    def _pauses(self, X: Segments) -> list[np.ndarray]:
        return list(map(find_pauses, speech_spans(X), lacks_endpoints(X)))

    def _check_transcripts(self, X: Segments, y: Sequence[Words]) -> None:
        if y is None or isinstance(y, str) or len(y) != len(X):
            raise ValueError(f"y must hold {len(X)} transcripts, one for each utterance of X.")
        for i, (transcript, n_frames) in enumerate(zip(y, X.durations, strict=True)):
            with naming_utterance(i):
                self.grammar_.check_transcript(transcript, n_frames)

    def _start_fit(self, X: Frames, y: Sequence[Words]) -> tuple[Segments, list[Words]]:
        """Return the checked training speech and its transcripts, without pauses."""
        self._check_params()
        self.grammar_ = self.grammar or grid_grammar()
        X = check_utterances(self, X, reset=True)
        self._check_transcripts(X, y)
        for words, (start, stop) in zip(y, X.bounds, strict=True):
            if isinstance(words, Transcript) and not (
                start <= words.bounds.min() and words.bounds.max() <= stop
            ):
                raise ValueError(
                    f"The words of {words} lie outside their speech, frames {start} to {stop}. "
                    "Count word times in frames from the start of the recording."
                )
        return cut_pauses(X, y, self._pauses(X), self.grammar_)

    def log_likelihoods(self, X: Frames) -> list[np.ndarray]:
        """Return an ``(n_frames, n_states)`` array of state scores for each utterance's speech."""
        return [scores[:, :-1] for scores in self._scores(check_utterances(self, X))]

    def decode(self, X: Frames) -> list[Decoding]:
        """Return each utterance's words, their times in frames of its recording, and its states.

        An interval holds one sentence. A recording without one holds a sentence or none.
        """
        X = check_utterances(self, X)
        for i, n_frames in enumerate(X.durations):
            with naming_utterance(i):
                self.grammar_.check_duration(n_frames)
        return self._search(X, self._scores(X))

    def align(self, X: Frames, y: Sequence[Words]) -> list[Decoding]:
        """Return what `decode` does, for the known transcripts `y`."""
        X = check_utterances(self, X)
        self._check_transcripts(X, y)
        return self._search(X, self._scores(X), y)

    def _search(
        self, X: Segments, scores: Iterator[np.ndarray], y: Sequence[Words] | None = None
    ) -> list[Decoding]:
        paths, stay = [], np.append(self.stay_, PAUSE_STAY)
        options = {"stay": stay, "pauses": True, **self._penalties()}
        for i, (score, may_be_empty) in enumerate(zip(scores, lacks_endpoints(X), strict=True)):
            with naming_utterance(i):
                if y is not None:
                    path = self.grammar_.align(
                        score, y[i], stay=stay, pauses=True, pause_penalty=options["pause_penalty"]
                    )
                else:
                    if not may_be_empty:  # ruling out one frame's pause forces a sentence
                        score[np.argmax(score[:, :-1].max(axis=1) - score[:, -1]), -1] = -np.inf
                    path = self.grammar_.decode(score, **options)
            paths.append(path._replace(bounds=path.bounds + X.bounds[i, 0]))
        return paths

    def predict(self, X: Frames) -> list[list[str]]:
        """Return the words of each utterance."""
        return [path.words for path in self.decode(X)]

    def score(self, X: Frames, y: Sequence[Words]) -> float:
        """Return the share of the grammar's keywords that are recognised."""
        predicted = self.predict(X)
        return keyword_accuracy(y, predicted, self.grammar_)
