"""When atoms that explain the data as isolated events are to be preferred.

Least squares cannot tell a smooth atom that occurs once from a sharper one whose activation is
smeared, and the second fits more of the noise. An L1 penalty tells them apart.
"""

from __future__ import annotations

import numpy as np

from skprim._solvers.activations import encode
from skprim._solvers.fitting import Fit
from skprim._solvers.problem import Problem

_ALPHA = 0.12  # of a typical window's norm: enough to keep a gathered activation together
_NOISE = 4  # standard deviations of the noise: the last penalty, which noise seldom passes
_LEAST_ALPHA = 0.01  # for data without noise
_LEAST_FALL = 0.7  # of the penalty; a smaller change would not move the atoms

_MISFIT = 1 / 3  # of the variation; where the plain fit leaves more, smearing is its least fault
_EXPLAINED = 0.7  # of what the plain fit explains; the penalty's shrinkage costs the rest
_DENSITY = 0.3  # of the plain fit's activations; with more they are no events
_EXCESS = 0.5  # of the plain loss: the most by which that of the events' atoms may be higher
_COST = 0.015  # of the variation: likewise, beyond the noise that the plain fit absorbs
_SLACK, _EARLY_SLACK = 3e-4, 0.01  # of the variation: for exact data, and for unfinished atoms


def first_alpha(problem: Problem) -> float:
    _, n_lags, n_features = problem.atom_shape
    cuts = np.append(np.arange(0, len(problem.X), n_lags), len(problem.X))
    energies = problem.moments(cuts)[1] * problem.gains[0] ** 2
    # Where most windows are empty, the mean one says nothing about the size of an event.
    eventful = np.sum(energies**2) / (energies.sum() or 1)
    return _ALPHA * np.sqrt(max(n_lags * n_features, eventful / 4))


def lower_alpha(fit: Fit, alpha: float) -> float | None:
    """Return the penalty at the level of this fit's noise, if that is well below `alpha`."""
    level = _NOISE * np.sqrt(2 * fit.survey.loss / fit.problem.counts.sum())
    # Among copies at several speeds, only the full penalty keeps the atoms true.
    is_lower = _LEAST_ALPHA < level < _LEAST_FALL * alpha and not fit.problem.objective.speeds
    return level if is_lower else None


class Judge:
    """Compares penalised fits with the plain one."""

    def __init__(self, plain: Fit) -> None:
        self._problem, self._loss = plain.problem, plain.survey.loss
        self._variation, self._count = plain.problem.variations.sum(), np.count_nonzero(plain.H)

    def is_worth_trying(self) -> bool:
        objective = self._problem.objective
        is_needed = bool(objective.orthogonality or objective.speeds)
        return is_needed or self._loss <= _MISFIT * self._variation

    def is_eventful(self, fit: Fit, leeway: float = 1) -> bool:
        """Whether `fit` explains most of the same with far fewer activations."""
        explained, plain = (self._variation - loss for loss in (fit.survey.loss, self._loss))
        is_sparse = np.count_nonzero(fit.H) <= leeway * _DENSITY * self._count
        return bool(is_sparse and leeway * explained >= _EXPLAINED * plain)

    def is_close(self, fit: Fit, is_early: bool = False) -> bool:
        """Whether its atoms fit nearly as well without the penalty."""
        problem = self._problem
        if problem.objective.speeds:
            return True  # so many copies fit well with any atoms
        H, _ = encode(problem, fit.atoms, *((3, 1e-2) if is_early else (50, 1e-4)), fit.H.copy())
        absorbed = self._count / max(problem.counts.sum() - self._count, 1) * self._loss
        excess = min(_EXCESS * self._loss, absorbed + _COST * self._variation)
        slack = (_EARLY_SLACK if is_early else _SLACK) * self._variation
        return Fit(problem, fit.atoms, fit.n_fixed, H).survey.loss <= self._loss + excess + slack
