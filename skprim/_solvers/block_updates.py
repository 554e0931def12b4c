"""Better activations within one block.

Each update returns, for each piece, its objective beforehand and by how much that falls.
"""

from __future__ import annotations

import numpy as np

from skprim._kernels import dense_sweeps, sweeps
from skprim._kernels.blocks import LOW, SHIFT
from skprim._kernels.gram_sweeps import sweep_gram
from skprim._kernels.simd import VECTOR_BYTES, aligned_zeros
from skprim._kernels.updates import multiply_rows
from skprim._solvers import gaps, losses, penalties
from skprim._solvers.blocks import Block, frame_buffer
from skprim._solvers.convolution import Convolution
from skprim._solvers.problem import Problem

_NEW_PER_ROW = 8  # zeros let into the working set in one round


def _objectives(
    problem: Problem, block: Block, frame_losses: np.ndarray, H: np.ndarray
) -> np.ndarray:
    objectives = block.sum_frames(frame_losses)
    if problem.alpha.any():
        l1 = block.sum_rows(np.einsum("nk,k->n", H, problem.alpha))
        objectives += problem.alpha_factors[block.sequences] * l1
    return objectives


def _overlap_penalty(
    problem: Problem,
    convolution: Convolution,
    block: Block,
    data: np.ndarray,
    norms: np.ndarray | None,
) -> np.ndarray:
    if norms is None:
        return np.empty((0, 0), data.dtype)
    weights = penalties.overlap_weights(block, data, convolution, norms)
    return (problem.objective.orthogonality * weights).astype(data.dtype)


def descend(
    problem: Problem,
    convolution: Convolution,
    block: Block,
    H: np.ndarray,
    norms: np.ndarray | None,
    is_fit: bool,
    is_rough: bool,
) -> np.ndarray:
    """A few sweeps of coordinate descent; fewer in a fit, where the atoms are about to change."""
    beta, is_rough = problem.objective.beta, is_fit or is_rough
    n_sweeps, shares = 2 if is_rough else 4, np.ones(len(block.pieces))
    if is_rough and problem.is_dense and beta == 2 and block.n_lags > 1:
        shares = problem.step_shares[block.sequences]
    data, local = problem.data(block), block.rows(H)
    state = convolution.synthesize(local, sparse=not problem.is_dense)
    data = gaps.filled(problem, block, data, state)
    # For KL the sweeps in lanes are rough: the best bargain in a fit, but slow to finish.
    in_lanes = problem.method.activations == "lanes" and (beta == 2 or is_rough)
    if is_fit and in_lanes and beta == 1:
        objectives = np.zeros(len(block.pieces))
    else:
        pull, frame_losses = losses.pull_and_losses(data, state, beta)
        objectives = _objectives(problem, block, frame_losses, local)
    if in_lanes:
        gains = _sweep_all(problem, convolution, block, local, data, state, n_sweeps, shares)
    else:
        descent = convolution.correlate(pull)
        extra = _overlap_penalty(problem, convolution, block, data, norms)
        if extra.size:
            descent -= extra
        if problem.method.activations == "gram":
            gains = _sweep_gram(problem, convolution, block, local, descent, n_sweeps, shares)
        else:
            gains = _sweep_some(
                problem, convolution, block, local, data, state, descent, extra, n_sweeps
            )
    block.write_rows(local, H)
    return np.stack([objectives, gains], axis=1)


def _to_lanes(values: np.ndarray, run: int, n_rows: int, n_runs: int) -> np.ndarray:
    """Put `n_rows` rows from the start of each run in lanes, with zeros past the end."""
    out = aligned_zeros(n_rows * values.shape[1], n_runs, values.dtype, np.empty)
    dense_sweeps.to_lanes(values.reshape(-1), run * values.shape[1], out)
    return out


