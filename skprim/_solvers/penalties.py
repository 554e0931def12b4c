"""The smoothness and cross-orthogonality penalties, on the local arrays of a block."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import uniform_filter1d

from skprim._kernels.blocks import HIGH, LOW, SHIFT
from skprim._solvers.blocks import Block, observed
from skprim._solvers.convolution import Convolution
from skprim._solvers.problem import Problem
from skprim._utils.arrays import concatenated_ranges


def real_rows(block: Block) -> np.ndarray:
    """Mark the local rows that are activations, and not the gaps between sequences."""
    low, high, shift = (block.pieces[:, column] for column in (LOW, HIGH, SHIFT))
    real = np.zeros(block.n_rows, bool)
    real[concatenated_ranges(low + shift, high - low)] = True
    return real


def links(block: Block) -> np.ndarray:
    """Mark each local row that the next one follows in the same sequence, as a column."""
    linked = real_rows(block)
    linked[block.pieces[:, HIGH] + block.pieces[:, SHIFT] - 1] = False
    return linked[:, None]


def squared_steps(block: Block, H: np.ndarray) -> np.ndarray:
    """Return ``(H[n + 1] - H[n]) ** 2`` within sequences."""
    return (np.diff(H, axis=0, append=H[-1:]) * links(block)) ** 2


def smoothness_parts(
    problem: Problem, block: Block, H: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The negative and the positive part of that penalty's gradient."""
    factors = problem.smoothness_factors[block.sequences[block.piece_of_frames()[: len(H)]], None]
    after = (links(block) * factors * problem.smoothness).astype(H.dtype)
    before = np.roll(after, 1, axis=0)
    return after * np.roll(H, -1, axis=0) + before * np.roll(H, 1, axis=0), (after + before) * H


def _near_others(block: Block, values: np.ndarray) -> np.ndarray:
    """For each row and atom, add up the other atoms' values less than an atom's length away."""
    width, real = 2 * block.n_lags - 1, real_rows(block)[:, None]
    others = (values.sum(axis=1, keepdims=True) - values) * real
    return np.maximum(width * uniform_filter1d(others, width, axis=0, mode="constant"), 0) * real


def overlap_weights(
    block: Block, data: np.ndarray, convolution: Convolution, norms: np.ndarray
) -> np.ndarray:
    """The cross-orthogonality penalty of Mackevicius et al. (2019), per unit of activation.

    They keep each atom's activations at unit norm; here those have `norms` and the atoms do not.
    """
    overlaps = convolution.correlate(observed(data)) * norms
    return _near_others(block, overlaps) / np.maximum(norms, 1e-6 * norms.max() + 1e-12)


def rival_activity(block: Block, H: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """The weight with which that penalty counts each atom's overlap with each window."""
    return _near_others(block, H / np.where(norms > 0, norms, 1)) * norms
