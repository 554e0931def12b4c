"""Alternating between atoms and activations."""

from __future__ import annotations

import copy
from typing import Self

import numpy as np

from skprim._kernels.updates import scale_columns
from skprim._solvers.activations import initial_activations, update_activations
from skprim._solvers.assessment import Assessment, Tally
from skprim._solvers.atoms import STEPS
from skprim._solvers.problem import Problem
from skprim._solvers.starts import atom_norms, atoms_at
from skprim._solvers.survey import take_survey


class Fit:
    """A factorisation in progress, in the solver's units. No iteration raises its objective.

    An iteration steps the atoms, carries them further along their last move, and
    improves the activations. If that overshoots, it is done again without the momentum.
    """

    atoms_carry_scale = False
    assessment: Assessment | None = None  # after the last iteration

    def __init__(
        self, problem: Problem, atoms: np.ndarray, n_fixed: int = 0, H: np.ndarray | None = None
    ) -> None:
        self.problem, self.atoms, self.n_fixed = problem, atoms, n_fixed
        self.method = STEPS[problem.method.atoms](problem)
        self.H = self.first_activations() if H is None else H
        self.norms: np.ndarray | None = None
        self.n_iter, self.converged = 0, False
        objective = problem.objective
        # The cross-orthogonality penalty changes as it goes, so it cannot tell an overshoot.
        self._is_accelerated = not (objective.multiplicative or objective.orthogonality)
        self._momentum = 0.6
        self._last_atoms: np.ndarray | None = None
        self._last_H = np.empty_like(self.H) if self._is_accelerated else self.H
        if H is None and not objective.multiplicative:
            self.improve_activations()
        self.measure()

    def first_activations(self) -> np.ndarray:
        return initial_activations(self.problem, self.atoms)

    def improve_activations(self, bold: bool = True) -> None:
        """Unless `bold`, this must not raise the objective."""
        convolution = self.problem.convolution(self.atoms)
        update_activations(self.problem, convolution, self.H, norms=self.norms, is_fit=True)

    def measure(self, is_last: bool = False) -> None:
        """Bring the objective up to date, and the statistics if another step is to come."""
        tally = Tally(self.problem) if is_last else None
        self.survey = take_survey(
            self.problem, self.atoms, self.H, tally or self.method, self.norms
        )
        self.assessment = tally.result(self.atoms, self.survey) if tally else None
        self.objective = self.survey.objective
        if self.problem.objective.orthogonality:
            self.norms = np.sqrt(self.survey.squares).astype(self.H.dtype)

    def catch_up(self, n_rounds: int = 12) -> None:
        """Let fresh activations become as good as learned atoms, which a step would else spoil."""
        for _ in range(n_rounds):
            self.improve_activations()
        self.measure()

    def atom_scales(self, atoms: np.ndarray) -> np.ndarray:
        """What each atom is divided by, and its activations multiplied by."""
        scales = atom_norms(atoms).astype(atoms.dtype)
        scales[: len(atoms) if self.atoms_carry_scale else self.n_fixed] = 1
        return scales

    def iterate(self, is_last: bool = False) -> None:
        before = self.objective
        stepped = self.method.step(self.problem, self.atoms, self.survey, self.n_fixed)
        for _ in range(self.method.n_repeats - 1):
            survey = take_survey(self.problem, stepped, self.H, self.method, self.norms)
            stepped = self.method.step(self.problem, stepped, survey, self.n_fixed)
        self.n_iter += 1
        if self._is_accelerated:
            stepped = self.move(stepped, self._momentum)
            self.improve_activations()
            self.measure(is_last)
            if self.objective <= before:
                self._momentum = min(1.1 * self._momentum, 1.0)
                return
            self._momentum = max(self._momentum / 1.5, 0.05)
            self.H, self._last_H = self._last_H, self.H
        self.move(stepped)
        self.improve_activations(bold=False)
        self.measure(is_last)

    def move(self, stepped: np.ndarray, momentum: float = 0.0) -> np.ndarray:
        """Go to `stepped` and beyond, rescale the atoms, and return `stepped` at that scale."""
        if (
            self.problem.objective.is_plain and not self._is_accelerated
        ):  # scale matters to nothing here
            self.atoms = stepped
            return stepped
        atoms = stepped
        if momentum and self._last_atoms is not None:
            atoms = self.method.extrapolate(self._last_atoms, stepped, momentum)
        scales = self.atom_scales(atoms)
        self.atoms = atoms / scales[:, None, None]
        self._last_atoms = stepped / scales[:, None, None]
        scales = scales.repeat(self.problem.stretch.count)
        self.problem.by_rows(lambda r: scale_columns(self.H[r], scales, self._last_H[r]))
        if self.norms is not None:
            self.norms = self.norms * scales
        return self._last_atoms

    def variant(self, atoms: np.ndarray, H: np.ndarray) -> Self:
        """Return a fit of the same problem that goes on from other factors."""
        other = copy.copy(self)
        other.H = H
        other._last_H = self._last_H if self._is_accelerated else H
        other.move(atoms)
        other.improve_activations()
        other.measure()
        return other

    def has_stalled(self, before: float, tol: float) -> bool:
        """Whether the objective moved from `before` too little for `tol`; never if that is 0."""
        gain = abs(before - self.objective)
        return tol > 0 and gain <= self.problem.tolerance(tol, self.objective, None)

    def error(self, loss: float | None = None) -> float:
        """``sqrt(2 * loss)``, of this fit or another of its problem, in the data's units."""
        scale = self.problem.gains[0] ** (-self.problem.objective.beta / 2)
        return float(np.sqrt(2 * (self.survey.loss if loss is None else loss)) * scale)

    def usage(self) -> np.ndarray:
        """How many frames' worth of the model each atom supplies."""
        masses = self.problem.stretch.fold(self.survey.sums) * self.atoms.sum(axis=(1, 2))
        return masses / (masses.sum() or 1) * len(self.problem.X)

    def unused(self) -> np.ndarray:
        """The learned atoms that explain nothing."""
        is_unused = (self.problem.stretch.fold(self.survey.sums) == 0) | ~self.atoms.any(
            axis=(1, 2)
        )
        return self.n_fixed + np.flatnonzero(is_unused[self.n_fixed :])

    def revive(self) -> None:
        """Replace unused atoms by the data that are explained worst. The loss stays as it is."""
        unused = np.roll(self.unused(), self.n_iter)[: len(self.survey.worst_rows)]
        if len(unused) and not self.problem.objective.orthogonality:
            rows = self.survey.worst_rows[: len(unused)]
            self.atoms, columns = self.atoms.copy(), self.problem.stretch.columns(unused)
            self.atoms[unused], self.H[:, columns] = atoms_at(self.problem, np.array(rows)), 0
            self.survey.forget(unused, columns)
            if self._last_atoms is not None:
                self._last_atoms[unused] = self.atoms[unused]
