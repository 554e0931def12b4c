"""The data that ``skprim words`` runs on, checked before any training."""

from __future__ import annotations

import argparse
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

from skprim.datasets import (
    WordCorpus,
    load_noise,
    load_word_corpus,
    make_word_corpus,
    simulated_grammar,
)
from skprim.io._files import naming
from skprim.recipes.words._training import check_training, read_grammar
from skprim.recognition import Grammar
from skprim.recognition._sparse import split_by_words

_N_TRAIN, _N_TEST = 100, 30  # simulated sentences


class Task(NamedTuple):
    grammar: Grammar
    train: WordCorpus
    tests: list[WordCorpus]
    noise: list[np.ndarray] | None


def load_task(args: argparse.Namespace) -> Task:
    """Read what the options name, or simulate a task if they name nothing."""
    if args.train is None:
        if args.test or args.noise or args.grammar:
            raise ValueError("--test, --noise and --grammar need TRAIN. Name it before them.")
        tests = [make_word_corpus(_N_TEST, snr=snr, random_state=1) for snr in (None, 6, 0, -6)]
        return Task(simulated_grammar(), make_word_corpus(_N_TRAIN, random_state=0), tests, None)
    grammar = read_grammar(args.grammar)
    options: dict[str, Any] = {"tier": args.tier, "exclude": args.exclude, "n_jobs": args.n_jobs}
    train = load_word_corpus(args.train, **options)
    tests = [
        load_word_corpus(test, front_end=train.front_end, **options) for test in args.test or ()
    ]
    if tests:
        train = train.without(*tests)
    for note in train.notes:
        print(f"{args.train}: {note}", file=sys.stderr)
    check_training(train, grammar)
    if not tests:
        train, tests = _hold_out(train)
    _check_tests(tests, grammar)
    noise = load_noise(args.noise, max_frequency=train.max_frequency) if args.noise else None
    return Task(grammar, train, tests, noise)


def _hold_out(corpus: WordCorpus) -> tuple[WordCorpus, list[WordCorpus]]:
    groups = corpus.X.groups
    firsts = np.unique(groups, return_index=True)[1]
    trained = np.isin(groups, groups[firsts[split_by_words([corpus.y[i] for i in firsts], 0.8)[0]]])
    kept, held = np.flatnonzero(trained), np.flatnonzero(~trained)
    if len(held) == 0:
        raise ValueError("TRAIN is too small to hold any recording out. Add some, or give --test.")
    return corpus.take(kept), [corpus.take(held)]


def _check_tests(tests: list[WordCorpus], grammar: Grammar) -> None:
    unknown: dict[str, str] = {}
    for corpus in tests:
        for name, words, n_frames in zip(corpus.names, corpus.y, corpus.X.durations, strict=True):
            with naming(name):
                grammar.check_duration(n_frames)
            unknown |= {word: name for word in words if word not in grammar.word_states}
    if unknown:
        word, name = next(iter(unknown.items()))
        warnings.warn(
            f"Test labels have words that are not in the grammar, such as {word!r} in {name}. "
            "Each counts as a missed keyword.",
            stacklevel=2,
        )
