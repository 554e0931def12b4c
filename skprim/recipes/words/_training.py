"""What ``skprim words`` and ``skprim train words`` read and check before they train."""

from __future__ import annotations

import tomllib
from pathlib import Path

from skprim._core.typing import PathLike
from skprim.datasets import WordCorpus
from skprim.io._files import naming, read_text
from skprim.recognition import Grammar, grid_grammar


def read_grammar(source: Grammar | PathLike | None) -> Grammar:
    """Return the grammar whose arguments a TOML file holds. None is GRID's."""
    if source is None or isinstance(source, Grammar):
        return source or grid_grammar()
    with naming(source):
        try:
            return Grammar(**tomllib.loads(read_text(Path(source))))
        except TypeError as error:
            raise ValueError(
                f"It does not describe a grammar ({error}). Give slots, and any of n_states, "
                "keywords, optional and repeat."
            ) from error


def check_training(corpus: WordCorpus, grammar: Grammar) -> None:
    """Name the first recording whose words the grammar lacks, or that is too short for them."""
    for name, words, n_frames in zip(corpus.names, corpus.y, corpus.X.durations, strict=True):
        with naming(name):
            grammar.check_transcript(words, n_frames)
