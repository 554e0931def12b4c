"""Learning atoms from one batch at a time, in constant memory.

The atoms are fitted to the batch for a while, and then moved part of the way there. Summing the
batches' statistics instead, as online dictionary learning does, freezes old activations, and those
hold the atoms in place long before they are good.
"""

from __future__ import annotations

import numpy as np

from skprim._solvers.fitting import Fit

_ITERATIONS = 40  # the most on one batch


def absorb(fit: Fit, used_before: np.ndarray, max_iter: int, tol: float) -> Fit:
    """Return the fit of this batch after the move.

    `used_before` is how many frames' worth of data each atom has explained so far. The more, the
    less it moves.
    """
    fit.catch_up()
    start = fit.atoms
    for _ in range(min(_ITERATIONS, max_iter)):
        before = fit.objective
        fit.iterate()
        if fit.has_stalled(before, tol / 4):
            break
    used = fit.usage()
    rates = np.sqrt(used / np.maximum(used + used_before, 1e-30)).astype(start.dtype)
    return fit.variant(start + rates[:, None, None] * (fit.atoms - start), fit.H)
