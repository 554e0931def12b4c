"""The convolution of activations with atoms, and its two adjoints.

``X[n] = sum_t H[n - t + lag] @ atoms[:, t]``, where `H` is zero outside its sequence.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from skprim._kernels import products
from skprim._kernels.simd import VECTOR_BYTES, aligned_zeros
from skprim._solvers.blocks import Layout, frame_buffer, read_only
from skprim._utils.arrays import window_rows
from skprim._utils.checks import ANCHOR

SPARSE = 0.15  # the density under which skipping zeros beats a matrix product


def anchor_lag(anchor: str, n_lags: int) -> int:
    """Return the lag of an atom that falls on its activation's frame."""
    return n_lags // 2 if ANCHOR.check(anchor, "anchor") == "center" else 0


def pad_atoms(atoms: Sequence[np.ndarray], anchor: str, n_lags: int = 0) -> np.ndarray:
    """Stack atoms of different lengths, padded with zeros so that their anchors coincide."""
    n_lags = max(n_lags, *map(len, atoms))
    padded = np.zeros((len(atoms), n_lags, atoms[0].shape[1]), np.result_type(*atoms))
    for row, atom in zip(padded, atoms, strict=True):
        first = anchor_lag(anchor, n_lags) - anchor_lag(anchor, len(atom))
        row[first : first + len(atom)] = atom
    return padded


def _add_product(
    A: np.ndarray,
    a_strides: tuple[int, int],
    B: np.ndarray,
    C: np.ndarray,
    shape: tuple[int, int, int],
) -> None:
    products.add_product(A, *a_strides, B, B.shape[1], C, C.shape[1], shape)


