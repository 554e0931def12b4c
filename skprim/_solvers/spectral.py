"""The convolution through the FFT, which wins for long atoms."""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from skprim._kernels.products import add_products


def _segment_size(n_lags: int) -> int:
    return fft.next_fast_len(3 * n_lags, real=True)


def fft_wins(shape: tuple[int, ...], n_rows: float) -> bool:
    """Compare the two methods' costs, in the time of one multiply-add of the direct product."""
    n_atoms, n_lags, n_features = shape
    if n_lags < 16:
        return False
    size = _segment_size(n_lags)
    n_segments = math.ceil(n_rows / (size - n_lags + 1))
    transforms = 250 * n_segments * (n_atoms + n_features)
    # Reading the atoms' spectra from memory costs as much as using them on 12 segments.
    mixing = 2 * (n_segments + 12) * n_atoms * n_features
    return size * (transforms + mixing) < n_rows * n_atoms * n_lags * n_features


class Spectra:
    """The spectra of atoms, for products by overlap-save."""

    def __init__(self, atoms: np.ndarray) -> None:
        self.n_lags = atoms.shape[1]
        self.size = _segment_size(self.n_lags)
        self.hop = self.size - self.n_lags + 1
        self._by_atom = fft.rfft(atoms.transpose(1, 0, 2), self.size, axis=0)
        self._by_feature = np.ascontiguousarray(self._by_atom.conj().transpose(0, 2, 1))

    def synthesize(self, H: np.ndarray, out: np.ndarray) -> None:
        """Write the full convolution of `H` with the atoms to `out`."""
        self._filter(H, self.n_lags - 1, self._by_atom, out)

    def correlate(self, frames: np.ndarray, out: np.ndarray) -> None:
        """Write each window's inner product with each atom to `out`."""
        self._filter(frames, 0, self._by_feature, out)

    def _filter(self, signal: np.ndarray, delay: int, filters: np.ndarray, out: np.ndarray) -> None:
        n_segments = -(-len(out) // self.hop)
        padded = np.zeros(((n_segments - 1) * self.hop + self.size, signal.shape[1]), signal.dtype)
        padded[delay : delay + len(signal)] = signal
        segments = sliding_window_view(padded, self.size, axis=0)[:: self.hop]
        spectra = fft.rfft(segments.transpose(2, 0, 1), axis=0)
        # A complex product as a real one: the real and the imaginary parts are separate rows.
        parts = np.concatenate([spectra.real, spectra.imag], axis=1)
        mixed = np.zeros((*parts.shape[:2], filters.shape[2]), filters.dtype)
        add_products(parts, filters.view(signal.dtype), mixed.view(signal.dtype))
        result = fft.irfft(mixed[:, :n_segments] + 1j * mixed[:, n_segments:], self.size, axis=0)
        valid = result[delay : delay + self.hop].transpose(1, 0, 2)
        out[:] = valid.reshape(-1, out.shape[1])[: len(out)]
