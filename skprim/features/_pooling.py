"""A fixed number of pooled frames for each interval."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.batch import check_batch
from skprim._core.typing import Frames, Targets
from skprim._kernels.pooling import root_rows, span_means
from skprim._utils.checks import FLAG, Rules, count, list_of
from skprim._utils.limits import check_memory
from skprim._utils.sparse import compressed, with_values
from skprim.features._intervals import (
    channel_names,
    interval_rows,
    interval_spans,
    span_names,
    sum_spans,
)
from skprim.features._splits import SplitWatcher


class SegmentPooler(TransformerMixin, SplitWatcher):
    """Average the frames over equal parts of each interval, and over spans on either side.

    A list or 3-D array gives a row per sequence, and a 2-D array a row per frame. NaN is left
    out of the means. A span with no value, such as one beyond the end of the sequence, gives 0.

    Parameters
    ----------
    n_parts : int, default=3
        The number of parts. A frame that two parts share counts in both, so none is empty.
    context : sequence of int, default=(3,)
        The lengths, in frames, of spans before and after the interval, nearest first.
    duration : bool, default=True
        Whether to add the logarithm of the interval's length as the last column.
    normalize : bool, default=False
        Whether to take the signed square root of the means and scale each row to unit length,
        which suits a linear classifier on activations. The duration is then relative to the
        geometric mean of the training intervals.
    sparse_output : bool, default=False
        Whether to return a sparse array. `LinearSVC` is much faster on sparse activations.

    See Also
    --------
    HACTransformer : A row per interval from codes.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim import SegmentPooler, Segments
    >>> X = Segments([np.arange(8.0)[:, None]], [[[2, 6]]])
    >>> pooler = SegmentPooler(n_parts=2, context=(1,), duration=False)
    >>> pooler.fit_transform(X)
    array([[1. , 2.5, 4.5, 6. ]])
    >>> pooler.get_feature_names_out().tolist()
    ['x0_before0', 'x0_part0', 'x0_part1', 'x0_after0']
    """

    _rules: ClassVar[Rules] = {
        "n_parts": count(),
        "context": list_of(count(), least=0),
        **dict.fromkeys(["duration", "normalize", "sparse_output"], FLAG),
    }

    def __init__(
        self,
        n_parts: int = 3,
        *,
        context: Sequence[int] = (3,),
        duration: bool = True,
        normalize: bool = False,
        sparse_output: bool = False,
    ) -> None:
        self.n_parts = n_parts
        self.context = context
        self.duration = duration
        self.normalize = normalize
        self.sparse_output = sparse_output

    def fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Check the settings and note the number of channels and the typical duration."""
        self._check_params()
        bounds, _ = interval_rows(
            check_batch(self, X, reset=True, allow_nan=True, accept_sparse=True)
        )
        self._mean_log_duration = float(np.log(np.diff(bounds)).mean())
        self._note_intervals(X)
        return self

    def transform(self, X: Frames) -> Any:
        """Pool each interval.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            The sequences, dense or sparse.

        Returns
        -------
        ndarray or sparse array of shape (n_intervals, n_spans * n_features + duration)
            The spans in order of time, with ``n_spans = n_parts + 2 * len(context)``.
        """
        check_is_fitted(self)
        batch = check_batch(self, X, allow_nan=True, accept_sparse=True)
        self._warn_of_split(X)
        bounds, limits = interval_rows(batch)
        frames, n_spans = batch.frames, self.n_parts + 2 * len(self.context)
        n_columns = n_spans * self.n_features_in_
        check_memory(
            float(frames.dtype.itemsize) * n_columns * (8 if self.sparse_output else len(bounds)),
            f"Pooling {len(bounds):,} intervals into {n_columns:,} columns",
            "Use fewer parts or channels, or sparse_output=True",
        )
        starts, stops = interval_spans(bounds, limits, self.n_parts, self.context)
        typical = self._mean_log_duration if self.normalize else 0
        durations = (np.log(np.diff(bounds)) - typical)[:, : int(self.duration)]
        if self.sparse_output:
            means = self._sparse_means(frames, bounds, starts, stops)
            blocks = [means, compressed(durations, durations != 0)]
            return sparse.hstack(blocks, format="csr", dtype=frames.dtype)
        pooled = np.empty((len(bounds), n_columns + durations.shape[1]), frames.dtype)
        if sparse.issparse(frames):
            pooled[:, :n_columns] = self._sparse_means(frames, bounds, starts, stops).toarray()
        else:
            span_means(frames, starts, stops, bool(self.normalize), pooled)
        pooled[:, n_columns:] = durations
        return pooled

    def _sparse_means(
        self, frames: Any, bounds: np.ndarray, starts: np.ndarray, stops: np.ndarray
    ) -> sparse.csr_array:
        frames = frames if sparse.issparse(frames) else compressed(frames, frames != 0)
        missing, spans = np.isnan(frames.data), (bounds, starts, stops, [0] * starts.shape[1])
        means = sum_spans(with_values(frames, np.nan_to_num(frames.data)), *spans)
        rows = np.repeat(np.arange(len(starts)), np.diff(means.indptr))
        counts = (stops - starts)[rows, means.indices // frames.shape[1]]
        if missing.any():  # the same entries are visited in the same order
            counts = counts - sum_spans(with_values(frames, 1.0 * missing), *spans).data
        means.data /= np.maximum(counts, 1)
        if self.normalize:
            root_rows(means.indptr, means.data)
        return means

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return ``{channel}_{span}`` for each column, then ``log_duration``."""
        channels = channel_names(self, input_features)
        spans = span_names(self.n_parts, self.context)
        names = [f"{channel}_{span}" for span in spans for channel in channels]
        return np.array(names + ["log_duration"] * bool(self.duration), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
