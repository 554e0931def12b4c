"""Labelled recordings, real or simulated."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from skprim._core.segments import Segments
from skprim._utils.arrays import offsets_of
from skprim.datasets._copies import apart_from, copies_note, find_originals, some_of
from skprim.datasets._front_end import FrontEnd
from skprim.features.audio import FRAME_RATE, MAX_FREQUENCY
from skprim.io import Labels, Signal
from skprim.io._signals.signal import Channels, channel_indices, numbered


def fit_mfcc(mfcc: np.ndarray, n_frames: int, rate: float, start: float = 0.0) -> np.ndarray:
    """Cut or extend cepstra to the span of `n_frames` frames at `rate` that begin at `start`."""
    rows = round(start * FRAME_RATE) + np.arange(math.ceil(n_frames * FRAME_RATE / rate - 1e-9))
    return mfcc.take(rows, axis=0, mode="clip")


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Recordings with the same channels and rate, and their labels.

    Attributes
    ----------
    names : list of str
        Each recording's file name without its suffix.
    trajectories : list of float32 ndarrays of shape (n_frames, n_channels)
        NaN is a missing value. In a corpus of audio alone, these are what `kind` says.
    rate : float
        The trajectories' frames per second.
    channels : tuple of str
    mfcc : list of ndarrays of shape (ceil(n_frames * 100 / rate), 13), or None
        Cepstra at 100 Hz over the same span as the trajectories. None if there is no audio.
    labels : list of Labels
        Each row is one sample.
    starts : list of float
        The time of each recording's first frame, on the clock of its labels.
    kind : {"trajectories", "cepstra", "mel"}
        What `trajectories` holds.
    source : str
        Where the recordings came from.
    simulated : bool
    notes : tuple of str
        What the loader clipped, ignored or changed.
    front_end : FrontEnd
        Reads other files as these were read.

    See Also
    --------
    load_corpus, make_articulatory_corpus : Return one.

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
    _reading: FrontEnd = FrontEnd()  # noqa: RUF009

    @property
    def front_end(self) -> FrontEnd:
        return replace(self._reading, kind=self.kind, rate=self.rate, channels=self.channels)

    @cached_property
    def _originals(self) -> np.ndarray:
        return find_originals(self.trajectories, self.kind)

    @property
    def y(self) -> np.ndarray:
        """The label of every row of every recording."""
        return np.concatenate([labels.names for labels in self.labels])

    def segments(self) -> Segments:
        """Return the trajectories, with one interval for each label in `y`.

        Copies of one recording share a group, so `SequenceKFold` never splits them.
        """
        return self._segments(self.trajectories, self.front_end)

    def mfcc_segments(self) -> Segments:
        """Return the cepstra at 100 Hz, with one interval for each label in `y`."""
        if self.mfcc is None:
            raise ValueError(f"{self.source} has no audio. Add a sound file for each recording.")
        names = tuple(f"mfcc{i}" for i in range(self.mfcc[0].shape[1]))
        cepstra = replace(self._reading, kind="cepstra", rate=float(FRAME_RATE), channels=names)
        return self._segments(self.mfcc, cepstra)

    def _segments(self, sequences: list[np.ndarray], front_end: FrontEnd) -> Segments:
        rows = zip(sequences, self.labels, self.starts, strict=True)
        intervals = [front_end.to_frames(labels, Signal(x, None, (), at)) for x, labels, at in rows]
        X = Segments(sequences, intervals)
        X.sequence_ids = self._originals
        if front_end.channels != numbered(len(front_end.channels)):
            # By these a fitted step refuses another order, or the 13 cepstra of another band.
            top = front_end.max_frequency if front_end.kind == "cepstra" else MAX_FREQUENCY
            band = "" if top == MAX_FREQUENCY else f" up to {top:g} Hz"
            X.channels = tuple(name + band for name in front_end.channels)
        return X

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
        names, reading = tuple(self.channels[column] for column in columns), self._reading
        if self.kind == "trajectories":
            reading = replace(reading, selection=names)
        trajectories = [x[:, columns] for x in self.trajectories]
        return replace(self, trajectories=trajectories, channels=names, _reading=reading)

    def without(self, *tests: Corpus) -> Corpus:
        """Leave out every recording that is also in `tests`, and say so in `notes`.

        Recordings are compared by their values, so names, formats and labels do not matter.
        """
        others = [x for test in tests for x in test._like(self).trajectories]
        kept, note = apart_from(self.names, self.trajectories, others, self.kind)
        lists = ("names", "trajectories", "labels", "starts", *(("mfcc",) if self.mfcc else ()))
        taken: dict[str, Any] = {name: [getattr(self, name)[i] for i in kept] for name in lists}
        return replace(self, **taken, notes=self.notes + note)

    def _like(self, train: Corpus) -> Corpus:
        """Give a test corpus the training corpus's channels and rate."""
        if self.kind != train.kind:
            raise ValueError(
                f"{train.source} holds {train.kind}, but {self.source} holds {self.kind}. "
                "Train and test on the same kind of recording."
            )
        tops = [corpus._reading.max_frequency for corpus in (train, self)]
        if self.mfcc and train.mfcc and tops[0] != tops[1]:
            raise ValueError(
                f"The cepstra of {train.source} reach {tops[0]:g} Hz, and those of {self.source} "
                f"{tops[1]:g} Hz. Load both with max_frequency={min(tops):g}."
            )
        try:
            test = self if self.channels == train.channels else self.select(train.channels)
        except ValueError as error:
            raise ValueError(
                f"{self.source} lacks a channel that {train.source} has. {error}"
            ) from error
        return test if test.rate == train.rate else test.resample(train.rate)

    def resample(self, rate: float) -> Corpus:
        """Resample the trajectories, without what is too fast for `rate` to hold."""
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
        audio = {"cepstra": "cepstra of the audio", "mel": "mel bands of the audio"}
        what = audio.get(self.kind, ", ".join(self.channels))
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
        return "\n  ".join([*lines, *copies_note(self.names, self._originals), *self.notes])

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Corpus({len(self)} recordings, {len(self.channels)} channels, {self.rate:g} Hz)"
