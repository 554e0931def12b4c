"""The update of a neural network's weights."""

import numpy as np

from skprim._kernels import kernel

MOMENTUM, MEMORY = 0.9, 0.99


@kernel
def adam_step(
    values: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rate: float,
    shrink: float,
) -> None:
    """Update flat float32 `values` and the gradient's running `mean` and `square` in place."""
    single = np.float32
    for i in range(len(values)):
        # The offset keeps a dead unit's averages from becoming denormal, which is slow.
        slope = gradient[i] + single(1e-15)
        mean[i] += single(1 - MOMENTUM) * (slope - mean[i])
        square[i] += single(1 - MEMORY) * (slope * slope - square[i])
        step = mean[i] / (np.sqrt(square[i]) + single(1e-8))
        values[i] = single(shrink) * values[i] - single(rate) * step
