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
from skprim._kernels.pooling import span_means
from skprim._utils.checks import FLAG, Rules, count, list_of
from skprim._utils.limits import check_memory
from skprim._utils.sparse import compressed
from skprim.features._intervals import channel_names, interval_rows
from skprim.features._splits import SplitWatcher

_CHUNK_VALUES = 2**20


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
        bounds, _ = interval_rows(check_batch(self, X, reset=True, allow_nan=True))
        self._mean_log_duration = float(np.log(np.diff(bounds)).mean())
        self._note_intervals(X)
        return self

    def transform(self, X: Frames) -> Any:
        """Pool each interval.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            The sequences.

        Returns
        -------
        ndarray or sparse array of shape (n_intervals, n_spans * n_features + duration)
            The spans in order of time, with ``n_spans = n_parts + 2 * len(context)``.
        """
        check_is_fitted(self)
        batch = check_batch(self, X, allow_nan=True)
        self._warn_of_split(X)
        bounds, limits = interval_rows(batch)
        n_columns = (self.n_parts + 2 * len(self.context)) * self.n_features_in_
        step = max(1, _CHUNK_VALUES // n_columns if self.sparse_output else len(bounds))
        check_memory(
            float(batch.frames.itemsize) * step * n_columns,
            f"Pooling {len(bounds):,} intervals into {n_columns:,} columns",
            "Use fewer parts or channels, or sparse_output=True",
        )
        if not self.sparse_output:
            return self._pool(batch.frames, bounds, limits)
        chunks = [slice(start, start + step) for start in range(0, len(bounds), step)]
        blocks = [self._pool(batch.frames, bounds[rows], limits[rows]) for rows in chunks]
        return sparse.vstack(blocks, format="csr")

    def _pool(self, frames: np.ndarray, bounds: np.ndarray, limits: np.ndarray) -> Any:
        starts, stops = (edge.clip(limits[:, :1], limits[:, 1:]) for edge in self._spans(bounds))
        n_columns = starts.shape[1] * frames.shape[1] + bool(self.duration)
        pooled = np.empty((len(bounds), n_columns), dtype=frames.dtype)
        span_means(frames, starts, stops, bool(self.normalize), pooled)
        if self.duration:
            typical = self._mean_log_duration if self.normalize else 0
            pooled[:, -1] = np.log(bounds[:, 1] - bounds[:, 0]) - typical
        return compressed(pooled, pooled != 0) if self.sparse_output else pooled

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
