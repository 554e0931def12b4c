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
from skprim._utils.arrays import concatenated_ranges
from skprim._utils.checks import FLAG, NONE, Rules, count, list_of
from skprim._utils.limits import check_memory
from skprim.features._intervals import channel_names, interval_rows
from skprim.features._splits import SplitWatcher

# A linear classifier keeps a dense weight per column and class; this allows for 64 classes.
_BYTES_PER_COLUMN = 512


class HACTransformer(TransformerMixin, SplitWatcher, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Count, in each interval, how often code ``m`` is followed by code ``n`` at each lag.

    The row also counts single codes, so an interval shorter than every lag is still described.
    The input is integer codes, as `AIBQuantizer` gives; each channel is counted on its own, and
    negative codes and NaN are missing. A list or 3-D array gives a row per sequence, and a 2-D
    array a row per frame.

    Parameters
    ----------
    lags : sequence of int, default=(2, 3, 4, 5)
        The distances, in frames, between the two codes of a pair.
    context : int, default=0
        Frames added to both ends of each interval, within its sequence.
    normalize : bool, default=True
        Whether to take the square root of the counts and scale each row to unit length.
    n_codes : int, default=None
        The size of the codebook. None is one more than the largest code in `fit`.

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
        "normalize": FLAG,
        "n_codes": NONE | count(),
    }

    def __init__(
        self,
        lags: Sequence[int] = (2, 3, 4, 5),
        *,
        context: int = 0,
        normalize: bool = True,
        n_codes: int | None = None,
    ) -> None:
        self.lags = lags
        self.context = context
        self.normalize = normalize
        self.n_codes = n_codes

    def fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Find the size of the codebook."""
        self._check_params()
        _, codes = self._check(X, reset=True)
        n_codes = int(self.n_codes or max(codes.max() + 1, 1))
        n_columns = self.n_features_in_ * (len(self.lags) * n_codes**2 + n_codes)
        check_memory(
            _BYTES_PER_COLUMN * n_columns,
            f"A classifier on the {n_columns:,} columns that {n_codes:,} codes give",
            "Use fewer codes (AIBQuantizer's n_clusters) or fewer lags",
        )
        self.n_codes_ = n_codes
        self._note_intervals(X)
        return self

    def _check(self, X: Frames, reset: bool) -> tuple[Batch, np.ndarray]:
        batch = check_batch(self, X, reset=reset, dtype=np.float64, allow_nan=True)
        return batch, np.fmax(batch.frames, -1)

    def transform(self, X: Frames) -> sparse.csr_array:
        """Count the pairs and the single codes in each interval.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_channels), list of such arrays, or 3-D array
            The codes.

        Returns
        -------
        sparse array of shape (n_intervals, n_channels * (n_lags * n_codes + 1) * n_codes)
            For each channel: a row-major table of pairs for each lag, then the single codes.
        """
        check_is_fitted(self)
        batch, codes = self._check(X, reset=False)
        if np.any(codes != np.rint(codes)):
            raise ValueError(
                "X holds values that are not integer codes. Put AIBQuantizer before HACTransformer."
            )
        if codes.max() >= self.n_codes_:
            raise ValueError(
                f"X holds code {codes.max():.0f}, but the codebook has {self.n_codes_} codes. "
                "Set n_codes, or fit again on the output of the present quantiser."
            )
        self._warn_of_split(X)
        bounds, limits = interval_rows(batch)
        starts = np.maximum(bounds[:, 0] - self.context, limits[:, 0])
        lengths = np.minimum(bounds[:, 1] + self.context, limits[:, 1]) - starts
        blocks = [
            self._count(channel, starts, lengths, lag)
            for channel in codes.astype(np.int32).T
            for lag in (*self.lags, 0)
        ]
        counts = sparse.hstack(blocks, format="csr")
        if self.normalize:
            counts.data = np.sqrt(counts.data / np.repeat(counts.sum(1), np.diff(counts.indptr)))
        return counts

    def _count(
        self, codes: np.ndarray, starts: np.ndarray, lengths: np.ndarray, lag: int
    ) -> sparse.csr_array:
        """Return one lag's block of columns; lag 0 counts single codes."""
        n_pairs = np.maximum(lengths - lag, 0)
        frames = concatenated_ranges(starts, n_pairs)
        first, second = codes[frames], codes[frames + lag]
        seen = (first >= 0) & (second >= 0)
        # int32, because LinearSVC takes no other indices.
        rows = np.repeat(np.arange(len(starts), dtype=np.int32), n_pairs)[seen]
        columns = (first * self.n_codes_ + second if lag else first)[seen]
        shape = (len(starts), self.n_codes_ ** (2 if lag else 1))
        return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)

    def set_output(self, *, transform: Any = None) -> Self:
        """Leave the output sparse, so that a pipeline can ask its other steps for data frames."""
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return ``{channel}_lag{lag}_{m}_{n}`` for pairs and ``{channel}_{m}`` for codes."""
        channels = channel_names(self, input_features)
        codes = range(self.n_codes_)
        pairs = [f"lag{lag}_{m}_{n}" for lag in self.lags for m in codes for n in codes]
        names = [f"{channel}_{name}" for channel in channels for name in (*pairs, *codes)]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        return tags
