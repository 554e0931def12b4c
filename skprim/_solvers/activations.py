"""Activations for given atoms, under a beta divergence and penalties."""

from __future__ import annotations

import numpy as np

from skprim._solvers.block_updates import descend, multiply
from skprim._solvers.convolution import Convolution
from skprim._solvers.problem import Problem

_ROUGH = 1e-3  # from this tolerance up, coding takes a fit's short rounds, and stops as a fit does


def initial_activations(problem: Problem, atoms: np.ndarray) -> np.ndarray:
    """Zeros if a penalty will make them sparse, or else the constant that gives the right mean."""
    H = np.zeros((len(problem.X), problem.shape[0]), problem.X.dtype)
    multiplicative = problem.objective.multiplicative
    if (multiplicative or problem.is_dense) and atoms.any():
        level = np.repeat(
            problem.means * atoms.shape[2] / problem.stretch.expand(atoms).sum(), problem.lengths
        )
        level = level.astype(H.dtype)[:, None]
        problem.by_rows(lambda rows: np.copyto(H[rows], level[rows]))
    return H


def update_activations(
    problem: Problem,
    convolution: Convolution,
    H: np.ndarray,
    active: np.ndarray | None = None,
    norms: np.ndarray | None = None,
    is_fit: bool = False,
    is_rough: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Run one round on the `active` sequences, in place.

    `norms`, those of the columns of `H`, switch on the cross-orthogonality penalty. Returns each
    sequence's objective before the round, and by how much the round lowers it.
    """
    layout = problem.layout
    if problem.method.activations == "multiplicative":
        blocks = layout.blocks if active is None else layout.select(active)
        # The textbook update starts everywhere from the same values, so save those that a piece
        # reads and another writes.
        starts = {block: block.borders(H) for block in blocks if block.is_cut}
        totals = problem.per_sequence(
            lambda block: multiply(problem, convolution, block, H, starts.get(block), norms),
            blocks,
        )
    else:
        colours = problem.colours if active is None else layout.colours(active)
        totals = sum(  # type: ignore[assignment]
            problem.per_sequence(
                lambda block: descend(problem, convolution, block, H, norms, is_fit, is_rough),
                blocks,
            )
            for blocks in colours
            if blocks
        )
    return totals[:, 0], totals[:, 1]


def encode(
    problem: Problem, atoms: np.ndarray, max_iter: int, tol: float, H: np.ndarray | None = None
) -> tuple[np.ndarray, int]:
    """Return the activations in the solver's units, and how many sequences had not converged."""
    convolution = problem.convolution(atoms)
    H = initial_activations(problem, atoms) if H is None else H
    active, last_gains = problem.everything.copy(), np.full(len(problem.lengths), np.inf)
    objective = problem.objective
    # Sparse KL codes are classified, and rough ones cost a recogniser two points in noise.
    is_sparse_kl = objective.beta == 1 and not objective.is_plain
    is_rough = tol >= _ROUGH and not (objective.multiplicative or is_sparse_kl)
    # Through the Gram matrix, rounds are cheap, and the activations at a sequence's ends lag.
    stops_early = is_rough and problem.method.activations != "gram"
    for _ in range(max_iter):
        subset = None if active.all() else active
        objectives, gains = update_activations(problem, convolution, H, subset, is_rough=is_rough)
        if tol > 0:
            # Gains shrink geometrically, so their ratio tells how much is still to come.
            rates = np.clip(gains / np.maximum(last_gains, 1e-300), 0.5, 0.95)
            to_come = gains if stops_early else gains / (1 - rates)
            active &= to_come > problem.tolerance(tol, objectives - gains)
            last_gains = gains
            if not active.any():
                break
    return H, int(active.sum())
