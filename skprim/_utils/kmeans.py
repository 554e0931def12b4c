"""Vector quantisation of frames that may have missing values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

# A quantiser needs cells of similar weight, not the optimum: more of either gains nothing.
_FRAMES_PER_CELL = 32
_MIN_FRAMES = 16_384
_ITERATIONS = 8
_CHUNK_VALUES = 2**17  # a chunk's distances stay in the cache


@dataclass(frozen=True)
class Codebook:
    """Cell centres, held relative to the data's mean and range so that float32 is enough."""

    unit_centres: np.ndarray
    mean: np.ndarray
    scale: float

    @property
    def centres(self) -> np.ndarray:
        """The centres in the data's units."""
        return self.unit_centres * np.float64(self.scale) + self.mean

    def assign(self, frames: np.ndarray) -> np.ndarray:
        """Return each frame's nearest cell on its observed channels, or -1 if it has none."""
        return _nearest(_to_unit(frames, self.mean, self.scale), self.unit_centres)


def fit_codebook(frames: np.ndarray, n_cells: int, random_state: Any) -> Codebook:
    """Run k-means on a sample of the frames. Few distinct frames give fewer than `n_cells`."""
    usable = np.flatnonzero(~np.isnan(frames).all(axis=1))
    if len(usable) == 0:
        raise ValueError("Every frame is missing (NaN). Pass some observed frames.")
    order = check_random_state(random_state).permutation(usable)
    sample = frames[order[: max(_FRAMES_PER_CELL * n_cells, _MIN_FRAMES)]]
    observed = ~np.isnan(sample)
    mean = np.nansum(sample, axis=0, dtype=np.float64) / np.maximum(observed.sum(axis=0), 1)
    scale = float(np.nanmax(np.abs(sample - mean))) or 1.0
    sample = _to_unit(sample, mean, scale)
    filled, weights = np.where(observed, sample, np.float32(0)), observed.astype(np.float32)

    # Distinct starts, or long silence would claim most of the cells.
    _, first = np.unique(filled.view(f"V{filled[0].nbytes}"), return_index=True)
    centres = filled[np.sort(first)[:n_cells]]
    for _ in range(_ITERATIONS):
        members = sparse.csc_array(
            (
                np.ones(len(sample), np.float32),
                _nearest(sample, centres),
                np.arange(len(sample) + 1),
            ),
            shape=(len(centres), len(sample)),
        )
        counts = members @ weights
        np.divide(members @ filled, counts, out=centres, where=counts > 0)
    return Codebook(centres, mean, scale)


def _to_unit(frames: np.ndarray, mean: np.ndarray, scale: float) -> np.ndarray:
    unit = np.subtract(frames, mean.astype(frames.dtype), order="C")
    unit /= scale
    return unit.astype(np.float32, copy=False)


def _nearest(frames: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Maximise `x . c - |c|^2 / 2` over observed channels, as one product per chunk."""
    missing = np.isnan(frames)
    half_squares = -0.5 * centres.T**2
    if missing.any():
        left = np.hstack([np.where(missing, np.float32(0), frames), ~missing])
    else:
        left = np.hstack([frames, np.ones((len(frames), 1), np.float32)])
        half_squares = half_squares.sum(axis=0)
    right = np.ascontiguousarray(np.vstack([centres.T, half_squares]))
    cells = np.empty(len(frames), dtype=np.intp)
    step = max(64, _CHUNK_VALUES // len(centres))
    for start in range(0, len(frames), step):
        (left[start : start + step] @ right).argmax(axis=1, out=cells[start : start + step])
    if missing.any():
        cells[missing.all(axis=1)] = -1
    return cells


def contingency(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Count each pair of codes, leaving out frames where either is -1."""
    both = (rows >= 0) & (columns >= 0)
    shape = (rows.max() + 1, columns.max() + 1)
    pairs = rows[both] * shape[1] + columns[both]
    return np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)
