"""Atoms that explain the data as isolated events on a constant baseline.

Unlike a factoriser's, these atoms hold no background, so a spare one has nothing to explain.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from skprim._solvers.convolution import reconstruct
from skprim._solvers.starts import unit_atoms
from skprim.decomposition._coder import ConvolutiveCoder

# The L1 weight, in standard deviations of an atom's overlap with unrelated channels.
_THRESHOLD = 2.0
# A fit stops once a step adds less than this share of what it explains.
_TOL = 0.002
# An atom's values fade out below this many standard errors.
_NOISE = 2.0
# An atom's strongest moments weigh the same, or it would drift to a copy of the first.
_N_EQUAL = 3
_TINY = 1e-12


class EventFit(NamedTuple):
    atoms: np.ndarray
    baseline: np.ndarray
    residual: np.ndarray
    activations: np.ndarray

    @property
    def energies(self) -> np.ndarray:
        return np.sum(self.activations**2, axis=0)


class Recording:
    """Pieces of non-negative data as one array, with an atom's length of missing frames between."""

    def __init__(self, pieces: list[np.ndarray], n_lags: int) -> None:
        gap = np.full((n_lags, pieces[0].shape[1]), np.nan, np.float32)
        frames = np.concatenate(
            [gap, *(part for piece in pieces for part in (piece, gap))], dtype=np.float32
        )
        self.seen, self.n_lags = ~np.isnan(frames), n_lags
        self.frames = np.nan_to_num(frames, copy=False)
        self.counts = np.maximum(self.seen.sum(axis=0), 1).astype(np.float32)
        self.centred, self.means = self._centre(self.frames)
        self.variation, x, lags = _dot(self.centred, self.centred), self.centred, np.arange(n_lags)
        products = np.array([np.einsum("tc,tc->c", x[lag:], x[: len(x) - lag]) for lag in lags])
        self._autocovariance = np.where(lags, 2, 1)[:, None] * products / self.counts  # both signs

    def _centre(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `values` about their means, with 0 where the data are missing, and those means."""
        values = values * self.seen
        means = np.einsum("tc->c", values) / self.counts
        values -= means
        values *= self.seen
        return values, means

    def chance_variance(self, atoms: np.ndarray) -> np.ndarray:
        """Return the variance that each atom's overlap would have if channels were independent."""
        power = np.abs(np.fft.rfft(atoms, 2 * self.n_lags, axis=1)) ** 2
        overlaps = np.fft.irfft(power, axis=1)[:, : self.n_lags]
        return np.sum(overlaps * self._autocovariance, axis=(1, 2)).clip(0)

    def _activations(self, atoms: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        # Adding the overlap with the baseline to the penalty is subtracting it from the data.
        alpha = _THRESHOLD * np.sqrt(self.chance_variance(atoms)) + atoms.sum(axis=1) @ baseline
        coder = ConvolutiveCoder(atoms, alpha=alpha, tol=1e-3, n_jobs=1)
        return coder.transform(np.where(self.seen, self.frames, baseline))

    def _around(self, triggers: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Sum `values` up to an atom's length around each frame, weighted by each trigger."""
        n, stop = self.n_lags, len(values) - self.n_lags
        rows = n + np.flatnonzero(triggers[n:stop].any(axis=1))
        if 2 * len(rows) > len(values):  # slices need no copy
            sums = [triggers[n:stop].T @ values[n + lag : stop + lag] for lag in range(1 - n, n)]
        else:
            weights = triggers[rows].T
            sums = [weights @ values[rows + lag] for lag in range(1 - n, n)]
        return np.stack(sums, axis=1)

    def _cropped(self, wide: np.ndarray) -> np.ndarray:
        """Return the strongest `n_lags` of each, with a slight preference for centring it."""
        n = self.n_lags
        by_lag = sliding_window_view((wide**2).sum(axis=2), n, axis=1)
        starts = np.argmax(by_lag @ (1 + 0.05 * np.hanning(n + 2)[1:-1]), axis=1)
        atoms = np.take_along_axis(wide, (starts[:, None] + np.arange(n))[..., None], axis=1)
        return unit_atoms(atoms, wide.dtype)

    def propose(self, residual: np.ndarray, channels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return an atom of what goes with each of `channels` in `residual`, and how strongly."""
        wide = self._around(residual[:, channels], residual).clip(0)
        own = np.arange(len(channels)), slice(None), channels
        itself = wide[own] / np.maximum(wide[own].max(axis=1, keepdims=True), _TINY)
        wide[own] = 0
        strengths = np.sum(wide.astype(float) ** 4, axis=(1, 2))  # peaks count, and noise hardly
        wide /= np.maximum(wide.max(axis=(1, 2), keepdims=True), _TINY)
        wide[own] = itself
        return self._cropped(wide**2), strengths

    def fit(
        self, atoms: np.ndarray, baseline: np.ndarray, max_steps: int = 12, lead: float = 1.2
    ) -> EventFit:
        """Improve the atoms, each of which may slide to hold more of its pattern.

        No channel grows past `lead` times the next, or it would end up explaining only itself.
        """
        margins, before = (self.n_lags - 1 - self.n_lags // 2, self.n_lags // 2), np.inf
        for n_steps in range(max_steps + 1):
            H = self._activations(atoms, baseline)
            residual, baseline = self._centre(self.frames - _rebuild(H, atoms))
            baseline, errors = baseline.clip(0), np.einsum("tc,tc->c", residual, residual)
            loss, energies = errors.sum(), np.maximum(np.sum(H**2, axis=0), _TINY)
            if n_steps == max_steps or abs(before - loss) <= _TOL * (self.variation - loss):
                break
            wide, before = np.pad(atoms, ((0, 0), margins, (0, 0))), loss
            weights = np.minimum(H, strongest_moments(H, self.n_lags, _N_EQUAL)[-1])
            step = self._around(weights / np.maximum(np.sum(weights * H, axis=0), _TINY), residual)
            step[(wide == 0) & (step < 0)] = 0
            seen_by, change = _rebuild(weights, step), self._centre(_rebuild(H, step))[0]
            wide += _dot(seen_by, residual) / max(_dot(seen_by, change), _TINY) * step
            noise = _NOISE**2 * errors / self.counts / energies[:, None, None]
            wide = wide.clip(0) ** 3 / (wide**2 + noise + _TINY)
            norms = np.linalg.norm(wide, axis=1, keepdims=True) + _TINY
            atoms = self._cropped(wide * np.minimum(1, lead * np.sort(norms)[..., [-2]] / norms))
        return EventFit(atoms, baseline, residual, H)

    def cross_residual(self, fit: EventFit, groups: list[np.ndarray]) -> np.ndarray:
        """Return what is left when each group of channels is predicted from the others."""
        predicted = np.empty_like(self.frames)
        for hidden in groups:
            others = fit.atoms.copy()
            others[:, :, hidden] = 0
            H = self._activations(others, fit.baseline)
            predicted[:, hidden] = _rebuild(H, fit.atoms.take(hidden, axis=2))
        predicted = self._centre(predicted)[0]
        return self.centred - _slope(predicted, self.centred) * predicted  # undoes the shrinkage


def strongest_moments(values: np.ndarray, n_lags: int, count: int) -> np.ndarray:
    """Return each column's `count` highest values that lie half an atom's length or more apart."""
    left, columns, peaks = values.T.copy(), np.arange(values.shape[1])[:, None], []
    for _ in range(count):
        rows = left.argmax(axis=1)[:, None]
        peaks.append(left[columns, rows][:, 0])
        near = rows + np.arange(-(n_lags // 2), n_lags // 2 + 1)
        left[columns, near.clip(0, len(values) - 1)] = 0
    return np.array(peaks)


def is_one_moment(activations: np.ndarray, n_lags: int) -> np.ndarray:
    """Whether each atom has over half its squared activations within one atom's length."""
    squares = activations.astype(float) ** 2
    most = n_lags * uniform_filter1d(squares, n_lags, axis=0, mode="constant").max(axis=0)
    return most >= squares.sum(axis=0) / 2


def _rebuild(H: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    return reconstruct(H, atoms, np.array([0, len(H)]), atoms.shape[1] // 2)


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.einsum("tc,tc->t", first, second).sum(dtype=float))


def _slope(x: np.ndarray, y: np.ndarray) -> float:
    return max(_dot(x, y), 0) / max(_dot(x, x), _TINY)
