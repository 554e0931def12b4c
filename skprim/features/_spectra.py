"""Short-time spectra of audio, a few seconds at a time, and the mel scale."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import fft, sparse

FRAME_RATE = 100
_WINDOW_SECONDS = 0.025
_BIN_HERTZ = 31.25
_PIECE = 2**17  # samples
_MARGIN = 5  # frames' worth of samples that a piece holds beyond its own


def to_mel(hertz: Any) -> Any:
    return np.log1p(hertz / 700)


def band_edges(n_bands: int, max_frequency: float) -> np.ndarray:
    """Return ``n_bands + 2`` frequencies. Band ``i`` spans the two steps from the ``i``-th."""
    return 700 * np.expm1(np.linspace(0, to_mel(max_frequency), n_bands + 2))


@lru_cache
def hann(rate: float) -> np.ndarray:
    """Return a Hann window of unit sum, under which a tone's magnitude ignores the rate."""
    window = np.hanning(round(_WINDOW_SECONDS * rate) + 2)[1:-1]
    return (window / window.sum()).astype(np.float32)


def fft_size(rate: float) -> int:
    """Return a fast size whose bins lie at nearly the same frequencies at every rate."""
    return 32 * round(rate / _BIN_HERTZ / 32)


@lru_cache
def mel_filters(rate: float, n_bands: int, max_frequency: float) -> sparse.csr_array:
    """Return triangles of shape (n_bands, n_bins), whose sums do not depend on the rate."""
    bins, edges = fft.rfftfreq(fft_size(rate), 1 / rate), band_edges(n_bands, max_frequency)
    height = bins[1] / _BIN_HERTZ
    triangles = [np.interp(bins, edges[i : i + 3], (0, height, 0)) for i in range(n_bands)]
    return sparse.csr_array(np.array(triangles, np.float32))


class Piece(NamedTuple):
    """Consecutive frames, and their samples with a margin. Beyond the audio, samples are 0."""

    frames: range
    samples: np.ndarray
    origin: int  # where `samples` starts in the audio
    inside: slice  # the samples that are the frames' own
    rate: float
    is_last: bool

    def starts(self, frames: range) -> np.ndarray:
        """Return where each frame's window starts in `samples`."""
        # Not librosa.stft: its hop is a whole number of samples, which drifts at 22,050 Hz.
        centres = (np.arange(frames.start, frames.stop) + 0.5) * self.rate / FRAME_RATE
        return np.round(centres - len(hann(self.rate)) / 2).astype(np.intp) - self.origin

    def spectra(self, frames: range) -> np.ndarray:
        window = hann(self.rate)
        windows = np.lib.stride_tricks.sliding_window_view(self.samples, len(window))
        return fft.rfft(windows[self.starts(frames)] * window, fft_size(self.rate))


def pieces(blocks: Iterable[np.ndarray], rate: float) -> Iterator[Piece]:
    """Cut audio that comes in blocks of any size into pieces, the same ones for any blocks."""
    hop = rate / FRAME_RATE
    margin, step = math.ceil(_MARGIN * hop), max(round(_PIECE / hop), 1)
    zeros = np.zeros(margin, np.float32)
    samples, origin, first = zeros, -margin, 0
    for block in blocks:
        for start in range(0, len(block), _PIECE):
            part = block[start : start + _PIECE]
            if np.isinf(part).any():
                raise ValueError("The audio contains infinity. Mark missing samples with NaN.")
            samples = np.concatenate([samples, part], dtype=np.float32)
            while len(samples) >= (end := round((first + step) * hop) - origin) + margin:
                frames = range(first, first + step)
                yield Piece(frames, samples, origin, slice(margin, end), rate, False)
                samples, origin, first = samples[end - margin :], origin + end - margin, frames.stop
    frames = range(first, math.ceil((origin + len(samples)) * FRAME_RATE / rate))
    yield Piece(frames, np.append(samples, zeros), origin, slice(margin, len(samples)), rate, True)
