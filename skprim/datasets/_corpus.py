"""Labelled recordings, real or simulated."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skprim._core.segments import Segments
from skprim._utils.arrays import offsets_of
from skprim.features.audio import FRAME_RATE
from skprim.io import Labels, Signal
from skprim.io._signals.signal import Channels, channel_indices

MFCC_RATE = float(FRAME_RATE)
_MFCC_DELAY = 0.5 / MFCC_RATE  # each window is centred on the middle of its frame


def fit_mfcc(mfcc: np.ndarray, n_frames: int, rate: float, start: float = 0.0) -> np.ndarray:
    """Cut or extend cepstra to the span of `n_frames` frames at `rate` that begin at `start`."""
    rows = round(start * MFCC_RATE) + np.arange(math.ceil(n_frames * MFCC_RATE / rate - 1e-9))
    return mfcc.take(rows, axis=0, mode="clip")


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Recordings with the same channels and rate, and their labels.

    Attributes
    ----------
    names : list of str
        Each recording's file name without its suffix.
    trajectories : list of float32 ndarrays of shape (n_frames, n_channels)
        NaN is a missing value. In a corpus of audio alone, these are the cepstra.
    rate : float
        The trajectories' frames per second.
    channels : tuple of str
    mfcc : list of ndarrays of shape (ceil(n_frames * 100 / rate), 13), or None
        Cepstra at 100 Hz over the same span as the trajectories. None if there is no audio.
    labels : list of Labels
        Each row is one sample.
    starts : list of float
        The time of each recording's first frame, on the clock of its labels.
    kind : {"trajectories", "cepstra"}
        What `trajectories` holds.
    source : str
        Where the recordings came from.
    simulated : bool
    notes : tuple of str
        What the loader clipped, ignored or changed.

    Examples
    --------
    >>> from skprim.datasets import make_articulatory_corpus
    >>> corpus = make_articulatory_corpus(3, random_state=0)
    >>> X, y = corpus.segments(), corpus.y
    >>> len(X) == len(y), X.frames.shape[1], corpus.rate
    (True, 14, 500.0)
    """

    names: list[str]
    trajectories: list[np.ndarray]
    rate: float
    channels: tuple[str, ...]
    mfcc: list[np.ndarray] | None
    labels: list[Labels]
    starts: list[float]
    kind: str = "trajectories"
    source: str = ""
    simulated: bool = False
    notes: tuple[str, ...] = ()

    @property
    def y(self) -> np.ndarray:
        """The label of every row of every recording."""
        return np.concatenate([labels.names for labels in self.labels])

    def segments(self) -> Segments:
        """Return the trajectories, with one interval for each label in `y`."""
        delay = _MFCC_DELAY if self.kind == "cepstra" else 0.0
        return self._segments(self.trajectories, self.rate, delay)

    def mfcc_segments(self) -> Segments:
        """Return the cepstra at 100 Hz, with one interval for each label in `y`."""
        if self.mfcc is None:
            raise ValueError(f"{self.source} has no audio. Add a sound file for each recording.")
        return self._segments(self.mfcc, MFCC_RATE, _MFCC_DELAY)

    def _segments(self, sequences: list[np.ndarray], rate: float, delay: float) -> Segments:
        rows = zip(sequences, self.labels, self.starts, strict=True)
        intervals = [labels.to_frames(rate, len(x), start=at + delay) for x, labels, at in rows]
        return Segments(sequences, intervals)

    def split(self, values: Sequence[Any] | np.ndarray) -> dict[str, list[Any]]:
        """Group a value per row, such as predictions, by the name of its recording."""
        offsets = offsets_of([len(labels) for labels in self.labels])
        if len(values) != offsets[-1]:
            raise ValueError(f"There are {len(values)} values. Pass {offsets[-1]}, one per label.")
        parts = np.split(np.asarray(values), offsets[1:-1])
        return {name: part.tolist() for name, part in zip(self.names, parts, strict=True)}

    def select(self, channels: Channels) -> Corpus:
        """Keep these channels, in this order: names, patterns or positions from 0."""
        columns = channel_indices(self.channels, channels)
        return replace(
            self,
            trajectories=[x[:, columns] for x in self.trajectories],
            channels=tuple(self.channels[column] for column in columns),
        )

    def resample(self, rate: float) -> Corpus:
        """Interpolate the trajectories linearly to `rate`, as that of a training corpus."""
        signals = [Signal(x, self.rate, self.channels) for x in self.trajectories]
        trajectories = [signal.interpolate(rate).data for signal in signals]
        mfcc = self.mfcc and [
            fit_mfcc(cepstra, len(x), rate)
            for cepstra, x in zip(self.mfcc, trajectories, strict=True)
        ]
        return replace(self, trajectories=trajectories, rate=float(rate), mfcc=mfcc)

    @property
    def report(self) -> str:
        """What was found, and everything that was clipped, ignored or changed."""
        minutes = sum(map(len, self.trajectories)) / self.rate / 60
        y = self.y
        what = "cepstra of the audio" if self.kind == "cepstra" else ", ".join(self.channels)
        lines = [
            f"{self.source}: {len(self)} recordings, {minutes:.1f} minutes, "
            f"{len(y):,} labels of {len(np.unique(y))} classes",
            f"{len(self.channels)} channels at {self.rate:g} Hz: {what}",
        ]
        if self.mfcc is None:
            lines.append("no audio")
        missing = [int(np.isnan(x).sum()) for x in self.trajectories]
        if any(missing):
            share = sum(missing) / sum(x.size for x in self.trajectories)
            names = [name for name, count in zip(self.names, missing, strict=True) if count]
            lines.append(f"{share:.2%} of the values are missing, in {some_of(names)}")
        return "\n  ".join([*lines, *self.notes])

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Corpus({len(self)} recordings, {len(self.channels)} channels, {self.rate:g} Hz)"


def some_of(names: Sequence[object], limit: int = 5) -> str:
    """List the first names, and count the rest."""
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(map(str, names[:limit])) + rest
