"""What the two factorisers that learn atoms share: starts, the fit, and streaming."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skprim._core.batch import Batch
from skprim._core.typing import Atoms, Frames, Seed, Targets
from skprim._solvers.assessment import assess
from skprim._solvers.fitting import Fit
from skprim._solvers.problem import Objective, Problem
from skprim._solvers.search import Search, auto_starts
from skprim._solvers.starts import sample_atoms, starts_broad
from skprim._solvers.stream import absorb
from skprim._utils.checks import FLAG, NONE, SEED, Rule, Rules, count, one_of
from skprim._utils.seeds import generator
from skprim._utils.threads import Threads
from skprim.decomposition._base import Factorizer, check_atoms, check_size
from skprim.decomposition._progress import Progress

# Up to these, atoms are cheap enough to be allowed however little data there is.
_ALWAYS_LAGS, _ALWAYS_ATOMS = 256, 1000


def _check_learnable(batch: Batch, shape: tuple[int, ...]) -> None:
    (n_atoms, n_lags, n_features), longest = shape, batch.lengths.max()
    if n_lags > max(2 * longest, _ALWAYS_LAGS):
        raise ValueError(
            f"n_lags={n_lags:,} is over twice the longest sequence, which has {longest:,} frames, "
            "so nothing could be learned for most lags. Use fewer lags; they count frames."
        )
    if n_atoms > max(len(batch.frames), n_features, _ALWAYS_ATOMS):
        raise ValueError(
            f"n_components={n_atoms:,} is more than the {len(batch.frames):,} frames of X, so "
            "each frame could have an atom of its own. Use fewer atoms."
        )


class _CodesOnce:
    """`fit` has to find the training data's activations, so `fit_transform` takes those.

    A class apart, since scikit-learn would wrap a transformer's own `fit_transform`.
    """

    fit: Any
    transform: Any
    _coded: list[Any]

    def fit_transform(self, X: Frames, y: Targets | None = None, **fit_params: Any) -> Any:
        """Return ``fit(X, y, **fit_params).transform(X)``: `y` acts only through the fit."""
        self._coded = []
        try:
            return self.fit(X, y, **fit_params).transform(X)
        finally:
            del self._coded

    def _activations(self, batch: Batch) -> Any:
        coded = vars(self).get("_coded")
        return coded.pop() if coded else super()._activations(batch)  # type: ignore[misc]


class Learner(_CodesOnce, Factorizer):
    """Subclasses say how to start a fit, and which atoms it gives."""

    _rules: ClassVar[Rules] = {
        "n_components": count() | NONE,
        "n_lags": count(),
        "n_init": count() | one_of("auto"),
        "warm_start": FLAG,
        "random_state": SEED,
        "verbose": FLAG | count(0) | NONE,
        "callback": Rule("a function", callable) | NONE,
    }

    def __init__(
        self,
        n_components: int | None,
        n_lags: int,
        init: Atoms | None,
        n_init: int | str,
        warm_start: bool,
        anchor: str,
        max_iter: int,
        tol: float,
        n_jobs: int | None,
        random_state: Seed,
        verbose: bool | None,
        callback: Callable[[Any], bool | None] | None = None,
        sparse_output: bool = False,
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
        self.callback = callback
        self.sparse_output = sparse_output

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
        n_atoms = self.n_components or n_atoms
        shape = (int(n_atoms), int(self.n_lags), batch.frames.shape[1])
        if given is not None and given.shape != shape:
            raise ValueError(
                f"The atoms to start from have shape {given.shape}, but the settings and X ask for "
                f"{shape}. Change n_components and n_lags to match, or start afresh."
            )
        check_size(batch, shape, 0 if self.sparse_output else len(batch.frames))
        if given is None:
            _check_learnable(batch, shape)
        problem = self._problem(batch, shape, self._learning_objective(n_atoms), threads, "shared")
        if problem.doubts is not None and problem.doubts.all():
            raise ValueError("Every value of X is NaN. Pass data with some observed values.")
        return problem

    def _n_starts(self, problem: Problem, explores: bool) -> int:
        if self.n_init != "auto":
            return int(self.n_init)
        return auto_starts(problem) if explores else 1

    def _may_prefer_events(self, problem: Problem) -> bool:
        return False

    def _fit(
        self, batch: Batch, y: Any, n_atoms: int, extra: Any, n_fixed: int = 0, is_free: bool = True
    ) -> Self:
        """Fit `n_atoms`, unless `n_components` says otherwise. `extra` goes to `_start`.

        Unless `is_free`, an atom's place in time and in the order has a meaning.
        """
        is_warm = self.warm_start and hasattr(self, "components_")
        given = self.components_ if is_warm else self._initial_atoms()
        is_free, rng = is_free and given is None, generator(self.random_state)

        def start(problem: Problem, number: np.ndarray | int) -> Fit:
            atoms = given if isinstance(number, int) else number
            if is_free and isinstance(number, int) and number:
                # Later starts take turns: windows as they are, for sparse data, and sharpened.
                atoms = sample_atoms(problem, rng, 0.5 if starts_broad(problem) else 2 - number % 2)
            fit = self._start(problem, atoms, rng, extra)
            if is_warm:
                fit.catch_up()
            return fit

        progress, explores = Progress(self), is_free and self.tol > 0
        search = Search(self.max_iter, self.tol, start, progress.step)
        with Threads(self.n_jobs) as threads:
            problem = self._learning_problem(batch, n_atoms, given, threads)
            n_starts = self._n_starts(problem, explores)
            if explores:
                winner = search.explore(problem, n_starts, self._may_prefer_events(problem))
            else:
                winner = search.best_of(problem, n_starts)
            best, history = winner.fit, search.report(winner)
            # Penalties that differ between atoms tie each to its place.
            is_sorted = is_free and np.ptp(self._objective(problem.shape[0]).alpha) == 0
            self._keep(best, problem, batch, n_fixed if is_sorted else None)
        self.history_, self.n_iter_ = history, sum(each["n_iter"] for each in history)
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
            self._keep(fit, problem, batch, None)
        self._usage += used_before
        return self

    def _adopt(self, fit: Fit) -> None:
        self.components_, self.n_components_ = self._components(fit), len(fit.atoms)
        self.reconstruction_err_, self.n_iter_ = fit.error(), fit.n_iter

    def _keep(self, fit: Fit, problem: Problem, batch: Batch, sort_from: int | None) -> None:
        """Adopt the atoms, and report on what `transform` makes of the data with them."""
        self._adopt(fit)
        if self.tol > 0:
            H, atoms = self._activations(batch), self.components_ * problem.gains[0]
            loss, explained, shares = assess(problem, atoms.astype(problem.X.dtype), H)
        else:  # a fixed budget
            loss, explained, shares = fit.assessment or assess(problem, fit.atoms, fit.H)
        order = np.arange(len(shares))
        if sort_from is not None:
            order[sort_from:] = sort_from + np.argsort(-shares[sort_from:], kind="stable")
        self.components_, self.reconstruction_err_ = self.components_[order], fit.error(loss)
        self.explained_variance_ratio_ = explained * shares[order]
        self._usage = fit.usage()[order] * len(problem.X) / len(fit.problem.X)
        if self.tol > 0 and hasattr(self, "_coded"):
            self._coded.append(problem.reorder(H, problem.stretch.columns(order)))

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
