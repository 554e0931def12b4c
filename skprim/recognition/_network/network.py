"""A trained time-delay network, as plain arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from skprim.recognition._network.blas import one_blas_thread

_BLOCK = 2048  # frames scored at a time


@dataclass(frozen=True, eq=False)
class Layer:
    """An affine map of the frames at `lags` in the layer below, side by side."""

    lags: tuple[int, ...]
    weights: np.ndarray
    biases: np.ndarray

    @property
    def adds_input(self) -> bool:
        """Whether, as a hidden layer above the first, it adds the frame below to its result."""
        return 0 in self.lags and len(self.weights) == len(self.lags) * len(self.biases)


def wiring(layers: Sequence[Layer], times: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the input times that outputs at `times` need, and the rows that each layer reads."""
    reads = []
    for layer in reversed(layers):
        times, rows = np.unique(times[:, None] + layer.lags, return_inverse=True)
        reads.append(rows.reshape(-1, len(layer.lags)))
    return times, reads[::-1]


def forward(
    layers: Sequence[Layer],
    reads: Sequence[np.ndarray],
    values: np.ndarray,
    dropout: Sequence[np.ndarray] = (),
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """Run (n_runs, n_times, n_features) `values` through the layers.

    Returns the outputs, and each layer's input and own result. `dropout` has gains for the units.
    """
    tape = []
    for depth, (layer, rows) in enumerate(zip(layers, reads, strict=True)):
        windows = values.take(rows, axis=1)
        flat = windows.reshape(-1, len(layer.weights))
        values = (flat @ layer.weights).reshape(len(windows), len(rows), -1)
        values += layer.biases
        tape.append((flat, values))
        if depth < len(layers) - 1:
            np.maximum(values, 0, out=values)
            if dropout:
                values *= dropout[depth]
            if depth and layer.adds_input:
                values = values + windows[:, :, layer.lags.index(0)]
    return values, tape


@dataclass(frozen=True, eq=False)
class FrameNetwork:
    """Rectified layers and a linear one, and the log frequency of each class in training."""

    layers: tuple[Layer, ...]
    log_prior: np.ndarray

    @property
    def reach(self) -> int:
        """The most frames on either side of a frame that affect its outputs."""
        return sum(max(map(abs, layer.lags)) for layer in self.layers)

    def outputs(self, frames: np.ndarray) -> np.ndarray:
        """Return the last layer's values at each frame. The first and last frames repeat."""
        outputs = np.empty((len(frames), len(self.layers[-1].biases)), np.float32)
        with one_blas_thread():
            for start in range(0, len(frames), _BLOCK):
                block = outputs[start : start + _BLOCK]
                times, reads = wiring(self.layers, start + np.arange(len(block)))
                values = frames[np.clip(times, 0, len(frames) - 1)].astype(np.float32, copy=False)
                block[:] = forward(self.layers, reads, values[None])[0][0]
        return outputs

    def log_posteriors(self, frames: np.ndarray) -> np.ndarray:
        """Return each class's log probability at each frame."""
        return log_softmax(self.outputs(frames), axis=1)
