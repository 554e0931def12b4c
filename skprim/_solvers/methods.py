"""The one choice of how to solve a problem. `docs/architecture.md` has it as a table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from skprim._solvers.problem import Objective

_LANE_LAGS = 32  # a lane holds two atoms' length of rows, and longer ones leave too few lanes
_LANE_WINDOW = 1024  # the KL sweep in lanes holds four windows, which must fit the cache
_GRAM_VALUES = 2**25
_GRAM_ATOMS = 64  # with more, the atoms' Gram matrix costs more than coding a short sequence
_HOYER_ATOMS, _HOYER_SPARSENESS = 64, 0.85  # from both on, a working set beats dense steps


class Method(NamedTuple):
    """How the activations are improved, and how the atoms are."""

    activations: Literal[
        "hoyer", "hoyer working set", "multiplicative", "gram", "lanes", "working set"
    ]
    atoms: Literal["gram", "multiplicative"]


def choose_method(objective: Objective, shape: tuple[int, ...], n_frames: int) -> Method:
    """The activations' method does not depend on `n_frames`, and so not on the batch."""
    n_atoms, n_lags, n_features = shape
    if objective.multiplicative:
        return Method("multiplicative", "multiplicative")
    # The activations' Gram matrix must not outweigh the data, nor the memory.
    n_values = n_atoms**2 * n_lags * (n_lags if objective.speeds else 1)
    has_gram = n_atoms * n_lags <= max(4 * n_frames, 1024) and n_values <= _GRAM_VALUES
    atoms: Literal["gram", "multiplicative"]
    atoms = "gram" if objective.beta == 2 and has_gram else "multiplicative"
    if objective.sparseness is not None:
        is_sparse = n_atoms >= _HOYER_ATOMS and objective.sparseness >= _HOYER_SPARSENESS
        return Method("hoyer working set" if is_sparse else "hoyer", atoms)
    fits_lanes = n_lags <= _LANE_LAGS and (
        objective.beta == 2 or n_lags * n_features <= min(_LANE_WINDOW, 64 * n_atoms)
    )
    fits_lanes &= objective.is_plain
    # Against lanes the atoms must be few: the crossover was at 4 of 9 channels, less with one lag.
    few = n_features * (0.45 if n_lags > 1 else 0.125)
    most = min(few if fits_lanes else n_features, _GRAM_ATOMS)
    if objective.beta == 2 and not np.any(objective.smoothness) and n_atoms <= most:
        return Method("gram", atoms)
    if fits_lanes:
        return Method("lanes", atoms)
    return Method("working set", atoms)
