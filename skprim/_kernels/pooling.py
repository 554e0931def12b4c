"""Means over spans of frames."""

import numpy as np

from skprim._kernels import kernel


@kernel
def span_means(
    frames: np.ndarray, starts: np.ndarray, stops: np.ndarray, normalize: bool, out: np.ndarray
) -> None:
    """Fill `out[i]` with the mean of each span `[starts[i, s], stops[i, s])`, side by side.

    NaN is left out, and the mean of nothing is zero. `normalize` takes signed square roots, and
    scales each row to unit length.
    """
    n_features = frames.shape[1]
    total, count = np.empty(n_features), np.empty(n_features)
    for i in range(starts.shape[0]):
        for s in range(starts.shape[1]):
            for f in range(n_features):
                total[f], count[f] = 0.0, 0.0
            for n in range(starts[i, s], stops[i, s]):
                frame = frames[n]
                for f in range(n_features):
                    observed = frame[f] == frame[f]
                    total[f] += frame[f] if observed else 0.0
                    count[f] += 1.0 if observed else 0.0
            means = out[i, s * n_features :]
            for f in range(n_features):
                means[f] = total[f] / max(count[f], 1.0)
        if normalize:
            row, mass = out[i, : starts.shape[1] * n_features], 0.0
            for j in range(len(row)):
                mass += abs(row[j])
            gain = out.dtype.type(1 / np.sqrt(mass) if mass > 0 else 0)
            for j in range(len(row)):
                row[j] = np.copysign(np.sqrt(abs(row[j])) * gain, row[j])
