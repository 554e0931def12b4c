"""Making one corpus of recordings that were read one by one."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from skprim.datasets._copies import some_of
from skprim.datasets._corpus import Corpus, fit_mfcc
from skprim.datasets._front_end import FrontEnd, usual_bandwidth
from skprim.datasets._recording import Recording
from skprim.io._signals.signal import numbered


def like_the_most(recordings: list[Recording]) -> tuple[list[Recording], list[str]]:
    """Return the recordings like the majority, channels in one order, and the others' faults."""

    def layout(recording: Recording) -> tuple[bool, bool, tuple[str, ...]]:
        return recording.is_audio, recording.mfcc is None, tuple(sorted(recording.signal.channels))

    if not recordings:
        return [], []
    usual = Counter(map(layout, recordings)).most_common(1)[0][0]
    model = next(recording for recording in recordings if layout(recording) == usual)
    names = model.signal.channels
    alike, faults = [], []
    for recording in recordings:
        own = recording.signal.channels
        if layout(recording)[:2] != usual[:2]:
            faults.append(
                f"{recording.path} is a recording of {_contents(recording)}, but {model.path} "
                f"of {_contents(model)}. Give every recording the same kinds of file."
            )
        elif own == names or (len(own) == len(names) and numbered(len(own)) in (own, names)):
            alike.append(recording)
        elif layout(recording) == usual:
            alike.append(replace(recording, signal=recording.signal.select(names)))
        else:
            differing = sorted(set(own) ^ set(names))
            faults.append(
                f"{recording.path} has {len(own)} channels and {model.path} has {len(names)}; "
                f"they differ in {some_of(differing)}. Choose the channels that all files have "
                "with channels= (--channels)."
            )
    named = {r.signal.channels for r in alike} - {numbered(len(names))}
    if len(named) > 1:
        raise ValueError(
            f"{model.path} does not name its channels, and other files name theirs in different "
            f"ways: {some_of(sorted(named), 2)}. Give all files the same channels."
        )
    return alike, faults


def _contents(recording: Recording) -> str:
    if recording.is_audio:
        return "audio alone"
    return "trajectories alone" if recording.mfcc is None else "trajectories and audio"


def assemble(
    recordings: list[Recording], source: str, notes: list[str], reading: FrontEnd
) -> Corpus:
    if top := recordings[0].max_frequency:
        bandwidth = usual_bandwidth([recording.bandwidth for recording in recordings])
        reading = replace(reading, max_frequency=top, bandwidth=bandwidth)
    # The highest rate, so that no recording loses anything.
    rate = max(recording.rate for recording in recordings)
    signals = [recording.signal.interpolate(rate) for recording in recordings]
    unnamed = numbered(len(signals[0].channels))
    channels = next((signal.channels for signal in signals if signal.channels != unnamed), unnamed)
    remarks = {
        f"interpolated to {rate:g} Hz": lambda r: r.rate != rate,
        "unnamed channels taken in the order above": lambda r: r.signal.channels != channels,
        "labels clipped to the signal": lambda r: r.labels.times[-1, 1] > _end(r) + 1 / r.rate,
        "labels end before half of the signal": lambda r: 2 * r.labels.times[-1, 1] < _end(r),
        "a channel is missing throughout": lambda r: np.isnan(r.signal.data).all(axis=0).any(),
    }
    for remark, applies in remarks.items():
        if names := [recording.name for recording in recordings if applies(recording)]:
            notes.append(f"{remark}: {some_of(names)}")
    mfcc = [
        fit_mfcc(recording.mfcc, len(signal.data), rate, signal.start)
        for recording, signal in zip(recordings, signals, strict=True)
        if recording.mfcc is not None
    ]
    return Corpus(
        names=[recording.name for recording in recordings],
        trajectories=[signal.data for signal in signals],
        rate=rate,
        channels=channels,
        mfcc=mfcc or None,
        labels=[recording.labels for recording in recordings],
        starts=[signal.start for signal in signals],
        kind=reading.kind if recordings[0].is_audio else "trajectories",
        source=source,
        notes=tuple(notes),
        _reading=reading,
    )


def _end(recording: Recording) -> float:
    return recording.signal.start + len(recording.signal.data) / recording.rate
