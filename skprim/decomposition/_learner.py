"""What the two factorisers that learn atoms share: starts, the fit, and streaming."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from skprim._core.batch import Batch
from skprim._solvers.fitting import Fit
from skprim._solvers.problem import Objective, Problem
from skprim._solvers.search import Search, cheap_starts
from skprim._solvers.starts import sample_atoms
from skprim._solvers.stream import absorb
from skprim._utils.checks import check_count
from skprim._utils.threads import Threads
from skprim.decomposition._base import Factorizer, check_atoms, check_size
from skprim.decomposition._progress import Progress


class Learner(CallbackSupportMixin, Factorizer):
    """Subclasses say how to start a fit, and which atoms it gives."""

    def __init__(
        self,
        n_components: int | None,
        n_lags: int,
        init: Any,
        n_init: int | str,
        warm_start: bool,
        anchor: str,
        max_iter: int,
        tol: float,
        n_jobs: int | None,
        random_state: Any,
        verbose: bool | None,
    ) -> None:
        self.n_components = n_components
        self.n_lags = n_lags
        self.init = init
        self.n_init = n_init
        self.warm_start = warm_start
        self.anchor = anchor
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _learning_objective(self, n_atoms: int) -> Objective:
        """Return the objective for the atoms as the solver holds them."""
        return self._objective(n_atoms)

    def _start(self, problem: Problem, atoms: np.ndarray | None, rng: Any, extra: Any) -> Fit:
        """Begin at `atoms`, or at random."""
        raise NotImplementedError

    def _components(self, fit: Fit) -> np.ndarray:
        """Return the atoms of `fit` as users see them."""
        raise NotImplementedError

    def _initial_atoms(self) -> np.ndarray | None:
        return None if self.init is None else check_atoms(self.init, "init", self.anchor)

    def _learning_problem(
        self, batch: Batch, n_atoms: int, given: np.ndarray | None, threads: Threads
    ) -> Problem:
        if self.n_components is not None:
            n_atoms = check_count(self.n_components, "n_components")
        shape = (n_atoms, check_count(self.n_lags, "n_lags"), batch.frames.shape[1])
        if given is not None and given.shape != shape:
            raise ValueError(
                f"The atoms to start from have shape {given.shape}, but the settings and X ask for "
                f"{shape}. Change n_components and n_lags to match, or start afresh."
            )
        check_size(batch, shape)
        problem = self._problem(batch, shape, self._learning_objective(n_atoms), threads, "shared")
        if not problem.counts.any():
            raise ValueError("Every value of X is NaN. Pass data with some observed values.")
        return problem

    def _n_starts(self, problem: Problem, is_free: bool) -> int:
        if self.n_init != "auto":
            return check_count(self.n_init, "n_init, unless 'auto',")
        return cheap_starts(problem) if is_free and self.tol > 0 else 1

    def _may_prefer_events(self, problem: Problem) -> bool:
        return False

    def _generator(self) -> np.random.Generator:
        if self.random_state is None:
            return np.random.default_rng()  # leaves numpy's global state alone
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    @with_callbacks
    def _fit(
        self, batch: Batch, y: Any, n_atoms: int, extra: Any, n_fixed: int = 0, is_free: bool = True
    ) -> Self:
        """Fit `n_atoms`, unless `n_components` says otherwise. `extra` goes to `_start`.

        Unless `is_free`, an atom's place in time and in the order has a meaning.
        """
        is_warm = self.warm_start and hasattr(self, "components_")
        given = self.components_ if is_warm else self._initial_atoms()
        is_free, rng = is_free and given is None, self._generator()

        def start(problem: Problem, number: int) -> Fit:
            # Later starts take turns: windows as they are, which suit sparse data, and sharpened.
            atoms = sample_atoms(problem, rng, 2 - number % 2) if is_free and number else given
            fit = self._start(problem, atoms, rng, extra)
            if is_warm:
                fit.catch_up()
            return fit

        progress = Progress(self, batch.source, y)
        with Threads(self.n_jobs) as threads:
            problem = self._learning_problem(batch, n_atoms, given, threads)
            n_starts, explores = self._n_starts(problem, is_free), is_free and self.tol > 0
            search = Search(self.max_iter, self.tol, progress.step, n_starts, explores)
            best = search.best(start, problem)
            if explores and self._may_prefer_events(problem):
                best = search.prefer_events(best, start)
            self._keep(best, n_fixed if is_free else None)
        progress.finish()
        if not best.converged:
            self._warn_of_max_iter("the atoms")
        self._report_unused(best)
        return self

    def _partial_fit(self, batch: Batch, extra: Any) -> Self:
        """Go on from an earlier fit."""
        atoms, used_before = self.components_, self._usage
        with Threads(self.n_jobs) as threads:
            problem = self._learning_problem(batch, len(atoms), atoms, threads)
            fit = self._start(problem, atoms, None, extra)
            fit = absorb(fit, used_before, self.max_iter, self.tol)
            fit.n_iter += self.n_iter_
            self._keep(fit, None)
        self._usage += used_before
        return self

    def _results(self, fit: Fit) -> dict[str, Any]:
        atoms, error = self._components(fit), fit.error()
        return {"components_": atoms, "reconstruction_err_": error, "n_iter_": fit.n_iter}

    def _keep(self, fit: Fit, sort_from: int | None) -> None:
        self.__dict__.update(self._results(fit))
        shares = fit.problem.shares(fit.atoms, fit.H)
        order = np.arange(len(shares))
        if sort_from is not None:
            order[sort_from:] = sort_from + np.argsort(-shares[sort_from:], kind="stable")
        self.components_, self.explained_variance_ratio_ = self.components_[order], shares[order]
        self.n_components_, self._usage = len(order), shares[order] * len(fit.H)

    def _report_unused(self, fit: Fit) -> None:
        problem = fit.problem
        could_help = fit.survey.loss > problem.negligible.sum() > 0
        if len(fit.unused()) and could_help and not problem.objective.orthogonality:
            warnings.warn(
                f"{len(fit.unused())} of {len(fit.atoms)} atoms explain nothing, and have an "
                "explained_variance_ratio_ of 0. Lower n_components or the penalties.",
                ConvergenceWarning,
                stacklevel=5,
            )
