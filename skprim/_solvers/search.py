"""Running a fit to convergence, and out of the local minima that are easy to recognise."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skprim._solvers.activations import encode
from skprim._solvers.atoms import Descent
from skprim._solvers.fitting import Fit
from skprim._solvers.problem import Objective, Problem
from skprim._solvers.survey import take_survey


def cheap_starts(problem: Problem) -> int:
    """Up to five. Few atoms fall into poor minima most easily, and are cheap to try again."""
    cost = len(problem.X) * np.prod(problem.shape, dtype=float) * problem.shape[0]
    return int(
        np.clip(
            1e9
            // cost
            // (
                20
                if problem.objective.censors_gaps or problem.objective.sparseness is not None
                else 1
            ),
            1,
            5,
        )
    )


def rehearsal(problem: Problem) -> Problem | None:
    """Return an excerpt on which atoms can make their first moves cheaply, if one will do."""
    n_atoms, n_lags, n_features = problem.shape
    least = max(1024, 3 * n_atoms * n_lags, 64 * n_lags)
    # With atoms to spare, the first iteration fits well as it is.
    if problem.objective.multiplicative or n_atoms > 2 * n_features or len(problem.X) < 8 * least:
        return None
    return problem.excerpt(min(len(problem.X) // 8, 4 * least))


def _widened_atoms(fit: Fit, margin: int) -> np.ndarray:
    """Estimate what each atom would hold if it had `margin` more lags on either side."""
    problem = fit.problem
    wide = np.pad(fit.atoms, [(0, 0), (margin, margin), (0, 0)])
    wider = Problem(
        problem.X, problem.offsets, wide.shape, problem.lag + margin, Objective(),
        problem.threads, problem.gains, doubts=problem.doubts,
    )  # fmt: skip
    descent = take_survey(wider, wide, fit.H, Descent()).first
    squares = np.maximum(fit.survey.squares, 1e-30)[:, None, None]
    return np.maximum(wide + descent / squares, 0).astype(wide.dtype)


def recentred(fit: Fit) -> Fit | None:
    """Slide each atom to where it holds most of its pattern; None if all are there already."""
    n_lags = fit.atoms.shape[1]
    margin = n_lags // 2
    if not margin:
        return None
    wide = _widened_atoms(fit, margin)
    by_lag = (wide.astype(float) ** 2).sum(axis=2)
    # A slight preference for the middle centres a pattern that is shorter than its atom.
    held = sliding_window_view(by_lag, n_lags, axis=1) @ (1 + 0.02 * np.hanning(n_lags + 2)[1:-1])
    shifts = np.where(held.max(axis=1) > 1.002 * held[:, margin], held.argmax(axis=1) - margin, 0)
    shifts[: fit.n_fixed] = 0
    if not shifts.any():
        return None
    atoms, H, offsets = fit.atoms.copy(), fit.H.copy(), fit.problem.offsets
    sequence = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    for k in np.flatnonzero(shifts):
        atoms[k] = wide[k, margin + shifts[k] :][:n_lags] + 1e-4 * fit.atoms[k].mean()
        moved = np.roll(H[:, k], shifts[k])
        H[:, k] = np.where(np.roll(sequence, shifts[k]) == sequence, moved, 1e-3 * moved.mean())
    return fit.variant(atoms, H)


@dataclass
class Search:
    """Runs fits. `step` does one iteration, told if it is the last, and returns True to stop."""

    max_iter: int
    tol: float
    step: Callable[[Fit, bool], bool]
    n_starts: int = 1
    recentre: bool = False
    stopped: bool = False

    def converge(self, fit: Fit) -> Fit:
        """Iterate until two iterations running gain less than `tol`."""
        n_slow = 0
        fit.converged = self.stopped
        while fit.n_iter < self.max_iter and not fit.converged:
            before = fit.objective
            fit.revive()
            self.stopped = self.step(fit, fit.n_iter == self.max_iter - 1)
            n_slow = n_slow + 1 if fit.has_stalled(before, self.tol) else 0
            fit.converged = self.stopped or n_slow == 2
        return fit

    def _can_go_on(self, fit: Fit) -> bool:
        return fit.converged and fit.n_iter < self.max_iter and not self.stopped

    def settle(self, fit: Fit) -> Fit:
        """Converge, then re-centre the atoms for as long as that helps."""
        self.converge(fit)
        while self.recentre and self._can_go_on(fit) and (trial := recentred(fit)):
            gain = fit.objective - self.converge(trial).objective
            if gain > 0 and trial.converged:
                fit = trial
            if fit is not trial or gain < 0.01 * fit.objective:
                break
        return fit

    def best(self, start: Callable[[Problem, int], Fit], problem: Problem) -> Fit:
        """Return the best of the fits that `start` begins, given the problem and their number."""
        fits = (self.settle(start(problem, i)) for i in range(self.n_starts) if not self.stopped)
        return min(fits, key=lambda fit: fit.objective)

    def prefer_events(self, plain: Fit, start: Callable[[Problem, int], Fit]) -> Fit:
        """Return atoms that explain the data as isolated events, if they fit about as well.

        Least squares cannot tell a smooth atom that occurs once from a sharper one whose
        activation is smeared, and the second fits more of the noise. So atoms are also learned
        with an L1 penalty, which is then lowered to the noise's level.
        """
        if not self._can_go_on(plain):
            return plain
        problem = plain.problem
        alpha = 0.08 * np.sqrt(problem.shape[1] * problem.shape[2])  # of a typical window's norm
        sparse = self.best(start, problem.with_alpha(alpha))
        variation = 100 * problem.negligible.sum()
        n_events, n_plain = np.count_nonzero(sparse.H), np.count_nonzero(plain.H)
        explains = (variation - sparse.survey.loss) / max(variation - plain.survey.loss, 1e-30)
        if explains < 0.75 or n_events > 0.3 * n_plain:
            return plain
        for _ in range(5):
            noise = np.sqrt(2 * sparse.survey.loss / problem.counts.sum())
            if 4 * noise > 0.7 * alpha or not self._can_go_on(sparse):
                break
            alpha, n_iter = 4 * noise, sparse.n_iter
            sparse = Fit(problem.with_alpha(alpha), sparse.atoms, sparse.n_fixed, sparse.H)
            sparse.n_iter = n_iter
            self.converge(sparse)
        H, _ = encode(problem, sparse.atoms, self.max_iter, self.tol, sparse.H)
        result = Fit(problem, sparse.atoms, plain.n_fixed, H)
        result.n_iter, result.converged = sparse.n_iter, True
        tolerated = 1.5 * plain.survey.loss + 3e-4 * variation
        return result if sparse.converged and result.survey.loss <= tolerated else plain