def density(H: np.ndarray) -> float:
    """Estimate the share of activations that are not zero."""
    sample = H[:: len(H) // 64 | 1]
    return np.count_nonzero(sample != 0) / sample.size


def add_window_sums(H: np.ndarray, frames: np.ndarray, n_lags: int, sums: np.ndarray) -> None:
    """``sums[k] += sum_n H[n, k] * frames[n:n + n_lags].ravel()``, for a `frame_buffer`."""
    if density(H) < SPARSE:
        products.add_sparse_windows(H, frames, sums)
    else:
        shape = (H.shape[1], len(H), n_lags * frames.shape[1])
        _add_product(H, (1, H.shape[1]), frames, sums, shape)


class Convolution:
    """Products with given atoms, on the local arrays of a block."""

    def __init__(self, atoms: np.ndarray) -> None:
        self.atoms = atoms
        self.n_atoms, self.n_lags, self.n_features = atoms.shape
        self.size = self.n_lags * self.n_features
        self.flat = aligned_zeros(self.n_atoms, self.size, atoms.dtype)
        self.flat[:, : self.size] = atoms.reshape(self.n_atoms, -1)

    @cached_property
    def _transposed(self) -> np.ndarray:
        return np.ascontiguousarray(self.flat[:, : self.size].T)

    @cached_property
    def _turned(self) -> Convolution:
        """The atoms backwards, with channels for atoms: its synthesis is this one's correlation."""
        return Convolution(self.atoms[:, ::-1].T)

    @cached_property
    def squared_norms(self) -> np.ndarray:
        return np.einsum("kp,kp->k", self.flat, self.flat)

    @cached_property
    def gram(self) -> np.ndarray:
        gram = np.zeros((self.n_atoms, self.n_atoms), self.flat.dtype)
        shape = (self.n_atoms, self.size, self.n_atoms)
        _add_product(self.flat, (self.flat.shape[1], 1), self._transposed, gram, shape)
        return gram

    @cached_property
    def lagged_gram(self) -> np.ndarray:
        """Each atom's inner product with all atoms, at every shift from ``1 - n_lags`` up."""
        spaced = np.zeros((self.n_atoms, 2 * self.n_lags - 1, self.n_features), self.flat.dtype)
        spaced[:, : self.n_lags] = self.atoms
        found = self._turned.synthesize(spaced.reshape(-1, self.n_features))
        width = spaced.shape[1] * self.n_atoms
        gram = aligned_zeros(self.n_atoms, width, self.flat.dtype)
        gram[:, :width] = found[: self.n_atoms * spaced.shape[1]].reshape(self.n_atoms, width)
        return gram

    @cached_property
    def sums(self) -> np.ndarray:
        return self.flat.sum(axis=1)

    @cached_property
    def spans(self) -> np.ndarray:
        """The whole vectors of each flat atom outside which it is zero, as (first, size)."""
        lanes = VECTOR_BYTES // self.flat.itemsize
        used = self.flat != 0
        first = used.argmax(axis=1) // lanes * lanes
        last = used.shape[1] - used[:, ::-1].argmax(axis=1) // lanes * lanes
        return np.stack([first, last - first], axis=1)

    @cached_property
    def _summed(self) -> Convolution:
        return Convolution(self.atoms.sum(axis=2, keepdims=True))

    def cover(self, weights: np.ndarray) -> np.ndarray:
        """As `correlate`, where a single column stands for equal channels."""
        if weights.shape[1] > 1:
            return self.correlate(weights)
        if weights.min() == weights.max():
            return np.tile(weights[0] * self.sums, (len(weights) - self.n_lags + 1, 1))
        return self._summed.correlate(weights)

    def synthesize(self, H: np.ndarray, sparse: bool = False) -> np.ndarray:
        """Return the ``len(H) + n_lags - 1`` frames that `H` gives, as a `frame_buffer`."""
        frames = frame_buffer(len(H) + self.n_lags - 1, self.n_features, H.dtype)
        if sparse:
            products.add_sparse_synthesis(H, self.flat, frames)
        else:
            _add_product(H, (self.n_atoms, 1), self.flat, frames, (*H.shape, self.size))
        return frames

    def correlate(self, frames: np.ndarray) -> np.ndarray:
        """Return the inner product of each window of a `frame_buffer` with each atom."""
        n_rows = len(frames) - self.n_lags + 1
        if self.n_atoms <= 32 and self.n_features >= 8 and self.n_lags > 1:  # too few for a tile
            return self._turned.synthesize(frames)[self.n_lags - 1 :][:n_rows]
        out, shape = (
            np.zeros((n_rows, self.n_atoms), frames.dtype),
            (n_rows, self.size, self.n_atoms),
        )
        _add_product(frames, (self.n_features, 1), self._transposed, out, shape)
        return out


def reconstruct(H: Any, atoms: np.ndarray, offsets: np.ndarray, lag: int) -> np.ndarray:
    """Return the frames that the activations of sequences, end to end, give."""
    convolution = Convolution(atoms.astype(H.dtype, copy=False))
    X = np.empty((H.shape[0], atoms.shape[2]), H.dtype)
    for block in Layout(offsets, atoms.shape, lag).blocks:
        block.write_frames(convolution.synthesize(block.rows(H), sparse=True), X)
    return X


def correlate(X: np.ndarray, atoms: np.ndarray, offsets: np.ndarray, lag: int) -> np.ndarray:
    """Return the adjoint of `reconstruct`: each atom's inner product with `X` at each frame."""
    convolution = Convolution(atoms.astype(X.dtype, copy=False))
    H, gains = np.empty((len(X), len(atoms)), X.dtype), np.ones(len(offsets) - 1)
    for block in Layout(offsets, atoms.shape, lag).blocks:
        block.write_rows(convolution.correlate(block.frames(read_only(X), gains, outside=0)), H)
    return H


def windows(
    X: np.ndarray, offsets: np.ndarray, rows: np.ndarray, n_lags: int, lag: int
) -> np.ndarray:
    """Return the frames that an atom activated at each of `rows` covers; NaN past a sequence."""
    covered = window_rows(offsets, rows, n_lags, lag)
    return np.where(covered[..., None] >= 0, X[covered], np.nan)
