"""Sound files, through libsndfile."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import Any

import numpy as np

from skprim._core.typing import PathLike
from skprim._utils.optional import require
from skprim._utils.resampling import REACH, resample
from skprim.io._files import naming, parsing
from skprim.io._signals.arrays import read_mview_audio
from skprim.io._signals.signal import (
    Channels,
    Signal,
    channel_indices,
    check_frames,
    check_rate,
    check_values,
    numbered,
)

AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist", ".aif", ".aiff", ".aifc"}
    | {".au", ".snd", ".caf", ".w64", ".rf64", ".voc"}
)
# A program that writes to a pipe cannot go back to fill in the size, and leaves about 2**31.
_UNKNOWN_SIZE = 0x7F000000
_HEADER_BYTES = 44  # some programs count the header, or a part of it, among the samples
_BLOCK = 2**18  # values
_HIGHEST_RATE = 2_000_000
_INVERTED = -0.5  # the correlation with the loudest channel


@dataclass(frozen=True)
class Sound:
    """Audio that can be gone through in blocks, any number of times, and is never held whole.

    `raw_blocks` yields ``(n, n_channels)`` float32 arrays. `n_samples` is an estimate for MP3.
    """

    rate: int
    n_samples: int
    n_channels: int
    raw_blocks: Callable[[], Iterator[np.ndarray]]
    channels: Channels | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.rate <= _HIGHEST_RATE:
            raise ValueError(f"Its sample rate is {self.rate} Hz. Check the file's header.")

    @classmethod
    def of(cls, signal: Signal, channels: Channels | None = None) -> Sound:
        check_values(signal)
        data = signal.data.astype(np.float32, copy=False)
        return cls(
            round(signal.rate or 0), len(data), data.shape[1], lambda: iter([data]), channels
        )

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield the mean of the chosen channels, none of which cancels another."""
        has_values = False
        for block in self.raw_blocks():
            mixed = reduce(np.add, (block[:, i] * weight for i, weight in self._weights.items()))
            if np.isinf(mixed).any():
                raise ValueError("It holds infinite samples. Write NaN for one that is missing.")
            has_values = has_values or not np.isnan(mixed).all()
            yield mixed
        if not has_values:
            raise ValueError(
                "It holds no values in these channels. Choose another file or channel."
            )

    @cached_property
    def _weights(self) -> dict[int, float]:
        columns = channel_indices(numbered(self.n_channels), self.channels or "*")
        if len(columns) == 1:
            return {columns[0]: 1.0}
        products = np.zeros((len(columns), len(columns)))
        for block in self.raw_blocks():
            x = np.nan_to_num(block.T[columns], copy=False, posinf=0, neginf=0).astype(np.float64)
            x -= x.mean(axis=1, keepdims=True)
            products += x @ x.T
        levels = np.sqrt(products.diagonal())
        loudest = np.argmax(levels >= 0.99 * levels.max())  # the first, among equals
        signs = np.where(products[loudest] < _INVERTED * levels * levels[loudest], -1, 1)
        return dict(zip(columns, (signs / len(columns)).tolist(), strict=True))


