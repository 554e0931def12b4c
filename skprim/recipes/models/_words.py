"""A model that finds and recognises the sentences of a grammar, in noise."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from skprim._core.typing import PathLike, Seed
from skprim.datasets import load_noise, load_word_corpus
from skprim.io._signals.signal import Channels
from skprim.recipes.models._base import Model, Spans
from skprim.recipes.words._recognizers import best_recognizer
from skprim.recipes.words._training import check_training, read_grammar
from skprim.recognition import Decoding, Grammar
from skprim.recognition._hybrid.scorer import HybridScorer


def refuse_options(options: Mapping[str, Any], kind: str) -> None:
    """Refuse the reading options that were given and mean nothing to a kind of model."""
    if given := [
        name for name, value in options.items() if value is not None and value is not False
    ]:
        raise ValueError(f"A {kind!r} model does not take {given[0]}. Leave it out.")


@dataclass(frozen=True, eq=False, repr=False)
class WordModel(Model):
    """The `best` word recipe, for recordings that hold any number of sentences.

    Attributes
    ----------
    grammar : dict
        The arguments of its `Grammar`.
    scorer : HybridScorer
        The atoms, label matrices, Gaussians and network.
    """

    kind: ClassVar[str] = "words"
    grammar: dict[str, Any]
    scorer: HybridScorer

    @classmethod
    def train(
        cls,
        folder: PathLike,
        *,
        grammar: Grammar | PathLike | None = None,
        noise: PathLike | None = None,
        channels: Channels | None = None,
        tier: str | int | None = None,
        exclude: str | Sequence[str] = (),
        n_jobs: int | None = None,
        random_state: Seed = 0,
        progress: Callable[[str], None] | None = None,
        **others: Any,
    ) -> Self:
        """Train on a folder of clean audio with word labels."""
        refuse_options(others, cls.kind)
        grammar, report = read_grammar(grammar), progress or (lambda _: None)
        corpus = load_word_corpus(
            folder, channels=channels, tier=tier, exclude=exclude, n_jobs=n_jobs
        )
        for line in (f"{len(corpus)} recordings", *corpus.notes):
            report(line)
        check_training(corpus, grammar)
        clips = load_noise(noise, max_frequency=corpus.max_frequency) if noise else None
        recognizer = best_recognizer(grammar, noise=clips, n_jobs=n_jobs, random_state=random_state)
        recognizer._fit(corpus.X, corpus.y, report)
        return cls(corpus.front_end, grammar.arguments(), recognizer._scorer)

    @cached_property
    def _grammar(self) -> Grammar:
        return Grammar(**self.grammar)

    def _recognize(self, frames: np.ndarray) -> Spans:
        return _spans(self.scorer.recognize(frames, self._grammar))

    def _align(
        self, frames: np.ndarray, transcript: str, lexicon: Mapping[str, Any] | None
    ) -> dict[str, Spans]:
        return {
            self.kind: _spans(self.scorer.align(frames, self._grammar, self._words(transcript)))
        }

    def _words(self, transcript: str) -> list[str]:
        """Return the words, spelled as the grammar does where only case or punctuation differs."""
        known = self._grammar.word_states
        spellings = {word.casefold(): word for word in known}
        words = [w if w in known else w.strip('.,;:!?"') for w in transcript.split()]
        return [w if w in known else spellings.get(w.casefold(), w) for w in words if w]


def _spans(path: Decoding) -> Spans:
    return [(a, b, word) for (a, b), word in zip(path.bounds.tolist(), path.words, strict=True)]
