"""Filtering, centring, resampling and scaling of articulator trajectories."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import Batch, check_batch
from skprim._core.segments import Segments
from skprim._utils.arrays import offsets_of
from skprim._utils.checks import check_real

_FILTER_ORDER = 5
_LEAST_HERTZ = 1e-6


class TrajectoryPreprocessor(OneToOneFeatureMixin, FrameTransformer):
    """Prepare trajectories as Ramanarayanan et al. (2013) do, with training statistics only.

    Each sequence is low-pass filtered without delay, its mean is replaced by the training corpus's,
    it is resampled, and each channel is scaled so that the training range becomes [0, 1]. Values
    outside that range are clipped. NaN stays NaN, and does not spread. A channel that was
    constant in training becomes 0, as does one that was wholly missing.

    Parameters
    ----------
    rate : float, default=100
        Frames a second in the input.
    target_rate : float, default=100
        Frames a second in the output. The intervals of `Segments` move with the frames.
    cutoff : float or None, default=35
        The cut-off in Hz of a fifth-order Butterworth filter, run forwards and backwards.
        None leaves the trajectories unfiltered.
    center : bool, default=True
        Whether to replace each sequence's mean.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The mean of the training sequences' means.
    data_min_, data_max_ : ndarray of shape (n_features,)
        The values that become 0 and 1.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.features import TrajectoryPreprocessor
    >>> x = np.sin(np.arange(1000) / 50)[:, None]
    >>> out = TrajectoryPreprocessor(rate=500).fit_transform(x)
    >>> out.shape, float(out.min()), float(out.max())
    ((200, 1), 0.0, 1.0)
    """

    def __init__(
        self,
        rate: float = 100,
        *,
        target_rate: float = 100,
        cutoff: float | None = 35,
        center: bool = True,
    ) -> None:
        self.rate = rate
        self.target_rate = target_rate
        self.cutoff = cutoff
        self.center = center

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the corpus mean and the range of each channel."""
        for name in ("rate", "target_rate", *(() if self.cutoff is None else ("cutoff",))):
            check_real(getattr(self, name), name, least=_LEAST_HERTZ)
        nyquist = min(self.rate, self.target_rate) / 2
        if self.cutoff is not None and not self.cutoff < nyquist:
            raise ValueError(
                f"cutoff={self.cutoff} Hz is too high for these rates. Keep it under {nyquist:g}."
            )
        batch = check_batch(self, X, reset=True, allow_nan=True)
        means = np.array([_observed_mean(x) for x in batch.split(batch.frames)])
        self._never_seen = np.isnan(means).all(axis=0)
        self.mean_ = np.nan_to_num(_observed_mean(means))
        prepared = self._prepare(batch)
        self.data_min_ = np.nan_to_num(np.fmin.reduce(prepared.frames))
        self.data_max_ = np.nan_to_num(np.fmax.reduce(prepared.frames))
        return self

    def _transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._scale(self._prepare(check_batch(self, X, allow_nan=True)))

    def _prepare(self, batch: Batch) -> Batch:
        from scipy import signal  # slow to import

        sections = self.cutoff and signal.butter(
            _FILTER_ORDER, self.cutoff, fs=self.rate, output="sos"
        )
        sequences = []
        for x in batch.split(batch.frames):
            # Filtering about the mean keeps a constant channel exactly constant.
            mean = _observed_mean(x)
            x = np.where(np.fmin.reduce(x) == np.fmax.reduce(x), x * 0, x - mean)
            if self.cutoff is not None:
                missing = np.isnan(x)
                padding = min(len(x) - 1, round(3 * self.rate / self.cutoff))
                x = signal.sosfiltfilt(sections, _bridge(x, missing), axis=0, padlen=padding)
                x[missing] = np.nan
            x = _resample(x, self.rate / self.target_rate)
            sequences.append(x + (self.mean_ if self.center else mean))
        frames = np.concatenate(sequences, dtype=batch.frames.dtype)
        offsets, source = offsets_of([len(x) for x in sequences]), batch.source
        if isinstance(source, Segments) and self.rate != self.target_rate:
            source = _retimed(source, frames, offsets, self.target_rate / self.rate)
        return Batch(frames, offsets, source)

    def _scale(self, batch: Batch) -> Any:
        span = self.data_max_ - self.data_min_
        scaled = (batch.frames - self.data_min_) / np.where(span > 0, span, np.inf)
        scaled[:, self._never_seen] = 0
        return batch.wrap(scaled.clip(0, 1).astype(batch.frames.dtype, copy=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _observed_mean(x: np.ndarray) -> np.ndarray:
    """Like `nanmean`, without its warning for a channel that is wholly missing."""
    count = np.count_nonzero(~np.isnan(x), axis=0)
    return np.nansum(x, axis=0, dtype=np.float64) / np.where(count > 0, count, np.nan)


def _bridge(x: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Fill gaps in place with straight lines, so that the filter neither spreads NaN nor rings."""
    for channel in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)):
        gap, known = np.flatnonzero(missing[:, channel]), np.flatnonzero(~missing[:, channel])
        x[gap, channel] = np.interp(gap, known, x[known, channel])
    return x


def _resample(x: np.ndarray, step: float) -> np.ndarray:
    """Interpolate linearly at every `step` frames; a whole step only picks frames."""
    times = np.minimum(np.arange(int(np.ceil(len(x) / step - 1e-9))) * step, len(x) - 1)
    before, after = np.floor(times).astype(int), np.ceil(times).astype(int)
    return x[before] + (times - before)[:, None] * (x[after] - x[before])


def _retimed(X: Segments, frames: np.ndarray, offsets: np.ndarray, ratio: float) -> Segments:
    """Move the intervals to the new rate, keeping at least one frame in each."""
    result = copy.copy(X)
    lengths = np.diff(offsets)[X.sequence_index]
    starts, stops = np.rint(X.bounds * ratio).astype(np.int64).T
    starts = np.minimum(starts, lengths - 1)
    result.bounds = np.column_stack([starts, stops.clip(starts + 1, lengths)])
    result.frames, result.offsets = frames, offsets
    return result
