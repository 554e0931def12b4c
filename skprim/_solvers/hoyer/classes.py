"""Learning several atoms for each class, from the frames of that class.

Stretches of the data are coded with a charge for each activation on a frame of another class, and
the atoms move towards what that leaves unexplained. Without the charge, atoms drift to whatever
any class needs, and tell less about their own.
"""

from __future__ import annotations

from functools import cached_property, reduce
from operator import add
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from skprim._kernels.blocks import SEQUENCE, START, STOP
from skprim._kernels.hoyer.working_set import add_windows
from skprim._solvers.fitting import Fit
from skprim._solvers.hoyer import working_set
from skprim._solvers.hoyer.working_set import Dictionary, WorkingSet
from skprim._solvers.problem import Problem
from skprim._solvers.starts import unit_atoms

_N_STEPS = 12  # in one pass over the data; further passes fit the training frames alone
_FRAMES_PER_ATOM = 4  # the least in a step, if the data have so many
_N_ROUNDS = 2
_RATE = 0.3  # the first step, as a share of the way to each atom's own optimum
_N_PARTS = 8  # a fixed number of partial sums, so that rounding does not depend on the threads


class ClassFit(Fit):
    """Stochastic gradient steps on unit atoms, of which atom `k` is for class ``k % n_classes``.

    `codes` are the frames' classes, or -1. `weight` is the charge, relative to a window's norm.
    """

    def __init__(
        self, problem: Problem, atoms: np.ndarray, codes: np.ndarray, n_classes: int, weight: float
    ) -> None:
        self.problem, self.atoms, self.n_fixed = problem, atoms, 0
        self.n_iter, self.converged, self.objective = 0, False, np.inf
        self._codes = codes
        self.survey: Any = SimpleNamespace(loss=np.inf, sums=np.zeros(len(atoms)))
        # The last row, of zeros, is for frames without a label.
        charges = np.vstack([1 - np.eye(n_classes), np.zeros(n_classes)])
        self._charges = (charges * weight * atoms[0].size ** 0.5).astype(atoms.dtype)
        pieces = problem.layout.pieces
        # Files often come sorted by speaker or by class, and every step should see a mix.
        self._pieces = np.random.default_rng(0).permutation(pieces[:, [SEQUENCE, START, STOP]])
        share = max(1 / _N_STEPS, _FRAMES_PER_ATOM * len(atoms) / len(problem.X))
        self._per_step = min(len(pieces), int(np.ceil(share * len(pieces))))

    def _sum_part(
        self, pieces: np.ndarray, dictionary: Dictionary
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Return minus the gradient, each atom's sum and sum of squares, and the loss."""
        problem, loss = self.problem, 0.0
        descent, moments = np.zeros_like(dictionary.flat), np.zeros((2, len(self.atoms)))
        to_middle = problem.shape[1] // 2 - problem.lag
        for sequence, start, stop in pieces:
            code = WorkingSet(problem, dictionary, sequence, slice(start, stop))
            middles = np.minimum(np.arange(start, stop) + to_middle, stop - 1)
            costs = self._charges[self._codes[middles]]
            for _ in range(_N_ROUNDS):
                code.improve(costs)
            loss += code.loss()
            add_windows(code.residual, code.starts, code.rows, code.values, descent, moments)
        return descent, moments, loss

    def iterate(self, is_last: bool = False) -> None:
        problem, atoms = self.problem, self.atoms
        chosen = (self.n_iter * self._per_step + np.arange(self._per_step)) % len(self._pieces)
        pieces, dictionary = self._pieces[chosen], Dictionary(atoms, problem.lag)
        parts = problem.threads.map(
            lambda part: self._sum_part(part, dictionary),
            np.array_split(pieces, min(_N_PARTS, len(pieces))),
        )
        descent, (sums, squares), loss = (reduce(add, each) for each in zip(*parts, strict=True))
        # The mean keeps an atom that was hardly used from leaping.
        rates = _RATE / (1 + self.n_iter / 4) / (squares + squares.mean() + 1e-30)
        moves = rates[:, None] * descent[:, : atoms[0].size]
        self.atoms = unit_atoms(np.maximum(atoms + moves.reshape(atoms.shape), 0), atoms.dtype)
        self.objective = loss * len(problem.X) / np.sum(pieces[:, 2] - pieces[:, 1])
        self.survey.loss, self.survey.sums = self.objective, self.survey.sums + sums
        self.n_iter += 1
        vars(self).pop("H", None)

    @cached_property
    def H(self) -> Any:  # type: ignore[override]
        return working_set.encode(self.problem, self.atoms, _N_ROUNDS + 1, 0)[0]

    def has_stalled(self, before: float, tol: float) -> bool:
        return tol > 0 and self.n_iter >= _N_STEPS - 1

    def variant(self, atoms: np.ndarray, H: Any) -> Self:
        self.atoms = unit_atoms(atoms, atoms.dtype)
        del self.H
        return self

    def unused(self) -> np.ndarray:
        return np.zeros(0, int)

    def catch_up(self, n_rounds: int = 12) -> None:
        """Each step finds its own activations."""

    def revive(self) -> None:
        """The worst explained frames may be of any class."""
