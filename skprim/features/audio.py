"""Spectral features of audio, at 100 frames a second whatever the sample rate.

Frame ``n`` is a 25 ms window centred on the interval from ``n / 100`` to ``(n + 1) / 100``
seconds, so frames line up with label times without an offset.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from skprim._utils.checks import NONE, between, count
from skprim.features._spectra import FRAME_RATE as FRAME_RATE
from skprim.features._spectra import fft_size, hann, mel_filters, pieces, to_mel

MAX_FREQUENCY = 8000.0
_N_BANDS = 40  # up to MAX_FREQUENCY
_N_CEPSTRA = 13
_LOWEST_RATE = 4000
_SILENCE = 1e-5
_OVERLAP = 2  # frames on either side whose windows reach into a frame's samples

__all__ = ["apply_mel_mask", "mel_spectrogram", "mfcc"]


def band_count(max_frequency: float) -> int:
    """Return how many bands of the usual width lie below a frequency."""
    return max(round((_N_BANDS + 1) * to_mel(max_frequency) / to_mel(MAX_FREQUENCY)) - 1, 1)


def _top(rate: float, max_frequency: float | None) -> float:
    if not rate >= _LOWEST_RATE:
        raise ValueError(f"The sample rate is {rate}. Give it in Hz, at least {_LOWEST_RATE}.")
    top = (between() | NONE).check(max_frequency, "max_frequency") or min(MAX_FREQUENCY, rate / 2)
    if top > rate / 2:
        raise ValueError(
            f"Audio with a sample rate of {rate:g} Hz has no bands up to {top:g} Hz. "
            f"Use audio that has, or train and test with max_frequency={rate / 2:g}."
        )
    return top


def _one_channel(audio: ArrayLike) -> np.ndarray:
    samples = np.asarray(audio)
    if samples.ndim != 1 or samples.size == 0:
        raise ValueError(
            f"The audio has shape {samples.shape}. Pass one non-empty channel; average the "
            "channels of a stereo recording."
        )
    return samples


def mel_spectrogram(
    audio: ArrayLike, rate: float, *, n_bands: int | None = None, max_frequency: float | None = None
) -> np.ndarray:
    """Return mel-band magnitudes, in which sounds add approximately.

    Parameters
    ----------
    audio : array of shape (n_samples,)
        One channel. A NaN sample makes the frames that cover it NaN.
    rate : float
        The sample rate in Hz.
    n_bands : int, default=None
        None gives bands of one width whatever `max_frequency` is: 40 up to 8000 Hz, and the
        lowest 30 of them up to 4000 Hz. So an estimator refuses bands other than its own.
    max_frequency : float, default=None
        The top of the last band, in Hz. Sample rates that reach it give like results. None is
        8000, or half the sample rate if that is less.

    Returns
    -------
    ndarray of shape (n_frames, n_bands)
        float32, 100 frames a second.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.features.audio import mel_spectrogram
    >>> mel_spectrogram(np.sin(np.arange(22050)), 22050).shape
    (100, 40)
    """
    return mel_of_blocks([_one_channel(audio)], rate, n_bands, max_frequency)


def mel_of_blocks(
    blocks: Iterable[np.ndarray], rate: float, n_bands: int | None, max_frequency: float | None
) -> np.ndarray:
    """As `mel_spectrogram`, for audio that comes in consecutive blocks."""
    top = _top(rate, max_frequency)
    filters = mel_filters(rate, (count() | NONE).check(n_bands, "n_bands") or band_count(top), top)
    # A sparse product: unlike BLAS, it rounds alike for any length and any number of threads.
    parts = [(filters @ abs(piece.spectra(piece.frames)).T).T for piece in pieces(blocks, rate)]
    return np.ascontiguousarray(np.concatenate(parts))


def apply_mel_mask(
    audio: ArrayLike, rate: float, mask: ArrayLike, *, max_frequency: float | None = None
) -> np.ndarray:
    """Filter audio with a gain for each entry of its mel spectrogram, keeping its phase.

    Parameters
    ----------
    audio, rate, max_frequency
        As in `mel_spectrogram`. A NaN sample stays NaN, and does not spread.
    mask : array of shape (n_frames, n_bands)
        The gains. Frequencies outside the bands take the nearest band's.

    Returns
    -------
    ndarray of shape (n_samples,)
        Masks that add up to 1 give parts that add up to the audio.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.features.audio import apply_mel_mask
    >>> apply_mel_mask(np.ones(1600), 16000, np.full((10, 40), 0.5))[:2].round(3)
    array([0.5, 0.5], dtype=float32)
    """
    samples = _one_channel(audio)
    result, done = np.empty(len(samples), np.float32), 0
    for block in masked_blocks([samples], rate, mask, max_frequency):
        result[done : done + len(block)] = block
        done += len(block)
    return result


def masked_blocks(
    blocks: Iterable[np.ndarray], rate: float, mask: ArrayLike, max_frequency: float | None = None
) -> Iterator[np.ndarray]:
    """As `apply_mel_mask`, for audio that comes and goes in consecutive blocks."""
    top, gains, window = _top(rate, max_frequency), np.asarray(mask, np.float32), hann(rate)
    wrong_shape = ValueError(
        f"The mask has shape {gains.shape}. Give it a row for each frame of the audio's mel "
        "spectrogram, and a column for each band."
    )
    if gains.ndim != 2:
        raise wrong_shape
    shares = mel_filters(rate, gains.shape[1], top).toarray().T
    covered = np.flatnonzero(shares.any(axis=1))
    shares = shares[np.clip(np.arange(len(shares)), covered[0], covered[-1])]
    shares /= shares.sum(axis=1, keepdims=True)
    for piece in pieces(blocks, rate):
        own, missing = piece.frames, np.isnan(piece.samples)
        if own.stop > len(gains) or (piece.is_last and own.stop < len(gains)):
            raise wrong_shape
        frames = range(max(own.start - _OVERLAP, 0), min(own.stop + _OVERLAP, len(gains)))
        spectra = piece._replace(samples=np.nan_to_num(piece.samples)).spectra(frames)
        spectra *= gains[frames.start : frames.stop] @ shares.T
        waves = fft.irfft(spectra, fft_size(rate))[:, : len(window)] * window
        places = (piece.starts(frames)[:, None] + np.arange(len(window))).ravel()
        total = np.bincount(places, waves.ravel())[piece.inside]
        weight = np.bincount(places, np.tile(window**2, len(waves)))[piece.inside]
        yield np.where(missing[piece.inside], np.nan, total / weight).astype(np.float32)


def mfcc(audio: ArrayLike, rate: float, *, max_frequency: float | None = None) -> np.ndarray:
    """Return 13 mel-frequency cepstral coefficients, the zeroth included.

    Parameters
    ----------
    audio : array of shape (n_samples,)
        One channel, with full scale at 1.
    rate, max_frequency
        As in `mel_spectrogram`. Missing bands below 8000 Hz take the level of the last ones, so a
        coefficient stands for the same frequencies at every rate.

    Returns
    -------
    ndarray of shape (n_frames, 13)
        float32, 100 frames a second.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.features.audio import mfcc
    >>> mfcc(np.sin(np.arange(8000)), 16000).shape
    (50, 13)
    """
    return mfcc_of_mel(mel_spectrogram(audio, rate, max_frequency=max_frequency))


def mfcc_of_mel(bands: np.ndarray) -> np.ndarray:
    """As `mfcc`, from a mel spectrogram with bands of the usual width."""
    logs = np.log(bands + _SILENCE)
    if (n_missing := _N_BANDS - logs.shape[1]) > 0:
        logs = np.pad(logs, ((0, 0), (0, n_missing)), mode="mean", stat_length=4)
    return fft.dct(logs, norm="ortho", overwrite_x=True)[:, :_N_CEPSTRA].copy()
