"""Labelled frames, and endless varied copies of them to train on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from skprim.recognition._noise import NoiseMixer

N_PARTS = 3  # states in a phone; a pause has one, the last of all

_LEVEL_FRAMES = 201  # the level is that of the loudest frame within a second
_FLOOR = 3e-4  # of that level
_PIECE = 1000  # frames; longer recordings are copied in parts
_TEMPO = 0.15  # the most by which a copy's log duration differs
_WARP, _COLOUR = 0.4, 0.2  # standard deviations, in bands and in log gain
_NOISY_SHARE, _STEADY_SHARE, _SNR_RANGE = 0.3, 0.5, (5, 45)
_PADDED_SHARE, _LONGEST_PAD = 0.1, 120
_EMPTY_SHARE, _EMPTY_FRAMES = 0.08, 100  # copies of no speech at all, as a share of the frames
_OFFSET, _JITTER = 0.15, 0.1  # of a trajectory's standard deviation


def log_spectra(bands: np.ndarray) -> np.ndarray:
    """Return log magnitudes relative to the level nearby, so that gain and length do not matter."""
    peaks = ndimage.maximum_filter1d(bands.mean(axis=1), _LEVEL_FRAMES)
    level = np.maximum(ndimage.uniform_filter1d(peaks, _LEVEL_FRAMES // 2 | 1), peaks / 10)
    return np.log(bands / np.where(level > 0, level, 1)[:, None] + _FLOOR)


class Example(NamedTuple):
    """A recording, with the number of each phone and its start and stop in fractional frames."""

    frames: np.ndarray
    phones: np.ndarray
    bounds: np.ndarray

    def states(self, n_phones: int, times: np.ndarray | None = None) -> np.ndarray:
        """Return the state at each time, or frame: an equal part of a phone, or else the pause."""
        times = np.arange(len(self.frames)) if times is None else times
        starts, stops = np.append(self.bounds, [[np.inf, 0]], axis=0).T
        rows = stops[:-1].searchsorted(times, "right")
        inside = times >= starts[rows]
        rows, states = rows[inside], np.full(len(times), N_PARTS * n_phones)
        parts = N_PARTS * (times[inside] - starts[rows]) / (stops[rows] - starts[rows])
        states[inside] = N_PARTS * self.phones[rows] + np.minimum(parts.astype(int), N_PARTS - 1)
        return states


def pieces(examples: Sequence[Example]) -> Iterator[Example]:
    """Cut long recordings into equal parts of a few sentences."""
    for frames, phones, bounds in examples:
        for rows in np.array_split(np.arange(len(frames)), -(-len(frames) // _PIECE)):
            start, stop = rows[0], rows[-1] + 1
            near = (bounds[:, 1] > start) & (bounds[:, 0] < stop)
            yield Example(frames[start:stop], phones[near], bounds[near] - start)


def _between_rows(x: np.ndarray, places: np.ndarray) -> np.ndarray:
    places = np.clip(places, 0, len(x) - 1)
    below, above = x[places.astype(int)], x[np.ceil(places).astype(int)]
    return below + (places % 1).astype(x.dtype)[:, None] * (above - below)


class Copier:
    """Varies the tempo of recordings, and their voice and noise, or their sensors' positions.

    Some copies hold no speech, so that noise and rest are pauses even in a corpus without any.
    `n_frames` is how many will be copied in all.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        n_phones: int,
        is_sound: bool,
        n_frames: float,
        rng: np.random.Generator,
    ) -> None:
        self.examples, self.n_phones, self.rng = examples, n_phones, rng
        frames = [example.frames for example in examples]
        self._mixer = NoiseMixer(frames, [], rng, n_frames * _NOISY_SHARE) if is_sound else None
        resting = np.concatenate([x.frames[x.states(n_phones) == self._pause] for x in examples])
        self._rest = resting if len(resting) else np.concatenate(frames).mean(axis=0)[None]
        self._spread = np.concatenate(frames).std(axis=0)

    @property
    def _pause(self) -> int:
        return N_PARTS * self.n_phones

    def copies(self, n_frames: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the frames and states of new copies, of about `n_frames` in all."""
        for _ in range(round(_EMPTY_SHARE * n_frames / _EMPTY_FRAMES)):
            yield self._without_speech(), np.full(_EMPTY_FRAMES, self._pause)
        while True:
            for index in self.rng.permutation(len(self.examples)):
                if n_frames <= 0:
                    return
                frames, states = self._copy(self.examples[index])
                n_frames -= len(frames)
                yield frames, states

    def _copy(self, example: Example) -> tuple[np.ndarray, np.ndarray]:
        rng = self.rng
        step = np.exp(rng.uniform(-_TEMPO, _TEMPO))
        times = np.arange(rng.uniform(-0.5, 0.5), len(example.frames), step)
        frames, states = _between_rows(example.frames, times), example.states(self.n_phones, times)
        if self._mixer is None:
            return self._moved(frames), states
        bands = np.arange(frames.shape[1])
        knots = np.array([0, 0.2, 0.5, 1]) * bands[-1]
        warp, colour = (np.interp(bands, knots, rng.normal(size=4)) for _ in range(2))
        frames = _between_rows(frames.T, bands + _WARP * warp).T * np.exp(_COLOUR * colour)
        if rng.random() < _PADDED_SHARE:
            margins = rng.integers(_LONGEST_PAD, size=2).tolist()
            frames = np.pad(frames, (margins, (0, 0)))
            states = np.pad(states, margins, constant_values=self._pause)
        if rng.random() < _NOISY_SHARE:
            noise = self._noise(self._mixer, len(frames))
            gain = np.linalg.norm(frames) / np.linalg.norm(noise)
            frames = np.hypot(frames, noise * gain * 10 ** (-rng.uniform(*_SNR_RANGE) / 20))
        return frames, states

    def _moved(self, frames: np.ndarray) -> np.ndarray:
        offset = _OFFSET * self.rng.normal(size=frames.shape[1])
        jitter = self.rng.uniform(0, _JITTER) * self.rng.normal(size=frames.shape)
        return frames + self._spread * (offset + jitter)

    def _noise(self, mixer: NoiseMixer, n_frames: int) -> np.ndarray:
        if self.rng.random() > _STEADY_SHARE:
            return mixer.noise(n_frames)
        # Steady noise, from a rumble to a hiss.
        slope = self.rng.uniform(-6, 3) * np.linspace(0, 1, len(self._spread))
        return np.exp(slope) * self.rng.gamma(10, size=(n_frames, len(slope)))

    def _without_speech(self) -> np.ndarray:
        if self._mixer is None:
            return self._moved(np.tile(self.rng.choice(self._rest), (_EMPTY_FRAMES, 1)))
        return self._noise(self._mixer, _EMPTY_FRAMES) * (self.rng.random() > 0.05)
