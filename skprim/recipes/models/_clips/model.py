"""Training on clips, and labelling one."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logsumexp
from sklearn.utils import check_random_state

from skprim._core.typing import PathLike, Seed
from skprim.datasets import load_corpus
from skprim.datasets._copies import some_of
from skprim.features.audio import FRAME_RATE
from skprim.recipes.models._base import Model, Spans
from skprim.recipes.models._clips.movements import Movements
from skprim.recipes.models._clips.normalizer import Normalizer
from skprim.recipes.models._clips.scorers import AtomScorer, Examples, StateScorer
from skprim.recipes.models._clips.sounds import Sounds

# Copies of each clip, and the most frames that all of them may have.
_ATOM_COPIES, _ATOM_FRAMES = 4, 200_000
_STATE_COPIES, _STATE_FRAMES = 40, 1_600_000
_PASS_FRAMES = 100_000
_NOTHING, _LEAST_NOTHING = 0.08, 30  # the share and the number of examples of noise alone
_STATE_WEIGHT = 0.1  # log probabilities span far more than the atoms' margins do
# Leads over the second class. With these, the next and slower stage has hardly ever disagreed.
_SURE_STATES, _SURE_BOTH = 4.0, 0.6
_SURE_NOTHING = 0.3  # a doubtful clip is better guessed at than dropped
_SHARPNESS = 4.0  # of the soft maximum over vocal tracts
_OUT_OF_RANGE = 2.5  # times longer or shorter than any training clip


@dataclass(frozen=True, eq=False, repr=False)
class ClipModel(Model):
    """Finds the sound or the movement in a recording, and gives it one label, or none.

    Attributes
    ----------
    classes : tuple of str
        The labels. The scorers have one more class, the last, for noise alone.
    movements : Movements or None
        The scaling of trajectories. None for audio.
    lengths : (int, int)
        The frames of the shortest and of the longest training clip.
    normalizer, atoms, states
        The scaling of the features, and the two scorers.
    """

    kind: ClassVar[str] = "clips"
    classes: tuple[str, ...]
    movements: Movements | None
    lengths: tuple[int, int]
    normalizer: Normalizer
    atoms: AtomScorer
    states: StateScorer

    @classmethod
    def train(
        cls,
        folder: PathLike,
        *,
        labels: PathLike | None = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        progress: Callable[[str], None] | None = None,
        **reading: Any,
    ) -> Self:
        """Train on a folder of audio or trajectories, with a label for each file."""
        if "tier" in reading:
            raise ValueError("Clips have no label files, so no tiers. Leave out tier= (--tier).")
        corpus = load_corpus(folder, labels=labels or "folder", n_jobs=n_jobs, **reading)
        report = progress or (lambda line: None)
        report(corpus.report)
        classes, y = np.unique(corpus.y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(
                f"Every clip has the label {str(classes[0])!r}. Put each class in a subfolder, or "
                "give labels= (--labels) a pattern such as '{label}_*', or a CSV file."
            )
        is_sound = (
            corpus.channels == tuple(f"mfcc{i}" for i in range(13)) and corpus.kind == "cepstra"
        )
        movements = None if is_sound else Movements.fit(corpus.trajectories, y, corpus.rate)
        medium = movements or Sounds(corpus.front_end.max_frequency)
        wholes = [medium.prepare(x) for x in corpus.trajectories]
        spans = [medium.find(x) for x in wholes]
        if empty := [name for name, span in zip(corpus.names, spans, strict=True) if not span]:
            report(
                f"nothing stands out in {len(empty)} clips, which are used whole: {some_of(empty)}"
            )
        clips = [x[span or slice(None)] for x, span in zip(wholes, spans, strict=True)]
        plain = [medium.features(x) for x in clips]
        normalizer = Normalizer.fit(plain, y)

        seed = check_random_state(random_state).randint(2**31)
        rng, n_frames = np.random.default_rng(seed), sum(map(len, clips))
        draw = partial(_copies, medium, normalizer, clips, y, rng)
        report("learning atoms")
        copies, codes = draw(min(_ATOM_COPIES, _ATOM_FRAMES / n_frames))
        examples = [*map(normalizer.apply, plain), *copies], np.concatenate([y, codes])
        atoms = AtomScorer.fit(examples, seed, n_jobs)
        report("training the network")
        n_copies = min(_STATE_COPIES, max(_STATE_FRAMES / n_frames, 2))
        n_passes = math.ceil(n_copies * n_frames / _PASS_FRAMES)
        states = StateScorer.fit(partial(draw, n_copies / n_passes), n_passes, rng)
        names, lengths = tuple(classes.tolist()), (min(map(len, clips)), max(map(len, clips)))
        return cls(corpus.front_end, names, movements, lengths, normalizer, atoms, states)

    def _recognize_all(self, recordings: list[np.ndarray]) -> list[Spans]:
        least, most = self.lengths[0] / _OUT_OF_RANGE, round(self.lengths[1] * _OUT_OF_RANGE)
        spans, clips = {}, []
        for i, (span, clip) in enumerate(map(self._find, recordings)):
            # Only a steady sound may go on and on; one far longer than any word is a background.
            is_background = len(clip) > most and self.normalizer.centering > 0.5
            if span is not None and len(clip) >= least and not is_background:
                spans[i] = span
                clips.append(clip[:most])
        rows: list[Spans] = [[] for _ in recordings]
        for (i, span), best in zip(spans.items(), self._choose(clips), strict=True):
            if best < len(self.classes):
                rows[i] = self._row(span, self.classes[best], recordings[i])
        return rows

    def _choose(self, clips: list[np.ndarray]) -> list[int]:
        """Return each clip's best class, from as few of three stages as settle it."""
        if not clips:
            return []
        features = self._features(clips)
        states = self.states.scores(features)
        best, unsure = states.argmax(axis=1), np.flatnonzero(_lead(states) <= _SURE_STATES)
        if not len(unsure):
            return best.tolist()
        scores = self.atoms.scores([features[i] for i in unsure]) + _STATE_WEIGHT * states[unsure]
        is_nothing = scores[:, -1] > scores[:, :-1].max(axis=1) + _SURE_NOTHING
        doubtful = np.flatnonzero(~is_nothing & (_lead(scores) < _SURE_BOTH))
        voices = [voice for i in unsure[doubtful] for voice in self._medium.voices(clips[i])]
        if features := self._features(voices):
            others = self.atoms.scores(features) + _STATE_WEIGHT * self.states.scores(features)
            tried = np.hstack(
                [scores[doubtful, None], others.reshape(len(doubtful), -1, len(states.T))]
            )
            scores[doubtful] = logsumexp(_SHARPNESS * tried, axis=1)
        best[unsure] = np.where(is_nothing, len(self.classes), scores[:, :-1].argmax(axis=1))
        return best.tolist()

    def _align(
        self, frames: np.ndarray, transcript: str, lexicon: Mapping[str, Any] | None
    ) -> dict[str, Spans]:
        span, label = self._find(frames)[0], transcript.strip()
        if label not in self.classes:
            raise ValueError(
                f"Its transcript is {label[:40]!r}, and the model's labels are "
                f"{some_of(self.classes)}. Write one of them."
            )
        if span is None:
            raise ValueError("It holds no sound or movement to align. Check the recording.")
        return {self.kind: self._row(span, label, frames)}

    @property
    def _medium(self) -> Sounds | Movements:
        return self.movements or Sounds(self.front_end.max_frequency)

    def _find(self, frames: np.ndarray) -> tuple[slice | None, np.ndarray]:
        """Return where the clip is, at 100 frames a second, and those frames."""
        whole = self._medium.prepare(frames)
        span = self._medium.find(whole)
        return span, whole[span or slice(None)]

    def _features(self, clips: list[np.ndarray]) -> list[np.ndarray]:
        return [self.normalizer.apply(self._medium.features(x)) for x in clips]

    def _row(self, span: slice, label: str, frames: np.ndarray) -> Spans:
        step = self.front_end.rate / FRAME_RATE
        return [(span.start * step, min(span.stop * step, len(frames)), label)]


def _lead(scores: np.ndarray) -> np.ndarray:
    return np.diff(np.sort(scores)[:, -2:])[:, 0]


def _copies(
    medium: Sounds | Movements,
    normalizer: Normalizer,
    clips: list[np.ndarray],
    y: np.ndarray,
    rng: np.random.Generator,
    share: float,
) -> Examples:
    """Return `share` distorted copies for each clip, and some of noise alone as a last class."""
    chosen = np.resize(rng.permutation(len(clips)), math.ceil(share * len(clips)))
    models = np.resize(chosen, max(round(_NOTHING * len(chosen)), _LEAST_NOTHING))
    made = [medium.copy(clips[i], rng) for i in chosen]
    made += [medium.nothing(clips[i], rng) for i in models]
    copies = [normalizer.apply(medium.features(x[medium.find(x) or slice(None)])) for x in made]
    return copies, np.concatenate([y[chosen], np.full(len(models), y.max() + 1)])
