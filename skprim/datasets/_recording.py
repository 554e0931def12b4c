"""Reading the files of one recording, and checking that they belong together."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from skprim.datasets._corpus import MFCC_RATE
from skprim.datasets._folder import Files
from skprim.features import audio as audio_features
from skprim.io import Labels, Signal, read_labels, read_signal
from skprim.io._files import naming
from skprim.io._signals.arrays import read_mview_audio, read_mview_labels
from skprim.io._signals.audio import mono, read_sound
from skprim.io._signals.signal import check_values

_AUDIO_RATE = 16_000  # one rate for all files, so that their cepstra are comparable


class Unlabelled(ValueError):
    """A signal has no labels."""


@dataclass(frozen=True)
class Recording:
    """`signal` is the trajectories, or the cepstra if there is only audio."""

    name: str
    path: Path
    signal: Signal
    rate: float
    is_audio: bool
    mfcc: np.ndarray | None
    labels: Labels


def read_recording(files: Files, tier: str | int | None, options: dict[str, Any]) -> Recording:
    """Read one recording. `options` are those of `read_signal`."""
    track, audio, label_file = map(files.one, ("trajectory", "audio", "labels"))
    path = track or audio
    if path is None:
        raise ValueError(f"{label_file} has no recording. Add one of the same name, or remove it.")
    is_mat = path.suffix.lower() == ".mat"
    with naming(path):
        labels = read_mview_labels(path, tier) if is_mat and not label_file else None
    if labels is None and label_file is None:
        raise Unlabelled(f"{path} has no labels. Add a label file of the same name, or remove it.")
    with naming(audio or path):
        sound = read_sound(audio) if audio else read_mview_audio(path) if is_mat else None
        mfcc = None if sound is None else audio_features.mfcc(*mono(sound, _AUDIO_RATE))
    if labels is None:
        labels = read_labels(
            label_file or path, tier=tier, sample_rate=sound.rate if sound else None
        )
    if mfcc is not None and track is None:
        signal = Signal(mfcc, MFCC_RATE, tuple(f"mfcc{i}" for i in range(mfcc.shape[1])))
        signal = signal.select(options["channels"])
    else:
        signal = _trajectories(path, options)
    if signal.rate is None:
        cause = "states no frame rate" if signal.times is None else "has unevenly spaced frames"
        raise ValueError(f"{path} {cause}. Pass the frames per second as rate= (--rate).")
    recording = Recording(files.name, path, signal, signal.rate, track is None, mfcc, labels)
    with naming(label_file or path):
        _check_alignment(recording, sound)
    return recording


def _trajectories(path: Path, options: dict[str, Any]) -> Signal:
    signal = read_signal(path, **options).select()
    with naming(path):
        check_values(signal)
    return replace(signal, data=signal.data.astype(np.float32, copy=False))


def _check_alignment(recording: Recording, sound: Signal | None) -> None:
    signal, labels = recording.signal, recording.labels
    duration, slack = len(signal.data) / recording.rate, 0.0
    if sound and sound.rate:
        audio_duration = len(sound.data) / sound.rate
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
