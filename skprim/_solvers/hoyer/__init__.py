"""Least squares with a fixed Hoyer sparseness per atom and sequence, by either of two methods."""

from __future__ import annotations

from typing import Any

import numpy as np

from skprim._solvers.fitting import Fit
from skprim._solvers.hoyer import dense, rules, working_set
from skprim._solvers.hoyer.dense import Descent, LabelRows
from skprim._solvers.hoyer.opening import rippled_activations
from skprim._solvers.problem import Problem

_CATCH_UP_STEPS, _CATCH_UP_TOL = 400, 2e-3
_MOST_STEPS = 24


def _uses_working_set(problem: Problem, labels: LabelRows | None) -> bool:
    return labels is None and problem.method.activations == "hoyer working set"


def _first_activations(problem: Problem, atoms: np.ndarray, labels: LabelRows | None) -> np.ndarray:
    if labels is None:
        return rippled_activations(problem, atoms)
    classes = np.arange(len(atoms)) % labels.n_classes
    shares = 1 / (np.bincount(classes)[classes] * atoms.shape[1])
    return (labels.codes[:, None] == classes) * shares.astype(atoms.dtype)


def encode(
    problem: Problem, atoms: np.ndarray, max_iter: int, tol: float, labels: LabelRows | None = None
) -> tuple[Any, int]:
    """Return the activations in the solver's units, and how many sequences had not converged."""
    if _uses_working_set(problem, labels):
        return working_set.encode(problem, atoms, max_iter, tol)
    H = _first_activations(problem, atoms, labels)
    return H, Descent(problem, atoms, labels, fresh=True).run(H, max_iter * dense.STEPS, tol)


class HoyerFit(Fit):
    """A fit whose activations keep their sparseness. Labels fix their scale, and so the atoms'."""

    def __init__(self, problem: Problem, atoms: np.ndarray, labels: LabelRows | None) -> None:
        self.labels = labels
        self._uses_working_set = _uses_working_set(problem, labels)
        self.atoms_carry_scale = labels is not None
        super().__init__(problem, atoms)

    def first_activations(self) -> np.ndarray:
        if self._uses_working_set:
            return np.zeros((len(self.problem.X), len(self.atoms)), self.atoms.dtype)
        return _first_activations(self.problem, self.atoms, self.labels)

    def improve_activations(self, bold: bool = True) -> None:
        if self._uses_working_set:
            working_set.improve(self.problem, self.atoms, self.H)
            return
        # Short runs while the atoms move fast; later, momentum needs room to build up.
        n_steps = min(max(4, 2 * self.n_iter), _MOST_STEPS)
        Descent(self.problem, self.atoms, self.labels, bold).run(self.H, n_steps)

    def catch_up(self, n_rounds: int = 12) -> None:
        """Run to convergence, or the next iterations would seem to gain by moving the atoms."""
        if self._uses_working_set:
            working_set.encode(self.problem, self.atoms, _CATCH_UP_STEPS, _CATCH_UP_TOL)[0].toarray(
                out=self.H
            )
        else:
            descent = Descent(self.problem, self.atoms, self.labels, fresh=True)
            descent.run(self.H, _CATCH_UP_STEPS, _CATCH_UP_TOL)
        self.measure()

    def measure(self, is_last: bool = False) -> None:
        super().measure(is_last)
        if self.labels is not None:
            problem, descent = self.problem, Descent(self.problem, self.atoms, self.labels)
            self.objective = problem.per_sequence(
                lambda block: descent.move(block, block.rows(self.H), problem.data(block))[1],
                problem.layout.blocks,
            ).sum()

    def has_stalled(self, before: float, tol: float) -> bool:
        enough = rules.tolerance(self.problem, tol, self.objective, None)
        return tol > 0 and abs(before - self.objective) <= enough

    def revive(self) -> None:
        if self.labels is None:
            super().revive()
