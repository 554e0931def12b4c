"""Stretches of a recording that are too quiet to be speech."""

import numpy as np
from scipy import ndimage

_SHORTEST = 25  # frames; the closure of a stop is shorter
_SMOOTHING = 11  # frames; a click is less than half of that
_RANGE = 60  # dB under the peak, below which all is silence alike
_LEAST_DROP = 15  # dB under the peak
_USUAL_STRAY, _MOST_STRAY = 0.15, 0.5  # of the spectrum of steady noise, as shares of its mean


def long_runs(is_quiet: np.ndarray) -> np.ndarray:
    """Keep the runs of quiet frames that are long enough for a pause."""
    if is_quiet.sum() < _SHORTEST:
        return np.zeros_like(is_quiet)
    return ndimage.binary_opening(is_quiet, np.ones(_SHORTEST, bool))


def find_pauses(spectrogram: np.ndarray, may_be_empty: bool) -> np.ndarray:
    """Return which frames are pauses: those in the lowest quarter of the range of levels.

    If the recording `may_be_empty`, one whose spectrum never changes is a pause throughout.
    """
    magnitudes = np.nan_to_num(spectrogram).astype(np.float64)
    if may_be_empty:
        mean, smooth = magnitudes.mean(axis=0), ndimage.uniform_filter1d(magnitudes, _SMOOTHING, 0)
        strays = np.abs(smooth - mean).sum(axis=1) / (mean.sum() or 1)
        if strays.mean() < _USUAL_STRAY and strays.max() < _MOST_STRAY:
            return long_runs(np.ones(len(magnitudes), bool))
    levels = ndimage.median_filter(magnitudes.sum(axis=1), _SMOOTHING)
    drops = -20 * np.log10(np.maximum(levels / (levels.max() or 1), 10 ** (-_RANGE / 20)))
    return long_runs((drops > max(0.75 * drops.max(), _LEAST_DROP)) & (levels.max() > 0))
