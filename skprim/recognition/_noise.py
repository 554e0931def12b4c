"""Endless noise for clean spectrograms, to train on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from skprim.features._cepstra import without_gaps
from skprim.features._mixing import add_noise

_USES = 4  # how often a frame of the tape is heard, until the tape reaches its longest
_LONGEST_TAPE = 300_000
_SIMULATED_SHARE = 0.2
_SIMULATED_FRAMES = 400
_CALL_SHARE, _STEADY_SHARE = 0.25, 0.2  # of the simulated noise
_CLEAN_SHARE = 0.05
_SNR_RANGE = (-10, 20)
_FAINT_SHARE = 0.1
_FAINT_RANGE = (20, 50)


def _wander(length: int, step: float, rng: np.random.Generator) -> np.ndarray:
    """Return straight lines between standard normal values, one every `step` points."""
    knots = rng.normal(size=int(length / step) + 2)
    return np.interp(np.arange(length) / step, np.arange(len(knots)), knots)


def recolour(frames: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    """Return a spectrogram through a smooth random filter, whose log gain has this `spread`."""
    n_bands = frames.shape[1]
    return frames * np.exp(spread * _wander(n_bands, n_bands / 4, rng)).astype(frames.dtype)


def _simulate(colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return anything from a steady hiss to rapid bursts and narrow whistles."""
    shape = (_SIMULATED_FRAMES, len(colour))
    swell = rng.uniform(0, 2) * _wander(shape[0], np.exp(rng.uniform(1.1, 4.6)), rng)
    blur = np.exp(rng.uniform(0.5, 3.5)), rng.uniform(0.5, 4)
    patches = ndimage.gaussian_filter(rng.normal(size=shape), blur)
    patches *= rng.uniform(0, 1.2) / patches.std()
    tilt = _wander(shape[1], shape[1] / 4, rng)
    changes = (swell[:, None] + patches) * (rng.random() > _STEADY_SHARE)
    return colour * np.exp(changes + tilt + rng.normal(0, 0.25, shape))


def _vary(clip: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a stretch of a clip at another speed, pitch and tone colour."""
    n_bands = clip.shape[1]
    first = rng.integers(max(1, len(clip) - _SIMULATED_FRAMES))
    clip = clip[first : first + 2 * _SIMULATED_FRAMES]
    clip = clip[np.arange(0, len(clip) - 0.5, np.exp(rng.uniform(-0.3, 0.3))).astype(np.intp)]
    bands = np.clip(np.arange(n_bands) + rng.uniform(-0.075, 0.075) * n_bands, 0, n_bands - 1)
    below, above = np.floor(bands).astype(np.intp), np.ceil(bands).astype(np.intp)
    shifted = clip[:, below] + (bands - below) * (clip[:, above] - clip[:, below])
    return recolour(shifted, 0.5, rng)


def _calls(speech: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Return something like cries and barks: speech backwards, far higher and at other speeds."""
    n_bands = speech[0].shape[1]
    shift, pieces = int(rng.uniform(0.1, 0.3) * n_bands), []
    for i in rng.integers(len(speech), size=4):
        first, step = rng.integers(len(speech[i])), np.exp(rng.uniform(-1.5, 0.3))
        rows = (first - step * np.arange(rng.integers(15, 100))).astype(np.intp) % len(speech[i])
        call = np.nan_to_num(speech[i][rows, : n_bands - shift]).astype(np.float64)
        pieces.append(np.pad(call / (call.max() or 1), [(0, int(rng.integers(60))), (shift, 0)]))
    return recolour(np.vstack(pieces) + 10 ** rng.uniform(-4, -2), 0.5, rng)


class NoiseMixer:
    """Adds two stretches of a long tape of noise to each utterance.

    The tape joins varied copies of `clips` and simulated noise; without clips it is all
    simulated. Its length follows the `n_frames` that will be mixed.
    """

    def __init__(
        self,
        speech: Sequence[np.ndarray],
        clips: Sequence[np.ndarray],
        rng: np.random.Generator,
        n_frames: float = np.inf,
    ) -> None:
        self.rng = rng
        frames = without_gaps(np.concatenate(speech, dtype=np.float64))
        colour = np.mean((frames / frames.max()) ** 2, axis=0) ** 0.25
        if clips and not any(np.any(clip > 0) for clip in clips):
            raise ValueError("The noise clips are all silent. Pass others, or none.")
        clips = [without_gaps(clip).astype(np.float64) for clip in clips]
        pieces, length = [], 0
        while length < min(n_frames / _USES, _LONGEST_TAPE):
            if clips and rng.random() > _SIMULATED_SHARE:
                power = _vary(clips[rng.integers(len(clips))], rng) ** 2
            elif rng.random() < _CALL_SHARE:
                power = _calls(speech, rng) ** 2
            else:
                power = _simulate(colour, rng) ** 2
            if power.any():
                pieces.append((power / power.mean()).astype(np.float32))
                length += len(power)
        self._tapes = [np.sqrt(np.concatenate(pieces))] * 2
        self._seeds = np.random.RandomState(rng.integers(2**31))

    def mix(self, clean: np.ndarray, interval: tuple[int, int] | None = None) -> np.ndarray:
        """Return `clean` in new noise, at a random ratio to the speech in `interval`."""
        chance = self.rng.random()
        if chance < _CLEAN_SHARE:
            return clean
        snr = self.rng.uniform(*_FAINT_RANGE if chance > 1 - _FAINT_SHARE else _SNR_RANGE)
        return add_noise(clean, self._tapes, snr, interval=interval, random_state=self._seeds)

    def noise(self, n_frames: int) -> np.ndarray:
        """Return new noise alone, from one source or two."""
        tape = self._tapes[0]
        rows = self.rng.integers(len(tape), size=(self.rng.integers(1, 3), 1)) + np.arange(n_frames)
        return np.linalg.norm(tape.take(rows, axis=0, mode="wrap"), axis=0)
