"""Filtering, centring, resampling and scaling of articulator trajectories."""

from __future__ import annotations

import copy
import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import Batch, check_batch, is_one_sequence
from skprim._core.segments import Segments
from skprim._core.typing import Frames, Targets
from skprim._utils.arrays import observed_mean, offsets_of
from skprim._utils.checks import FLAG, NONE, Rules, one_of, real
from skprim.features._channels import check_output, frame_tags
from skprim.features._scaling import Scaling
from skprim.features._sensors import find_dead, usual_range

_HERTZ = real(1e-6)
_TAIL = 0.001  # the range reaches past these quantiles by at most their distance


class TrajectoryPreprocessor(OneToOneFeatureMixin, FrameTransformer):
    """Filter, centre, resample and scale trajectories, with training statistics only.

    Each sequence is low-pass filtered without delay, resampled and rid of its offset. Each channel
    is scaled so that the training range becomes [0, 1], and values outside it are clipped. NaN
    stays NaN, and does not spread.

    Values far from all others, such as -9999, are bridged with straight lines. A dead channel,
    which holds only noise under 3% of the others' movement, becomes 0, so that no later step can
    enlarge it. Both give a warning. A constant or wholly missing channel becomes 0 too.

    Parameters
    ----------
    rate : float, default=100
        Frames a second in the input.
    target_rate : float, default=100
        Frames a second in the output. The intervals of `Segments` move with the frames.
    cutoff : float or None, default=35
        The cut-off in Hz of a fifth-order Butterworth filter, run forwards and backwards.
        None leaves the trajectories unfiltered.
    center : "auto" or bool, default="auto"
        True replaces each sequence's mean with the corpus's, as the paper does. "auto" takes
        that mean over the frames that move, so rest and silence do not count. It leaves the mean
        alone if there is under 0.5 s of movement, as in a single phone, unless it lies far
        outside the training range, and replaces it wholly from 1.2 s.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The mean of the training sequences' means.
    data_min_, data_max_ : ndarray of shape (n_features,)
        The values that become 0 and 1. They are equal for a dead channel.

    See Also
    --------
    VelocityAppender, SignSplitter : The steps that usually follow.

    References
    ----------
    Ramanarayanan, Van Segbroeck and Narayanan, "On the nature of data-driven primitive
    representations of speech articulation", 2013, section 2.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.features import TrajectoryPreprocessor
    >>> x = np.sin(np.arange(1000) / 50)[:, None]
    >>> out = TrajectoryPreprocessor(rate=500).fit_transform(x)
    >>> out.shape, float(out.min()), float(out.max())
    ((200, 1), 0.0, 1.0)
    """

    _rules: ClassVar[Rules] = {
        "rate": _HERTZ,
        "target_rate": _HERTZ,
        "cutoff": _HERTZ | NONE,
        "center": one_of("auto") | FLAG,
    }

    def __init__(
        self,
        rate: float = 100,
        *,
        target_rate: float = 100,
        cutoff: float | None = 35,
        center: bool | str = "auto",
    ) -> None:
        self.rate = rate
        self.target_rate = target_rate
        self.cutoff = cutoff
        self.center = center

    def fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Find the corpus mean and the range of each channel."""
        self._check_params()
        nyquist = min(self.rate, self.target_rate) / 2
        if self.cutoff is not None and not self.cutoff < nyquist:
            raise ValueError(
                f"cutoff={self.cutoff} Hz is too high for these rates. Keep it under {nyquist:g}."
            )
        batch = check_batch(self, X, reset=True, allow_nan=True)
        self._never_seen = np.isnan(batch.frames).all(axis=0)
        center = "auto" if self.center == "auto" else "always" if self.center else "never"
        settings = float(self.rate), float(self.target_rate), self.cutoff, center
        scaling = Scaling(
            *settings, *usual_range(batch.frames), *np.zeros((4, self.n_features_in_))
        )
        sequences = scaling.smooth(batch.split(batch.frames))

        # Where a sequence has one label, the differences between sequences are the signal.
        units = [np.concatenate(sequences)] if _one_label_each(batch, y) else sequences
        variances = observed_mean(np.concatenate([(x - observed_mean(x)) ** 2 for x in units]))
        dead = find_dead(sequences, variances, self.target_rate)
        if dead.any():
            warnings.warn(
                f"Channels {np.flatnonzero(dead).tolist()} (counted from 0) hold only faint noise, "
                "as a dead sensor does. They were made constant.",
                stacklevel=2,
            )
        dead |= np.fmin.reduce(batch.frames) == np.fmax.reduce(batch.frames)
        scaling = replace(
            scaling, precision=1 / np.where(dead | (variances == 0), np.inf, variances)
        )
        means = [scaling.level(x)[0] for x in sequences]
        scaling = replace(scaling, mean=observed_mean(np.array(means)))
        low, high = _range(np.concatenate([scaling.shift(x) for x in sequences]))
        self.mean_ = scaling.mean
        self.data_min_, self.data_max_ = np.where(dead, self.mean_, [low, high])
        self.scaling_ = replace(scaling, low=self.data_min_, high=self.data_max_)
        return self

    def _transform(self, X: Frames) -> Any:
        check_is_fitted(self)
        batch, scaling = check_batch(self, X, allow_nan=True), self.scaling_
        sequences = [scaling.shift(x) for x in scaling.smooth(batch.split(batch.frames))]
        frames = scaling.scale(np.concatenate(sequences)).astype(batch.frames.dtype)
        frames[:, self._never_seen] = 0
        offsets = offsets_of([len(x) for x in sequences])
        if isinstance(X, Segments) and scaling.rate != scaling.target_rate:
            X = _retimed(X, offsets, scaling.target_rate / scaling.rate)
        return Batch(frames, offsets, X).wrap(frames)

    def inverse_transform(self, X: Frames) -> Any:
        """Return frames to the input's units, at `target_rate` and without their offsets."""
        check_is_fitted(self)
        batch = check_output(X, self.n_features_in_)
        frames = batch.frames * (self.data_max_ - self.data_min_) + self.data_min_
        return batch.wrap(frames.astype(batch.frames.dtype))

    def __sklearn_tags__(self) -> Tags:
        return frame_tags(super().__sklearn_tags__())


