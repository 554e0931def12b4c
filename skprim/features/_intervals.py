"""What the transformers that emit a row per interval share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin

from skprim._core.batch import Batch, is_one_sequence
from skprim._core.segments import Segments
from skprim._kernels.pooling import span_sums
from skprim._utils.arrays import offsets_of
from skprim._utils.limits import check_memory
from skprim._utils.sparse import from_rows, rows_of

_CHUNK_VALUES = 2**20


def interval_rows(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Return `[start, stop)` rows of each interval, and of the sequence that holds it.

    The intervals are the samples of the input: for a plain table, its single frames.
    """
    sequences = np.column_stack([batch.offsets[:-1], batch.offsets[1:]])
    if isinstance(batch.source, Segments):
        return batch.source.flat_bounds, sequences[batch.source.sequence_index]
    if is_one_sequence(batch.source):
        bounds = np.arange(batch.offsets[-1])[:, None] + np.arange(2)
        return bounds, np.broadcast_to(sequences, bounds.shape)
    return sequences, sequences


def interval_spans(
    bounds: np.ndarray, limits: np.ndarray, n_parts: int, flanks: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and stops of the flanks before each interval, its parts, and those after.

    A frame that two parts share is in both, so no part is empty.
    """
    what = f"Cutting {len(bounds):,} intervals into {n_parts:,} parts"
    check_memory(48.0 * len(bounds) * n_parts, what, "Use fewer parts")
    start, stop = bounds[:, :1], bounds[:, 1:]
    reach = np.cumsum([0, *flanks])
    before, after = start - reach[::-1], stop + reach
    cuts = (stop - start) * np.arange(n_parts + 1)
    floor, ceiling = start + cuts // n_parts, start - (-cuts // n_parts)
    return (
        np.hstack([before[:, :-1], floor[:, :-1], after[:, :-1]]).clip(*limits.T[..., None]),
        np.hstack([before[:, 1:], ceiling[:, 1:], after[:, 1:]]).clip(*limits.T[..., None]),
    )


def span_names(n_parts: int, flanks: Sequence[int]) -> list[str]:
    """Name the `interval_spans`."""
    sides = range(len(flanks))
    before, after = [f"before{i}" for i in reversed(sides)], [f"after{i}" for i in sides]
    return before + [f"part{i}" for i in range(n_parts)] + after


def sum_spans(
    frames: sparse.csr_array,
    bounds: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    lags: Sequence[int],
) -> sparse.csr_array:
    """Return, side by side, each span's sum of frames or, with a lag, of their outer products."""
    rows, width, steps = rows_of(frames), frames.shape[1], np.array(lags, np.int64)
    slots = np.full(np.where(steps > 0, width**2, width).sum(), -1)
    columns, sums = (np.empty(_CHUNK_VALUES + len(slots), kind) for kind in (np.int32, float))
    bounds, starts, stops = map(np.ascontiguousarray, (bounds, starts, stops))
    sizes, chunks, i = np.empty(len(starts), np.int64), [(columns[:0], sums[:0])], 0
    while i < len(starts):
        spans = starts[i:], stops[i:], steps, bounds[i:]
        done = span_sums(rows, width, *spans, slots, columns, sums, sizes[i:])
        used, i = sizes[i : i + done].sum(), i + done
        chunks.append((columns[:used].copy(), sums[:used].copy()))
    columns, sums = map(np.concatenate, zip(*chunks, strict=True))
    return from_rows(offsets_of(sizes), columns, sums, len(slots))


def split_classes(batch: Batch, codes: np.ndarray, n_parts: int) -> np.ndarray:
    """Return each frame's ``class * n_parts + part``, for equal parts of its interval; -1 stays.

    Without `Segments`, an interval is a run of one class within a sequence.
    """
    if n_parts == 1:
        return codes
    if isinstance(batch.source, Segments):
        start, stop = batch.source.flat_bounds[batch.source.frame_intervals()].T
    else:
        edges = np.union1d(np.flatnonzero(np.diff(codes)) + 1, batch.offsets)
        start, stop = (np.repeat(edge, np.diff(edges)) for edge in (edges[:-1], edges[1:]))
    parts = (2 * (np.arange(len(codes)) - start) + 1) * n_parts // (2 * (stop - start))
    return np.where(codes < 0, -1, codes * n_parts + parts)


def channel_names(estimator: BaseEstimator, input_features: object) -> np.ndarray:
    """Return the validated names of a fitted estimator's input channels."""
    return OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)
