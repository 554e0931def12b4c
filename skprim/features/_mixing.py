"""Speech in noise at a chosen signal-to-noise ratio."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from skprim._core.typing import Seed
from skprim._utils.checks import real


def add_noise(
    speech: ArrayLike,
    clips: Sequence[np.ndarray],
    snr: float,
    *,
    interval: tuple[int, int] | None = None,
    random_state: Seed = None,
) -> np.ndarray:
    """Add random stretches of two of the clips, equally loud, to the whole of a recording.

    Parameters
    ----------
    speech : array of shape (n_samples,) or (n_frames, n_bands)
        Audio, or a magnitude spectrogram, in which powers add as they do on average for unrelated
        sounds. Pad it with zeros to get noise alone around the speech. NaN stays NaN.
    clips : list of arrays
        Noise of the same kind and rate. A clip that is too short repeats.
    snr : float
        The signal-to-noise ratio in dB.
    interval : (int, int), default=None
        The samples or frames over which `snr` holds. None is all. If the noise drawn is silent
        there, none is added.
    random_state : int, RandomState or None, default=None
        Chooses the clips and the stretches.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.features import add_noise
    >>> add_noise([0.0, 5, -5, 0], [np.ones(3)], snr=20, interval=(1, 3))
    array([ 0.5,  5.5, -4.5,  0.5])
    """
    real(-200, 200).check(snr, "snr")
    clean, rng = np.asarray(speech), check_random_state(random_state)
    clean, inside = (
        clean.astype(np.result_type(clean, "f4"), copy=False),
        slice(*interval or [None]),
    )
    if not len(clips) or any(_unlike(np.asarray(clip), clean) for clip in clips):
        raise ValueError("clips must be a list of non-empty arrays with the dimensions of speech.")
    if clean.ndim not in (1, 2) or not clean[inside].size:
        raise ValueError("speech must be audio or a spectrogram, with values inside the interval.")
    exponent, noise = clean.ndim, np.zeros_like(clean)  # amplitudes of audio add, and else powers
    for i in rng.permutation(len(clips))[:2]:
        rows = rng.randint(len(clips[i])) + np.arange(len(clean))
        stretch = np.take(clips[i], rows, axis=0, mode="wrap").astype(clean.dtype, copy=False)
        noise += (stretch / (_level(stretch) or 1)) ** exponent
    gain = _level(clean[inside]) / (_level(noise[inside] ** (1 / exponent)) or np.inf)
    noise *= (gain / 10 ** (snr / 20)) ** exponent
    return (clean**exponent + noise) ** (1 / exponent)


def _level(values: np.ndarray) -> float:
    """Return the root mean square of the values that are not missing."""
    energy = np.einsum("i,i", values.ravel(), values.ravel())
    if 1e-30 < energy < np.inf:  # the usual case, at a fifth of the time
        return float(np.sqrt(energy / values.size))
    known = values[~np.isnan(values)].astype(np.float64)
    return float(np.sqrt(np.square(known).sum() / max(len(known), 1)))


def _unlike(clip: np.ndarray, speech: np.ndarray) -> bool:
    return not clip.size or clip.ndim != speech.ndim or clip.shape[1:] != speech.shape[1:]
