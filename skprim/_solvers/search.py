"""From random starts to good atoms, with as little work on the whole corpus as will do.

Starts race on an excerpt. The winner converges, is moved out of local minima, and goes on through
larger and larger excerpts for as long as more data change its atoms.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skprim._solvers.events import Judge, first_alpha, lower_alpha
from skprim._solvers.excerpts import excerpt
from skprim._solvers.fitting import Fit
from skprim._solvers.moves import gathered, recentred, regathered, retimed
from skprim._solvers.problem import Problem
from skprim._solvers.starts import starts_broad

_LEAST_FRAMES = 2048  # on fewer, an iteration costs little less
_FRAMES_PER_VALUE = 4  # for each value that the atoms have in a channel; fewer would be memorised
_FRAMES_PER_LAG = 100  # long atoms need as many occurrences as short ones
_GROWTH = 3  # so all excerpts together cost 1.5 times the last
_WORTH_GROWING = 5  # times tol, of the variation
_OVERFIT = 5  # times the atoms' values per frame and channel: the most seen on recordings
_TRULY_NEW = 1 / 6  # of a gain beyond that; the rest is fresh activations catching up
_HOYER_CRAWL = 0.12  # of the variation; below it, fits under that constraint gain in small steps
_LIFT = 0.05  # of the mean: multiplicative steps are slow to raise what an excerpt did not need

_MOST_STARTS, _RACING_ATOMS, _RACING_VALUES = 4, 16, 2**14  # what all starts together may hold
_FEW_SOURCES = 4  # with so few broad atoms, one start in four splits a sound and merges two others
_HEAT = 3  # iterations, after which the worse half of the starts is dropped
_TRIAL = 4  # iterations in which a move must pay
_ROUGH, _FINE = 2, 0.5  # times tol: for a fit that will go on, and for one whose details matter

Move = Callable[[Fit], Fit | None]


def auto_starts(problem: Problem) -> int:
    """Few atoms fall into poor minima most easily, and are cheap to try again if they are small."""
    n_atoms, n_lags, n_features = problem.atom_shape
    if starts_broad(problem) and 1 < n_atoms <= _FEW_SOURCES:
        return _MOST_STARTS
    affordable = min(_RACING_ATOMS, _RACING_VALUES // (n_lags * n_features)) // problem.shape[0]
    return int(np.clip(affordable, 1, _MOST_STARTS))


class Stage:
    """A fit that a search ran. `line` has the records of those it went on from, and its own."""

    def __init__(self, name: str, fit: Fit, parent: Stage | None = None) -> None:
        self.fit, self.record = fit, dict[str, Any](name=name, n_iter=0)
        self.line: list[dict] = [*(parent.line if parent else []), self.record]


@dataclass
class Search:
    """`start` begins a fit of a problem at given atoms or, for a number, at random.

    `step` does one iteration, told if it is the last, and returns True to stop.
    """

    max_iter: int
    tol: float
    start: Callable[[Problem, np.ndarray | int], Fit]
    step: Callable[[Fit, bool], bool]
    stopped: bool = False
    records: dict[int, dict] = field(default_factory=dict)  # by identity

    def converge(self, stage: Stage, most: int | None = None, haste: float = 0) -> Stage:
        """Iterate, at `most` so often, until two iterations running gain too little.

        With `haste`, one iteration that gains less than so many tolerances ends it.
        """
        fit, first = stage.fit, stage.fit.n_iter
        last = self.max_iter if most is None else min(self.max_iter, first + most)
        fit.converged, n_slow = self.stopped, 0
        while fit.n_iter < last and not fit.converged:
            before = fit.objective
            fit.revive()
            self.stopped = self.step(fit, fit.n_iter == self.max_iter - 1)
            n_slow = n_slow + 1 if fit.has_stalled(before, (haste or 1) * self.tol) else 0
            fit.converged = self.stopped or n_slow == (1 if haste else 2)
        record = self.records.setdefault(id(stage.record), stage.record)
        record["n_iter"] += fit.n_iter - first
        record.update(n_frames=len(fit.problem.X), error=fit.error())
        return stage

    def report(self, winner: Stage) -> list[dict]:
        """Describe each fit that ran, and whether it led to the `winner`."""
        kept = {id(record) for record in winner.line}
        return [record | {"kept": key in kept} for key, record in self.records.items()]

    def _can_go_on(self, fit: Fit) -> bool:
        return fit.converged and fit.n_iter < self.max_iter and not self.stopped

    def best_of(self, problem: Problem, n_starts: int) -> Stage:
        """Run each start to its end, on all the data."""
        starts = (
            Stage("start", self.start(problem, i)) for i in range(n_starts) if not self.stopped
        )
        return min(map(self.converge, starts), key=lambda stage: stage.fit.objective)

    def explore(self, problem: Problem, n_starts: int, prefers_events: bool) -> Stage:
        """Search as the module describes."""
        n_atoms, n_lags, n_features = problem.atom_shape
        size = max(_LEAST_FRAMES, _FRAMES_PER_VALUE * n_atoms * n_lags, _FRAMES_PER_LAG * n_lags)
        part = excerpt(problem, size)
        moves: list[Move] = [recentred] if prefers_events else [recentred, retimed]
        if n_atoms >= max(n_features, _RACING_ATOMS):  # so many atoms fit wherever they lie
            moves = []
        best = self.settle(self.race(part, n_starts), _ROUGH, moves)
        if prefers_events and self._can_go_on(best.fit):
            best = self.prefer_events(best)
        if part is problem:
            return self.converge(best, haste=_FINE)
        while len(part.X) < len(problem.X) and not self.stopped:
            size, atoms = size * _GROWTH, best.fit.atoms
            part = excerpt(problem, size, best.fit.problem.objective)
            if part.method.atoms == "multiplicative":
                atoms = atoms + _LIFT * atoms.mean(axis=(0, 1))
            best = Stage("more frames", self.start(part, atoms), best)
            best.fit.catch_up(10 if part.objective.multiplicative else 2)
            before, haste = best.fit.objective, 1.0
            if part.objective.sparseness is not None:
                haste = np.clip(before / part.variations.sum() / _HOYER_CRAWL, _FINE / 2, 1)
            after = self.converge(best, haste=haste).fit.objective
            # What more data could gain: by this step's gain, or by how much so few frames overfit.
            overfit = _OVERFIT * after * n_atoms * n_lags / len(part.X)
            to_gain = min(before - after, after) / (_GROWTH - 1)  # by the usual 1 / n
            to_gain = min(to_gain, max(overfit, _TRULY_NEW * (before - after)))
            if to_gain < _WORTH_GROWING * self.tol * part.variations.sum():
                break
        return best

    def race(self, problem: Problem, n_starts: int) -> Stage:
        runners = [Stage("start", self.start(problem, i)) for i in range(n_starts)]
        while len(runners) > 1 and not self.stopped:
            runners.sort(key=lambda stage: self.converge(stage, _HEAT).fit.objective)
            del runners[(len(runners) + 1) // 2 :]
        return runners[0]

    def settle(self, best: Stage, haste: float, moves: list[Move]) -> Stage:
        """Converge, then try the `moves` for as long as they help."""
        self.converge(best, haste=haste)
        while True:
            before = best.fit.objective
            for move in moves:
                if self._can_go_on(best.fit) and (moved := move(best.fit)):
                    trial = self.converge(Stage(move.__name__, moved, best), _TRIAL, haste)
                    if moved.objective < best.fit.objective:
                        best = trial if moved.converged else self.converge(trial, haste=haste)
            if best.fit.has_stalled(before, 2 * haste * self.tol):
                return best

    def prefer_events(self, plain: Stage) -> Stage:
        """Go on with an L1 penalty, and keep the atoms if they explain the data as events."""
        judge, problem = Judge(plain.fit), plain.fit.problem
        if not judge.is_worth_trying():
            return plain

        def penalised(stage: Stage, alpha: float, H: np.ndarray) -> Stage:
            fit = Fit(problem.with_alpha(alpha), stage.fit.atoms, stage.fit.n_fixed, H)
            return Stage("events", fit, stage)

        alpha = first_alpha(problem)
        events = self.converge(penalised(plain, alpha, gathered(plain.fit.H)), _HEAT)
        if not judge.is_eventful(events.fit, leeway=1.5):
            return plain
        events = self.settle(events, 1, [recentred])
        if not (judge.is_eventful(events.fit, leeway=1.2) and judge.is_close(events.fit, True)):
            return plain
        # Raw windows are never too sharp, so a start from them makes up for a hopeless gathering.
        fresh = self.settle(Stage("events", self.start(events.fit.problem, 1)), 1, [recentred])
        events = min(events, fresh, key=lambda stage: stage.fit.objective)
        events = self.settle(events, _FINE, [retimed, regathered, recentred])
        if not judge.is_eventful(events.fit):
            return plain
        while self._can_go_on(events.fit) and (level := lower_alpha(events.fit, alpha)):
            alpha, events = (
                level,
                self.converge(penalised(events, level, events.fit.H), haste=2 * _ROUGH),
            )
        return events if events.fit.converged and judge.is_close(events.fit) else plain
