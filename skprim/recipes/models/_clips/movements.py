"""Clips of trajectories: where the movement is, and copies as other people would make them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from skprim._utils.resampling import bridge_gaps
from skprim.features._scaling import Scaling
from skprim.features._trajectories import TrajectoryPreprocessor
from skprim.recipes.models._clips.spans import EDGE, main_span, retimed

_CUTOFF = 35.0
_REST = 0.2  # of the training clips' usual top speed
_STEP = np.repeat([-1, 1], 3) / 9  # a slope over six frames, which averages noise away


@dataclass(frozen=True, eq=False)
class Movements:
    """Works on trajectories scaled to [0, 1], at 100 frames a second."""

    scaling: Scaling
    rest_speed: float

    @classmethod
    def fit(cls, clips: list[np.ndarray], y: np.ndarray, rate: float) -> Movements:
        cutoff = _CUTOFF if rate > 2 * _CUTOFF else None
        scaling = TrajectoryPreprocessor(rate, cutoff=cutoff).fit(clips, y).scaling_
        tops = [_speed(cls(scaling, 0).prepare(x)).max() for x in clips]
        # A slow class, or a held posture, must not count as rest.
        slowest = min(np.median(np.compress(y == label, tops)) for label in np.unique(y))
        return cls(scaling, float(_REST * slowest))

    def prepare(self, frames: np.ndarray) -> np.ndarray:
        x = self.scaling.apply(frames)
        return np.nan_to_num(bridge_gaps(x, np.isnan(x)), nan=0.5)

    def find(self, x: np.ndarray) -> slice | None:
        """Return the frames less any long rest at either end."""
        speed = _speed(x)
        span = main_span(np.minimum(speed, self.rest_speed) + 1e-9, self.rest_speed)
        if span is None:
            return None
        stop = span.stop if len(x) - span.stop > EDGE else len(x)
        return slice(span.start if span.start > EDGE else 0, stop)

    def features(self, x: np.ndarray) -> np.ndarray:
        return x

    def voices(self, x: np.ndarray) -> list[np.ndarray]:
        return []

    def copy(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the clip with another pace and size, and its sensors placed a little otherwise."""
        x, depth, n_channels = retimed(x, rng), rng.uniform(0, 1.5), x.shape[1]
        mixing = rng.normal(0, 0.25 * depth / n_channels**0.5, (n_channels, n_channels))
        mixing += np.diag(np.exp(rng.normal(0, 0.15 * depth, n_channels)))
        mean = x.mean(axis=0)
        offset = mean + rng.normal(0, 0.03 * depth, n_channels)
        return (x - mean) @ mixing + offset + rng.normal(0, 0.01 * depth, x.shape)

    def nothing(self, like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return sensor noise about some position."""
        noise = rng.normal(0, 10 ** -rng.uniform(0.5, 2), like.shape)
        return (rng.random(like.shape[1]) + noise).clip(0, 1)


def _speed(x: np.ndarray) -> np.ndarray:
    return np.linalg.norm(ndimage.correlate1d(x, _STEP, axis=0), axis=1)