def open_sound(path: PathLike, channels: Channels | None = None) -> Sound:
    """Check the header of a sound file, or read the sound of an MVIEW file."""
    path = Path(path)
    if path.suffix.lower() == ".mat":
        if (signal := read_mview_audio(path)) is None:
            raise ValueError("It holds no audio. Pass a sound file or an MVIEW recording.")
        return Sound.of(signal, channels)
    with _open(path) as file:
        _check_whole(file, path)
        return Sound(file.samplerate, file.frames, file.channels, partial(_blocks, path), channels)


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
        The mean of the channels, with full scale at 1. A channel that is the inverse of the
        loudest is turned over first. NaN in a file of floats stays NaN.
    rate : int
        Samples per second.
    """
    with naming(path):
        sound = open_sound(path)
        target = sound.rate if rate is None else round(check_rate(rate))
        if not 1 <= target <= _HIGHEST_RATE:
            raise ValueError(f"Audio cannot go from {sound.rate} to {target} Hz. Check the rates.")
        n_samples = math.ceil(sound.n_samples * target / sound.rate) + 1
        return _joined(_resampled(sound.blocks(), sound.rate, target), n_samples), target


def _resampled(blocks: Iterator[np.ndarray], rate: int, target: int) -> Iterator[np.ndarray]:
    """Resample stretches that overlap by the filter's reach, and start on a sample of each rate."""
    down, up = Fraction(rate, target).as_integer_ratio()
    margin = down * math.ceil((REACH + 1) * max(down / up, 1) / down)
    held, lead = np.empty(0, np.float32), 0
    for block in blocks:
        held = np.concatenate([held, block])
        if (end := (len(held) - margin) // down * down) > margin:
            yield resample(held, rate, target)[lead * up // down : end * up // down]
            held, lead = held[end - margin :], margin
    yield resample(held, rate, target)[lead * up // down :]


def read_sound(path: Path) -> Signal:
    """Read every channel of a sound file."""
    sound = open_sound(path)
    data = _joined(sound.raw_blocks(), sound.n_samples, sound.n_channels)
    return Signal(data, float(sound.rate), numbered(sound.n_channels), is_sound=True)


def _joined(blocks: Iterator[np.ndarray], n_samples: int, *width: int) -> np.ndarray:
    """Like `concatenate`, without holding the samples twice."""
    check_frames(n_samples, sum(width))
    data, done = np.empty((n_samples, *width), np.float32), 0
    for block in blocks:
        data[done : done + len(block)] = block
        done += len(block)
    return data[:done]


def _open(path: Path) -> Any:
    soundfile = require("soundfile", "io")
    path.open("rb").close()  # libsndfile calls a missing or locked file a "system error"
    with parsing("audio"):
        return soundfile.SoundFile(path)


def _blocks(path: Path) -> Iterator[np.ndarray]:
    with _open(path) as file:
        done, size = 0, max(_BLOCK // file.channels, 1)
        while done < file.frames:
            with parsing("audio"):
                block = file.read(min(size, file.frames - done), dtype="float32", always_2d=True)
            if len(block) == 0:
                # Only MP3 has to estimate its length.
                if file.format == "MP3" and done:
                    return
                raise _truncated(file.frames, done, "samples")
            done += len(block)
            yield block


def _check_whole(sound: Any, path: Path) -> None:
    """libsndfile reads what is left of a truncated file, and at most mentions it in its log."""
    log = sound.extra_info
    sizes = re.search(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", log)
    if sizes and int(sizes[2]) + _HEADER_BYTES < int(sizes[1]) < _UNKNOWN_SIZE:
        raise _truncated(int(sizes[1]), int(sizes[2]), "bytes")
    with path.open("rb") as file:
        count = re.search(rb"sample_count -i (\d+)", file.read(1024))
    if sound.format == "NIST" and count and int(count[1]) > sound.frames:
        raise _truncated(int(count[1]), sound.frames, "samples")
    if sound.format == "OGG" and (sound.frames == 2**63 - 1 or "lacks an end-of-stream" in log):
        raise ValueError("The Ogg stream has no end. The file is truncated; copy it again.")
    if sound.frames == 0:
        raise ValueError(
            "The size of the samples is 0 in its header, as when a recorder stops before it has "
            "closed the file. Repair it, for example with 'sox --ignore-length'."
            if sound.format in ("WAV", "WAVEX") and path.stat().st_size > 2 * _HEADER_BYTES
            else "It holds no samples. Record or copy it again."
        )


def _truncated(claimed: int, found: int, unit: str) -> ValueError:
    return ValueError(
        f"The header says {claimed:,} {unit}, but there are {found:,}. "
        "The file is truncated; copy it again."
    )
