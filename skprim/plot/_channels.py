"""The channel axis: what it is called, and in which order it runs."""

from __future__ import annotations

from typing import Any

import numpy as np

from skprim.decomposition._units import Chain
from skprim.plot._display import MAX_COLORED, peak_scaled

# With fewer channels a sequence is no diagonal, and a few named ones have an anatomical order.
_FEWEST_SORTED, _FEWEST_NAMED = 12, 24
# Neighbours that correlate more than this are in an order of their own, as frequency bands are.
_ORDERED = 0.4
# A channel whose peak is below this share of the atom's takes no part in it.
_TAKES_PART = 0.15


def latency_order(
    atoms: np.ndarray, sort: bool | None, names: list[str] | None
) -> np.ndarray | None:
    """Order the channels by the atom that uses each most, and then by when; None leaves them."""
    if sort is None:
        n_atoms, n_lags, n_features = atoms.shape
        is_named = names is not None and not names[0].isdecimal()
        sort = (
            n_features >= (_FEWEST_NAMED if is_named else _FEWEST_SORTED)
            and n_atoms <= MAX_COLORED
            and n_lags > 1
            and atoms.min() >= 0
            and not _are_neighbours_alike(peak_scaled(atoms, (1, 2)))
        )
    if not sort:
        return None
    heights = np.abs(peak_scaled(atoms, (1, 2)))
    peaks = heights.max(axis=1)
    owners = np.where(peaks.max(axis=0) > _TAKES_PART, peaks.argmax(axis=0), len(atoms))
    weights = heights[peaks.argmax(axis=0), :, np.arange(atoms.shape[2])] ** 4
    latencies = weights @ np.arange(atoms.shape[1]) / np.maximum(weights.sum(axis=1), 1e-30)
    return np.lexsort((latencies, owners))


def _are_neighbours_alike(atoms: np.ndarray) -> bool:
    centred = atoms - atoms.mean(axis=2, keepdims=True)
    return bool(np.sum(centred[..., 1:] * centred[..., :-1]) >= _ORDERED * np.sum(centred**2))


def model_options(options: dict[str, Any], model: Any) -> dict[str, Any]:
    """Add what a fitted model knows: its channels' names, and the rate that it resamples to."""
    chain = Chain(model)
    found = {
        "feature_names": getattr([*chain.steps, chain.factorizer][0], "feature_names_in_", None)
    }
    found |= {name: value for name, value in options.items() if value is not None}
    for step in chain.steps:
        if hasattr(step, "target_rate"):
            found["frame_rate"] = step.target_rate
    return found
