"""Atoms for given activations.

Each method sums statistics over the blocks and then steps.

The penalties on the activations are those of unit-norm atoms, so an atom's norm multiplies them.
That is a ridge on the atom, and rescaling afterwards changes nothing.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from skprim._kernels.simd import aligned_zeros
from skprim._kernels.updates import add_sparse_gram, column_moments, descend_atoms
from skprim._solvers import gaps, losses, penalties
from skprim._solvers.blocks import Block, frame_buffer, observed
from skprim._solvers.convolution import SPARSE, Convolution, add_window_sums, density
from skprim._solvers.problem import Problem

_GRAM_VALUES = 2**25


@dataclass
class Survey:
    """What one pass over the data finds out about a factorisation."""

    loss: float
    overlap: float  # the cross-orthogonality penalty
    sums: np.ndarray  # of each atom's activations
    squares: np.ndarray
    roughness: np.ndarray
    worst: list[tuple[float, int]] = field(default_factory=list)  # (loss, frame), one per block

    def objective(self, problem: Problem) -> float:
        l1 = problem.alpha_factors[0] * (problem.alpha * self.sums).sum()
        return self.loss + self.overlap + l1 + self._smoothness(problem).sum() / 2

    def ridge(self, problem: Problem) -> np.ndarray:
        l1 = problem.alpha_factors[0] * problem.alpha * self.sums
        return l1 + self._smoothness(problem)

    def _smoothness(self, problem: Problem) -> np.ndarray:
        return problem.smoothness_factors[0] * problem.smoothness * self.roughness


class AtomStep:
    """The statistics that a step on the atoms needs: `first` and `second`, a row per atom."""

    first: np.ndarray
    second: np.ndarray
    ridge: np.ndarray
    n_repeats = 1

    def __init__(self, n_fixed: int) -> None:
        self.n_fixed = n_fixed

    def collect(
        self,
        problem: Problem,
        atoms: np.ndarray,
        H: np.ndarray,
        norms: np.ndarray | None = None,
        survey_only: bool = False,
    ) -> Survey:
        """Pass over the data. With `survey_only`, no step may follow."""
        convolution, blocks = problem.convolution(atoms), problem.layout.blocks
        n_atoms, width = len(atoms), self._second_width(atoms)
        # A fixed number of partial sums, so that rounding does not depend on the threads.
        n_parts = min(len(blocks), int(np.clip(2**23 // (n_atoms * width), 2, 12)))

        def sum_part(part: int) -> tuple[np.ndarray, np.ndarray, list]:
            first, second = np.zeros_like(convolution.flat), aligned_zeros(n_atoms, width, H.dtype)
            found = [
                self._add_block(
                    problem, convolution, block, H, norms, None if survey_only else (first, second)
                )
                for block in blocks[part::n_parts]
            ]
            return first, second, found

        firsts, seconds, found = zip(*problem.threads.map(sum_part, range(n_parts)), strict=True)
        loss, overlap, moments, worst = zip(*(each for part in found for each in part), strict=True)
        survey = Survey(sum(loss), sum(overlap), *sum(moments), list(worst))  # type: ignore[misc, call-arg]
        self.first = sum(firsts)[:, : convolution.size].reshape(atoms.shape)  # type: ignore[index]
        self.second = sum(seconds)[:, :width].reshape(n_atoms, atoms.shape[1], -1)  # type: ignore[index]
        self.ridge = survey.ridge(problem).astype(H.dtype)
        return survey

    def _add_block(
        self,
        problem: Problem,
        convolution: Convolution,
        block: Block,
        H: np.ndarray,
        norms: np.ndarray | None,
        sums: tuple[np.ndarray, np.ndarray] | None,
    ) -> tuple[float, float, np.ndarray, tuple[float, int]]:
        data, local, owned = problem.data(block), block.rows(H), block.owned
        model = convolution.synthesize(local, density(local) < SPARSE)
        data = gaps.censored(problem, block, data, model)
        if sums is None:
            frame_losses = losses.frame_losses(data, model, problem.objective.beta)
        else:
            frame_losses = self._add_data(problem, block, data, model, local, *sums)
        overlap = 0.0
        if norms is not None:
            rivals = problem.objective.orthogonality * penalties.rival_activity(block, local, norms)
            frames = observed(data)[owned.start :]
            gradient = np.zeros_like(convolution.flat)
            add_window_sums(rivals[owned].astype(H.dtype), frames, block.n_lags, gradient)
            overlap = float(np.sum(gradient * convolution.flat))
            if sums is not None:
                self._add_linear(gradient, *sums)
        moments = np.zeros((3, H.shape[1]))
        moments[:2] = column_moments(local[owned])
        if problem.is_smooth:
            moments[2] = penalties.squared_steps(block, local)[owned].sum(axis=0)
        loss = float(block.sum_frames(frame_losses).sum())
        return loss, overlap, moments, block.worst_frame(frame_losses)

    def _second_width(self, atoms: np.ndarray) -> int:
        raise NotImplementedError

    def _add_data(
        self,
        problem: Problem,
        block: Block,
        data: np.ndarray,
        model: np.ndarray,
        H: np.ndarray,
        first: np.ndarray,
        second: np.ndarray,
    ) -> np.ndarray:
        """Add a block's statistics, and return its frames' losses."""
        raise NotImplementedError

    def _add_linear(self, gradient: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
        """Add a penalty that is linear in the atoms."""
        raise NotImplementedError

    def step(self, problem: Problem, atoms: np.ndarray) -> np.ndarray:
        """Return better atoms."""
        raise NotImplementedError

    def forget(self, which: np.ndarray) -> None:
        """Restate the statistics for atoms that were replaced and have no activations."""
        self.first[which] = self.second[which] = self.ridge[which] = 0

    def extrapolate(self, last: np.ndarray, atoms: np.ndarray, momentum: float) -> np.ndarray:
        """Carry `atoms` further along the move from `last`."""
        return np.maximum(atoms + momentum * (atoms - last), 0)


class GradientOnly(AtomStep):
    """Minus the Frobenius loss's gradient (`first`), and nothing else."""

    def _second_width(self, atoms: np.ndarray) -> int:
        return atoms.shape[1]

    def _add_data(self, problem, block, data, model, H, first, second):  # type: ignore[no-untyped-def]
        residual, frame_losses = losses.pull_and_losses(data, model, 2)
        add_window_sums(H[block.owned], residual[block.owned.start :], block.n_lags, first)
        return frame_losses


