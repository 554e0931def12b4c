"""Sound files, through libsndfile."""

from __future__ import annotations

import re
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from skprim._utils.optional import require
from skprim.io._files import PathLike, naming, parsing
from skprim.io._signals.arrays import read_mview_audio
from skprim.io._signals.signal import Signal, check_frames, check_rate, check_values, numbered

AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist", ".aif", ".aiff", ".aifc"}
    | {".au", ".snd", ".caf", ".w64", ".rf64", ".voc"}
)
# A program that writes to a pipe cannot go back to fill in the size, and leaves about 2**31.
_UNKNOWN_SIZE = 0x7F000000


def read_audio(path: PathLike, *, rate: float | None = None) -> tuple[np.ndarray, int]:
    """Read sound as one channel. `read_signal` keeps the channels apart.

    Parameters
    ----------
    path : path
        Any file that libsndfile reads, NIST SPHERE included, or an MVIEW ``.mat`` file.
    rate : int, default=None
        Resample to this many samples per second. None keeps the file's rate.

    Returns
    -------
    audio : float32 ndarray of shape (n_samples,)
        The mean of the channels, with full scale at 1. NaN in a file of floats stays NaN.
    rate : int
        Samples per second.
    """
    path = Path(path)
    with naming(path):
        sound = read_mview_audio(path) if path.suffix.lower() == ".mat" else read_sound(path)
        if sound is None:
            raise ValueError("It holds no audio. Pass a sound file or an MVIEW recording.")
        return mono(sound, rate)


def mono(sound: Signal, rate: float | None) -> tuple[np.ndarray, int]:
    """Return the mean of the channels at `rate`, and that rate."""
    check_values(sound)
    audio = sound.data.mean(axis=1) if len(sound.channels) > 1 else sound.data[:, 0]
    native = round(sound.rate or 0)
    target = native if rate is None else round(check_rate(rate))
    if min(native, target) < 1 or max(native, target) > 2_000_000:
        raise ValueError(f"Audio cannot go from {native} to {target} Hz. Check the rates.")
    if target != native:
        from scipy.signal import resample_poly

        ratio = Fraction(target, native)
        check_frames(len(audio) * float(ratio), 1)
        audio = resample_poly(audio, ratio.numerator, ratio.denominator)
    return audio.astype(np.float32, copy=False), target


def read_sound(path: Path) -> Signal:
    """Read every channel of a sound file."""
    soundfile = require("soundfile", "io")
    with path.open("rb") as file:
        head = file.read(1024)
    with parsing("audio"):
        sound = soundfile.SoundFile(path)
    with sound:
        _check_whole(sound, head)
        check_frames(sound.frames, sound.channels)
        with parsing("audio"):
            data = sound.read(sound.frames, dtype="float32", always_2d=True)
        # Only MP3 has to estimate its length.
        if len(data) < sound.frames and sound.format != "MP3":
            raise _truncated(sound.frames, len(data), "samples")
        if len(data) == 0:
            raise ValueError("It holds no samples. Record or copy it again.")
        return Signal(data, check_rate(sound.samplerate), numbered(sound.channels), is_sound=True)


def _check_whole(sound: Any, head: bytes) -> None:
    """libsndfile reads what is left of a truncated file, and at most mentions it in its log."""
    log = sound.extra_info
    sizes = re.search(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", log)
    if sizes and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_SIZE:
        raise _truncated(int(sizes[1]), int(sizes[2]), "bytes")
    count = re.search(rb"sample_count -i (\d+)", head)
    if sound.format == "NIST" and count and int(count[1]) > sound.frames:
        raise _truncated(int(count[1]), sound.frames, "samples")
    if sound.format == "OGG" and (sound.frames == 2**63 - 1 or "lacks an end-of-stream" in log):
        raise ValueError("The Ogg stream has no end. The file is truncated; copy it again.")


def _truncated(claimed: int, found: int, unit: str) -> ValueError:
    return ValueError(
        f"The header says {claimed:,} {unit}, but there are {found:,}. "
        "The file is truncated; copy it again."
    )
