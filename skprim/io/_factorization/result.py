"""Atoms and activations, and their use on other recordings."""

from __future__ import annotations

import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from skprim._core.typing import PathLike
from skprim.io._files import naming
from skprim.io._signals.signal import Signal

_SLIGHT = 0.05  # of a channel's range


@dataclass(frozen=True, eq=False)
class Factorization:
    """Atoms and activations of recordings, and what it takes to use them again.

    Attributes
    ----------
    atoms : ndarray of shape (n_components, n_lags, n_channels)
    activations : ndarray of shape (n_frames, n_components * n_speeds)
        The recordings end to end.
    channels : tuple of str
    rate : float or None
        Frames per second.
    offset, scale : ndarray of shape (n_channels,)
        The atoms describe ``(data - offset) / scale``.
    settings : dict
        The factoriser's parameters, and how the files were read and scaled.
    recordings, lengths, starts : tuple
        Each recording's name, number of frames, and first frame's time. Empty if not known.
    parts : ndarray of shape (n_components, n_lags, 2 * n_channels) or None
        If the atoms are signed, their positive and then their negative parts, as fitted.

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
    recordings: tuple[str, ...] = ()
    lengths: tuple[int, ...] = ()
    starts: tuple[float, ...] = ()
    parts: np.ndarray | None = None

    def transform(self, recording: PathLike | Signal, **options: Any) -> Any:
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
        ndarray of shape (n_frames, n_components * n_speeds)
            Activations at `rate` frames per second; a list of them for a file of several trials.
        """
        from skprim.io._factorization import frames

        features = self.settings.get("features", frames.CHANNELS)
        reading = self.settings.get("reading", {}) | options
        if isinstance(recording, Signal):
            stated = recording.rate or recording.times is not None
            recording = recording if stated else replace(recording, rate=reading.get("rate"))
            trials = [frames.frames_of(recording, features)]
        else:
            # The stored rate is for files that state none, and another take may state its own.
            trials = frames.read_frames(Path(recording), features, reading, may_differ=True)
        with nullcontext() if isinstance(recording, Signal) else naming(recording):
            trials = [frames.conformed(x, features, self.channels, self.rate) for x in trials]
        activations = self.coder().transform([self._scaled(trial.data) for trial in trials])
        return activations if trials[1:] else activations[0]

    def events(self, **options: Any) -> np.ndarray:
        """Return when each atom occurs, by `find_events` with these `options`."""
        from skprim.decomposition import find_events

        return find_events(
            np.split(self.activations, np.cumsum(self.lengths[:-1], dtype=int)),
            self.atoms.shape[1],
            rate=self.rate or 1.0,
            speeds=self.settings.get("speeds"),
            recordings=self.recordings or None,
            starts=self.starts or None,
            **options,
        )

    def _scaled(self, data: np.ndarray) -> np.ndarray:
        from skprim.io._factorization import scaling

        kind = self.settings.get("scaling", "none")
        data = scaling.without_wild_values(data, kind)
        floor = scaling.floor_of(data, self.offset, self.scale, kind)
        moved = abs(floor - self.offset) > _SLIGHT * (np.fmax.reduce(data) - np.fmin.reduce(data))
        if moved.any():
            warnings.warn(
                f"{', '.join(np.array(self.channels)[moved])}: outside the factorised range, as if "
                "the origin had moved, so measured from this recording's own level.",
                stacklevel=3,
            )
        return np.divide(data - floor.astype(data.dtype), self.scale, dtype=self.atoms.dtype)

    def normalize(self, data: np.ndarray) -> np.ndarray:
        """Scale frames as the factorised ones were. It warns if it has to clip any at zero."""
        if np.ndim(data) != 2 or np.shape(data)[1] != len(self.channels):
            raise ValueError(
                f"The data have shape {np.shape(data)}. Pass frames of the "
                f"{len(self.channels)} channels {', '.join(self.channels)}."
            )
        if self.parts is not None:
            return (data - self.offset) / self.scale
        if below := np.mean(data < self.offset):
            warnings.warn(
                f"{100 * below:.2g}% of the values lie below the factorised range, and become "
                "zero. Factorization.transform clips nothing.",
                stacklevel=2,
            )
        return np.maximum((data - self.offset) / self.scale, 0)

    def coder(self, **params: Any) -> Any:
        """Return a transformer with these atoms and settings; `params` override the settings.

        It is a `ConvolutiveCoder`, or a fitted `ConvolutiveNMFSC` if there is a sparseness. For
        signed atoms, a `Pipeline` puts a `SignSplitter` before it.
        """
        from sklearn.pipeline import make_pipeline

        from skprim._solvers.speeds import stretch
        from skprim.decomposition import ConvolutiveCoder, ConvolutiveNMFSC
        from skprim.features import SignSplitter

        keys = ("beta_loss", "alpha", "solver", "sparseness", "anchor", "max_iter", "tol")
        params = {key: self.settings[key] for key in keys if key in self.settings} | params
        atoms = self.atoms if self.parts is None else self.parts
        atoms = stretch(atoms, self.settings.get("speeds"), params.get("anchor", "center"))
        model: Any
        if "sparseness" in params:
            model = ConvolutiveNMFSC(*atoms.shape[:2], **params)
            model.components_, model.n_features_in_ = atoms, atoms.shape[2]
        else:
            model = ConvolutiveCoder(atoms, **params)
        if self.parts is None:
            return model
        return make_pipeline(SignSplitter().fit(self.offset[None]), model)
