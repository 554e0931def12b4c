"""Copies of an atom at several speeds. Stretching is a fixed non-negative linear map."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from skprim._solvers.convolution import anchor_lag


def resampling(speed: float, places: np.ndarray, n_lags: int) -> np.ndarray:
    """Return the matrix that reads an atom at `places`, averaging over what a fast copy skips."""
    width = max(speed, 1.0)
    reach = np.arange(-math.ceil(width), math.ceil(width) + 1)

    def weights(distances: np.ndarray) -> np.ndarray:
        return np.maximum(1 - abs(distances) / width, 0)

    totals = weights(places[:, None] % 1 - reach).sum(axis=1, keepdims=True)
    return weights(places[:, None] - np.arange(n_lags)) / totals


class Stretch:
    """From atoms to the dictionary of their copies, atom by atom, and back. Anchors stay put."""

    def __init__(self, speeds: Sequence[float] | None, shape: tuple[int, ...], lag: int) -> None:
        n_atoms, n_lags, n_features = shape
        self.speeds = np.array([1.0] if speeds is None else speeds, float)
        self.count, self.maps, self.lag = len(self.speeds), None, lag
        if speeds is not None:
            self.lag, after = (math.ceil(n / self.speeds.min()) for n in (lag, n_lags - 1 - lag))
            steps = np.arange(-self.lag, 1 + (self.lag if lag == n_lags // 2 else after))
            self.maps = np.array([resampling(v, lag + v * steps, n_lags) for v in self.speeds])
            n_lags = len(steps)
        self.shape = (n_atoms * self.count, n_lags, n_features)

    def expand(self, atoms: np.ndarray) -> np.ndarray:
        if self.maps is None:
            return atoms
        copies = np.einsum("sut,ktf->ksuf", self.maps.astype(atoms.dtype), atoms)
        return copies.reshape(-1, *copies.shape[2:])

    def reduce(self, values: np.ndarray) -> np.ndarray:
        """The adjoint of `expand`: from a gradient by the copies to one by the atoms."""
        if self.maps is None:
            return values
        by_speed = values.reshape(-1, self.count, *values.shape[1:])
        return np.einsum("sut,ksuf->ktf", self.maps.astype(values.dtype), by_speed)

    def fold(self, values: np.ndarray) -> np.ndarray:
        """Add up one value per copy, for each atom."""
        return values.reshape(-1, self.count).sum(axis=1)

    def columns(self, atoms: np.ndarray) -> np.ndarray:
        """Return the numbers of these atoms' copies."""
        return (atoms[:, None] * self.count + np.arange(self.count)).ravel()

    def hessian(self, by_lag: np.ndarray) -> np.ndarray:
        """From the copies' Gram table, ``[copy, shift, copy]``, to the atoms' whole Hessian."""
        assert self.maps is not None
        _, n_long, n_lags = self.maps.shape
        n_atoms, lags = len(by_lag) // self.count, np.arange(n_long)
        table = by_lag.reshape(n_atoms, self.count, -1, n_atoms, self.count)
        maps, hessian = (
            self.maps.astype(by_lag.dtype),
            np.zeros((n_atoms, n_lags) * 2, by_lag.dtype),
        )
        for s, r in np.ndindex(self.count, self.count):
            block = table[:, s, :, :, r].swapaxes(1, 2)[:, :, n_long - 1 - lags[:, None] + lags]
            hessian += (maps[s].T @ block @ maps[r]).swapaxes(1, 2)
        return hessian.reshape(n_atoms * n_lags, -1)


def stretch(atoms: np.ndarray, speeds: Sequence[float] | None, anchor: str) -> np.ndarray:
    """Return each atom's copy at each speed, as high as the atom."""
    return Stretch(speeds, atoms.shape, anchor_lag(anchor, atoms.shape[1])).expand(atoms)