class GramStep(GradientOnly):
    """Least squares from the gradient (`first`) and the lagged Gram matrix (`second`).

    The Gram matrix also counts missing values and frames past the ends. It therefore bounds the
    true curvature from above: steps never raise the loss, and stop at the true optimum.
    """

    def _second_width(self, atoms: np.ndarray) -> int:
        return atoms.shape[0] * atoms.shape[1]

    def _add_data(self, problem, block, data, model, H, first, second):  # type: ignore[no-untyped-def]
        owned, n_lags = block.owned, block.n_lags
        if density(H) < SPARSE / 4:
            add_sparse_gram(H, owned.start, owned.stop, n_lags, second)
        else:
            add_window_sums(H[owned], H[owned.start :], n_lags, second)
        return super()._add_data(problem, block, data, model, H, first, second)

    def _add_linear(self, gradient: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
        first -= gradient

    def step(self, problem: Problem, atoms: np.ndarray) -> np.ndarray:
        n_atoms, n_lags, n_features = atoms.shape
        size = n_lags * n_atoms
        descent = aligned_zeros(n_features, size, atoms.dtype)
        descent[:, :size] = self.first.T.reshape(n_features, size)
        table = frame_buffer(n_atoms, (2 * n_lags - 1) * n_atoms, atoms.dtype)
        by_lag = table.reshape(n_atoms, -1, n_atoms)
        by_lag[:, :n_lags], by_lag[:, n_lags:] = self.second[:, ::-1], self.second.T[:, 1:]
        values = atoms.T.reshape(n_features, size).copy()
        # As many passes as cost about one pass over the data.
        n_passes = int(np.clip(len(problem.X) // (2 * size), 2, 20))
        chunk = max(1, 2**24 // (n_passes * size**2))

        def descend(first: int) -> None:
            rows = slice(first, first + chunk)
            descend_atoms(
                values[rows], descent[rows], table, self.ridge, n_lags, self.n_fixed, n_passes
            )

        problem.threads.map(descend, range(0, n_features, chunk))
        return np.ascontiguousarray(values.reshape(atoms.T.shape).T)

    def forget(self, which: np.ndarray) -> None:
        super().forget(which)
        self.second[:, :, which] = 0


class MultiplicativeStep(AtomStep):
    """A multiplicative update from the gradient's negative (`first`) and positive parts."""

    def _second_width(self, atoms: np.ndarray) -> int:
        return atoms.shape[1] * atoms.shape[2]

    def _add_data(self, problem, block, data, model, H, first, second):  # type: ignore[no-untyped-def]
        beta, owned, n_lags = problem.objective.beta, block.owned, block.n_lags
        negative, positive, frame_losses = losses.gradient_parts(
            data, model, beta, problem.has_gaps
        )
        add_window_sums(H[owned], negative[owned.start :], n_lags, first)
        if positive.shape == data.shape:
            add_window_sums(H[owned], positive[owned.start :], n_lags, second)
        elif positive.all():
            second += column_moments(H[owned])[0][:, None]
        else:
            by_lag = aligned_zeros(H.shape[1], n_lags, H.dtype)
            add_window_sums(H[owned], positive[owned.start :], n_lags, by_lag)
            second[:, : n_lags * data.shape[1]] += np.repeat(by_lag[:, :n_lags], data.shape[1], 1)
        return frame_losses

    def _add_linear(self, gradient: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
        second += gradient

    def step(self, problem: Problem, atoms: np.ndarray) -> np.ndarray:
        down = self.second + self.ridge[:, None, None] * atoms
        ratio = np.divide(self.first, down, out=np.ones_like(atoms), where=down > 0)
        ratio[: self.n_fixed] = 1
        # A value that reached zero could never rise again.
        np.maximum(ratio, 1e-10 / np.maximum(atoms, 1e-10), out=ratio)
        return atoms * ratio ** losses.step_exponent(problem.objective.beta, self.ridge.any())

    def extrapolate(self, last: np.ndarray, atoms: np.ndarray, momentum: float) -> np.ndarray:
        ratio = np.divide(atoms, last, out=np.ones_like(atoms), where=last > 0)
        return atoms * np.clip(ratio, 0.1, 10) ** momentum


def choose_step(problem: Problem, n_fixed: int = 0) -> AtomStep:
    """The Gram method, unless the loss rules it out or its matrix outweighs the data."""
    objective, (n_atoms, n_lags, _) = problem.objective, problem.shape
    is_small = n_atoms * n_lags <= max(4 * len(problem.X), 1024)
    fits = n_atoms**2 * n_lags <= _GRAM_VALUES
    if objective.beta == 2 and not objective.multiplicative and is_small and fits:
        return GramStep(n_fixed)
    step = MultiplicativeStep(n_fixed)
    # With sparse activations a step is cheap beside a round on the activations.
    step.n_repeats = 1 if objective.multiplicative else 2
    return step
