"""The figures of a factorisation, in the data's units."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from skprim.io import Factorization
from skprim.plot import AtomsDisplay, FactorizationDisplay
from skprim.recipes._factorization.study import Study


def draw(
    study: Study, result: Factorization, fitted: np.ndarray, unit: str | None
) -> Iterator[tuple[str, Any]]:
    """Yield file names and displays. `fitted` is the reconstruction of the first recording."""
    axes: dict[str, Any] = {"feature_names": result.channels, "frame_rate": result.rate}
    atoms = result.atoms * result.scale
    yield "atoms.png", AtomsDisplay(atoms, **axes).plot()
    activations = result.activations[: len(fitted)].reshape(len(fitted), len(atoms), -1).sum(2)
    yield (
        "factorization.png",
        FactorizationDisplay(study.data[0], atoms, activations, **axes).plot(),
    )