def _one_label_each(batch: Batch, y: Any) -> bool:
    if isinstance(batch.source, Segments):
        return len(batch.source) <= len(batch.lengths)
    return not (y is None or is_one_sequence(batch.source) or np.ndim(next(iter(y), 0)))


def _range(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each channel's extremes, less a few far ones such as a filtered glitch leaves."""
    frames[:, np.isnan(frames).all(axis=0)] = 0
    least, low, high, most = np.nanquantile(frames, [0, _TAIL, 1 - _TAIL, 1], axis=0)
    margin = np.where(high > low, high - low, np.inf)
    return np.maximum(least, low - margin), np.minimum(most, high + margin)


def _retimed(X: Segments, offsets: np.ndarray, ratio: float) -> Segments:
    """Move the intervals to the new rate, keeping at least one frame in each."""
    result = copy.copy(X)
    lengths = np.diff(offsets)[X.sequence_index]
    starts, stops = np.rint(X.bounds * ratio).astype(np.int64).T
    starts = np.minimum(starts, lengths - 1)
    result.bounds = np.column_stack([starts, stops.clip(starts + 1, lengths)])
    result.offsets = offsets
    sources = [
        start + np.minimum(np.rint(np.arange(n) / ratio).astype(np.int64), stop - start - 1)
        for start, stop, n in zip(X.offsets, X.offsets[1:], np.diff(offsets), strict=False)
    ]
    result.covered = X.covered[np.concatenate(sources)] | (result.frame_intervals() >= 0)
    return result
