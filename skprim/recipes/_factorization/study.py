"""From files of trials to one factorisation, and how much it explains."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skprim.features import SignSplitter
from skprim.io import Factorization, Signal, find_files
from skprim.io._factorization import frames, scaling
from skprim.io._files import naming
from skprim.io._formats import TRAJECTORY_SUFFIXES
from skprim.io._outputs import Results, recording_names
from skprim.io._signals.audio import AUDIO_SUFFIXES


@dataclass(frozen=True)
class Study:
    """Recordings with the same channels and rate, and how they are made non-negative.

    `data` are in the files' units, measured from `floors`.
    """

    recordings: dict[str, Signal]
    features: str
    scaling: str
    offset: np.ndarray
    scale: np.ndarray
    floors: list[np.ndarray]
    data: list[np.ndarray]

    @classmethod
    def of(
        cls, recordings: dict[str, Signal], features: str, kind: str | None, counts: bool
    ) -> Study:
        """If it `counts` patterns, each must be a movement away from a posture and back."""
        data = [signal.data for signal in recordings.values()]
        usual = {frames.MEL: "none", frames.EMG: "peak", frames.SPIKES: "none"}
        if not (kind := kind or usual.get(features)):
            kind = scaling.choose_scaling([scaling.without_wild_values(x, "floor") for x in data])
            kind = "split" if counts and kind == "range" else kind
        data = [scaling.without_wild_values(x, kind) for x in data]
        rate = next(iter(recordings.values())).rate
        offset, scale = scaling.offset_and_scale(data, kind, rate)
        floors = [scaling.floor_of(x, offset, scale, kind) for x in data]
        if kind in ("none", "peak") and np.min(floors) < 0:
            raise ValueError(
                "There are negative values, which neither --scale none nor the Itakura-Saito loss "
                "can take: that compares ratios, and needs a true zero, as spectra have."
            )
        data = [x - floor.astype(x.dtype) for x, floor in zip(data, floors, strict=True)]
        if not any(np.any(np.fmax.reduce(x) > np.fmin.reduce(x)) for x in data):
            raise ValueError("No channel changes, so there is nothing to find. Check the files.")
        return cls(recordings, features, kind, offset, scale, floors, data)

    @property
    def first(self) -> Signal:
        return next(iter(self.recordings.values()))

    def scaled(self) -> list[np.ndarray]:
        X = [np.divide(x, self.scale, dtype=np.float32) for x in self.data]
        return SignSplitter().fit_transform(X) if self.scaling == "split" else X

    def fit(self, model: Any, reading: dict[str, Any]) -> tuple[Factorization, list[np.ndarray]]:
        """Return the factorisation, and what it makes of `data`."""

        def signed(x: np.ndarray) -> np.ndarray:
            return np.subtract(*np.split(x, 2, axis=-1)) if self.scaling == "split" else x

        activations = model.fit_transform(self.scaled())
        settings = model.get_params() | {"estimator": type(model).__name__}
        settings |= {"features": self.features, "scaling": self.scaling, "reading": reading}
        result = Factorization(
            signed(model.components_),
            np.concatenate(activations),
            self.first.channels,
            self.first.rate,
            self.offset,
            self.scale,
            settings,
            tuple(self.recordings),
            tuple(map(len, activations)),
            tuple(float(signal.start) for signal in self.recordings.values()),
            model.components_ if self.scaling == "split" else None,
        )
        return result, [signed(x) * self.scale for x in model.inverse_transform(activations)]


def find_recordings(paths: Iterable[Path]) -> list[Path]:
    """Return the given files, and each folder's trajectories or else its sound, each once."""
    found: dict[Path, Path] = {}
    results = Results()
    for given in paths:
        files = [given]
        if given.is_dir():
            listed = [x for x in find_files(given) if x.name != "events.csv" or x not in results]
            kinds = (TRAJECTORY_SUFFIXES, AUDIO_SUFFIXES, {".txt"})
            choices = ([x for x in listed if x.suffix.lower() in kind] for kind in kinds)
            if not (files := next(filter(None, choices), [])):
                raise ValueError(f"{given} holds no trajectories or sound. Pass another folder.")
            if others := sorted({x.suffix for x in {*listed} - {*files}} - {"", ".npz", ".png"}):
                warnings.warn(f"{given}: files in {', '.join(others)} are left out.", stacklevel=2)
        found |= {path.resolve(): path for path in files}
    return list(found.values())


def read_recordings(
    paths: list[Path], features: str, options: dict[str, Any]
) -> tuple[dict[str, Signal], str]:
    """Return each trial by name, all with the same channels and rate, and what the channels are."""
    trials, names = {}, recording_names([Path(os.path.abspath(path)) for path in paths])
    for name, path in zip(names, paths, strict=True):
        signals = frames.read_frames(path, features, options)
        for number, signal in enumerate(signals, 1):
            trials[f"{name}/{number}" if signals[1:] else name] = path, signal
    signals = [signal for _, signal in trials.values()]
    channels = max((signal.channels for signal in signals), key=len)
    if signals[0].is_sound:
        features, channels = frames.MEL, min((signal.channels for signal in signals), key=len)
    elif features == frames.SPIKES:
        channels = tuple(dict.fromkeys(channels + sum((x.channels for x in signals), ())))
    rate = max(signal.rate or 0 for signal in signals) or None
    recordings = {}
    for name, (path, signal) in trials.items():
        with naming(path):
            recordings[name] = frames.conformed(signal, features, channels, rate)
    return recordings, features
