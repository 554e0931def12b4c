"""From the parameters of the factorisers that take any loss, to what they minimise."""

from __future__ import annotations

from typing import Any

import numpy as np

from skprim._solvers.problem import Objective
from skprim._utils.checks import BETA_LOSS, Rules, check_beta, list_of, one_of, real

# Below beta 1, a model a hundred times too loud costs little. This much KL keeps it in bounds.
_GUARD = 1.0

LOSS_RULES: Rules = {
    "beta_loss": BETA_LOSS,
    "alpha": real() | list_of(real()),
    "solver": one_of("auto", "cd", "mu"),
}


def check_objective(beta_loss: str | float, solver: str, **penalties: Any) -> Objective:
    """Return what to minimise and how."""
    beta = check_beta(beta_loss)
    if solver == "cd" and beta not in (1, 2):
        raise ValueError(
            f"solver='cd' is for the Frobenius and Kullback-Leibler losses, not {beta_loss!r}. "
            "Use solver='auto'."
        )
    guard = _GUARD if beta < 1 and solver != "mu" else 0.0
    multiplicative = solver == "mu" or beta not in (1, 2)
    return Objective(beta, multiplicative=multiplicative, guard=guard, **penalties)


def check_alpha(alpha: Any, n_atoms: int) -> np.ndarray:
    """Return the L1 weight of each atom."""
    if np.ndim(alpha) and len(alpha) != n_atoms:
        raise ValueError(
            f"alpha has {len(alpha)} weights. Pass a number, or {n_atoms}: one per atom."
        )
    return np.full(n_atoms, alpha, float)


def check_few_zeros(frames: np.ndarray) -> None:
    n_zeros = frames.size - np.count_nonzero(frames)
    if n_zeros > frames.size / 2 and np.fmax.reduce(frames, axis=None) > 0:
        raise ValueError(
            f"{n_zeros / frames.size:.0%} of the values are zero, where the Itakura-Saito loss is "
            "infinite. It is for spectra; use the kullback-leibler or frobenius loss."
        )
