"""Folders of spoken sentences, and of noise clips, as mel spectrograms."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skprim._core.segments import Segments
from skprim._core.typing import PathLike
from skprim._utils.threads import Threads
from skprim.datasets._copies import apart_from, copies_note, find_originals
from skprim.datasets._folder import Files, audio_files, group_files, place
from skprim.datasets._front_end import FrontEnd, as_selection, bandwidth_of, usual_bandwidth
from skprim.datasets._recording import unlabelled
from skprim.features.audio import MAX_FREQUENCY
from skprim.io import Labels, read_audio, read_labels
from skprim.io._files import naming
from skprim.io._signals.signal import Channels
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
        word's start to its last word's end. Copies of one recording share a group.
    y : list of Transcript
        The words and their times, without pauses.
    max_frequency : float
        The top of the last band, in Hz.
    notes : tuple of str
        Duplicates, and what was left out.
    front_end : FrontEnd
        Reads other files as these were read.

    See Also
    --------
    load_word_corpus, make_word_corpus : Return one.
    """

    names: list[str]
    X: Segments
    y: list[Transcript]
    max_frequency: float = MAX_FREQUENCY
    notes: tuple[str, ...] = ()
    _reading: FrontEnd = FrontEnd("mel")  # noqa: RUF009

    @property
    def front_end(self) -> FrontEnd:
        return replace(self._reading, max_frequency=self.max_frequency)

    def __len__(self) -> int:
        return len(self.names)

    def take(self, indices: Sequence[int] | np.ndarray) -> WordCorpus:
        """Return the recordings at these positions."""
        names, y = [self.names[i] for i in indices], [self.y[i] for i in indices]
        return replace(self, names=names, X=self.X[np.asarray(indices)], y=y)

    def without(self, *tests: WordCorpus) -> WordCorpus:
        """Leave out every recording that is also in `tests`, and say so in `notes`.

        Recordings are compared by their values, so names, formats and labels do not matter.
        """
        if any(test.max_frequency != self.max_frequency for test in tests):
            raise ValueError("The corpora have different bands. Load them with one max_frequency.")
        sequences = self.X.sequences
        own, others = [sequences[i] for i in self.X.sequence_index], [t.X.sequences for t in tests]
        kept, note = apart_from(self.names, own, [x for each in others for x in each], "mel")
        return replace(self.take(kept), notes=self.notes + note)


def load_word_corpus(
    folder: PathLike,
    *,
    max_frequency: float | None = None,
    channels: Channels | None = None,
    front_end: FrontEnd | None = None,
    tier: str | int | None = None,
    exclude: str | Sequence[str] = (),
    n_jobs: int | None = None,
) -> WordCorpus:
    """Read a folder of audio files, each with a label file of its words.

    Parameters
    ----------
    folder : path
        Searched with its subfolders. Any format that `read_audio` and `read_labels` take.
    max_frequency : float, default=None
        The top of the last band. None is 8000 Hz, or half the lowest sample rate if that is less.
        A file that cannot reach it is refused.
    channels : list of int, default=None
        The sides of stereo sound to use, from 0. None mixes them all.
    front_end : FrontEnd, default=None
        For test recordings, pass the training corpus's. It stands for the two options above.
    tier : str or int, default=None
        The tier of a TextGrid. None takes the one called "words" or "word", or the only one.
    exclude : str or list of str, default=()
        Shell patterns of files to leave out.
    n_jobs : int, default=None
        The number of threads. None is every core.

    Returns
    -------
    WordCorpus

    See Also
    --------
    load_corpus : Phones or clips, as trajectories or cepstra.
    """
    root = Path(os.path.abspath(folder))
    groups = group_files(root, [exclude] if isinstance(exclude, str) else exclude)[0]
    pairs = [_pair(files) for files in groups if files.roles.keys() & {"audio", "labels"}]
    if not pairs:
        raise ValueError(f"{folder} holds no recordings. Give it audio files and their labels.")
    if front_end is None and max_frequency is None:
        front_end = FrontEnd.for_audio([audio for audio, _ in pairs], channels=channels)
    reading = front_end or FrontEnd(
        "mel", selection=as_selection(channels), max_frequency=max_frequency or 0
    )
    top = reading.max_frequency
    with Threads(n_jobs) as threads:
        read = threads.map(lambda pair: _read(pair[0], pair[1], reading, tier), pairs)
    spectrograms, y = map(list, zip(*read, strict=True))
    bandwidth = usual_bandwidth([bandwidth_of(x, top) for x in spectrograms])
    reading._check_bandwidth(bandwidth, folder)
    names = [(place([audio], root) or f"{root.name}/") + audio.stem for audio, _ in pairs]
    X = Segments(spectrograms, [[[words.bounds[0, 0], words.bounds[-1, 1]]] for words in y])
    X.sequence_ids = find_originals(spectrograms, "mel")
    notes = copies_note(names, X.sequence_ids)
    if top < MAX_FREQUENCY:
        notes += (f"the audio is used up to {top:g} Hz",)
    return WordCorpus(names, X, y, top, notes, replace(reading, bandwidth=bandwidth))


def _pair(files: Files) -> tuple[Path, Path]:
    audio, labels = files.one("audio"), files.one("labels")
    if audio is None:
        raise ValueError(f"{labels} has no audio. Add a file of the same name, or remove it.")
    if labels is None:
        raise unlabelled(audio, files)
    return audio, labels


def _read(
    audio_path: Path, label_path: Path, front_end: FrontEnd, tier: str | int | None
) -> tuple[np.ndarray, Transcript]:
    sound = front_end.sound(audio_path)
    labels = _read_words(label_path, tier, sound.rate)
    with naming(audio_path):
        signal = front_end._features(front_end._bands(sound))
    with naming(label_path):
        labels.check_fit(sound.n_samples / sound.rate)
        if labels.is_pause.all():
            raise ValueError("It holds only pauses. Label the speech, or remove the recording.")
        bounds = front_end.to_frames(labels, signal)
        return signal.data, Transcript(labels.names[~labels.is_pause], bounds[~labels.is_pause])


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
    list of ndarrays of shape (n_frames, n_bands)
        Mel magnitudes.
    """
    front_end = FrontEnd("mel", max_frequency=max_frequency)

    def read(path: Path) -> np.ndarray:
        if front_end.sound(path).rate >= 2 * max_frequency:
            return front_end.read(path).data
        # Noise may lack the upper bands, as speech may not.
        return front_end.from_audio(*read_audio(path, rate=np.ceil(2 * max_frequency)))

    return [read(path) for path in audio_files(folder)]
