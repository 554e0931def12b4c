"""What a solver is asked to minimise, on what data."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from skprim._kernels.blocks import bridge_gaps, observed_moments
from skprim._solvers.blocks import Block, Layout, observed, read_only
from skprim._solvers.convolution import Convolution
from skprim._solvers.spectral import fft_wins
from skprim._utils.arrays import concatenated_ranges
from skprim._utils.threads import Threads


@dataclass(frozen=True)
class Objective:
    """A beta divergence and the penalties on the activations, in the data's own units."""

    beta: float = 2.0
    alpha: Any = 0.0  # a number, or one per atom
    smoothness: Any = 0.0  # likewise
    orthogonality: float = 0.0
    multiplicative: bool = False
    censors_gaps: bool = False  # see gaps.censored

    def for_atoms_over(self, norms: np.ndarray) -> Objective:
        """Return the same objective for atoms divided, and activations multiplied, by `norms`."""
        return replace(self, alpha=self.alpha / norms, smoothness=self.smoothness / norms**2)


class Problem:
    """Sequences to factorise, scaled so that float32 neither overflows nor underflows.

    Solvers see the data times `gains`, one per sequence, and their activations are in those units.
    `gain` is numbers, "shared" for one from all the data, or "own" for one from each.
    """

    def __init__(
        self,
        X: np.ndarray,
        offsets: np.ndarray,
        shape: tuple[int, ...],
        lag: int,
        objective: Objective,
        threads: Threads,
        gain: Any = "own",
    ) -> None:
        self.X, self.offsets, self.shape, self.lag = read_only(X), offsets, shape, lag
        self.objective, self.threads, self.lengths = objective, threads, np.diff(offsets)
        self.counts, sums, squares = observed_moments(self.X, offsets).T
        if isinstance(gain, str):
            pooled = (self.counts, squares) if gain == "own" else (self.counts.sum(), squares.sum())
            gain = _inverse_rms(*pooled)
        self.gains = np.full(len(self.lengths), gain, float)
        self.has_gaps = bool((self.counts < self.lengths * X.shape[1]).any())
        self._bridges_gaps = False
        self.means = self.gains * sums / np.maximum(self.counts, 1)
        self.energies = self.gains**2 * squares
        self.alpha = np.broadcast_to(objective.alpha, shape[:1]).astype(X.dtype)
        self.alpha_factors = self.gains ** (objective.beta - 1)
        self.smoothness = np.broadcast_to(objective.smoothness, shape[:1]).astype(X.dtype)
        self.smoothness_factors = self.gains ** (objective.beta - 2)
        self.is_smooth = bool(self.smoothness.any())
        # An FFT's rounding depends on a sequence's neighbours, so sequences share no FFT's block.
        pack = not fft_wins(shape, 1e5)
        self.is_plain = not (self.alpha.any() or self.is_smooth or objective.orthogonality)
        self.is_dense = self.is_plain and not objective.multiplicative
        n_lags = shape[1]
        self.suits_lanes = self.is_dense and n_lags <= 32 and pack
        if objective.beta == 1:  # its sweeps in lanes hold four windows, which must fit the cache
            self.suits_lanes &= n_lags * shape[2] <= min(1024, 64 * shape[0])
        run = max(1, 2 * (n_lags - 1)) if self.suits_lanes else 1
        self.layout = Layout(offsets, shape, lag, pack, run)
        self.everything = np.ones(len(self.lengths), bool)

    @cached_property
    def colours(self) -> list[list[Block]]:
        return self.layout.colours(self.everything)

    @cached_property
    def observed_shares(self) -> np.ndarray:
        """For each frame, the share of its sequence's values that were observed."""
        shares = (self.counts / (self.lengths * self.X.shape[1])).astype(self.X.dtype)
        return read_only(np.repeat(shares, self.lengths)[:, None])

    @cached_property
    def peaks(self) -> np.ndarray:
        """Each sequence's largest scaled value per channel, or in any for an empty channel."""
        peaks = np.fmax.reduceat(self.X, self.offsets[:-1]) * self.gains[:, None]
        overall = np.fmax.reduce(peaks, axis=1, keepdims=True)
        return np.where(np.isnan(peaks), overall, peaks).astype(self.X.dtype)

    @cached_property
    def negligible(self) -> np.ndarray:
        """Each sequence's loss at which a fit is as good as exact: 1% of a constant model's."""
        variation = self.energies - self.counts * self.means**2
        return 0.005 * np.maximum(variation, 1e-4 * self.energies)

    def part(self, first: int, last: int, threads: Threads) -> Problem:
        """Return the same problem on a run of its sequences."""
        offsets = self.offsets[first : last + 1]
        X, gains = self.X[offsets[0] : offsets[-1]], self.gains[first:last]
        return Problem(
            X, offsets - offsets[0], self.shape, self.lag, self.objective, threads, gains
        )

    def excerpt(self, n_frames: int) -> Problem:
        """Return the same problem on about `n_frames`, in evenly spaced stretches."""
        starts, length = np.arange(16) * len(self.X) // 16, n_frames // 16
        rows = concatenated_ranges(starts, np.full(16, length))
        cuts = np.union1d(np.flatnonzero(np.isin(rows, self.offsets)), np.arange(17) * length)
        return Problem(
            self.X[rows], cuts, self.shape, self.lag, self.objective, self.threads, self.gains[0]
        )

    def with_alpha(self, alpha: float) -> Problem:
        """Return the same problem with this L1 weight, given in the solver's units."""
        objective = replace(self.objective, alpha=alpha / self.alpha_factors[0])
        return Problem(
            self.X, self.offsets, self.shape, self.lag, objective, self.threads, self.gains
        )

    def convolution(self, atoms: np.ndarray) -> Convolution:
        # An FFT's rounding errors would swamp small values that the solver divides by.
        correlates = not self.objective.multiplicative
        return Convolution(atoms, correlates, correlates and self.objective.beta == 2)

    def data(self, block: Block) -> np.ndarray:
        data = block.frames(self.X, self.gains)
        if self._bridges_gaps:
            bridge_gaps(data, block.pieces, self.means, block.n_lags, self.lag)
        return data

    def bridged(self) -> Problem:
        """Return the same problem with its gaps filled by interpolation."""
        other = copy.copy(self)
        other.has_gaps, other._bridges_gaps = False, True
        return other

    def per_sequence(self, function: Callable[[Block], Any], blocks: list[Block]) -> np.ndarray:
        """Run `function` on the blocks in threads, and add up its per-piece values."""
        return self.layout.per_sequence(blocks, self.threads.map(function, blocks))

    def by_rows(self, function: Callable[[slice], Any]) -> None:
        """Run `function` on runs of rows that cover the data, in threads."""
        step = 2**19 // self.shape[0] + 1
        self.threads.map(function, [slice(i, i + step) for i in range(0, len(self.X), step)])

    def shares(self, atoms: np.ndarray, H: np.ndarray) -> np.ndarray:
        """Return the inner product of the data with each atom's part, over the data's energy."""
        convolution = self.convolution(atoms)

        def overlap(block: Block) -> np.ndarray:
            overlaps = convolution.correlate(observed(self.data(block)))[block.owned]
            return np.einsum("nk,nk->k", overlaps, block.rows_to_read(H)[block.owned])

        found = np.sum(self.threads.map(overlap, self.layout.blocks), axis=0, dtype=float)
        return np.maximum(found, 0) / (self.energies.sum() or 1)

    def to_data_units(self, H: np.ndarray, norms: np.ndarray) -> np.ndarray:
        """Undo the gains, in place, on activations that were found for atoms over `norms`."""
        levels = np.repeat((1 / self.gains).astype(H.dtype), self.lengths)[:, None]

        def restore(rows: slice) -> None:
            H[rows] /= norms.astype(H.dtype)
            H[rows] *= levels[rows]

        self.by_rows(restore)
        return H


def _inverse_rms(counts: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(squares > 0, counts, 1) / np.where(squares > 0, squares, 1))
