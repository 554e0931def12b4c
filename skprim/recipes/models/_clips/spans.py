"""What clips of sound and of movement share: choosing their frames, and changing their pace."""

from __future__ import annotations

import numpy as np

EDGE = 40  # frames; a clip that starts or ends with this much of nothing has a background
_GAP = 20  # frames; a stop's closure is shorter
_ALSO = 0.25  # of the main event's strength: another as strong is part of the clip
_MARGIN = 1
_PACE = 0.35  # as a logarithm


def main_span(strength: np.ndarray, threshold: float) -> slice | None:
    """Return the frames from the first strong event to the last, without stray clicks."""
    active = np.flatnonzero(strength > threshold)
    if len(active) == 0:
        return None
    firsts = np.flatnonzero(np.diff(active, prepend=-np.inf) > _GAP)
    totals = np.add.reduceat(strength[active], firsts)
    strong = np.flatnonzero(totals >= _ALSO * totals.max())
    start, last = active[firsts[strong[0]]], active[np.append(firsts[1:], 0)[strong[-1]] - 1]
    return slice(max(int(start) - _MARGIN, 0), min(int(last) + 1 + _MARGIN, len(strength)))


def sampled(x: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return rows at fractional places; beyond the ends, the first or the last."""
    places = places.clip(0, len(x) - 1)
    below = places.astype(np.intp)
    return x[below] + (places - below)[:, None] * (x[np.minimum(below + 1, len(x) - 1)] - x[below])


def retimed(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a clip at another pace, which also varies within it, and cut a little short."""
    n_frames = max(round(len(x) * np.exp(rng.uniform(-_PACE, _PACE))), 2)
    knots = np.cumsum(np.exp(rng.normal(0, _PACE, 5)))
    start, stop = np.maximum(rng.normal(0, 0.06, 2), 0) * (1, -1) + (0, 1)
    times = np.interp(
        np.linspace(knots[0], knots[-1], n_frames), knots, np.linspace(start, stop, 5)
    )
    return sampled(x, times * (len(x) - 1))
