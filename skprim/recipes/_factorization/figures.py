"""The figures of a factorisation, in the data's units."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from skprim._utils.arrays import observed_mean
from skprim.decomposition._units import at_typical_size
from skprim.io import Factorization
from skprim.plot import AtomsDisplay, FactorizationDisplay, SensorPathsDisplay
from skprim.recipes._factorization.study import Study

_MOST_LINES = 16  # channels that can be drawn as a line each


def draw(
    study: Study, result: Factorization, fitted: np.ndarray, unit: str | None
) -> Iterator[tuple[str, Any]]:
    """Yield file names and displays. `fitted` is the reconstruction of the first recording."""
    is_position = study.scaling in ("range", "split")
    # Sensors that were not plugged in would take up most of a figure.
    moves = np.any([np.fmax.reduce(x) > np.fmin.reduce(x) for x in study.data], axis=0)
    shown = np.flatnonzero(moves | (not is_position))
    names = [result.channels[i] for i in shown]
    activations = np.split(result.activations, np.cumsum(result.lengths[:-1], dtype=int))
    atoms = (result.atoms * result.scale)[..., shown]
    typical = at_typical_size(atoms, activations)
    options: dict[str, Any] = {"feature_names": names, "frame_rate": result.rate}
    options["unit"] = unit or ""
    is_line = len(shown) <= _MOST_LINES and (is_position or study.scaling == "peak")
    kind = "trajectories" if is_line else "heatmap"
    yield "atoms.png", AtomsDisplay(typical, **options).plot(kind=kind)

    level = -observed_mean(study.data[0]) if is_position else study.floors[0]
    X, options["reconstruction"] = ((x + level)[:, shown] for x in (study.data[0], fitted))
    display = FactorizationDisplay(X, atoms, activations[0], **options)
    yield "factorization.png", display.plot(kind=kind)

    if is_position and (sensors := SensorPathsDisplay.pair_channels(names)):
        places = (study.data[0] + study.floors[0])[:, shown]
        paths = SensorPathsDisplay(typical, sensors, recordings=places, unit=unit or "")
        yield "paths.png", paths.plot()
