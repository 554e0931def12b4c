"""Adding atoms one at a time, for as long as they help to predict held-out data."""

from __future__ import annotations

import numpy as np

from skprim.decomposition._selection.isolated import EventFit, Recording
from skprim.decomposition._selection.matching import best_cosines
from skprim.metrics import squared_errors

# A quarter of the channels is hidden at a time.
_N_GROUPS = 4
# An atom must lower the held-out squared error by this many variances of its chance overlap.
_EVIDENCE = 10
# It must also add a share of what all the atoms explain. That keeps out a second copy or a piece of
# a pattern, so it grows with the atom's own part in the fit and with its likeness to another.
_LEAST_SHARE, _PER_PART, _PER_LIKENESS = 0.015, 0.25, 0.35
_N_ATTEMPTS = 3
# Atoms that were fitted already need no more steps than this.
FEW_STEPS = 4
# New atoms start from at most this many channels at a time, as the cost grows with their number.
_MAX_SEEDS = 64


class GreedySearch:
    """The atoms, fitted to `train`, that each help to predict `test`.

    `errors` has each channel's held-out squared error with 0, 1, ... atoms, and `rejected` that
    of each attempt at one more.
    """

    def __init__(self, train: Recording, test: Recording, rng: np.random.Generator) -> None:
        self.train, self.test, self.rng, n_features = train, test, rng, len(train.means)
        self.groups = np.array_split(rng.permutation(n_features), min(_N_GROUPS, n_features))
        none = np.empty((0, train.n_lags, n_features), np.float32)
        self.fit = EventFit(none, train.means, train.centred, np.empty((0, 0)))
        self.errors = [squared_errors(test.centred, 0)]
        self.rejected: list[np.ndarray] = []

    def _error(self, fit: EventFit) -> np.ndarray:
        return squared_errors(self.test.cross_residual(fit, self.groups), 0)

    def _needs_all(self, fit: EventFit, error: np.ndarray, with_one_less: np.ndarray) -> bool:
        weakest = fit.energies.argmin()
        evidence = _EVIDENCE * max(self.test.chance_variance(fit.atoms)[weakest], 1)
        cosines = best_cosines(fit.atoms[[weakest]], fit.atoms)[0][0]
        likeness = np.delete(cosines, weakest).max(initial=0) ** 4 / len(cosines)
        part = fit.energies[weakest] / (fit.energies.sum() or 1)
        share = max(_PER_PART * part, _LEAST_SHARE + _PER_LIKENESS * likeness)
        return np.sum(with_one_less - error) > max(evidence, share * np.sum(self.errors[0] - error))

    def add(self) -> bool:
        """Add an atom, if one that helps is found."""
        self.rejected, tried = [], np.zeros(len(self.train.means))
        for attempt in range(_N_ATTEMPTS):
            if attempt == 0 or len(tried) > _MAX_SEEDS:
                seeds = self.rng.permutation(len(tried))[:_MAX_SEEDS]
                proposals, strengths = self.train.propose(self.fit.residual, seeds)
            new = proposals[np.argmax(strengths * 1e-3 ** tried[seeds])]
            trial = self.train.fit(np.concatenate([self.fit.atoms, [new]]), self.fit.baseline)
            error = self._error(trial)
            if self._needs_all(trial, error, self.errors[-1]):
                self.fit, self.errors, self.rejected = trial, [*self.errors, error], []
                return True
            self.rejected.append(error)
            tried += new.max(axis=0) / (new.max() or 1)  # the next starts from other channels
        return False

    def prune(self) -> None:
        """Drop the atoms that later ones have made needless."""
        for k in reversed(range(len(self.fit.atoms) - 1)):
            trial = self.train.fit(np.delete(self.fit.atoms, k, 0), self.fit.baseline, FEW_STEPS)
            error = self._error(trial)
            if not self._needs_all(self.fit, self.errors[-1], error):
                self.fit, self.errors, self.rejected = (
                    trial,
                    [*self.errors[:-2], error],
                    self.errors[-1:],
                )

    def curve(self, length: int) -> np.ndarray:
        """Return `errors` and the best of `rejected`, the last repeated up to `length`."""
        errors = self.errors + sorted(self.rejected, key=np.sum)[:1]
        return np.take(errors, np.arange(length), axis=0, mode="clip")
