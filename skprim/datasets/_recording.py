"""Reading the files of one recording, and checking that they belong together."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skprim.datasets._folder import Files
from skprim.datasets._front_end import FrontEnd, bandwidth_of
from skprim.features.audio import mfcc_of_mel
from skprim.io import Labels, Signal, read_labels
from skprim.io._files import naming
from skprim.io._signals.arrays import read_mview_audio, read_mview_labels
from skprim.io._signals.audio import Sound, open_sound


class Unlabelled(ValueError):
    """A signal has no labels."""


@dataclass(frozen=True)
class Recording:
    """`signal` is the trajectories, or the cepstra or mel bands if there is only audio."""

    name: str
    path: Path
    signal: Signal
    rate: float
    is_audio: bool
    mfcc: np.ndarray | None
    labels: Labels
    max_frequency: float | None
    bandwidth: float


@dataclass(frozen=True)
class Reader:
    """Reads recordings as they are, each with its own channels and rate."""

    front_end: FrontEnd
    tier: str | int | None
    narrow: bool  # whether audio that cannot reach the front end's band gets a narrower one
    label_of: Callable[[Path], str] | None  # for one label per file

    def read(self, files: Files) -> Recording:
        track, audio = files.one("trajectory"), files.one("audio")
        label_file = None if self.label_of else files.one("labels")
        if (path := track or audio) is None:
            raise ValueError(
                f"{files.paths[0]} has no recording. Add one of the same name, or remove it."
            )
        is_mat = path.suffix.lower() == ".mat"
        name = self.label_of(path) if self.label_of else None
        with naming(path):
            inside = is_mat and not (label_file or name)
            labels = read_mview_labels(path, self.tier) if inside else None
        if labels is None and not (label_file or name):
            raise unlabelled(path, files)

        acoustic = self.front_end
        if track or acoustic.kind == "trajectories":
            acoustic = FrontEnd("cepstra", max_frequency=acoustic.max_frequency)
        signal, mfcc, top, bandwidth = None, None, None, 0.0
        with naming(audio or path):
            embedded = read_mview_audio(path) if is_mat and not audio else None
            sound = open_sound(audio, acoustic._sides) if audio else None
            sound = Sound.of(embedded) if embedded else sound
            if sound:
                top = min(acoustic.max_frequency, sound.rate / 2 if self.narrow else np.inf)
                bands = replace(acoustic, max_frequency=top)._bands(sound)
                signal, bandwidth = (
                    acoustic._conform(acoustic._features(bands)),
                    bandwidth_of(bands, top),
                )
                mfcc = mfcc_of_mel(bands)
        if track or signal is None:
            signal = self._trajectories(path)
        rate = signal.rate or 0.0
        if name:
            labels = Labels([[signal.start, signal.start + len(signal.data) / rate]], [name])
        elif labels is None:
            sample_rate = sound.rate if sound else None
            labels = read_labels(label_file or path, tier=self.tier, sample_rate=sample_rate)
        recording = Recording(
            files.name, path, signal, rate, not track, mfcc, labels, top, bandwidth
        )
        if not name:
            with naming(label_file or path):
                _check_alignment(recording, sound)
        return recording

    def _trajectories(self, path: Path) -> Signal:
        if self.front_end.channels and self.front_end.kind == "trajectories":
            return self.front_end.read(path)
        signal = self.front_end._trajectories(path, rate=self.front_end.file_rate)
        if signal.rate is None:
            cause = "states no frame rate" if signal.times is None else "has unevenly spaced frames"
            raise ValueError(f"{path} {cause}. Pass the frames per second as rate= (--rate).")
        return signal


def unlabelled(path: Path, files: Files) -> Unlabelled:
    if transcripts := [each for each in files.paths if each.suffix.lower() == ".lab"]:
        return Unlabelled(
            f"{path} has no labels: {transcripts[0]} holds no times. If that is a transcript, "
            "align it, and add the TextGrid."
        )
    return Unlabelled(f"{path} has no labels. Add a label file of the same name, or remove it.")


def _check_alignment(recording: Recording, sound: Sound | None) -> None:
    signal, labels = recording.signal, recording.labels
    duration, slack = len(signal.data) / recording.rate, 0.0
    if sound:
        audio_duration = sound.n_samples / sound.rate
        labels.check_fit(audio_duration)
        # Labels are made on the audio, which an articulograph may stop short of.
        slack = max(audio_duration - signal.start - duration, 0)
    if not recording.is_audio:
        labels.check_fit(duration, start=signal.start, slack=slack)
    span = labels.times[-1, 1] - labels.times[0, 0]
    if 2 * span * recording.rate < len(labels) - 1:
        raise ValueError(
            f"Its {len(labels)} labels span {span:g} s, which is {span * recording.rate:.1f} "
            f"frames at {recording.rate:g} Hz. Check the unit of time, here and in the signal."
        )
