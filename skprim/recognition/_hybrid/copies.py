"""Noisy copies of the training speech, with each frame's state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from skprim._core.segments import Segments
from skprim.recognition._grammar import Grammar
from skprim.recognition._noise import NoiseMixer
from skprim.recognition._recognizer import free_sides, placed, speech_spans

_BATCH = 512
_PIECE = 400  # frames; a longer utterance is cut between words
_MARGIN = 150  # the most frames of pause on each side
_TIGHT_SHARE = 0.2  # of the sides, which get no pause
_PAUSE_SHARE = 0.3  # of the copies, which get a pause between two words
_PAUSE_FRAMES = (5, 80)
_NOISE_SHARE = 0.15  # recordings of noise alone, for each copy
_NOISE_FRAMES = 400
_TEMPO = 0.15  # the largest change of speed, as a logarithm


def _with_margins(frames: np.ndarray, covered: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Return speech between margins: its own background, with any breaths, and then silence."""
    before, after = map(len, free_sides(frames, covered, start, stop, _MARGIN))
    own = frames[start - before : stop + after] / (np.fmax.reduce(frames[start:stop], None) or 1)
    return np.pad(own.astype(np.float32), [(_MARGIN - before, _MARGIN - after), (0, 0)])


class NoisyCopies:
    """Draws new copies of utterances that have no pauses, given the `states` of their speech."""

    def __init__(
        self,
        X: Segments,
        states: Sequence[np.ndarray],
        grammar: Grammar,
        clips: Sequence[np.ndarray],
        n_copies: int,
        rng: np.random.Generator,
    ) -> None:
        self.pause, self.rng = grammar.n_states, rng
        self.mixer = NoiseMixer(speech_spans(X), clips, rng, n_copies * X.durations.sum())
        self.is_first = np.isin(np.arange(self.pause), [s[0] for s in grammar.word_states.values()])
        self.states: list[np.ndarray] = []
        self.recordings: list[np.ndarray] = []
        for (frames, covered, start, _), own in zip(placed(X), states, strict=True):
            joins = self._joins(own)
            cuts = joins[np.diff(joins // _PIECE, prepend=0) > 0]
            for first, last in pairwise([0, *cuts, len(own)]):
                self.states.append(own[first:last])
                self.recordings.append(_with_margins(frames, covered, start + first, start + last))

    def _joins(self, states: np.ndarray) -> np.ndarray:
        """Return where each word after the first starts."""
        changes = 1 + np.flatnonzero(np.diff(states))
        return changes[self.is_first[states[changes]]]

    def batches(self, n_copies: int) -> list[np.ndarray]:
        """Return the utterances' numbers `n_copies` times over, shuffled and in batches."""
        order = np.concatenate([self.rng.permutation(len(self.states)) for _ in range(n_copies)])
        return np.array_split(order, -(-len(order) // _BATCH))

    def in_context(self, batch: np.ndarray, n_frames: int) -> tuple[Segments, list[np.ndarray]]:
        """Return copies of the speech, with `n_frames` of noise alone on each side."""
        padding = (n_frames, n_frames), (0, 0)
        clean = [np.pad(self.recordings[i][_MARGIN:-_MARGIN], padding) for i in batch]
        spans = [(n_frames, len(each) - n_frames) for each in clean]
        X = Segments(list(map(self.mixer.mix, clean, spans)), [[span] for span in spans])
        return X, [self.states[i] for i in batch]

    def with_pauses(self, batch: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield copies at other speeds with pauses around and between words, and noise alone."""
        rng = self.rng
        for i in batch:
            states = np.pad(self.states[i], _MARGIN, constant_values=self.pause)
            before, after = rng.integers(_MARGIN, size=2) * (rng.random(2) > _TIGHT_SHARE)
            step = np.exp(rng.uniform(-_TEMPO, _TEMPO))
            rows = np.arange(_MARGIN - before, len(states) - _MARGIN + after - 0.5, step)
            clean, states = self.recordings[i][rows.astype(np.intp)], states[rows.astype(np.intp)]
            spoken = np.flatnonzero(states < self.pause)
            if not len(spoken):
                continue
            start, stop = spoken[0], spoken[-1] + 1
            joins = start + self._joins(states[start:stop])
            if len(joins) and rng.random() < _PAUSE_SHARE:
                places = np.full(rng.integers(*_PAUSE_FRAMES), rng.choice(joins))
                clean, states = (
                    np.insert(clean, places, 0, 0),
                    np.insert(states, places, self.pause),
                )
                stop += len(places)
            yield self.mixer.mix(clean, (start, stop)), states
            if rng.random() < _NOISE_SHARE:
                yield self.mixer.noise(_NOISE_FRAMES), np.full(_NOISE_FRAMES, self.pause)
