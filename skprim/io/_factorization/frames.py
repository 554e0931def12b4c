"""From a file to the frames that are factorised."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from skprim.features.audio import FRAME_RATE, mel_of_blocks
from skprim.io._files import naming
from skprim.io._formats import is_est_track, read_signal
from skprim.io._signals.audio import AUDIO_SUFFIXES, Sound, open_sound
from skprim.io._signals.signal import Signal, check_values

CHANNELS, MEL = "channels", "mel bands"


def read_frames(path: Path, options: dict[str, Any]) -> Signal:
    """Read with the options of `read_signal`. Sound is never held whole."""
    if path.suffix.lower() in AUDIO_SUFFIXES and not is_est_track(path):
        with naming(path):
            return mel_frames(open_sound(path, options.get("channels")))
    signal = read_signal(path, **options)
    with naming(path):
        return frames_of(signal.select())


def frames_of(signal: Signal) -> Signal:
    """Return evenly spaced frames: the signal's own, or mel bands of sound."""
    if signal.is_sound:
        return mel_frames(Sound.of(signal))
    check_values(signal)
    if signal.times is None:
        return signal
    return signal.interpolate(float(f"{1 / np.median(np.diff(signal.times)):.3g}"))


def mel_frames(sound: Sound) -> Signal:
    """`is_sound` stays set, to tell where the bands came from."""
    bands = mel_of_blocks(sound.blocks(), sound.rate, None, None)
    names = tuple(f"mel{band}" for band in range(bands.shape[1]))
    return Signal(bands, float(FRAME_RATE), names, is_sound=True)
