"""What a solver is asked to minimise, on what data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from skprim._kernels.blocks import add_moments
from skprim._solvers import losses
from skprim._solvers.blocks import Block, Layout, read_only
from skprim._solvers.convolution import Convolution
from skprim._solvers.gaps import guess_gaps
from skprim._solvers.methods import choose_method
from skprim._solvers.speeds import Stretch
from skprim._utils.arrays import observed_mean
from skprim._utils.threads import Threads


@dataclass(frozen=True)
class Objective:
    """A beta divergence and the penalties on the activations, in the data's own units."""

    beta: float = 2.0
    alpha: Any = 0.0  # a number, or one per atom
    smoothness: Any = 0.0  # likewise
    orthogonality: float = 0.0
    multiplicative: bool = False
    guard: float = 0.0  # the weight of a KL term, for data of unit root mean square
    sparseness: float | None = None  # Hoyer's, as a constraint
    speeds: tuple[float, ...] | None = None  # of each atom's copies

    @property
    def is_plain(self) -> bool:
        """Whether there is no penalty."""
        return not (np.any(self.alpha) or np.any(self.smoothness) or self.orthogonality)

    def for_atoms_over(self, norms: np.ndarray) -> Objective:
        """Return the same objective for atoms divided, and activations multiplied, by `norms`."""
        return replace(self, alpha=self.alpha / norms, smoothness=self.smoothness / norms**2)

    def reordered(self, order: np.ndarray) -> Objective:
        """Return the same objective, with penalties per atom, for the atoms in another order."""
        return replace(self, alpha=self.alpha[order], smoothness=self.smoothness[order])


