"""Spectral features of audio, at 100 frames a second whatever the sample rate.

Frame ``n`` is a 25 ms window centred on the interval from ``n / 100`` to ``(n + 1) / 100``
seconds, so frames line up with label times without an offset.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from skprim._utils.optional import require

FRAME_RATE = 100
MAX_FREQUENCY = 8000.0
_WINDOW_SECONDS = 0.025
_LOWEST_RATE = 4000
_SILENCE = 1e-5


def _check_audio(audio: ArrayLike, rate: float) -> np.ndarray:
    samples = np.asarray(audio, dtype=np.float32)
    if samples.ndim != 1 or samples.size == 0:
        raise ValueError(
            f"The audio has shape {samples.shape}. Pass one non-empty channel; average the "
            "channels of a stereo recording."
        )
    if not rate >= _LOWEST_RATE:
        raise ValueError(f"The sample rate is {rate}. Give it in Hz, at least {_LOWEST_RATE}.")
    if np.isinf(samples).any():
        raise ValueError("The audio contains infinity. Mark missing samples with NaN.")
    return samples


def _window(rate: float) -> np.ndarray:
    """Return a Hann window of unit sum, under which a tone's magnitude ignores the rate."""
    window = np.hanning(round(_WINDOW_SECONDS * rate) + 2)[1:-1]
    return (window / window.sum()).astype(np.float32)


def _fft_size(rate: float) -> int:
    # Bins 31.25 Hz apart at every rate, so that mel bands sum the same frequencies.
    return 2 * round(0.016 * rate)


def _frame_starts(n_samples: int, rate: float, width: int) -> np.ndarray:
    """Return where each window starts in the audio padded by `width` samples on both sides."""
    centres = (np.arange(np.ceil(n_samples * FRAME_RATE / rate)) + 0.5) * rate / FRAME_RATE
    return np.round(centres + width / 2).astype(np.intp)


def _stft(samples: np.ndarray, rate: float) -> np.ndarray:
    # Not librosa.stft: its hop is a whole number of samples, which drifts at 22,050 Hz.
    window = _window(rate)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, len(window)), len(window))
    return fft.rfft(
        windows[_frame_starts(len(samples), rate, len(window))] * window, _fft_size(rate)
    )


@lru_cache
def _mel_filters(rate: float, n_bands: int, max_frequency: float) -> np.ndarray:
    if not 0 < max_frequency <= rate / 2:
        raise ValueError(
            f"Audio with a sample rate of {rate:g} Hz has no bands up to {max_frequency:g} Hz. "
            f"Use audio that has, or train and test with max_frequency={rate / 2:g}."
        )
    mel = require("librosa.filters", "audio").mel
    return mel(
        sr=rate, n_fft=_fft_size(rate), n_mels=n_bands, fmax=max_frequency, htk=True, norm=None
    ).T


def mel_spectrogram(
    audio: ArrayLike, rate: float, *, n_bands: int = 40, max_frequency: float = MAX_FREQUENCY
) -> np.ndarray:
    """Return mel-band magnitudes, in which sounds add approximately.

    Parameters
    ----------
    audio : array of shape (n_samples,)
        One channel. A NaN sample makes the frames that cover it NaN.
    rate : float
        The sample rate in Hz.
    n_bands : int, default=40
        The number of mel bands.
    max_frequency : float, default=8000
        The top of the last band, in Hz. Sample rates that reach it give like results.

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
    magnitudes = np.abs(_stft(_check_audio(audio, rate), rate))
    filters = _mel_filters(rate, n_bands, max_frequency)
    # Products this small stay on one BLAS thread; larger ones round differently with each count.
    step = int(np.clip(2**18 // filters.size - 1, 1, 24))
    parts = np.split(magnitudes, range(step, len(magnitudes) - 1, step))  # no lone last frame
    return np.vstack([part @ filters for part in parts])


def apply_mel_mask(
    audio: ArrayLike, rate: float, mask: ArrayLike, *, max_frequency: float = MAX_FREQUENCY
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
    samples, gains = _check_audio(audio, rate), np.asarray(mask, dtype=np.float32)
    spectra, window = _stft(np.nan_to_num(samples), rate), _window(rate)
    if gains.ndim != 2 or len(gains) != len(spectra):
        raise ValueError(
            f"The mask has shape {gains.shape}. Give it a row for each of the audio's "
            f"{len(spectra)} frames, and a column for each band."
        )
    filters = _mel_filters(rate, gains.shape[1], max_frequency)
    covered = np.flatnonzero(filters.any(axis=1))
    filters = filters[np.clip(np.arange(len(filters)), covered[0], covered[-1])]
    spectra *= gains @ (filters / filters.sum(axis=1, keepdims=True)).T
    pieces = fft.irfft(spectra, _fft_size(rate))[:, : len(window)] * window
    places = _frame_starts(len(samples), rate, len(window))[:, None] + np.arange(len(window))
    inside = slice(len(window), len(window) + len(samples))
    total = np.bincount(places.ravel(), pieces.ravel())[inside]
    weight = np.bincount(places.ravel(), np.tile(window**2, len(pieces)))[inside]
    return np.where(np.isnan(samples), np.nan, total / weight).astype(np.float32)


def mfcc(audio: ArrayLike, rate: float) -> np.ndarray:
    """Return 13 mel-frequency cepstral coefficients, the zeroth included.

    Parameters
    ----------
    audio : array of shape (n_samples,)
        One channel, with full scale at 1.
    rate : float
        The sample rate in Hz.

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
    bands = mel_spectrogram(audio, rate, max_frequency=min(MAX_FREQUENCY, rate / 2))
    return fft.dct(np.log(bands + _SILENCE), norm="ortho")[:, :13].copy()
