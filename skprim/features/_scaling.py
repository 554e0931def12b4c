"""The fitted preprocessing of trajectories, as a model file can hold it."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skprim._utils.arrays import observed_mean
from skprim._utils.resampling import bridge_gaps, resample
from skprim.features._sensors import WILD_WARNING, movement, without_wild

_FILTER_ORDER = 5
_MOVING_SECONDS = (0.5, 1.2)  # the mean of less movement is its content; of more, its offset
_OTHER_ORIGIN = 1.5  # radii; no content takes a mean this far


@dataclass(frozen=True, eq=False)
class Scaling:
    """A fitted `TrajectoryPreprocessor`, as plain values. The arrays have one per channel."""

    rate: float
    target_rate: float
    cutoff: float | None
    center: str  # "auto", "always" or "never"
    median: np.ndarray
    radius: np.ndarray  # how far ordinary values lie from the median
    precision: np.ndarray  # 1 / variance, by which movement is measured; 0 if dead
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def apply(self, x: np.ndarray) -> np.ndarray:
        """Preprocess one sequence."""
        return self.scale(self.shift(self.smooth([x])[0])).astype(x.dtype)

    @cached_property
    def _sections(self) -> np.ndarray:
        from scipy.signal import butter  # slow to import

        return butter(_FILTER_ORDER, self.cutoff, fs=self.rate, output="sos")

    def smooth(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        """Bridge wild values, filter and resample."""
        from scipy.signal import sosfiltfilt

        result, n_wild = [], 0
        for sequence in sequences:
            x, count = without_wild(sequence.astype(np.float64), self.median, self.radius)
            n_wild += count
            # Filtering about one of its values keeps a constant channel exactly constant.
            origin = np.fmin.reduce(x)
            x = x - origin
            if self.cutoff is not None:
                missing = np.isnan(x)
                padding = min(len(x) - 1, round(3 * self.rate / self.cutoff))
                x = sosfiltfilt(self._sections, bridge_gaps(x, missing), axis=0, padlen=padding)
                x[missing] = np.nan
            result.append(resample(x, self.rate, self.target_rate) + origin)
        if n_wild:
            warnings.warn(WILD_WARNING.format(n_wild), stacklevel=2)
        return result

    def level(self, x: np.ndarray) -> tuple[np.ndarray, float]:
        """Return a smoothed sequence's mean, and the share of it that is taken for an offset."""
        plain = observed_mean(x, np.nan)
        if self.center != "auto":
            return plain, float(self.center == "always")
        weights = movement(x, self.precision, self.target_rate)[:, None]
        totals = (weights * ~np.isnan(x)).sum(axis=0)
        mean = np.divide(np.nansum(weights * x, axis=0), totals, out=plain, where=totals > 0)
        return mean, float(np.interp(weights.sum() / self.target_rate, _MOVING_SECONDS, (0, 1)))

    def shift(self, x: np.ndarray) -> np.ndarray:
        """Remove a smoothed sequence's offset."""
        mean, share = self.level(x)
        moved = (self.center == "auto") & (abs(mean - self.median) > _OTHER_ORIGIN * self.radius)
        return x - np.where(moved, 1, share) * (mean - self.mean)

    def scale(self, x: np.ndarray) -> np.ndarray:
        """Map the training range to [0, 1]."""
        span = self.high - self.low
        return ((x - self.low) / np.where(span > 0, span, np.inf)).clip(0, 1)
