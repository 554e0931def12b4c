"""Level-free logarithms and cepstra of magnitude spectrograms."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from scipy import fft, ndimage
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import check_batch
from skprim._core.segments import Segments
from skprim._core.typing import Frames, Targets
from skprim._utils.checks import FLAG, Rules, count
from skprim._utils.resampling import bridge_gaps
from skprim.features._channels import check_output, frame_tags
from skprim.features._pauses import find_pauses

_FLOOR = 1e-3  # relative to the mean magnitude
_NOISY_FLOOR = 0.03  # weaker detail does not survive noise
_WINDOW = 151  # frames: about a sentence
LOCAL_REACH = _WINDOW - 1  # the frames on each side that `local_log_spectra` depends on
_SLOPE = np.array([-2, -1, 0, 1, 2]) / 10


def without_gaps(spectrogram: np.ndarray) -> np.ndarray:
    """Bridge NaN over time, and across bands where a band is missing throughout."""
    if not np.isnan(spectrogram).any():
        return spectrogram
    filled = bridge_gaps(spectrogram.copy(), np.isnan(spectrogram))
    return np.nan_to_num(bridge_gaps(filled.T, np.isnan(filled.T)).T)


def local_log_spectra(spectrogram: np.ndarray) -> np.ndarray:
    """Return log magnitudes less their running mean, which ignore level and tone colour."""
    filled = without_gaps(spectrogram)
    levels = ndimage.uniform_filter1d(filled.mean(axis=1), _WINDOW)[:, None]
    logs = np.log(filled / np.where(levels > 0, levels, 1) + _NOISY_FLOOR, dtype=np.float32)
    return logs - ndimage.uniform_filter1d(logs, _WINDOW, axis=0)


def cepstra(
    spectrogram: np.ndarray, n_cepstra: int = 20, inside: np.ndarray | None = None
) -> np.ndarray:
    """Return cepstra less their mean over the frames `inside`, and their first two derivatives."""
    rows = inside if inside is not None and inside.any() else slice(None)
    filled = without_gaps(spectrogram)
    logs = np.log(filled / (filled[rows].mean() or 1) + _FLOOR)
    static = fft.dct(logs, norm="ortho")[:, :n_cepstra]
    parts = [static - static[rows].mean(axis=0)]
    for _ in range(2):
        parts.append(ndimage.correlate1d(parts[-1], _SLOPE, axis=0, mode="nearest"))
    features = np.hstack(parts)
    features[np.isnan(spectrogram).all(axis=1)] = np.nan
    return features


class CepstralTransformer(ClassNamePrefixFeaturesOutMixin, FrameTransformer):
    """Turn magnitude spectrograms into cepstra and their first two derivatives.

    Each sequence loses its mean cepstrum, so the result ignores the recording's level. For
    `Segments` the mean is over all the intervals first given, whichever a subset keeps. Missing
    values are bridged; a frame with none observed is NaN.

    Parameters
    ----------
    n_cepstra : int, default=20
        The coefficients to keep, the zeroth included; at most one for each band.
    mask_pauses : bool, default=False
        Whether quiet stretches of a quarter of a second or more become NaN, and stay out of the
        mean. `GaussianHMMRecognizer` takes those for pauses.

    See Also
    --------
    skprim.features.audio.mel_spectrogram : Gives the input.
    skprim.features.audio.mfcc : Cepstra that keep the level, straight from audio.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.features import CepstralTransformer
    >>> CepstralTransformer(13).fit_transform(np.ones((50, 40))).shape
    (50, 39)
    """

    _rules: ClassVar[Rules] = {"n_cepstra": count(), "mask_pauses": FLAG}

    def __init__(self, n_cepstra: int = 20, *, mask_pauses: bool = False) -> None:
        self.n_cepstra = n_cepstra
        self.mask_pauses = mask_pauses

    def fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Check `X`. There is nothing to learn."""
        self._check_params()
        batch = check_batch(self, X, reset=True, allow_nan=True, non_negative=True)
        self._n_features_out = 3 * min(self.n_cepstra, batch.frames.shape[1])
        return self

    def _transform(self, X: Frames) -> Any:
        check_is_fitted(self)
        batch = check_batch(self, X, allow_nan=True, non_negative=True)
        covered = X.covered if isinstance(X, Segments) else np.ones(len(batch.frames), bool)
        sequences = zip(batch.split(batch.frames), batch.split(covered), strict=True)
        return batch.wrap(np.concatenate([self._cepstra(*each) for each in sequences]))

    def _cepstra(self, spectrogram: np.ndarray, covered: np.ndarray) -> np.ndarray:
        is_pause = np.zeros_like(covered)
        if self.mask_pauses:
            for (rows,) in ndimage.find_objects(ndimage.label(covered)[0]):
                is_pause[rows] = find_pauses(spectrogram[rows], bool(covered.all()))
        features = cepstra(spectrogram, self.n_cepstra, covered & ~is_pause)
        features[is_pause] = np.nan
        return features

    def inverse_transform(self, X: Frames) -> Any:
        """Return each band's magnitude, as a multiple of its geometric mean over the sequence."""
        check_is_fitted(self)
        batch = check_output(X, self._n_features_out)
        static = batch.frames[:, : self._n_features_out // 3]
        return batch.wrap(np.exp(fft.idct(static, n=self.n_features_in_, norm="ortho")))

    def __sklearn_tags__(self) -> Tags:
        tags = frame_tags(super().__sklearn_tags__())
        tags.input_tags.positive_only = True
        return tags
