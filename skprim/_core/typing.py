"""Names for the kinds of input that estimators accept."""

from collections.abc import Sequence
from os import PathLike as _PathLike
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from skprim._core.segments import Segments

Frames: TypeAlias = Segments | ArrayLike | Sequence[ArrayLike]
"""One ``(n_frames, n_features)`` table, a list of them, a 3-D array, or `Segments`."""

Targets: TypeAlias = ArrayLike | Sequence[ArrayLike]
"""A label per interval, sequence or frame, or an array of frame labels per sequence."""

Atoms: TypeAlias = ArrayLike | Sequence[ArrayLike]
"""An ``(n_atoms, n_lags, n_features)`` array, or a list of atoms that may differ in length."""

Seed: TypeAlias = int | np.random.RandomState | None
PathLike: TypeAlias = str | _PathLike[str]
