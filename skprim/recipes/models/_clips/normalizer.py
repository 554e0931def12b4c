"""Centring and scaling of a clip's features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_STEADY = (0.5, 1.5)  # variance between the classes' means, over that within a clip


@dataclass(frozen=True, eq=False)
class Normalizer:
    """Removes from a clip's features the share of their mean that tells only of the recording."""

    centering: float
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, clips: list[np.ndarray], y: np.ndarray) -> Normalizer:
        # Words differ in how they change, and held vowels in nothing but their means.
        means = np.array([x.mean(axis=0) for x in clips])
        between = np.var([means[y == code].mean(axis=0) for code in np.unique(y)], axis=0).sum()
        within = np.mean([x.var(axis=0).sum() for x in clips])
        centering = float(np.interp(between / max(within, 1e-30), _STEADY, (1, 0)))
        frames = np.concatenate([_with_slopes(x, centering) for x in clips])
        # A floor for values, and one for slopes, so that a still channel's noise stays small.
        deviations = frames.std(axis=0).reshape(2, -1)
        scale = np.maximum(deviations, 0.05 * deviations.max(axis=1, keepdims=True)).ravel()
        return cls(centering, frames.mean(axis=0), np.where(scale > 0, scale, 1))

    def apply(self, x: np.ndarray) -> np.ndarray:
        return ((_with_slopes(x, self.centering) - self.mean) / self.scale).astype(np.float32)


def _with_slopes(x: np.ndarray, centering: float) -> np.ndarray:
    slopes = np.gradient(x, axis=0) if len(x) > 1 else 0 * x
    return np.hstack([x - centering * x.mean(axis=0), slopes])
