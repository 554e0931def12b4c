"""From a file to the frames that are factorised."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skprim.features._activity import bin_spikes, emg_envelope, smooth_counts
from skprim.features._sensors import without_markers
from skprim.features.audio import FRAME_RATE, mel_of_blocks
from skprim.io._files import naming
from skprim.io._formats import is_est_track, read_trials
from skprim.io._signals.audio import AUDIO_SUFFIXES, Sound, open_sound
from skprim.io._signals.signal import Signal, check_rate, check_values, numbered
from skprim.io._spikes import Spikes, spikes_in

# What the columns are. These words are stored in factorisations.
CHANNELS, MEL, EMG, SPIKES = "channels", "mel bands", "EMG envelopes", "spike trains"
_USUAL_RATE = 100.0  # of envelopes and bins
_SMOOTHING = 2.0  # bins


def read_frames(
    path: Path, features: str, options: dict[str, Any], may_differ: bool = False
) -> list[Signal]:
    """Read each trial, with the options of `read_signal`. Sound is never held whole.

    If `may_differ`, a file may state another rate than the options do.
    """
    with naming(path):
        is_sound = path.suffix.lower() in AUDIO_SUFFIXES and not is_est_track(path)
        if is_sound and features in (CHANNELS, MEL):
            return [_mel_frames(open_sound(path, options.get("channels")))]
        if features == SPIKES:
            spikes = spikes_in(path, *map(options.get, ("variable", "header", "delimiter")))
            if spikes is not None:
                binned = _binned(spikes, check_rate(options.get("rate", _USUAL_RATE)))
                return [frames_of(x.select(options.get("channels")), SPIKES) for x in binned]
    trials = read_trials(path, **options | {"rate": None}) if may_differ else []
    if not trials or (trials[0].rate is None and "rate" in options):
        trials = read_trials(path, **options)
    with naming(path):
        return [frames_of(trial.select(), features) for trial in trials]


def frames_of(signal: Signal, features: str) -> Signal:
    """Return evenly spaced frames of the given kind. Sound gives mel bands, unless it is EMG."""
    if signal.is_sound and features in (CHANNELS, MEL):
        return _mel_frames(Sound.of(signal))
    check_values(signal)
    signal = replace(signal, data=without_markers(signal.data))
    if signal.times is not None:
        signal = signal.interpolate(float(f"{1 / np.median(np.diff(signal.times)):.3g}"))
    if features == EMG:
        if signal.rate is None:
            raise ValueError("It states no rate, which the filters need. Pass rate= (--rate).")
        data = emg_envelope(signal.data, signal.rate, target_rate=_USUAL_RATE, normalize=False)
        return replace(signal, data=data, rate=_USUAL_RATE, is_sound=False)
    if features == SPIKES:
        if np.any(signal.data < 0):
            raise ValueError(
                "It has negative values. Pass spike times or counts, or drop --spikes."
            )
        return replace(signal, data=smooth_counts(signal.data, _SMOOTHING))
    return signal


def conformed(
    signal: Signal, features: str, channels: tuple[str, ...], rate: float | None
) -> Signal:
    """Give frames the channels and rate of others. A list of spikes omits its silent units."""
    if (
        features == SPIKES
        and numbered(len(channels)) != channels
        and {*signal.channels} & {*channels}
    ):
        silent = tuple(name for name in channels if name not in signal.channels)
        data = np.pad(signal.data, ((0, 0), (0, len(silent))))
        signal = replace(signal, data=data, channels=signal.channels + silent)
    if signal.is_sound != (features == MEL):
        raise ValueError(
            f"The atoms describe {'sound' if features == MEL else features}. Pass recordings of "
            "one kind."
        )
    if signal.is_sound and len(signal.channels) < len(channels):
        raise ValueError("Its sample rate is too low for the atoms' highest bands.")
    return signal.matched(channels, rate)


def _mel_frames(sound: Sound) -> Signal:
    """`is_sound` stays set, to tell where the bands came from."""
    bands = mel_of_blocks(sound.blocks(), sound.rate, None, None)
    names = tuple(f"mel{band}" for band in range(bands.shape[1]))
    return Signal(bands, float(FRAME_RATE), names, is_sound=True)


def _binned(spikes: Spikes, rate: float) -> list[Signal]:
    units, signals = np.unique(spikes.units), []
    names = tuple(unit if isinstance(unit, str) else f"unit{unit}" for unit in units.tolist())
    for trial in dict.fromkeys(spikes.trials.tolist()):
        times, own = (x[spikes.trials == trial] for x in spikes[:2])
        first = float(times.min())
        start = 0.0 if 0 <= first <= np.ptp(times) else min(np.floor(first * rate) / rate, first)
        counts = bin_spikes(times, own, rate, start=start, columns=units)
        signals.append(Signal(counts, rate, names, start))
    return signals
