"""The container in which one sample is one interval of a sequence."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from skprim._core.sequences import as_table, column_names, stack_sequences
from skprim._utils.arrays import concatenated_ranges, offsets_of


def _check_bounds(intervals: ArrayLike, index: int, n_frames: int) -> np.ndarray:
    given = np.asarray(intervals)
    if given.size == 0:
        return np.empty((0, 2), dtype=np.int64)
    if given.ndim != 2 or given.shape[1] != 2:
        raise ValueError(
            f"The intervals of sequence {index} have shape {given.shape}. "
            "Pass an (n_intervals, 2) array of [start, stop) frames for each sequence."
        )
    if given.dtype.kind not in "iuf" or not np.all(np.isfinite(given) & (given == given.round())):
        raise ValueError(
            f"The intervals of sequence {index} are not whole numbers. Give them in frames: "
            "multiply seconds by the frame rate and round."
        )
    bounds = given.astype(np.int64)
    wrong = (bounds[:, 0] < 0) | (bounds[:, 1] > n_frames) | (bounds[:, 0] >= bounds[:, 1])
    if wrong.any():
        start, stop = bounds[wrong.argmax()]
        raise ValueError(
            f"Interval [{start}, {stop}) is empty or outside sequence {index}, which has "
            f"{n_frames} frames. Keep 0 <= start < stop <= {n_frames}."
        )
    return bounds


def _fingerprint(sequence: Any) -> int:
    sample = sequence[:: sequence.shape[0] // 4096 + 1]  # a long memory map is not read whole
    values = sample.toarray() if issparse(sample) else sample
    # Seven bytes fit a signed integer; numpy 2.0's `isin` overflows on larger ones.
    return int.from_bytes(hashlib.blake2b(values.tobytes(), digest_size=7).digest())


class Segments:
    """Intervals of sequences: each sample is one interval, with its sequence as context.

    Parameters
    ----------
    sequences : list of arrays of shape (n_frames, n_features), or a 3-D array
        The recordings, time first. Data frames are matched by their columns' names, masked
        values become NaN, and sparse matrices stay sparse.
    intervals : list of integer arrays of shape (n_intervals, 2), default=None
        For each sequence, the ``[start, stop)`` frames of its intervals.
        None makes each sequence one interval.

    Attributes
    ----------
    frames : ndarray or CSR array of shape (total_frames, n_features)
        All sequences, end to end.
    channels : tuple of str, or None
        The columns' names, if the sequences were data frames or came from a corpus.
    offsets : ndarray of shape (n_sequences + 1,)
        Sequence ``i`` is ``frames[offsets[i]:offsets[i + 1]]``.
    sequence_ids : ndarray of shape (n_sequences,)
        Each sequence's position in the list first given. Subsets keep these.
    fingerprints : ndarray of shape (n_sequences,)
        A hash of each sequence as first given. Subsets and `with_frames` keep these.
    sequence_index : ndarray of shape (n_intervals,)
        Which of this object's sequences holds each interval.
    bounds : ndarray of shape (n_intervals, 2)
        ``[start, stop)`` of each interval within its sequence.
    covered : boolean ndarray of shape (total_frames,)
        The frames inside any of the intervals first given. Subsets keep these, so an interval
        that was left out is not mistaken for background.

    See Also
    --------
    skprim.SequenceKFold : Splits intervals without splitting their sequences.
    skprim.SegmentPooler, skprim.HACTransformer : Turn each interval into a row of features.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim import Segments
    >>> X = Segments([np.ones((5, 2)), np.ones((3, 2))], [[[0, 2], [2, 5]], [[0, 3]]])
    >>> X.groups
    array([0, 0, 1])
    >>> X[[2]]
    Segments(1 intervals, 1 sequences, 3 frames, 2 features)
    """

    def __init__(self, sequences: Any, intervals: Iterable[ArrayLike] | None = None) -> None:
        self.frames, self.offsets, self.channels = stack_sequences(sequences)
        lengths = np.diff(self.offsets)
        per_sequence = [[[0, n]] for n in lengths] if intervals is None else list(intervals)
        if len(per_sequence) != len(lengths):
            raise ValueError(
                f"There are {len(lengths)} sequences but {len(per_sequence)} arrays of intervals. "
                "Pass one (n_intervals, 2) array for each sequence."
            )
        bounds = [_check_bounds(given, i, lengths[i]) for i, given in enumerate(per_sequence)]
        self.sequence_ids = np.arange(len(lengths))
        self.fingerprints = np.array([_fingerprint(x) for x in self.sequences], np.int64)
        self.sequence_index = np.repeat(self.sequence_ids, [len(each) for each in bounds])
        self.bounds = np.concatenate(bounds)
        self.covered = self.frame_intervals() >= 0

    @property
    def shape(self) -> tuple[int]:
        """``(n_intervals,)``."""
        return (len(self),)

    @property
    def groups(self) -> np.ndarray:
        """The id of each interval's sequence, for group-wise splitters."""
        return self.sequence_ids[self.sequence_index]

    @property
    def durations(self) -> np.ndarray:
        """The number of frames in each interval."""
        return self.bounds[:, 1] - self.bounds[:, 0]

    @property
    def flat_bounds(self) -> np.ndarray:
        """``[start, stop)`` of each interval as rows of `frames`."""
        return self.bounds + self.offsets[self.sequence_index, None]

    @property
    def sequences(self) -> list[np.ndarray]:
        """The sequences, as views of `frames`."""
        return [self.frames[start:stop] for start, stop in pairwise(self.offsets)]

    def frame_intervals(self) -> np.ndarray:
        """Return each frame's interval, or -1. Where intervals overlap, the later one counts."""
        index = np.full(self.offsets[-1], -1)
        rows = concatenated_ranges(self.flat_bounds[:, 0], self.durations)
        np.maximum.at(index, rows, np.repeat(np.arange(len(self)), self.durations))
        return index

    def with_frames(self, frames: Any) -> Segments:
        """Return the same intervals over other values.

        Parameters
        ----------
        frames : array of shape (total_frames, n_features), or a list with one per sequence
            Must match this object frame for frame.
        """
        if getattr(frames, "ndim", None) == 2:
            channels, frames = column_names(frames), as_table(frames)
            aligned = frames.shape[0] == self.offsets[-1]
        else:
            frames, offsets, channels = stack_sequences(frames)
            aligned = np.array_equal(offsets, self.offsets)
        if not aligned:
            raise ValueError(
                f"The new frames ({frames.shape[0]} in all) do not match the {self.offsets[-1]} "
                "frames held, sequence by sequence. Resample or trim each to the same length."
            )
        result = copy.copy(self)
        result.frames, result.channels = frames, channels
        return result

    def __len__(self) -> int:
        return len(self.bounds)

    def __iter__(self) -> Iterator[Segments]:
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        raise ValueError(
            "Segments is not a table of features. Wrap frame-level transformers in Framewise, and "
            "put HACTransformer or SegmentPooler before the classifier."
        )

    def __getitem__(self, key: Any) -> Segments:
        chosen = np.atleast_1d(np.arange(len(self))[key])
        kept, sequence_index = np.unique(self.sequence_index[chosen], return_inverse=True)
        result = copy.copy(self)
        result.bounds, result.sequence_index = self.bounds[chosen], sequence_index
        if len(kept) < len(self.sequence_ids):
            lengths = np.diff(self.offsets)[kept]
            rows = concatenated_ranges(self.offsets[kept], lengths)
            frames = as_table(self.frames)
            result.frames = frames[rows] if issparse(frames) else frames.take(rows, axis=0)
            result.covered, result.fingerprints = self.covered[rows], self.fingerprints[kept]
            result.offsets, result.sequence_ids = offsets_of(lengths), self.sequence_ids[kept]
        return result

    def __repr__(self) -> str:
        return (
            f"Segments({len(self)} intervals, {len(self.sequence_ids)} sequences, "
            f"{self.offsets[-1]} frames, {self.frames.shape[1]} features)"
        )
