"""What all trained models share: from files to frames, and from frames to seconds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from skprim._core.typing import PathLike
from skprim.datasets import FrontEnd
from skprim.io import Labels, Signal, read_labels
from skprim.io._files import naming, read_lines, replacing
from skprim.io._outputs import check_outputs, result
from skprim.recipes.models._file import write_model
from skprim.recipes.models._lexicon import read_lexicon
from skprim.recipes.models._recordings import Paths, Take, attempts, find_takes, results

_SHORTEST_PAUSE = 0.05  # seconds

Spans: TypeAlias = list[tuple[float, float, str]]
"""The start, the stop and the label of each unit, in frames."""


class Row(NamedTuple):
    """A label, and its start and end in seconds."""

    start: float
    end: float
    label: str


class Annotation(NamedTuple):
    """What a model says of one recording. The first tier is the one that was asked for."""

    tiers: dict[str, list[Row]]
    duration: float

    @property
    def rows(self) -> list[Row]:
        return next(iter(self.tiers.values()))


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model, as :func:`skprim.train_model` and :func:`skprim.load_model` return it.

    Its methods take a file, a folder, or a list of both. They name each recording by its stem, or
    by ``folder/stem`` where stems repeat.

    Attributes
    ----------
    kind : {"phones", "words", "clips", "denoiser"}
    front_end : FrontEnd
        How a file becomes frames like those that the model was trained on.

    See Also
    --------
    skprim.train_model, skprim.load_model
    """

    kind: ClassVar[str]
    front_end: FrontEnd

    @classmethod
    def train(cls, folder: PathLike, **options: Any) -> Self:
        """Train a model of this kind, with the options of :func:`skprim.train_model`."""
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        """Write the model file, whole or not at all."""
        write_model(path, self.kind, self)

    def predict(
        self, paths: Paths, *, intervals: bool = True, tier: str | int | None = None
    ) -> dict[str, list[Row]]:
        """Return the phones, words or class of each recording. Pauses and noise are not rows.

        Parameters
        ----------
        paths : path or list of paths
            Recordings, or folders of them.
        intervals : bool, default=True
            Whether a model of phones classifies the intervals of a recording's label file, if
            it has one. False always finds the boundaries itself.
        tier : str or int, default=None
            The TextGrid tier that holds those intervals. None is the only one, or the phones.

        Returns
        -------
        dict of str to list of (start, end, label)
            Times are in seconds.
        """
        takes = self._takes(paths, "predict")
        done = results(attempts(takes, lambda batch: self._predicted(batch, intervals, tier)))
        return {name: annotation.rows for name, annotation in done.items()}

    def align(
        self, paths: Paths, *, lexicon: PathLike | Mapping[str, Any] | None = None
    ) -> dict[str, list[Row]]:
        """Time the transcript in each recording's ``.txt`` file, with pauses wherever they fit.

        Parameters
        ----------
        paths : path or list of paths
            Recordings, or folders of them.
        lexicon : path or dict, default=None
            For a model of phones and transcripts of words: a file in CMUdict's style, or each
            word's phones.

        Returns
        -------
        dict of str to list of (start, end, label)
            A row for each unit of the transcript, in seconds.
        """
        takes, entries = self._takes(paths, "align"), self._lexicon(lexicon)
        return {take.name: self._aligned(take, entries).rows for take in takes}

    def denoise(self, paths: Paths, folder: PathLike) -> dict[str, Path]:
        """Write each recording without its noise, as ``folder/name.wav``, and return the paths."""
        takes = self._takes_to_denoise(paths, folder)
        return {take.name: self._denoised(take, folder) for take in takes}

    def __repr__(self) -> str:
        return f"<skprim {self.kind} model on {self.front_end.kind}>"

    def _takes(self, paths: Paths, job: str) -> list[Take]:
        if (job == "denoise") != (self.kind == "denoiser"):
            needed = "a denoiser" if job == "denoise" else "phones, words or clips"
            raise ValueError(f"A {self.kind!r} model cannot {job}. Train {needed} for that.")
        return find_takes(paths, self.front_end.suffixes)

    def _takes_to_denoise(self, paths: Paths, folder: PathLike) -> list[Take]:
        takes = self._takes(paths, "denoise")
        check_outputs(folder, [f"{take.name}.wav" for take in takes], [t.path for t in takes])
        return takes

    def _lexicon(self, lexicon: PathLike | Mapping[str, Any] | None) -> Mapping[str, Any] | None:
        if lexicon is not None and self.kind != "phones":
            raise ValueError(f"A {self.kind!r} model has no phones. Leave the lexicon out.")
        return lexicon if lexicon is None or isinstance(lexicon, Mapping) else read_lexicon(lexicon)

    def _predicted(
        self, takes: list[Take], intervals: bool, tier: str | int | None
    ) -> list[Annotation]:
        signals = {take.name: self.front_end.read(take.path) for take in takes}
        done = {}
        for take in takes if intervals and self.kind == "phones" else ():
            if label_file := take.files.one("labels"):
                is_sound = self.front_end.kind != "trajectories"
                sample_rate = self.front_end.sound(take.path).rate if is_sound else None
                labels = read_labels(label_file, tier=tier, sample_rate=sample_rate)
                with naming(label_file):
                    done[take.name] = self._classified(signals.pop(take.name), labels)
        with naming(takes[0].path):  # a batch that fails is tried again one by one
            found = self._recognize_all([signal.data for signal in signals.values()])
        for (name, signal), spans in zip(signals.items(), found, strict=True):
            done[name] = self._timed({self.kind: spans}, signal)
        return [done[take.name] for take in takes]

    def _classified(self, signal: Signal, labels: Labels) -> Annotation:
        end = self._end(signal)
        labels.check_fit(end - signal.start, start=signal.start)
        wanted, times = ~labels.is_pause, labels.times
        # Where the file sets its pauses apart, every other interval is a phone.
        edges = np.concatenate([[signal.start], times[wanted].ravel(), [end]]).reshape(-1, 2)
        marks_pauses = not wanted.all() or np.diff(edges).max() > _SHORTEST_PAUSE
        bounds = self.front_end.to_frames(labels, signal)[wanted]
        names = self._classify(signal.data, bounds, not marks_pauses) if wanted.any() else []
        pairs = zip(times[wanted].tolist(), names, strict=True)
        return Annotation(
            {self.kind: [Row(a, b, str(name)) for (a, b), name in pairs if name]}, end
        )

    def _aligned(self, take: Take, lexicon: Mapping[str, Any] | None) -> Annotation:
        transcripts = take.files.roles.get("transcript")
        if not transcripts:
            raise ValueError(f"{take.path} has no transcript. Write it in {take.path.stem}.txt.")
        source = max(transcripts, key=lambda path: path.suffix.lower() == ".txt")
        with naming(source):
            text = " ".join(read_lines(source))
        signal = self.front_end.read(take.path)
        with naming(take.path):
            return self._timed(self._align(signal.data, text, lexicon), signal)

    def _denoised(self, take: Take, folder: PathLike) -> Path:
        with result(folder, f"{take.name}.wav") as path, replacing(path) as partial:
            self._denoise(take.path, partial)
        return path

    def _timed(self, tiers: dict[str, Spans], signal: Signal) -> Annotation:
        def rows(spans: Spans) -> list[Row]:
            bounds = np.reshape([span[:2] for span in spans], (-1, 2))
            times = self.front_end.to_seconds(bounds, signal).round(6).tolist()
            return [Row(a, b, str(span[2])) for (a, b), span in zip(times, spans, strict=True)]

        return Annotation({name: rows(spans) for name, spans in tiers.items()}, self._end(signal))

    def _end(self, signal: Signal) -> float:
        return signal.start + len(signal.data) / self.front_end.rate

    def _recognize_all(self, recordings: list[np.ndarray]) -> list[Spans]:
        """Return what `_recognize` gives for each. A kind that is quicker so defines only this."""
        return [self._recognize(frames) for frames in recordings]

    def _recognize(self, frames: np.ndarray) -> Spans:
        raise NotImplementedError

    def _classify(self, frames: np.ndarray, bounds: np.ndarray, pauses: bool) -> list[str | None]:
        """Return a label for each interval, or, if `pauses` allows it, None for a pause."""
        raise NotImplementedError

    def _align(
        self, frames: np.ndarray, transcript: str, lexicon: Mapping[str, Any] | None
    ) -> dict[str, Spans]:
        """Return the spans of each tier, those of the transcript's own units first."""
        raise NotImplementedError

    def _denoise(self, source: Path, target: Path) -> None:
        raise NotImplementedError
