"""Factorising one stretch of noisy speech with speech atoms and the noise around it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skprim._solvers.convolution import pad_atoms
from skprim.decomposition import ConvolutiveCoder, context_atoms, soft_masks
from skprim.recognition._recognizer import free_sides


class Factors(NamedTuple):
    """One utterance's factorisation, with its bands equalised."""

    mixture: np.ndarray
    activations: np.ndarray
    atoms: np.ndarray
    n_speech_atoms: int

    @property
    def speech_activations(self) -> np.ndarray:
        return self.activations[:, : self.n_speech_atoms].copy()

    def speech_mask(self) -> np.ndarray:
        is_speech = np.arange(len(self.atoms)) < self.n_speech_atoms
        return soft_masks(self.activations, self.atoms, is_speech)[True]


@dataclass(frozen=True, eq=False)
class SpeechAtoms:
    """A fitted `SpeechSeparator` as plain values, under the names that it gives them."""

    components: np.ndarray
    band_weights: np.ndarray
    n_noise_atoms: int
    n_noise_lags: int
    context: int
    alpha: float
    noise_alpha: float
    max_iter: int
    tol: float

    def factorize(self, speech: np.ndarray, backgrounds: Sequence[np.ndarray]) -> Factors:
        """Explain `speech` with these atoms, and with windows of the noise in `backgrounds`."""
        mixture, *noises = (frames * self.band_weights for frames in (speech, *backgrounds))
        noise = context_atoms([mixture[:0], *noises], self.n_noise_atoms, self.n_noise_lags)
        atoms, n_speech = pad_atoms([*self.components, *noise], "center"), len(self.components)
        unit = float(self.components.sum(dtype=np.float64)) / n_speech
        coder = ConvolutiveCoder(
            atoms,
            beta_loss="kullback-leibler",
            alpha=unit * np.repeat([self.alpha, self.noise_alpha], [n_speech, len(noise)]),
            max_iter=self.max_iter,
            tol=self.tol,
            n_jobs=1,
        )
        return Factors(mixture, coder.transform([mixture])[0], atoms, n_speech)

    def factorize_interval(
        self, frames: np.ndarray, covered: np.ndarray, start: int, stop: int
    ) -> Factors:
        """Factorise part of a recording, taking noise from the frames beside it not `covered`."""
        sides = free_sides(frames, covered, start, stop, self.context)
        return self.factorize(frames[start:stop], sides)
