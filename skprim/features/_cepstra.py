"""Level-free logarithms and cepstra of magnitude spectrograms."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from scipy import fft, ndimage
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import check_batch
from skprim._core.segments import Segments
from skprim._utils.checks import check_count
from skprim.features._trajectories import _bridge

_FLOOR = 1e-3  # relative to the mean magnitude
_SLOPE = np.array([-2, -1, 0, 1, 2]) / 10


def without_gaps(spectrogram: np.ndarray) -> np.ndarray:
    """Bridge NaN over time, and across bands where a band is missing throughout."""
    if not np.isnan(spectrogram).any():
        return spectrogram
    filled = _bridge(spectrogram.copy(), np.isnan(spectrogram))
    return np.nan_to_num(_bridge(filled.T, np.isnan(filled.T)).T)


class CepstralTransformer(ClassNamePrefixFeaturesOutMixin, FrameTransformer):
    """Turn magnitude spectrograms into cepstra and their first two derivatives.

    Each sequence loses its mean cepstrum, taken over its intervals if it has any, so the result
    ignores the recording's level. Missing values are bridged; a frame with none observed is NaN.

    Parameters
    ----------
    n_cepstra : int, default=20
        The coefficients to keep, the zeroth included; at most one for each band.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.features import CepstralTransformer
    >>> CepstralTransformer(13).fit_transform(np.ones((50, 40))).shape
    (50, 39)
    """

    def __init__(self, n_cepstra: int = 20) -> None:
        self.n_cepstra = n_cepstra

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check `X`. There is nothing to learn."""
        check_count(self.n_cepstra, "n_cepstra")
        batch = check_batch(self, X, reset=True, allow_nan=True, non_negative=True)
        self._n_features_out = 3 * min(self.n_cepstra, batch.frames.shape[1])
        return self

    def _transform(self, X: Any) -> Any:
        check_is_fitted(self)
        batch = check_batch(self, X, allow_nan=True, non_negative=True)
        inside = (
            X.frame_intervals() >= 0
            if isinstance(X, Segments)
            else np.ones(len(batch.frames), bool)
        )
        sequences = map(self._cepstra, batch.split(batch.frames), batch.split(inside))
        return batch.wrap(np.concatenate(list(sequences)))

    def _cepstra(self, spectrogram: np.ndarray, inside: np.ndarray) -> np.ndarray:
        rows = inside if inside.any() else ~inside
        filled = without_gaps(spectrogram)
        logs = np.log(filled / (filled[rows].mean() or 1) + _FLOOR)
        cepstra = fft.dct(logs, norm="ortho")[:, : self.n_cepstra]
        parts = [cepstra - cepstra[rows].mean(axis=0)]
        for _ in range(2):
            parts.append(ndimage.correlate1d(parts[-1], _SLOPE, axis=0, mode="nearest"))
        features = np.hstack(parts)
        features[np.isnan(spectrogram).all(axis=1)] = np.nan
        return features

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
