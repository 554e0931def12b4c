"""Factorising noisy speech with speech atoms and the recording's own noise atoms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from skprim._core.segments import Segments
from skprim._core.typing import Frames
from skprim._utils.arrays import observed_mean
from skprim._utils.checks import ESTIMATOR, N_JOBS, NONE, Rules, count, real
from skprim._utils.threads import Threads
from skprim.decomposition import ClassDictionary
from skprim.decomposition._dictionaries.base import unit_rows
from skprim.features.audio import FRAME_RATE, apply_mel_mask, mel_spectrogram
from skprim.recognition._recognizer import (
    UtteranceEstimator,
    check_utterances,
    placed,
    speech_spans,
)
from skprim.recognition._speech_atoms import Factors, SpeechAtoms

T = TypeVar("T")


class SpeechSeparator(UtteranceEstimator):
    """Explain each utterance with speech atoms, and noise atoms cut from the sound around it.

    The loss is Kullback-Leibler with an L1 penalty. A recording without context is explained
    by speech atoms alone.

    Parameters
    ----------
    dictionary : estimator, default=None
        Builds the speech atoms from frames and their states. None is ``ClassDictionary(25)``.
    atom_power : float, default=0.1
        The dictionary averages magnitudes raised to this power, which is then undone. Below 1,
        a few loud windows do not blur an atom.
    n_noise_atoms : int, default=250
        The most windows to take from the context, evenly spaced.
    n_noise_lags : int, default=25
        The length of the noise atoms.
    context : int, default=500
        The most frames to use on each side of the speech. Other intervals are never context,
        nor are those that a subset has left out.
    equalization : float, default=0.7
        Each band is divided by its level in the training speech, to this power.
    alpha, noise_alpha : float, default=0.18 and 0.15
        The penalties on speech and noise activations, relative to the mean L1 norm of the
        speech atoms.
    max_iter, tol, n_jobs
        As in `ConvolutiveCoder`.

    Attributes
    ----------
    components_ : ndarray of shape (n_speech_atoms, n_lags, n_features)
        The speech atoms, at unit L2 norm.
    dictionary_ : estimator
        The fitted dictionary, which has their lengths and source labels.
    band_levels_, band_weights_ : ndarray of shape (n_features,)
        Each band's RMS in the training speech, relative to the loudest, and its gain. The atoms
        include the gains.

    See Also
    --------
    skprim.decomposition.context_atoms : Cuts the noise atoms.
    skprim.decomposition.separate : Splits a spectrogram among any groups of atoms.

    References
    ----------
    A. Hurmalainen and T. Virtanen, "Learning state labels for sparse classification of speech with
    matrix deconvolution", 2013.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim import Segments
    >>> from skprim.decomposition import ClassDictionary
    >>> from skprim.recognition import SpeechSeparator
    >>> separator = SpeechSeparator(ClassDictionary(1), n_noise_lags=1, alpha=0, noise_alpha=0)
    >>> separator = separator.fit([np.array([[1.0, 1.0]])], [[0]])
    >>> hum_then_both = Segments([np.array([[0.0, 3.0], [2.0, 5.0]])], [[[1, 2]]])
    >>> speech, noise = separator.separate(hum_then_both)
    >>> speech[0].round()
    array([[2., 2.]])
    """

    _rules: ClassVar[Rules] = {
        "dictionary": NONE | ESTIMATOR,
        "atom_power": real(0.05, 2),
        "context": count(0),
        "n_jobs": N_JOBS,
        **dict.fromkeys(["n_noise_atoms", "n_noise_lags", "max_iter"], count()),
        **dict.fromkeys(["equalization", "alpha", "noise_alpha", "tol"], real()),
    }

    def __init__(
        self,
        dictionary: Any = None,
        *,
        atom_power: float = 0.1,
        n_noise_atoms: int = 250,
        n_noise_lags: int = 25,
        context: int = 500,
        equalization: float = 0.7,
        alpha: float = 0.18,
        noise_alpha: float = 0.15,
        max_iter: int = 1000,
        tol: float = 3e-3,
        n_jobs: int | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.atom_power = atom_power
        self.n_noise_atoms = n_noise_atoms
        self.n_noise_lags = n_noise_lags
        self.context = context
        self.equalization = equalization
        self.alpha = alpha
        self.noise_alpha = noise_alpha
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs

    def fit(self, X: Frames, y: Sequence[ArrayLike]) -> Self:
        """Build the speech atoms.

        Parameters
        ----------
        X : Segments, or list of arrays of shape (n_frames, n_features)
            Magnitude spectrograms of clean speech. An interval is the speech of one utterance.
        y : list of arrays
            For each utterance, the state of each frame of its speech.
        """
        self._check_params()
        spans = speech_spans(check_utterances(self, X, reset=True))
        levels = np.sqrt(observed_mean(np.concatenate(spans, dtype=np.float64) ** 2))
        if not levels.any():
            raise ValueError("The training speech is silent or missing. Check its intervals.")
        # The floor keeps a band without speech from amplifying noise without bound.
        self.band_levels_ = np.maximum(levels / levels.max(), 1e-3).astype(spans[0].dtype)
        self.band_weights_ = self.band_levels_ ** -float(self.equalization)
        dictionary = ClassDictionary(25) if self.dictionary is None else clone(self.dictionary)
        if dictionary.anchor != "center":
            raise ValueError("The dictionary's atoms must be centred. Give it anchor='center'.")
        power = float(self.atom_power)
        self.dictionary_ = dictionary.fit([(x * self.band_weights_) ** power for x in spans], y)
        atoms = self.dictionary_.components_.astype(np.float64) ** (1 / power)
        self.components_ = unit_rows(atoms).astype(spans[0].dtype)
        return self

    def _atoms(self) -> SpeechAtoms:
        settings = {each.name: getattr(self, each.name) for each in fields(SpeechAtoms)[2:]}
        return SpeechAtoms(self.components_, self.band_weights_, **settings)

    def _map(self, function: Callable[[Factors], T], X: Frames) -> list[T]:
        """Factorise each utterance, and keep only what `function` makes of it."""
        X = check_utterances(self, X)
        atoms = self._atoms()
        with Threads(self.n_jobs) as threads:
            return threads.map(lambda each: function(atoms.factorize_interval(*each)), placed(X))

    def transform(self, X: Frames) -> list[np.ndarray]:
        """Return the ``(n_frames, n_speech_atoms)`` activations over each utterance's speech."""
        return self._map(lambda factors: factors.speech_activations, X)

    def separate(self, X: Frames) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return the speech and the noise in each interval, as spectrograms that add up to it."""
        masks = self._map(Factors.speech_mask, X)
        spans = speech_spans(check_utterances(self, X))
        return (
            [span * mask for span, mask in zip(spans, masks, strict=True)],
            [span * (1 - mask) for span, mask in zip(spans, masks, strict=True)],
        )

    def separate_audio(
        self,
        audio: ArrayLike,
        rate: float,
        speech: tuple[float, float],
        *,
        max_frequency: float | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the speech and the noise in a recording, as audio that adds up to it.

        Parameters
        ----------
        audio, rate, max_frequency
            As in `mel_spectrogram`, which must have made the training spectrograms.
        speech : (float, float)
            Where the speech starts and ends, in seconds. The rest is noise.
        """
        check_is_fitted(self)
        # Without a top frequency, other bands than the training ones are refused by their number.
        n_bands = None if max_frequency is None else self.n_features_in_
        bands = mel_spectrogram(audio, rate, n_bands=n_bands, max_frequency=max_frequency)
        start, stop = (round(time * FRAME_RATE) for time in speech)
        X, mask = Segments([bands], [[[start, stop]]]), np.zeros_like(bands)
        (mask[start:stop],) = self._map(Factors.speech_mask, X)
        voice = apply_mel_mask(audio, rate, mask, max_frequency=max_frequency)
        return voice, np.asarray(audio, dtype=voice.dtype) - voice
