"""Histograms of co-occurring codes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.batch import Batch, check_batch
from skprim._core.typing import Frames, Targets
from skprim._kernels.pooling import root_rows
from skprim._utils.arrays import offsets_of
from skprim._utils.checks import FLAG, NONE, Rules, count, list_of
from skprim._utils.limits import check_memory
from skprim._utils.sparse import from_rows
from skprim.features._intervals import (
    channel_names,
    interval_rows,
    interval_spans,
    span_names,
    sum_spans,
)
from skprim.features._splits import SplitWatcher

# A linear classifier keeps a dense weight per column and class; this allows for 64 classes.
_BYTES_PER_COLUMN = 512


class HACTransformer(TransformerMixin, SplitWatcher, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Count, in each interval, how often code ``m`` is followed by code ``n`` at each lag.

    The row also counts single codes, so an interval shorter than every lag is still described.
    The input is integer codes, as `AIBQuantizer` gives; each channel is counted on its own, and
    negative codes and NaN are missing. Sparse input is soft codes: each frame's weights, with a
    column per code. A pair of frames then adds the outer product of their weights.

    A list or 3-D array gives a row per sequence, and a 2-D array a row per frame.

    Parameters
    ----------
    lags : sequence of int, default=(2, 3, 4, 5)
        The distances, in frames, between the two codes of a pair.
    context : int, default=0
        Frames added to both ends of each interval, within its sequence.
    crossing : bool, default=False
        Whether to count every pair with an end in the interval, and not only those inside it.
    n_parts : int, default=1
        Single codes are counted apart in this many equal parts of the interval.
    flanks : sequence of int, default=()
        And in spans of these lengths before and after it, nearest first.
    normalize : bool, default=True
        Whether to take the square root of the counts and scale each row to unit length.
    n_codes : int, default=None
        The size of the codebook. None is one more than the largest code in `fit`. Soft
        codes have as many as they have columns.

    Attributes
    ----------
    n_codes_ : int
        The size of the codebook.

    See Also
    --------
    AIBQuantizer : Makes the codes.
    SegmentPooler : A row per interval from frames of any kind.

    References
    ----------
    H. Van hamme, "HAC-models: a novel approach to continuous speech recognition", Interspeech,
    2008, as used in section 5.2 of Ramanarayanan et al. (2013).

    Examples
    --------
    >>> import numpy as np
    >>> from skprim import HACTransformer
    >>> hac = HACTransformer(lags=(1,), normalize=False)
    >>> hac.fit_transform([np.array([[0], [1], [1], [1]])]).toarray()
    array([[0., 1., 0., 2., 1., 3.]])
    >>> hac.get_feature_names_out().tolist()
    ['x0_lag1_0_0', 'x0_lag1_0_1', 'x0_lag1_1_0', 'x0_lag1_1_1', 'x0_0', 'x0_1']
    """

    _rules: ClassVar[Rules] = {
        "lags": list_of(count(), least=0),
        "context": count(0),
        "crossing": FLAG,
        "n_parts": count(),
        "flanks": list_of(count(), least=0),
        "normalize": FLAG,
        "n_codes": NONE | count(),
    }

    def __init__(
        self,
        lags: Sequence[int] = (2, 3, 4, 5),
        *,
        context: int = 0,
        crossing: bool = False,
        n_parts: int = 1,
        flanks: Sequence[int] = (),
        normalize: bool = True,
        n_codes: int | None = None,
    ) -> None:
        self.lags = lags
        self.context = context
        self.crossing = crossing
        self.n_parts = n_parts
        self.flanks = flanks
        self.normalize = normalize
        self.n_codes = n_codes

    def fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Find the size of the codebook."""
        self._check_params()
        frames = self._check(X, reset=True).frames
        self._soft = sparse.issparse(frames)
        n_channels, n_codes = (
            (1, frames.shape[1]) if self._soft else (frames.shape[1], self.n_codes)
        )
        n_codes = int(n_codes or np.nanmax(frames, initial=0) + 1)
        n_spans = self.n_parts + 2 * len(self.flanks)
        n_columns = n_channels * (len(self.lags) * n_codes + n_spans) * n_codes
        check_memory(
            _BYTES_PER_COLUMN * n_columns,
            f"A classifier on the {n_columns:,} columns that {n_codes:,} codes give",
            "Use fewer codes (AIBQuantizer's n_clusters) or fewer lags",
        )
        self.n_codes_ = n_codes
        self._note_intervals(X)
        return self

    def _check(self, X: Frames, reset: bool) -> Batch:
        batch = check_batch(self, X, reset=reset, allow_nan=True, accept_sparse=True)
        if sparse.issparse(batch.frames) and not np.all(batch.frames.data >= 0):
            raise ValueError(
                "Negative values in data passed to HACTransformer, or NaN. Sparse input holds the "
                "weights of soft codes; leave the row of a missing frame empty."
            )
        return batch

    def transform(self, X: Frames) -> sparse.csr_array:
        """Count the pairs and the single codes in each interval.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_channels), list of such arrays, or 3-D array
            The codes, or sparse weights over them.

        Returns
        -------
        sparse array of shape (n_intervals, n_channels * (n_lags * n_codes + n_spans) * n_codes)
            For each channel: a row-major table of pairs for each lag, then the single codes of
            each span, with ``n_spans = n_parts + 2 * len(flanks)``.
        """
        check_is_fitted(self)
        batch = self._check(X, reset=False)
        if sparse.issparse(batch.frames) != self._soft:
            fitted = "sparse weights" if self._soft else "integer codes"
            raise ValueError(f"HACTransformer was fitted on {fitted}. Pass those, or fit again.")
        channels = [batch.frames] if self._soft else self._one_hot(batch.frames)
        self._warn_of_split(X)
        spans = self._spans(*interval_rows(batch))
        blocks = [sum_spans(weights, *spans) for weights in channels]
        counts = blocks[0] if len(blocks) == 1 else sparse.hstack(blocks, format="csr")
        if self.normalize:
            root_rows(counts.indptr, counts.data)
        return counts

    def _one_hot(self, frames: np.ndarray) -> list[sparse.csr_array]:
        codes = np.fmax(frames, -1)
        if np.any(codes != np.rint(codes)):
            raise ValueError(
                "X holds values that are not integer codes. Put AIBQuantizer before "
                "HACTransformer, or pass weights over codes as sparse arrays."
            )
        if codes.max() >= self.n_codes_:
            raise ValueError(
                f"X holds code {codes.max():.0f}, but the codebook has {self.n_codes_} codes. "
                "Set n_codes, or fit again on the output of the present quantiser."
            )
        return [
            from_rows(offsets_of(seen), channel[seen], np.ones(seen.sum(), "f4"), self.n_codes_)
            for channel, seen in zip(codes.T, codes.T >= 0, strict=True)
        ]

    def _spans(
        self, bounds: np.ndarray, limits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[int]]:
        """Return the arguments of `sum_spans`; a lag's span holds the first frames of its pairs."""
        bounds = (bounds + np.array([-1, 1]) * self.context).clip(*limits.T[..., None])
        (start, stop), (begin, end) = bounds.T[..., None], limits.T[..., None]
        lags = np.array(self.lags, np.int64)
        reach = lags * self.crossing
        starts, stops = interval_spans(bounds, limits, self.n_parts, self.flanks)
        return (
            bounds,
            np.hstack([np.maximum(start - reach, begin), starts]),
            np.hstack([np.minimum(stop + reach, end) - lags, stops]),
            [*lags, *[0] * starts.shape[1]],
        )

    def set_output(self, *, transform: Any = None) -> Self:
        """Leave the output sparse, so that a pipeline can ask its other steps for data frames."""
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return ``{channel}_lag{lag}_{m}_{n}`` for pairs and ``{channel}_{m}`` for codes.

        With several spans, the latter is ``{channel}_{span}_{m}``. Soft codes' channel is ``code``.
        """
        channels = channel_names(self, input_features)
        codes, spans = range(self.n_codes_), span_names(self.n_parts, self.flanks)
        names = [f"lag{lag}_{m}_{n}" for lag in self.lags for m in codes for n in codes]
        names += [f"{span}_{m}" if len(spans) > 1 else str(m) for span in spans for m in codes]
        prefixes = ["code"] if self._soft else channels
        return np.array([f"{prefix}_{name}" for prefix in prefixes for name in names], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.categorical = True
        return tags
