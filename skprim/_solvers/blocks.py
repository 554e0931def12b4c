"""Cutting a corpus into blocks that fit in the cache.

Short sequences are packed into a block, far enough apart that no atom spans two. A long one is cut
into pieces of alternating colour: pieces of one colour share no window, so threads can update them
at once. The cuts depend on a sequence's own length alone, never on the batch or the threads.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from skprim._kernels import blocks as kernels
from skprim._kernels.blocks import BEGIN, END, HIGH, LOW, SEQUENCE, SHIFT, START, STOP
from skprim._kernels.simd import VECTOR_BYTES

_BLOCK_VALUES = 2**17
_BLOCK_PRODUCTS = 2**25


def _with_room(n_frames: int, n_features: int, dtype: Any) -> np.ndarray:
    size = n_frames * n_features
    flat = np.empty(size + VECTOR_BYTES // 4, dtype)
    flat[size:] = 0
    return flat[:size].reshape(n_frames, n_features)


def frame_buffer(n_frames: int, n_features: int, dtype: Any, fill: float = 0) -> np.ndarray:
    """Return a filled array with room behind it for the last window's last vector."""
    frames = _with_room(n_frames, n_features, dtype)
    # Zeroing bytes is several times faster than filling floats.
    (frames if fill else frames.view(np.uint8)).fill(fill or 0)
    return frames


def buffer_like(frames: np.ndarray) -> np.ndarray:
    """Return a `frame_buffer` that is not filled."""
    return _with_room(len(frames), frames.shape[1], frames.dtype)


def observed(data: np.ndarray) -> np.ndarray:
    """Return non-negative data with zeros where they are missing, as a `frame_buffer`."""
    return np.fmax(data, 0, out=buffer_like(data))


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a read-only view, so that numba compiles one version for all callers."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


class Block:
    """Some pieces of sequences, laid out in local rows."""

    def __init__(self, pieces: np.ndarray, n_lags: int, lag: int) -> None:
        self.pieces, self.n_lags, self.lag = pieces, n_lags, lag
        self.sequences = pieces[:, SEQUENCE]
        self.n_rows = int(pieces[-1, HIGH] + pieces[-1, SHIFT])
        self.n_frames, self._ones = self.n_rows + n_lags - 1, np.ones(len(pieces))
        self._rows_plan = pieces.take([LOW, HIGH, SHIFT], axis=1)
        self._frames_plan = self._rows_plan + np.array([-lag, n_lags - 1 - lag, lag])
        self._frames_plan[:, :2].clip(
            pieces[:, [BEGIN]], pieces[:, [END]], self._frames_plan[:, :2]
        )
        self._owned_plan = pieces.take([START, STOP, SHIFT], axis=1)
        self._owned_plan += self._rows_plan[:, 2:] * [1, 1, -2]
        self._owned_ends = self._owned_plan[:, :2].ravel()

    def frames(self, X: np.ndarray, gains: np.ndarray, outside: float = np.nan) -> np.ndarray:
        """Return the local frames of `X`, with `outside` between the sequences."""
        local = frame_buffer(self.n_frames, X.shape[1], X.dtype, outside)
        kernels.copy_rows(X, self._frames_plan, gains[self.sequences], local)
        return local

    def rows(self, H: Any) -> np.ndarray:
        """Return the local activations, followed by enough zeros to give each row a window."""
        if sparse.issparse(H):
            local = frame_buffer(self.n_frames, H.shape[1], H.dtype)
            for low, high, shift in self._rows_plan:
                H[low:high].toarray(out=local[low + shift : high + shift])
            return local[: self.n_rows]
        if len(self.pieces) > 1:
            local = frame_buffer(self.n_frames, H.shape[1], H.dtype)
        else:
            local = _with_room(self.n_frames, H.shape[1], H.dtype)
            local[self.n_rows :] = 0
        kernels.copy_rows(read_only(H), self._rows_plan, self._ones, local)
        return local[: self.n_rows]

    def rows_to_read(self, H: Any) -> np.ndarray:
        """As `rows`, but a view for a piece that its sequence goes on well beyond."""
        low, high, end = self.pieces[0, [LOW, HIGH, END]]
        is_view = high + VECTOR_BYTES <= end and not sparse.issparse(H)
        return H[low:high] if is_view else self.rows(H)

    @cached_property
    def owned(self) -> slice:
        """The local rows from the first that the block owns to the last."""
        first, last = self.pieces[0], self.pieces[-1]
        return slice(int(first[START] + first[SHIFT]), int(last[STOP] + last[SHIFT]))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each local row the value of the piece that owns it, or 0."""
        runs = np.zeros(2 * len(values) + 1, values.dtype)
        runs[1::2] = values
        return runs.repeat(np.diff(np.concatenate([[0], self._owned_ends, [self.n_rows]])))

    @property
    def is_cut(self) -> bool:
        """Whether the block is one piece of a longer sequence."""
        return self.owned != slice(0, self.n_rows)

    def borders(self, H: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Copy the rows that such a piece needs from the pieces before and after it."""
        low, start, stop, high = self.pieces[0, [LOW, START, STOP, HIGH]]
        return H[low:start].copy(), H[stop:high].copy()

    def write_rows(self, local: np.ndarray, H: np.ndarray) -> None:
        kernels.copy_rows(read_only(local), self._owned_plan, self._ones, H)

    def write_frames(self, local: np.ndarray, X: np.ndarray) -> None:
        plan = self._owned_plan + self.lag * np.array([1, 1, -1])
        kernels.copy_rows(read_only(local), plan, self._ones, X)

    def sum_rows(self, values: np.ndarray) -> np.ndarray:
        """Sum one value per local row, for each piece."""
        return np.add.reduceat(np.append(values, 0), self._owned_ends, dtype=float)[::2]

    def sum_frames(self, values: np.ndarray) -> np.ndarray:
        """Sum one value per local frame, for each piece."""
        return self.sum_rows(values[self.lag :])

    def piece_of_frames(self) -> np.ndarray:
        """Return the piece that each local row or frame belongs to, or follows."""
        firsts = self.pieces[:, LOW] + self.pieces[:, SHIFT]
        return np.searchsorted(firsts, np.arange(self.n_frames), side="right") - 1

    def worst_frame(self, values: np.ndarray) -> tuple[float, int]:
        """Return the largest of one value per local frame, and that frame's row in the corpus."""
        mine = values[self.lag :][self.owned]
        row = self.owned.start + int(mine.argmax())
        ends = self.pieces[:, STOP] + self.pieces[:, SHIFT]
        piece = self.pieces[np.searchsorted(ends, row, side="right")]
        return float(mine.max()), int(max(row - piece[SHIFT], piece[START]))


