"""Clips of audio: where the sound is, its features, and copies as other voices would give them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, ndimage

from skprim.features._cepstra import without_gaps
from skprim.features._spectra import band_edges, to_mel
from skprim.features.audio import MAX_FREQUENCY, band_count, mfcc
from skprim.recipes.models._clips.spans import EDGE, main_span, retimed, sampled

_RANGE = 0.02  # of the loudest frame: fainter frames are not the sound
_STEADY = 1.5  # the most by which a steady background's loud frames exceed its quiet ones
_BELOW_STEADY, _BELOW_ANY = 0.6, 0.1  # of the loudest frame: how faint a background must be
_FLOOR = 0.005  # of the peak; recordings differ most in what lies below it
_SILENCE = 2e-5  # digital silence, as cepstra give it
_N_CEPSTRA = 13
_WARP = 0.18  # about the difference between the formants of men and women, as a logarithm
_TRIED_WARPS = (-0.08, 0.08, -0.16, 0.16)


@dataclass(frozen=True)
class Sounds:
    """Works on the spectral envelope that cepstra describe, as magnitudes of mel bands."""

    max_frequency: float

    def prepare(self, cepstra: np.ndarray) -> np.ndarray:
        n_bands = band_count(self.max_frequency)
        width = max(n_bands, band_count(MAX_FREQUENCY))
        return without_gaps(np.exp(fft.idct(cepstra, n=width, norm="ortho")[:, :n_bands]))

    def find(self, bands: np.ndarray) -> slice | None:
        """Return the frames that stand out from any background at the clip's start or end."""
        if bands.max() < _SILENCE:
            return None
        smooth = ndimage.uniform_filter1d(bands, 3, axis=0)
        peak, background = smooth.sum(axis=1).max(), np.zeros(bands.shape[1], bands.dtype)
        for edge in (smooth[:EDGE], smooth[-EDGE:]) if len(bands) > EDGE else ():
            quiet, loud = np.sort(edge.sum(axis=1))[[EDGE // 8, -2]]
            if loud < peak * (_BELOW_STEADY if loud < _STEADY * quiet else _BELOW_ANY):
                background = np.maximum(background, np.sort(edge, axis=0)[-EDGE // 8])
        excess = np.maximum(smooth - 1.2 * background, 0).sum(axis=1)
        return main_span(excess, max(_RANGE * excess.max(), 0.1 * background.sum()))

    def features(self, bands: np.ndarray) -> np.ndarray:
        """Return cepstra that do not depend on the level."""
        # A band's floor follows its own level, or a dull microphone would lose the upper ones.
        peaks = ndimage.uniform_filter1d(bands.max(axis=0), 7)
        logs = np.log(bands / peaks.max() + _FLOOR * np.sqrt(peaks / peaks.max()))
        return fft.dct(logs, norm="ortho")[:, :_N_CEPSTRA]

    def voices(self, bands: np.ndarray) -> list[np.ndarray]:
        """Return the clip as shorter and longer vocal tracts would give it."""
        return [np.exp(self._warped(_log(bands), warp)) for warp in _TRIED_WARPS]

    def copy(self, bands: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the clip with another pace, vocal tract, microphone, room and noise."""
        # Many copies stay near the clip, so classes that differ only by a little stay apart.
        depth, n_bands = rng.uniform(0, 1.5), bands.shape[1]
        warp = rng.uniform(-_WARP, _WARP) + _ramp(n_bands, _WARP / 4, rng)
        logs = self._warped(_log(retimed(bands, rng)), depth * warp)
        logs += (logs - logs.mean(axis=0)) * rng.uniform(-0.25, 0.25)
        logs += _colour(n_bands, 0.8 * depth, rng)
        logs += _ramp(len(logs), 0.3, rng)[:, None]
        power = np.exp(2 * logs)
        echo = rng.uniform(0, 0.3) * rng.uniform(0.4, 0.8) ** np.arange(1, 13)
        power += ndimage.convolve1d(power, echo, axis=0, mode="constant", origin=-6)
        power = np.pad(power, [(rng.geometric(0.3, 2) - 1).tolist(), [0, 0]])
        level = np.sqrt(power).mean(axis=1).max() * 10 ** -rng.uniform(0.6, 3)
        if rng.random() < 0.25:  # mains hum, or a recorder's offset
            power += power.max() * 10 ** -rng.uniform(0.5, 3) * np.exp(-1.5 * np.arange(n_bands))
        return np.sqrt(power + (level * self._noise(len(power), rng)) ** 2)

    def nothing(self, like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return noise, hum or a swelling noise, about as long as a clip."""
        noise = self._noise(round(len(like) * rng.uniform(0.5, 2.5)) + 1, rng) ** rng.uniform(
            0.7, 1.5
        )
        if rng.random() < 0.3:
            noise = noise * rng.random() + 10 * noise[0] * rng.random(len(noise[0])) ** 8
        swell = ndimage.gaussian_filter1d(rng.normal(size=len(noise)), rng.uniform(1, 6))
        return noise * np.exp(max(rng.normal(0, 2), 0) * swell)[:, None]

    def _warped(self, logs: np.ndarray, warp: float | np.ndarray) -> np.ndarray:
        centres = band_edges(logs.shape[1], self.max_frequency)[1:-1]
        return sampled(logs.T, to_mel(centres * np.exp(warp)) / to_mel(centres[0]) - 1).T

    def _noise(self, n_frames: int, rng: np.random.Generator) -> np.ndarray:
        """Return steady noise of any colour, with a mean of 1."""
        rows = rng.integers(len(self._white)) + np.arange(n_frames)
        noise = self._white.take(rows, axis=0, mode="wrap")
        slope = np.linspace(0, rng.uniform(-3, 0), noise.shape[1])  # most noise is dull
        noise = noise * np.exp(slope + _colour(noise.shape[1], rng.uniform(0, 1.2), rng))
        return noise / noise.mean()

    @cached_property
    def _white(self) -> np.ndarray:
        rate = math.ceil(2 * self.max_frequency)
        audio = np.random.default_rng(0).standard_normal(10 * rate)
        return self.prepare(mfcc(audio, rate, max_frequency=self.max_frequency))


def _log(bands: np.ndarray) -> np.ndarray:
    return np.log(bands + _SILENCE / 1000)


def _ramp(length: int, depth: float, rng: np.random.Generator) -> np.ndarray:
    return np.linspace(rng.normal(0, depth), rng.normal(0, depth), length)


def _colour(n_bands: int, depth: float, rng: np.random.Generator) -> np.ndarray:
    """Return a smooth random curve of log gains."""
    orders = np.arange(1, 7)
    waves = np.cos(np.outer(np.linspace(0, np.pi, n_bands), orders))
    return waves @ (rng.normal(0, depth, len(orders)) / orders**0.7)