class Problem:
    """Sequences to factorise, scaled so that float32 neither overflows nor underflows.

    Solvers see the data times `gains`, one per sequence, and their activations are in those units.
    `gain` is numbers, "shared" for one from all the data, or "own" for one from each.
    `X` holds guesses in its gaps, and `doubts` marks them; `profile` is as for `guess_gaps`.
    `shape` and `lag` are the atoms'; the attributes so named are those of their stretched copies.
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
        profile: np.ndarray | None = None,
        doubts: np.ndarray | None = None,
    ) -> None:
        self.X, self.offsets, self.atom_shape, self.atom_lag = read_only(X), offsets, shape, lag
        self.stretch = Stretch(objective.speeds, shape, lag)
        self.shape, self.lag = shape, lag = self.stretch.shape, self.stretch.lag
        self.objective, self.threads, self.lengths = objective, threads, np.diff(offsets)
        self.counts, self.doubts = self.lengths * X.shape[1], doubts
        sums, squares = self.moments(offsets)
        if np.isnan(squares).any():
            profile = observed_mean(X) if profile is None else profile
            guessed, self.doubts = guess_gaps(X, offsets, profile)
            self.X = read_only(np.maximum(guessed, 0, out=guessed))
            sums, squares = self.moments(offsets)
        if isinstance(gain, str):
            pooled = (self.counts, squares) if gain == "own" else (self.counts.sum(), squares.sum())
            gain = _inverse_rms(*pooled)
        self.gains = np.full(len(self.lengths), gain, float)
        self.channel_means = sums * (self.gains / self.lengths)[:, None]
        self.means = self.channel_means.mean(axis=1)
        self.energies = self.gains**2 * squares
        self.alpha = np.broadcast_to(objective.alpha, shape[:1]).astype(X.dtype)
        self.alpha_factors = self.gains ** (objective.beta - 1)
        self.smoothness = np.broadcast_to(objective.smoothness, shape[:1]).astype(X.dtype)
        self.smoothness_factors = self.gains ** (objective.beta - 2)
        self.is_smooth = bool(self.smoothness.any())
        self.method = choose_method(objective, shape, len(X))
        self.is_dense = objective.is_plain and not objective.multiplicative
        run = max(1, 2 * (shape[1] - 1)) if self.method.activations == "lanes" else 1
        self.layout = Layout(offsets, shape, lag, run=run)
        self.everything = np.ones(len(self.lengths), bool)

    def moments(self, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the channels' sums, and the sum of squares, between each two `cuts`."""
        sums, squares = np.zeros((len(cuts) - 1, self.X.shape[1])), np.zeros(len(cuts) - 1)
        add_moments(self.X, cuts, sums, squares)
        return sums, squares

    @cached_property
    def colours(self) -> list[list[Block]]:
        return self.layout.colours(self.everything)

    @cached_property
    def variances(self) -> np.ndarray:
        """Each sequence's mean square about its channels' means; never quite 0."""
        squares = self.energies / self.counts
        return np.maximum(squares - np.mean(self.channel_means**2, axis=1), 1e-4 * squares + 1e-30)

    @cached_property
    def step_shares(self) -> np.ndarray:
        """How far a sweep should go towards each coordinate's optimum, for each sequence.

        Atoms overlap most where the data ride on an offset. Full steps from left to right then
        give to the first what all should share.
        """
        return np.minimum(0.65 + 0.7 * self.variances * self.counts / (self.energies + 1e-30), 1)

    @cached_property
    def negligible(self) -> np.ndarray:
        """Each sequence's loss at which a fit is as good as exact: 1% of a constant model's."""
        variation = self.energies - self.counts * self.means**2
        return 0.005 * np.maximum(variation, 1e-4 * self.energies)

    @cached_property
    def variations(self) -> np.ndarray:
        """Each sequence's loss under its channels' means: what there is to explain."""
        beta, guard = self.objective.beta, self.objective.guard
        means = np.maximum(self.channel_means, losses.ZERO * (beta <= 0)).astype(self.X.dtype)

        def loss(block: Block) -> np.ndarray:
            model = means[block.sequences][block.piece_of_frames()]
            return block.sum_frames(losses.frame_losses(self.data(block), model, beta, guard))

        found = self.counts * self.variances / 2
        if beta != 2:
            found = np.maximum(self.per_sequence(loss, self.layout.blocks), 5e-5 * self.energies)
        return np.maximum(found, self.negligible)

    def tolerance(self, tol: float, objectives: Any, sequences: Any = slice(None)) -> Any:
        """Return the gain that no longer matters for each of the `sequences`; for None, for all.

        It lowers the error, the objective's root, by `tol` times the root of the variation.
        """
        variation = self.variations.sum() if sequences is None else self.variations[sequences]
        # Below this, a fit is as good as exact. Activations are looked at, so they go further.
        exact = min(100 * tol, 0.1 if sequences is None else 0.003) ** 2 * variation
        least = np.maximum(objectives, exact)
        # A multiplicative iteration gains a tenth as much as one of coordinate descent.
        scale = 0.2 if self.objective.multiplicative else 2
        if not self.objective.is_plain:  # a penalised objective cannot vanish, so it sets the scale
            return scale * tol * least
        return scale * tol * np.sqrt(least * np.maximum(objectives, variation))

    def variant(self, **changes: Any) -> Problem:
        """Return a problem of a fit with some of its arguments changed."""
        arguments = {
            "X": self.X, "offsets": self.offsets, "shape": self.atom_shape, "lag": self.atom_lag,
            "objective": self.objective, "threads": self.threads, "gain": self.gains[0],
            "doubts": self.doubts,
        }  # fmt: skip
        return Problem(**arguments | changes)

    def with_alpha(self, alpha: float) -> Problem:
        """Return the same problem with this L1 weight on unit copies, in the solver's units."""
        weights = alpha / np.sqrt(np.tile(self.stretch.speeds, self.atom_shape[0]))
        return self.variant(
            objective=replace(self.objective, alpha=weights / self.alpha_factors[0])
        )

    def convolution(self, atoms: np.ndarray) -> Convolution:
        return Convolution(self.stretch.expand(atoms))

    def data(self, block: Block) -> np.ndarray:
        return block.frames(self.X, self.gains)

    def per_sequence(self, function: Callable[[Block], Any], blocks: list[Block]) -> np.ndarray:
        """Run `function` on the blocks in threads, and add up its per-piece values."""
        return self.layout.per_sequence(blocks, self.threads.map(function, blocks))

    def by_rows(self, function: Callable[[slice], Any]) -> None:
        """Run `function` on runs of rows that cover the data, in threads."""
        step = 2**19 // self.shape[0] + 1
        self.threads.map(function, [slice(i, i + step) for i in range(0, len(self.X), step)])

    def reorder(self, H: Any, columns: np.ndarray) -> Any:
        """Return ``H[:, columns]``, in place if it is dense."""
        if sparse.issparse(H):
            return H[:, columns].sorted_indices()
        self.by_rows(lambda rows: np.copyto(H[rows], H[rows].take(columns, axis=1)))
        return H

    def to_data_units(self, H: Any, norms: np.ndarray) -> Any:
        """Undo the gains, in place, on activations that were found for atoms over `norms`."""
        levels, norms = (
            np.repeat(1 / self.gains, self.lengths).astype(H.dtype),
            norms.astype(H.dtype),
        )
        if sparse.issparse(H):
            H.data /= norms[H.indices]
            H.data *= np.repeat(levels, np.diff(H.indptr))
            return H

        def restore(rows: slice) -> None:
            H[rows] /= norms
            H[rows] *= levels[rows, None]

        self.by_rows(restore)
        return H


def _inverse_rms(counts: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(squares > 0, counts, 1) / np.where(squares > 0, squares, 1))
