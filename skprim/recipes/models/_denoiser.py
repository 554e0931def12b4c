"""A model that removes noise from recordings of speech."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import tee
from operator import itemgetter
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from skprim._core.typing import PathLike, Seed
from skprim._utils.optional import require
from skprim._utils.seeds import generator
from skprim._utils.threads import Threads
from skprim.datasets import FrontEnd
from skprim.datasets._folder import audio_files, group_files
from skprim.features._spectra import band_edges
from skprim.features.audio import band_count, masked_blocks, mel_of_blocks
from skprim.io import read_audio
from skprim.io._files import naming
from skprim.io._signals.signal import Channels
from skprim.recipes.models._base import Model
from skprim.recipes.models._words import refuse_options
from skprim.recognition._denoising import SpeechMasker, fit_masker

# Audio analysed as if its rate were three times as high gets 75 ms windows every 30 ms. Those
# resolve a voice's harmonics, which is worth over a decibel.
_STRETCH = 3
_BANDS_PER_BAND = 3.2
_LARGEST_WAV = 2**32 - 2**16  # bytes


@dataclass(frozen=True, eq=False, repr=False)
class Denoiser(Model):
    """Keeps the speech of a recording, wherever it is, and removes the rest.

    Attributes
    ----------
    masker : SpeechMasker
        The speech atoms, and the network that finds the speech.
    """

    kind: ClassVar[str] = "denoiser"
    masker: SpeechMasker

    @classmethod
    def train(
        cls,
        folder: PathLike,
        *,
        noise: PathLike | None = None,
        channels: Channels | None = None,
        exclude: str | Sequence[str] = (),
        n_jobs: int | None = None,
        random_state: Seed = 0,
        progress: Callable[[str], None] | None = None,
        **others: Any,
    ) -> Self:
        """Train on a folder of clean speech, which needs no labels."""
        refuse_options(others, cls.kind)
        report, patterns = progress or (lambda _: None), np.atleast_1d(exclude).tolist()
        groups = group_files(Path(folder), patterns, audio_files(folder))[0]
        paths = [path for files in groups for path in files.roles["audio"]]
        if not paths:
            raise ValueError(f"All the audio files of {folder} are excluded. Keep some.")
        front_end = FrontEnd.for_audio(paths, channels=channels)
        top, n_bands = front_end.max_frequency, band_count(front_end.max_frequency)
        n_bands = round(_BANDS_PER_BAND * n_bands)

        def read_clip(path: Path) -> np.ndarray:
            audio, rate = read_audio(path, rate=np.ceil(2 * top))
            return _spectrogram([audio], rate, n_bands, top)

        with Threads(n_jobs) as threads:
            speech = threads.map(lambda path: read_spectrogram(path, front_end, n_bands), paths)
            clips = threads.map(read_clip, audio_files(noise)) if noise else []
        report(f"{len(speech)} recordings of speech, and {len(clips)} of noise")
        edges = band_edges(n_bands, _STRETCH * top).astype(np.float32)
        rng = generator(random_state)
        return cls(front_end, fit_masker(speech, clips, edges, rng, report))

    def _denoise(self, source: Path, target: Path) -> None:
        frames = read_spectrogram(source, self.front_end, len(self.masker.band_levels))
        mask, is_speech = self.masker.guess(frames)
        if not is_speech.any():
            warnings.warn(
                f"{source} holds no speech like the training speech, so little of it is kept. If "
                "it holds another voice, train on that voice too.",
                stacklevel=2,
            )
        self._write_masked(source, self.masker.refine(frames, mask, is_speech), target)

    def _write_masked(self, source: Path, mask: np.ndarray, target: Path) -> None:
        """Give every channel the same mask, which keeps the differences between them."""
        sound, top = self.front_end.sound(source), _STRETCH * self.front_end.max_frequency
        channels = [
            masked_blocks(map(itemgetter(np.s_[:, i]), blocks), _STRETCH * sound.rate, mask, top)
            for i, blocks in enumerate(tee(sound.raw_blocks(), sound.n_channels))
        ]
        kind = "WAV" if 4 * sound.n_samples * sound.n_channels < _LARGEST_WAV else "RF64"
        with (
            naming(source),
            require("soundfile", "audio").SoundFile(
                target, "w", sound.rate, sound.n_channels, "FLOAT", format=kind
            ) as file,
        ):
            for blocks in zip(*channels, strict=True):
                file.write(np.column_stack(blocks))


def _spectrogram(blocks: Iterable[np.ndarray], rate: int, n_bands: int, top: float) -> np.ndarray:
    return mel_of_blocks(blocks, _STRETCH * rate, n_bands, _STRETCH * top)


def read_spectrogram(path: Path, front_end: FrontEnd, n_bands: int) -> np.ndarray:
    sound = front_end.sound(path)
    with naming(path):
        if sound.rate < 2 * front_end.max_frequency:
            front_end._bands(sound)  # raises the front end's own error
        return _spectrogram(sound.blocks(), sound.rate, n_bands, front_end.max_frequency)
