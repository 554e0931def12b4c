"""How well a finished factorisation explains the values that were observed."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from skprim._kernels.losses import subtract_from
from skprim._solvers import losses
from skprim._solvers.blocks import buffer_like
from skprim._solvers.problem import Problem
from skprim._solvers.survey import Local, Sums, Survey, take_survey


class Assessment(NamedTuple):
    """What `assess` finds."""

    loss: float  # in the solver's units
    explained: float  # as `metrics.variance_explained`, but 0 for data that do not vary
    shares: np.ndarray  # each atom's part in that, summing to 1 unless no atom is used


class Tally(Sums):
    """The sums of a last survey: the first is of the data less the channels' means."""

    def __init__(self, problem: Problem) -> None:
        if problem.doubts is None:
            means = problem.lengths @ problem.channel_means / len(problem.X)
        else:
            seen = problem.doubts == 0
            means = problem.X.sum(axis=0, dtype=float, where=seen) / np.maximum(seen.sum(axis=0), 1)
            means *= problem.gains[0]
        self._problem, self._means = problem, means.astype(problem.X.dtype)
        self._totals: list[list[float]] = []

    def add(
        self, problem: Problem, local: Local, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        (block, data, model, _), objective = local, problem.objective
        if problem.doubts is not None:
            data[block.frames(problem.doubts, np.ones(len(problem.gains))) > 0] = np.nan
        centred = buffer_like(data)
        if objective.beta == 2:
            minimised = reported = errors = subtract_from(data, model)
        else:
            centred[:] = model
            errors = subtract_from(data, centred)
            pure = (
                losses.frame_losses(data, model.copy(), objective.beta) if objective.guard else None
            )
            minimised = super().add(problem, local, first, second)
            reported = minimised if pure is None else pure
        centred[:] = self._means
        found = reported, errors, subtract_from(data, centred)
        self._totals.append([block.sum_frames(each).sum() for each in found])
        local.add_window_sums(centred, first)
        return minimised

    def result(self, atoms: np.ndarray, survey: Survey) -> Assessment:
        """An atom's share is the covariance of its part of the model with the data, if positive."""
        # Exact sums, since threads finish in any order.
        loss, error, deviation = map(math.fsum, zip(*self._totals, strict=True))
        covariance = np.einsum("ktf,ktf->k", survey.first, atoms).astype(float)
        shares = np.maximum(covariance, 0) if covariance.max() > 0 else abs(covariance)
        varies = deviation > 100 * np.finfo(atoms.dtype).eps ** 2 * self._problem.energies.sum()
        return Assessment(
            loss, 1 - error / deviation if varies else 0, shares / (shares.sum() or 1)
        )


def assess(problem: Problem, atoms: np.ndarray, H: Any) -> Assessment:
    tally = Tally(problem)
    return tally.result(atoms, take_survey(problem, atoms, H, tally))