def _sweep_all(
    problem: Problem,
    convolution: Convolution,
    block: Block,
    H: np.ndarray,
    data: np.ndarray,
    state: np.ndarray,
    n_sweeps: int,
    shares: np.ndarray,
) -> np.ndarray:
    run, n_lags, lanes = problem.layout.run, block.n_lags, VECTOR_BYTES // H.itemsize
    n_runs = -(-len(H) // (run * lanes)) * lanes
    gains, rows = np.zeros(n_runs, H.dtype), _to_lanes(H, run, run, n_runs)
    data, state = (_to_lanes(a, run, run + n_lags - 1, n_runs) for a in (data, state))
    owned = _to_lanes(block.spread(shares.astype(H.dtype))[:, None], run, run, n_runs)
    gram = convolution.gram
    if problem.objective.beta == 1:
        norms = np.sqrt(np.maximum(gram.diagonal(), 1e-30))
        gram = gram / norms / norms[:, None]
    shared = rows, data, state, owned, convolution.flat, gram, n_lags
    if problem.objective.beta == 1:
        dense_sweeps.sweep_kl(*shared, n_sweeps, losses.model_floor(H.dtype), gains)
    elif n_lags > 1:
        dense_sweeps.sweep_frobenius(*shared, n_sweeps, 1, gains)
    else:  # rows do not interact, so the Gram matrix is all that further passes need
        dense_sweeps.sweep_frobenius(*shared, 1, 2 * n_sweeps, gains)
    dense_sweeps.from_lanes(rows, H.reshape(-1))
    return np.add.reduceat(
        gains, (block.pieces[:, LOW] + block.pieces[:, SHIFT]) // run, dtype=float
    )


def _sweep_gram(
    problem: Problem,
    convolution: Convolution,
    block: Block,
    H: np.ndarray,
    descent: np.ndarray,
    n_sweeps: int,
    shares: np.ndarray,
) -> np.ndarray:
    margin, squares = block.n_lags - 1, convolution.squared_norms
    n_sweeps *= 1 if margin else 2  # with one lag they cost next to nothing
    padded = frame_buffer(len(H) + 2 * margin, H.shape[1], H.dtype)
    padded[margin : margin + len(H)] = descent
    gains, factors = np.empty(len(block.pieces)), problem.alpha_factors[block.sequences]
    reaches = 1 / np.maximum(squares, 1e-12)
    sweep_gram(
        H, padded, convolution.lagged_gram, reaches, shares, problem.alpha, factors, block.pieces,
        n_sweeps, gains,
    )  # fmt: skip
    return gains


def _sweep_some(
    problem: Problem,
    convolution: Convolution,
    block: Block,
    H: np.ndarray,
    data: np.ndarray,
    state: np.ndarray,
    descent: np.ndarray,
    extra: np.ndarray,
    n_sweeps: int,
) -> np.ndarray:
    """Choose a working set from the full gradient, and sweep it."""
    is_kl, factors = problem.objective.beta == 1, problem.alpha_factors[block.sequences]
    if problem.is_smooth:
        descent += np.subtract(*penalties.smoothness_parts(problem, block, H))
    masses = convolution.sums if is_kl else convolution.squared_norms
    weights = np.where(masses > 0, masses, np.inf) ** -0.5
    entries, ends = sweeps.choose_entries(
        H, descent, problem.alpha, factors, weights, block.pieces, _NEW_PER_ROW
    )
    return sweeps.sweep(
        is_kl, H, data, state, sweeps.complete_windows(data, block.n_lags),
        convolution.flat, convolution.spans, masses,
        problem.alpha, extra, factors, problem.smoothness,
        problem.smoothness_factors[block.sequences], block.pieces, entries, ends,
        n_sweeps, losses.model_floor(data.dtype),
    )  # fmt: skip


def multiply(
    problem: Problem,
    convolution: Convolution,
    block: Block,
    H: np.ndarray,
    borders: tuple[np.ndarray, np.ndarray] | None,
    norms: np.ndarray | None,
) -> np.ndarray:
    """One multiplicative update, with both parts summed over lags (Fagot et al., 2019)."""
    objective = problem.objective
    data, local = problem.data(block), block.rows(H)
    if borders is not None:
        local[: block.owned.start], local[block.owned.stop :] = borders
    model = convolution.synthesize(local)
    data = gaps.filled(problem, block, data, model)
    negative, positive, frame_losses = losses.gradient_parts(
        data, model, objective.beta, objective.guard
    )
    objectives = _objectives(problem, block, frame_losses, local)
    up = convolution.correlate(negative)
    down = convolution.cover(positive)
    if norms is not None:
        down += _overlap_penalty(problem, convolution, block, data, norms)
    if problem.is_smooth:
        others, own = penalties.smoothness_parts(problem, block, local)
        up, down = up + others, down + own
    exponent = losses.step_exponent(objective.beta, problem.is_smooth)
    factors = problem.alpha_factors[block.sequences]
    gains = multiply_rows(local, up, down, problem.alpha, factors, exponent, block.pieces)
    block.write_rows(local, H)
    return np.stack([objectives, gains], axis=1)