class Layout:
    """The pieces of a corpus, for atoms of one shape.

    Each piece starts at a local row that `run` divides.
    """

    def __init__(self, offsets: np.ndarray, shape: tuple[int, ...], lag: int, run: int = 1) -> None:
        n_atoms, self.n_lags, n_features = shape
        self.lag, self.n_sequences = lag, len(offsets) - 1
        self.run = run
        least = max(512, 8 * self.n_lags, 48 * run)
        self.piece_rows = max(least, _BLOCK_VALUES // (n_atoms + n_features))
        enough_work = max(256, 48 * run, _BLOCK_PRODUCTS // (n_atoms * self.n_lags * n_features))
        self._capacity = min(self.piece_rows, enough_work)

        lengths = np.diff(offsets)
        counts = -(-lengths // self.piece_rows)
        counts += counts % 2 * (counts > 1)  # as many pieces of one colour as of the other
        sequence = np.repeat(np.arange(len(lengths)), counts)
        index = np.arange(len(sequence)) - (np.cumsum(counts) - counts)[sequence]
        begin, length, count = offsets[sequence], lengths[sequence], counts[sequence]
        start, stop = begin + length * index // count, begin + length * (index + 1) // count
        reach = max(1, self.n_lags - 1)  # smoothness links neighbours even with one lag
        low, high = np.maximum(begin, start - reach), np.minimum(begin + length, stop + reach)
        columns = [sequence, begin, begin + length, start, stop, low, high, low]
        self.pieces = np.stack(columns, axis=1).astype(np.int64)
        self._colour = index % 2
        self._is_cut = count > 1
        self._made: dict[bytes, Block] = {}  # most blocks recur in every selection

    @cached_property
    def blocks(self) -> list[Block]:
        """All blocks."""
        return self.select(np.ones(self.n_sequences, bool))

    def select(self, active: np.ndarray) -> list[Block]:
        """Return the blocks of the sequences marked in `active`."""
        return self._pack(active[self.pieces[:, SEQUENCE]])

    def colours(self, active: np.ndarray) -> list[list[Block]]:
        """As `select`, in two lists, within each of which no blocks share a window."""
        chosen = active[self.pieces[:, SEQUENCE]]
        return [self._pack(chosen & (self._colour == colour)) for colour in (0, 1)]

    def _pack(self, chosen: np.ndarray) -> list[Block]:
        pieces, is_cut = self.pieces[chosen], self._is_cut[chosen]
        if not len(pieces):
            return []
        sizes = pieces[:, HIGH] - pieces[:, LOW] + self.n_lags - 1
        sizes += -sizes % self.run
        slots = np.cumsum(sizes) - sizes
        opens = np.ones(len(pieces), bool)
        opens[1:] = (np.diff(slots // self._capacity) > 0) | is_cut[1:] | is_cut[:-1]
        firsts = np.flatnonzero(opens)
        pieces[:, SHIFT] = slots - slots[firsts][np.cumsum(opens) - 1] - pieces[:, LOW]
        ends = [*firsts[1:], len(pieces)]
        return [self._block(pieces[a:b]) for a, b in zip(firsts, ends, strict=True)]

    def _block(self, pieces: np.ndarray) -> Block:
        if (key := pieces.tobytes()) not in self._made:
            self._made[key] = Block(pieces.copy(), self.n_lags, self.lag)
        return self._made[key]

    def per_sequence(self, blocks: list[Block], values: list[np.ndarray]) -> np.ndarray:
        """Add up values given per piece of each block."""
        flat = np.concatenate(values)
        sums = np.zeros((self.n_sequences, *flat.shape[1:]))
        np.add.at(sums, np.concatenate([block.sequences for block in blocks]), flat)
        return sums
