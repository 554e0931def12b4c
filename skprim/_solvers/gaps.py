"""Keeping the model sensible where values are missing.

A missing value is left out of the loss, so nothing holds the model in check there: a solver would
gladly fit the little of an atom that is in view with a huge activation.
"""

from __future__ import annotations

import numpy as np

from skprim._solvers.blocks import Block, buffer_like
from skprim._solvers.convolution import Convolution
from skprim._solvers.problem import Problem


def _observed_shares(problem: Problem, block: Block) -> np.ndarray:
    """For each local frame, the share of its sequence that was observed; 0 between sequences."""
    return block.frames(problem.observed_shares, np.ones(len(problem.gains)), outside=0)


def ceilings(
    problem: Problem, convolution: Convolution, block: Block, data: np.ndarray, H: np.ndarray
) -> np.ndarray:
    """Forbid an activation to rise where its atom falls mostly on gaps. Empty if there are none."""
    if not problem.has_gaps:
        return np.empty((0, 0), H.dtype)
    seen = buffer_like(data)
    seen[:] = data == data
    usual = convolution.cover(_observed_shares(problem, block))
    return np.where(convolution.correlate(seen) < 0.3 * usual, H, np.inf)


def censored(problem: Problem, block: Block, data: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Count a gap only where the model exceeds its channel's peak, and then as that peak.

    This is for the Hoyer constraint, which ceilings cannot be combined with, and which a spike in
    a gap would satisfy for free.
    """
    if not (problem.has_gaps and problem.objective.censors_gaps):
        return data
    peaks = problem.peaks[block.sequences[block.piece_of_frames()]]
    exceeds = np.isnan(data) & (model > peaks) & (_observed_shares(problem, block) > 0)
    return np.where(exceeds, peaks, data)
