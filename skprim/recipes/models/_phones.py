"""The model that recognises, classifies and aligns phones."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state

from skprim._core.typing import PathLike, Seed
from skprim._utils.checks import N_JOBS, SEED
from skprim.datasets import load_corpus
from skprim.datasets._corpus import some_of
from skprim.features._scaling import Scaling
from skprim.features._spectra import FRAME_RATE
from skprim.recipes.models._base import Model, Spans
from skprim.recipes.models._lexicon import pronounce
from skprim.recipes.phones._pipelines import _preprocessor
from skprim.recognition._phones.examples import Example
from skprim.recognition._phones.recognizer import PhoneRecognizer
from skprim.recognition._phones.training import train_recognizer

_PIECE = 60 * FRAME_RATE  # frames of trajectories that are preprocessed at a time


@dataclass(frozen=True, eq=False, repr=False)
class PhoneModel(Model):
    """Phones, from audio or articulography.

    Attributes
    ----------
    scaling : Scaling or None
        For trajectories, the fitted `TrajectoryPreprocessor`, which also takes them to 100 Hz.
    recognizer : PhoneRecognizer
        Its `phones` are the labels that the model knows.
    """

    kind: ClassVar[str] = "phones"
    scaling: Scaling | None
    recognizer: PhoneRecognizer

    @classmethod
    def train(
        cls,
        folder: PathLike,
        *,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        progress: Callable[[str], None] | None = None,
        **reading: Any,
    ) -> Self:
        """Train on a folder that `load_corpus` reads, with its options."""
        N_JOBS.check(n_jobs, "n_jobs")
        seed = check_random_state(SEED.check(random_state, "random_state")).randint(2**31)
        report = progress or (lambda line: None)
        corpus = load_corpus(folder, features="mel", n_jobs=n_jobs, **reading)
        report(corpus.report)
        front_end, scaling = corpus.front_end, None
        if front_end.kind == "trajectories":
            scaling = _preprocessor(corpus.rate).fit(corpus.segments()).scaling_
        names = [labels.names[~labels.is_pause] for labels in corpus.labels]
        phones = np.unique(np.concatenate(names))
        examples = [
            Example(
                _at_frame_rate(frames, scaling),
                phones.searchsorted(spoken),
                (labels.times[~labels.is_pause] - start) * FRAME_RATE - _delay(scaling),
            )
            for frames, labels, spoken, start in zip(
                corpus.trajectories, corpus.labels, names, corpus.starts, strict=True
            )
        ]
        rng = np.random.default_rng(seed)
        recognizer = train_recognizer(examples, phones.tolist(), not scaling, rng, n_jobs, report)
        return cls(front_end, scaling, recognizer)

    def _recognize(self, frames: np.ndarray) -> Spans:
        return self._spans(*self.recognizer.recognize(self._scores(frames)), len(frames))

    def _classify(self, frames: np.ndarray, bounds: np.ndarray, pauses: bool) -> list[str | None]:
        scores = self._scores(frames)
        starts, stops = np.ceil(bounds * FRAME_RATE / self.front_end.rate).astype(int).T
        starts = np.minimum(starts, len(scores) - 1)
        bounds = np.column_stack([starts, stops.clip(starts + 1, len(scores))])
        return self.recognizer.classify(scores, bounds, pauses)

    def _align(
        self, frames: np.ndarray, transcript: str, lexicon: Mapping[str, Any] | None
    ) -> dict[str, Spans]:
        words = pronounce(transcript, lexicon, self.recognizer.phones)
        if not words:
            raise ValueError("The transcript is empty. Write what is said in it.")
        bounds, phones, phone_bounds = self.recognizer.align(self._scores(frames), words)
        units = self._spans([word for word, _ in words], bounds, len(frames))
        if lexicon is None:
            return {"phones": units}
        return {"words": units, "phones": self._spans(phones, phone_bounds, len(frames))}

    def _scores(self, frames: np.ndarray) -> np.ndarray:
        lost = np.isnan(frames).all(axis=0)
        if lost.all():
            raise ValueError("Every value is missing. Export the recording again.")
        if self.scaling:
            lost &= self.scaling.high > self.scaling.low  # the others were unused in training
        if lost.any():
            names = some_of(list(compress(self.front_end.channels, lost)))
            raise ValueError(
                f"Every value of {names} is missing. Train a model without such channels, "
                "with channels= (--channels)."
            )
        return self.recognizer.scores(_at_frame_rate(frames, self.scaling))

    def _spans(self, names: Iterable[str], bounds: np.ndarray, n_frames: int) -> Spans:
        """Put each boundary midway between the times of its two frames, in the front end's."""
        seconds = (bounds - 0.5 + _delay(self.scaling)) / FRAME_RATE
        frames = np.clip(seconds * self.front_end.rate, 0, n_frames).tolist()
        return [(start, stop, name) for (start, stop), name in zip(frames, names, strict=True)]


def _delay(scaling: Scaling | None) -> float:
    """Return the time of frame 0, in frames: a window of audio is centred on its middle."""
    return 0.0 if scaling else 0.5


def _at_frame_rate(frames: np.ndarray, scaling: Scaling | None) -> np.ndarray:
    """Preprocess trajectories a minute or two at a time, which bounds memory and follows drift."""
    if scaling is None:
        return frames
    step = _PIECE * scaling.rate / FRAME_RATE
    *whole, last = np.split(frames, np.rint(step * np.arange(1, len(frames) // step)).astype(int))
    # A rate that is no whole number can give a piece a frame too many or too few.
    pieces = [scaling.apply(x).take(range(_PIECE), axis=0, mode="clip") for x in whole]
    scaled = np.concatenate([*pieces, scaling.apply(last)])
    lost = np.isnan(scaled).all(axis=0)
    scaled[:, lost] = np.nan_to_num(scaling.scale(scaling.mean))[lost]
    return scaled
