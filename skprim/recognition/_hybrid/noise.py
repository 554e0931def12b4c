"""Endless noisy copies of clean spectrograms, to train on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from skprim._core.segments import Segments
from skprim.features._cepstra import without_gaps
from skprim.features._mixing import add_noise

_TAPE_PER_SPEECH_FRAME = 4
_LONGEST_TAPE = 1_000_000
_SIMULATED_SHARE = 0.2
_SIMULATED_FRAMES = 400
_CLEAN_SHARE = 0.1
_SNR_RANGE = (-10, 20)
_BATCH = 512

Copy = tuple[Segments, list[np.ndarray]]  # noisy utterances, and the states of their speech


def _wander(length: int, step: float, rng: np.random.Generator) -> np.ndarray:
    """Return straight lines between standard normal values, one every `step` points."""
    knots = rng.normal(size=int(length / step) + 2)
    return np.interp(np.arange(length) / step, np.arange(len(knots)), knots)


def _simulate(colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return anything from a steady hiss to rapid bursts and narrow whistles."""
    shape = (_SIMULATED_FRAMES, len(colour))
    swell = rng.uniform(0, 2) * _wander(shape[0], np.exp(rng.uniform(1.1, 4.6)), rng)
    blur = np.exp(rng.uniform(0.5, 3.5)), rng.uniform(0.5, 4)
    patches = ndimage.gaussian_filter(rng.normal(size=shape), blur)
    patches *= rng.uniform(0, 1.2) / patches.std()
    tilt = _wander(shape[1], shape[1] / 4, rng)
    return colour * np.exp(swell[:, None] + patches + tilt + rng.normal(0, 0.25, shape))


def _vary(clip: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a stretch of a clip at another speed, pitch and tone colour."""
    n_bands = clip.shape[1]
    first = rng.integers(max(1, len(clip) - _SIMULATED_FRAMES))
    clip = clip[first : first + 2 * _SIMULATED_FRAMES]
    clip = clip[np.arange(0, len(clip) - 0.5, np.exp(rng.uniform(-0.3, 0.3))).astype(np.intp)]
    bands = np.clip(np.arange(n_bands) + rng.uniform(-0.075, 0.075) * n_bands, 0, n_bands - 1)
    below, above = np.floor(bands).astype(np.intp), np.ceil(bands).astype(np.intp)
    shifted = clip[:, below] + (bands - below) * (clip[:, above] - clip[:, below])
    return shifted * np.exp(0.5 * _wander(n_bands, n_bands / 4, rng))


class NoiseMixer:
    """Adds two stretches of a long tape of noise to each utterance.

    The tape joins varied copies of `clips` and simulated noise; without clips it is all
    simulated. Powers add, as they do on average for unrelated sounds.
    """

    def __init__(
        self,
        speech: Sequence[np.ndarray],
        states: Sequence[np.ndarray],
        clips: Sequence[np.ndarray],
        rng: np.random.Generator,
    ) -> None:
        self.speech, self.states, self.rng = speech, states, rng
        frames = without_gaps(np.concatenate(speech, dtype=np.float64))
        colour = np.mean((frames / frames.max()) ** 2, axis=0) ** 0.25
        clips = [without_gaps(clip).astype(np.float64) for clip in clips]
        pieces, length = [], 0
        while length < min(_TAPE_PER_SPEECH_FRAME * len(frames), _LONGEST_TAPE):
            if clips and rng.random() > _SIMULATED_SHARE:
                power = _vary(clips[rng.integers(len(clips))], rng) ** 2
            else:
                power = _simulate(colour, rng) ** 2
            if power.any():
                pieces.append((power / power.mean()).astype(np.float32))
                length += len(power)
        self._tapes = [np.sqrt(np.concatenate(pieces))] * 2
        self._seeds = np.random.RandomState(rng.integers(2**31))

    def copies(self, n_copies: int, margin: int) -> Iterator[Copy]:
        """Yield new noisy copies in batches, with `margin` frames of noise on each side."""
        n_batches = -(-len(self.speech) // _BATCH)
        for _ in range(n_copies):
            for batch in np.array_split(self.rng.permutation(len(self.speech)), n_batches):
                recordings = [self._mix(self.speech[i], margin) for i in batch]
                spans = [[[margin, len(each) - margin]] for each in recordings]
                yield Segments(recordings, spans), [self.states[i] for i in batch]

    def _mix(self, span: np.ndarray, margin: int) -> np.ndarray:
        clean = np.pad(span / (np.fmax.reduce(span, axis=None) or 1), [(margin, margin), (0, 0)])
        if self.rng.random() < _CLEAN_SHARE:
            return clean
        snr, inside = self.rng.uniform(*_SNR_RANGE), (margin, margin + len(span))
        return add_noise(clean, self._tapes, snr, interval=inside, random_state=self._seeds)
