"""Atoms and activations, and their use on other recordings."""

from __future__ import annotations

import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from skprim._core.typing import PathLike
from skprim.io._files import naming
from skprim.io._signals.signal import Signal

if TYPE_CHECKING:
    from skprim.decomposition import ConvolutiveCoder, ConvolutiveNMFSC

_SLIGHT = 0.05  # of a channel's range


@dataclass(frozen=True, eq=False)
class Factorization:
    """Atoms and activations of a recording, and what it takes to use them again.

    Attributes
    ----------
    atoms : ndarray of shape (n_components, n_lags, n_channels)
    activations : ndarray of shape (n_frames, n_components)
    channels : tuple of str
    rate : float or None
        Frames per second.
    offset, scale : ndarray of shape (n_channels,)
        The atoms describe ``(data - offset) / scale``.
    settings : dict
        The factoriser's parameters, and how the files were read and scaled.

    See Also
    --------
    read_factorization : Opens what ``skprim factorize`` wrote.
    """

    atoms: np.ndarray
    activations: np.ndarray
    channels: tuple[str, ...]
    rate: float | None
    offset: np.ndarray
    scale: np.ndarray
    settings: dict[str, Any]

    def transform(self, recording: PathLike | Signal, **options: Any) -> np.ndarray:
        """Find the atoms in a recording. For the factorised one, this repeats `activations`.

        Parameters
        ----------
        recording : path or Signal
            It is read, converted to `rate` and scaled as the factorised one was, and its channels
            are matched by name. Nothing is clipped: a channel that goes below `offset` is
            measured from its own lowest value.
        **options
            Arguments of `read_signal` that differ from the stored ones, such as `rate`.

        Returns
        -------
        ndarray of shape (n_frames, n_components)
            Activations at `rate` frames per second.
        """
        from skprim.io._factorization import frames, scaling

        reading = self.settings.get("reading", {}) | options
        rate = reading.pop("rate", None)  # for a recording that states none
        if isinstance(recording, Signal):
            signal = frames.frames_of(recording)
        else:
            signal = frames.read_frames(Path(recording), reading)
        with nullcontext() if isinstance(recording, Signal) else naming(recording):
            if signal.is_sound != (self.settings.get("features") == frames.MEL):
                kind = "trajectories" if signal.is_sound else "sound"
                raise ValueError(f"The atoms describe {kind}. Pass a recording of that kind.")
            if signal.is_sound and len(signal.channels) < len(self.channels):
                raise ValueError("Its sample rate is too low for the atoms' highest bands.")
            signal = replace(signal, rate=signal.rate or rate)
            data = signal.matched(self.channels, self.rate).data
        kind = self.settings.get("scaling", "none")
        data = scaling.without_wild_values(data, kind)
        floor = scaling.floor_of(data, self.offset, self.scale, kind)
        moved = abs(floor - self.offset) > _SLIGHT * (np.fmax.reduce(data) - floor)
        if moved.any():
            warnings.warn(
                f"{', '.join(np.array(self.channels)[moved])}: outside the factorised range, as if "
                "the origin had moved, so measured from this recording's lowest value.",
                stacklevel=2,
            )
        return self.coder().transform(((data - floor) / self.scale).astype(self.atoms.dtype))

    def normalize(self, data: np.ndarray) -> np.ndarray:
        """Scale frames as the factorised ones were. Lower values become zero, with a warning."""
        if np.ndim(data) != 2 or np.shape(data)[1] != len(self.channels):
            raise ValueError(
                f"The data have shape {np.shape(data)}. Pass frames of the "
                f"{len(self.channels)} channels {', '.join(self.channels)}."
            )
        if below := np.mean(data < self.offset):
            warnings.warn(
                f"{100 * below:.2g}% of the values lie below the factorised range, and become "
                "zero. Factorization.transform clips nothing.",
                stacklevel=2,
            )
        return np.maximum((data - self.offset) / self.scale, 0)

    def coder(self, **params: Any) -> ConvolutiveCoder | ConvolutiveNMFSC:
        """Return a transformer with these atoms and settings; `params` override the settings.

        It is a `ConvolutiveCoder`, or a fitted `ConvolutiveNMFSC` if there is a sparseness.
        """
        from skprim.decomposition import ConvolutiveCoder, ConvolutiveNMFSC

        keys = ("beta_loss", "alpha", "solver", "sparseness", "anchor", "max_iter", "tol")
        params = {key: self.settings[key] for key in keys if key in self.settings} | params
        if "sparseness" not in params:
            return ConvolutiveCoder(self.atoms, **params)
        model = ConvolutiveNMFSC(*self.atoms.shape[:2], **params)
        model.components_, model.n_features_in_ = self.atoms, self.atoms.shape[2]
        return model
