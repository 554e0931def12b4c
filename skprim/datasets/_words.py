"""Folders of spoken sentences, and of noise clips, as mel spectrograms."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skprim._core.segments import Segments
from skprim._utils.threads import Threads
from skprim.datasets._folder import Files, _place, group_files
from skprim.features.audio import FRAME_RATE, MAX_FREQUENCY, mel_spectrogram
from skprim.io import AUDIO_SUFFIXES, Labels, find_files, read_audio, read_labels
from skprim.io._files import PathLike, naming
from skprim.recognition import Transcript


@dataclass(frozen=True)
class WordCorpus:
    """Spoken sentences, in the form that recognisers take.

    Attributes
    ----------
    names : list of str
        Each recording's ``folder/stem``.
    X : Segments
        Mel magnitudes at 100 frames a second. Each recording's one interval runs from its first
        word's start to its last word's end.
    y : list of Transcript
        The words and their times, without pauses.
    max_frequency : float
        The top of the last band, in Hz.
    """

    names: list[str]
    X: Segments
    y: list[Transcript]
    max_frequency: float = MAX_FREQUENCY

    def __len__(self) -> int:
        return len(self.names)

    def take(self, indices: Sequence[int] | np.ndarray) -> WordCorpus:
        """Return the recordings at these positions."""
        names, y = [self.names[i] for i in indices], [self.y[i] for i in indices]
        return WordCorpus(names, self.X[np.asarray(indices)], y, self.max_frequency)


def load_word_corpus(
    folder: PathLike,
    *,
    max_frequency: float | None = None,
    tier: str | int | None = None,
    exclude: Sequence[str] = (),
    n_jobs: int | None = None,
) -> WordCorpus:
    """Read a folder of audio files, each with a label file of its words.

    Parameters
    ----------
    folder : path
        Searched with its subfolders. Any format that `read_audio` and `read_labels` take.
    max_frequency : float, default=None
        For test recordings, pass the training corpus's. None is 8000 Hz, or half the first
        file's sample rate if that is less. A file that cannot reach it is refused.
    tier : str or int, default=None
        The tier of a TextGrid. None takes the one called "words" or "word", or the only one.
    exclude : list of str, default=()
        Shell patterns of files to leave out.
    n_jobs : int, default=None
        The number of threads. None is every core.

    Returns
    -------
    WordCorpus
    """
    root = Path(os.path.abspath(folder))
    groups = group_files(root, exclude)[0]
    pairs = [_pair(files) for files in groups if files.roles.keys() != {"trajectory"}]
    if not pairs:
        raise ValueError(f"{folder} holds no recordings. Give it audio files and their labels.")
    top = max_frequency or min(MAX_FREQUENCY, read_audio(pairs[0][0])[1] / 2)
    with Threads(n_jobs) as threads:
        read = threads.map(lambda pair: _read(pair[0], pair[1], top, tier), pairs)
    spectrograms, y = map(list, zip(*read, strict=True))
    spans = [[[words.bounds[0, 0], words.bounds[-1, 1]]] for words in y]
    names = [(_place(audio, root) or f"{root.name}/") + audio.stem for audio, _ in pairs]
    return WordCorpus(names, Segments(spectrograms, spans), y, top)


def _pair(files: Files) -> tuple[Path, Path]:
    audio, labels = files.one("audio"), files.one("labels")
    if audio is None or labels is None:
        raise ValueError(
            f"{audio or labels} has no {'labels' if audio else 'audio'}. Add a file of the same "
            "name, or remove it."
        )
    return audio, labels


def _read(
    audio_path: Path, label_path: Path, max_frequency: float, tier: str | int | None
) -> tuple[np.ndarray, Transcript]:
    audio, rate = read_audio(audio_path)
    labels = _read_words(label_path, tier, rate)
    with naming(audio_path):
        spectrogram = mel_spectrogram(audio, rate, max_frequency=max_frequency)
    with naming(label_path):
        labels.check_fit(len(audio) / rate)
        if labels.is_pause.all():
            raise ValueError("It holds only pauses. Label the speech, or remove the recording.")
        bounds = labels.to_frames(FRAME_RATE, len(spectrogram), start=0.5 / FRAME_RATE)
        return spectrogram, Transcript(labels.names[~labels.is_pause], bounds[~labels.is_pause])


def _read_words(path: Path, tier: str | int | None, rate: float) -> Labels:
    # Left to itself, read_labels prefers a TextGrid's phones.
    if tier is None and path.suffix.lower() == ".textgrid":
        for name in ("words", "word"):
            try:
                return read_labels(path, tier=name)
            except ValueError as error:
                if "has no tier" not in str(error):
                    raise
    return read_labels(path, tier=tier, sample_rate=rate)


def load_noise(folder: PathLike, *, max_frequency: float = MAX_FREQUENCY) -> list[np.ndarray]:
    """Read every audio file in a folder and its subfolders, as noise to train with.

    Parameters
    ----------
    folder : path
        Clips of any length and sample rate.
    max_frequency : float, default=8000
        The training corpus's value.

    Returns
    -------
    list of ndarrays of shape (n_frames, 40)
        Mel magnitudes.
    """
    paths = [path for path in find_files(folder) if path.suffix.lower() in AUDIO_SUFFIXES]
    if not paths:
        raise ValueError(f"{folder} holds no audio files. Name a folder of noise clips.")
    clips = (read_audio(path, rate=np.ceil(2 * max_frequency)) for path in paths)
    return [mel_spectrogram(*clip, max_frequency=max_frequency) for clip in clips]
