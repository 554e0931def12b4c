"""Weights over codes, from the distances between frames and cells."""

import numpy as np

from skprim._kernels import kernel

# A frame keeps its few heaviest codes, so that the pairs of two frames stay few.
_MOST_CODES = 8
_LEAST_SHARE = 0.02  # of the heaviest code's weight
_REACH = 7.0  # in temperatures; a cell further away than this weighs under 0.001 of the nearest


@kernel
def weigh_codes(
    distances: np.ndarray, labels: np.ndarray, temperature: float, weights: np.ndarray
) -> None:
    """Fill each row of `weights`, which is zero, with shares that sum to 1.

    A cell weighs ``exp(-distance / temperature)``, and adds that to the code in `labels`.
    """
    totals = np.empty(weights.shape[1], np.float32)
    for n in range(len(distances)):
        row, nearest = distances[n], np.float32(np.inf)
        for cell in range(len(row)):
            nearest = min(nearest, row[cell])
        for code in range(len(totals)):
            totals[code] = 0
        limit = np.float32(nearest + _REACH * temperature)
        for cell in range(len(row)):
            if row[cell] <= limit:
                totals[labels[cell]] += np.exp(np.float32((nearest - row[cell]) / temperature))
        least, kept = 0.0, 0.0
        for _ in range(_MOST_CODES):
            best, weight = 0, totals[0]
            for code in range(1, len(totals)):
                if totals[code] > weight:
                    best, weight = code, totals[code]
            if weight <= least:
                break
            least = max(least, _LEAST_SHARE * weight)
            weights[n, best], totals[best] = weight, 0
            kept += weight
        gain = np.float32(1 / kept if kept > 0 else 0)
        for code in range(len(totals)):
            weights[n, code] *= gain
