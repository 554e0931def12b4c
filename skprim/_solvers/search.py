"""Running a fit to convergence, and out of the local minima that are easy to recognise."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skprim._solvers.atoms import GradientOnly
from skprim._solvers.fitting import Fit
from skprim._solvers.problem import Objective, Problem


def converge(fit: Fit, max_iter: int, tol: float, step: Callable[[Fit, bool], bool]) -> bool:
    """Iterate until two iterations running gain less than `tol`; False if `max_iter` comes first.

    `step` runs an iteration, told whether it is the last, and returns True to stop there.
    """
    negligible, n_slow = fit.problem.negligible.sum(), 0
    while fit.n_iter < max_iter:
        before = fit.objective
        fit.revive()
        if step(fit, fit.n_iter == max_iter - 1):
            return True
        is_slow = abs(before - fit.objective) <= tol * max(fit.objective, negligible)
        n_slow = n_slow + 1 if is_slow else 0
        if tol > 0 and n_slow == 2:
            return True
    return False


def _widened_atoms(fit: Fit, margin: int) -> np.ndarray:
    """Estimate what each atom would hold if it had `margin` more lags on either side."""
    problem = fit.problem
    wide = np.pad(fit.atoms, [(0, 0), (margin, margin), (0, 0)])
    wider = Problem(
        problem.X, problem.offsets, wide.shape, problem.lag + margin, Objective(),
        problem.threads, problem.gains,
    )  # fmt: skip
    gradient = GradientOnly(0)
    gradient.collect(wider, wide, fit.H)
    squares = np.maximum(fit.survey.squares, 1e-30)[:, None, None]
    return np.maximum(wide + gradient.first / squares, 0).astype(wide.dtype)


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


def solve(
    fit: Fit, max_iter: int, tol: float, step: Callable[[Fit, bool], bool], recentre: bool
) -> tuple[Fit, bool]:
    """Converge, then re-centre the atoms for as long as that helps. Also says if it converged."""
    converged = converge(fit, max_iter, tol, step)
    while converged and recentre and fit.n_iter < max_iter:
        trial = recentred(fit)
        if trial is None:
            break
        trial_converged = converge(trial, max_iter, tol, step)
        gain = fit.objective - trial.objective
        if gain > 0 and trial_converged:
            fit = trial
        if gain < 0.01 * fit.objective or not trial_converged:
            break
    return fit, converged
