"""Better atoms for given activations, from the sums of a survey."""

from __future__ import annotations

import numpy as np

from skprim._kernels.simd import aligned_zeros
from skprim._kernels.updates import descend_atoms
from skprim._solvers import losses
from skprim._solvers.blocks import frame_buffer
from skprim._solvers.problem import Problem
from skprim._solvers.survey import Local, Sums, Survey


class Descent(Sums):
    """Minus the Frobenius loss's gradient, as the first sum."""

    def add(
        self, problem: Problem, local: Local, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        residual, frame_losses = losses.pull_and_losses(local.data, local.model, 2)
        local.add_window_sums(residual, first)
        return frame_losses

    def add_linear(self, gradient: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
        first -= gradient


class GramStep(Descent):
    """Least squares, with the activations' lagged Gram matrix as the second sum.

    That matrix also counts the frames past the ends. It therefore bounds the true
    curvature from above: steps never raise the loss, and stop at the true optimum.
    """

    def __init__(self, problem: Problem) -> None:
        self.n_repeats = 1

    def second_width(self, shape: tuple[int, ...]) -> int:
        return shape[0] * shape[1]

    def add(
        self, problem: Problem, local: Local, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        local.add_window_sums(local.H, second)
        return super().add(problem, local, first, second)

    def step(self, problem: Problem, atoms: np.ndarray, survey: Survey, n_fixed: int) -> np.ndarray:
        n_copies, n_long, _ = problem.shape
        table = frame_buffer(n_copies, (2 * n_long - 1) * n_copies, atoms.dtype)
        by_lag = table.reshape(n_copies, -1, n_copies)
        by_lag[:, :n_long], by_lag[:, n_long:] = survey.second[:, ::-1], survey.second.T[:, 1:]
        if problem.objective.speeds is None:
            return self._descend(problem, atoms, survey.first, table, survey.ridge, n_fixed)
        # Stretching is no convolution, so each lag of each atom counts as an atom of one lag.
        (n_atoms, n_lags, n_features), hessian = atoms.shape, problem.stretch.hessian(by_lag)
        table = frame_buffer(len(hessian), len(hessian), atoms.dtype)
        table[:], flat = hessian, (n_atoms * n_lags, 1, n_features)
        return self._descend(
            problem, atoms.reshape(flat), survey.first.reshape(flat), table,
            survey.ridge.repeat(n_lags), n_fixed * n_lags,
        ).reshape(atoms.shape)  # fmt: skip

    def _descend(
        self, problem: Problem, atoms: np.ndarray, first: np.ndarray, table: np.ndarray,
        ridge: np.ndarray, n_fixed: int,
    ) -> np.ndarray:  # fmt: skip
        n_atoms, n_lags, n_features = atoms.shape
        size = n_lags * n_atoms
        descent = aligned_zeros(n_features, size, atoms.dtype)
        descent[:, :size] = first.T.reshape(n_features, size)
        values = atoms.T.reshape(n_features, size).copy()
        bends = ridge + table[:, (n_lags - 1) * n_atoms :].diagonal()
        bends += 1e-6 * bends.mean()  # or an atom that is hardly used could grow without bound
        # As many passes as cost about one pass over the data.
        n_passes = int(np.clip(len(problem.X) // (2 * size), 2, 20))
        chunk = max(1, 2**24 // (n_passes * size**2))

        def descend(first: int) -> None:
            rows = slice(first, first + chunk)
            descend_atoms(
                values[rows], descent[rows], table, ridge, bends, n_lags, n_fixed, n_passes
            )

        problem.threads.map(descend, range(0, n_features, chunk))
        return np.ascontiguousarray(values.reshape(atoms.T.shape).T)

    def extrapolate(self, last: np.ndarray, atoms: np.ndarray, momentum: float) -> np.ndarray:
        """Carry `atoms` further along the move from `last`."""
        return np.maximum(atoms + momentum * (atoms - last), 0)


class MultiplicativeStep(Sums):
    """A multiplicative update. The sums are the gradient's negative and positive parts."""

    def __init__(self, problem: Problem) -> None:
        # One multiplicative step would not keep up with coordinate descent on the activations.
        self.n_repeats = 1 if problem.objective.multiplicative else 2

    def second_width(self, shape: tuple[int, ...]) -> int:
        return shape[1] * shape[2]

    def add(
        self, problem: Problem, local: Local, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        n_atoms, n_lags, n_features = problem.shape
        negative, positive, frame_losses = losses.gradient_parts(
            local.data, local.model, problem.objective.beta, problem.objective.guard
        )
        local.add_window_sums(negative, first)
        if positive.shape == negative.shape:
            local.add_window_sums(positive, second)
        elif positive.all():
            second += local.moments()[0][:, None]
        else:
            by_lag = aligned_zeros(n_atoms, n_lags, second.dtype)
            local.add_window_sums(positive, by_lag)
            second[:, : n_lags * n_features] += np.repeat(by_lag[:, :n_lags], n_features, axis=1)
        return frame_losses

    def add_linear(self, gradient: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
        second += gradient

    def step(self, problem: Problem, atoms: np.ndarray, survey: Survey, n_fixed: int) -> np.ndarray:
        down = problem.stretch.reduce(survey.second) + survey.ridge[:, None, None] * atoms
        ratio = np.divide(survey.first, down, out=np.ones_like(atoms), where=down > 0)
        ratio[:n_fixed] = 1
        # A value that reached zero could never rise again.
        np.maximum(ratio, 1e-10 / np.maximum(atoms, 1e-10), out=ratio)
        return atoms * ratio ** losses.step_exponent(
            problem.objective.beta, bool(survey.ridge.any())
        )

    def extrapolate(self, last: np.ndarray, atoms: np.ndarray, momentum: float) -> np.ndarray:
        """Carry `atoms` further along the move from `last`, in ratios."""
        ratio = np.divide(atoms, last, out=np.ones_like(atoms), where=last > 0)
        return atoms * np.clip(ratio, 0.1, 10) ** momentum


STEPS: dict[str, type[GramStep | MultiplicativeStep]] = {
    "gram": GramStep,
    "multiplicative": MultiplicativeStep,
}
