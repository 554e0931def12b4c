"""Sums and means over spans of frames."""

import numpy as np

from skprim._kernels import inlined, kernel


@inlined
def _root(row: np.ndarray) -> None:
    mass = 0.0
    for j in range(len(row)):
        mass += abs(row[j])
    gain = row.dtype.type(1 / np.sqrt(mass) if mass > 0 else 0)
    for j in range(len(row)):
        row[j] = np.copysign(np.sqrt(abs(row[j])) * gain, row[j])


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
            _root(out[i, : starts.shape[1] * n_features])


@kernel
def span_sums(
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    width: int,
    starts: np.ndarray,
    stops: np.ndarray,
    lags: np.ndarray,
    bounds: np.ndarray,
    slots: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Sum sparse `rows` over each span, side by side, and return how many intervals had room.

    A span with a lag sums the outer products of its frames with those that much later, but for
    pairs that leap over `bounds`. Interval `i` adds `sizes[i]` entries to `columns` and `sums`.
    `slots` is -1 for each column.
    """
    row_starts, codes, weights = rows
    at = 0
    for i in range(len(starts)):
        if at + len(slots) > len(sums):
            return i
        first, offset = at, 0
        for s in range(len(lags)):
            lag = lags[s]
            for n in range(starts[i, s], stops[i, s]):
                if lag and n < bounds[i, 0] and n + lag >= bounds[i, 1]:
                    continue
                for j in range(row_starts[n], row_starts[n + 1]):
                    low, high = (
                        (row_starts[n + lag], row_starts[n + lag + 1]) if lag else (j, j + 1)
                    )
                    base = offset + (codes[j] * width if lag else 0)
                    weight = weights[j] if lag else 1.0
                    for k in range(low, high):
                        column = base + codes[k]
                        if slots[column] < 0:
                            slots[column], columns[at], sums[at] = at, column, 0.0
                            at += 1
                        sums[slots[column]] += weight * weights[k]
            offset += width * width if lag else width
        for j in range(first, at):
            slots[columns[j]] = -1
        sizes[i] = at - first
    return len(starts)


@kernel
def root_rows(row_starts: np.ndarray, values: np.ndarray) -> None:
    """Take signed square roots, and scale each sparse row to unit length."""
    for i in range(len(row_starts) - 1):
        _root(values[row_starts[i] : row_starts[i + 1]])
