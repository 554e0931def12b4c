"""A fixed number of pooled frames for each interval."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skprim._batch import check_batch
from skprim._kernels.pooling import span_means
from skprim._limits import check_memory
from skprim.features._intervals import channel_names, check_frame_counts, interval_rows


class SegmentPooler(TransformerMixin, BaseEstimator):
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

    def __init__(
        self, n_parts: int = 3, *, context: Sequence[int] = (3,), duration: bool = True
    ) -> None:
        self.n_parts = n_parts
        self.context = context
        self.duration = duration

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings and note the number of channels."""
        check_scalar(self.n_parts, "n_parts", Integral, min_val=1)
        check_frame_counts(self.context, "context")
        check_batch(self, X, reset=True, allow_nan=True)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Pool each interval.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            The sequences.

        Returns
        -------
        ndarray of shape (n_intervals, n_spans * n_features + duration)
            The spans in order of time, with ``n_spans = n_parts + 2 * len(context)``.
        """
        check_is_fitted(self)
        batch = check_batch(self, X, allow_nan=True)
        bounds, limits = interval_rows(batch)
        n_spans = self.n_parts + 2 * len(self.context)
        shape = (len(bounds), n_spans * self.n_features_in_ + bool(self.duration))
        check_memory(
            float(batch.frames.itemsize) * shape[0] * shape[1],
            f"Pooling {shape[0]:,} intervals into {shape[1]:,} columns",
            "Use fewer parts or channels",
        )
        pooled = np.empty(shape, dtype=batch.frames.dtype)
        starts, stops = (edge.clip(limits[:, :1], limits[:, 1:]) for edge in self._spans(bounds))
        span_means(batch.frames, starts, stops, pooled)
        if self.duration:
            pooled[:, -1] = np.log(bounds[:, 1] - bounds[:, 0])
        return pooled

    def _spans(self, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        start, stop = bounds[:, :1], bounds[:, 1:]
        reach = np.cumsum([0, *self.context])
        before, after = start - reach[::-1], stop + reach
        cuts = (stop - start) * np.arange(self.n_parts + 1)
        floor, ceiling = start + cuts // self.n_parts, start - (-cuts // self.n_parts)
        return (
            np.hstack([before[:, :-1], floor[:, :-1], after[:, :-1]]),
            np.hstack([before[:, 1:], ceiling[:, 1:], after[:, 1:]]),
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return ``{channel}_{span}`` for each column, then ``log_duration``."""
        channels = channel_names(self, input_features)
        sides = range(len(self.context))
        spans = [f"before{i}" for i in reversed(sides)]
        spans += [f"part{i}" for i in range(self.n_parts)] + [f"after{i}" for i in sides]
        names = [f"{channel}_{span}" for span in spans for channel in channels]
        return np.array(names + ["log_duration"] * bool(self.duration), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
