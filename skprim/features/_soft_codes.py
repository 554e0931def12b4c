"""Each frame's weights over the codes of a quantiser."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from skprim._kernels.soft_codes import weigh_codes
from skprim._solvers.blocks import frame_buffer
from skprim._solvers.convolution import Convolution
from skprim._utils.kmeans import Codebook
from skprim._utils.sparse import compressed

_CHUNK_FRAMES = 512
_LEAST_TEMPERATURE = 1e-6  # of the data's squared range: the rounding of float32 distances


def soft_codes(
    frames: np.ndarray, codebook: Codebook, labels: np.ndarray, temperature: float
) -> sparse.csr_array:
    """Weigh the cells by their squared distance, in the codebook's units, and sum them by label."""
    # BLAS would round a frame's distances differently in another batch.
    products = Convolution(-2 * codebook.unit_centres[:, None])
    squares = codebook.unit_centres**2
    norms, blocks = squares.sum(axis=1), []
    for start in range(0, len(frames), _CHUNK_FRAMES):
        chunk = frames[start : start + _CHUNK_FRAMES]
        unit = frame_buffer(len(chunk), chunk.shape[1], np.float32)
        unit[:] = (chunk - codebook.mean) / codebook.scale
        missing = np.isnan(unit)
        unit[missing] = 0
        distances = products.correlate(unit)
        distances += norms
        if len(gaps := np.flatnonzero(missing.any(axis=1))):
            distances[gaps] -= sparse.csr_array(missing[gaps]) @ squares.T
        weights = np.zeros((len(chunk), labels.max() + 1), np.float32)
        weigh_codes(distances, labels, max(temperature, _LEAST_TEMPERATURE), weights)
        weights[missing.all(axis=1)] = 0
        blocks.append(compressed(weights, weights > 0))
    return sparse.vstack(blocks, format="csr")
