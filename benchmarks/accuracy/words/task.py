"""The command line that the two word experiments share."""

import argparse
from pathlib import Path

from skprim.datasets import load_noise, load_word_corpus
from skprim.recipes.words._results import WordResults
from skprim.recognition import grid_grammar


def load(description):
    """Return the training corpus, the test corpora, the noise clips and an empty result."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("train", type=Path)
    parser.add_argument("--test", type=Path, nargs="+", required=True)
    parser.add_argument("--noise", type=Path)
    args = parser.parse_args()
    train = load_word_corpus(args.train)
    top = train.max_frequency
    tests = [load_word_corpus(folder, max_frequency=top) for folder in args.test]
    noise = load_noise(args.noise, max_frequency=top) if args.noise else None
    return train, tests, noise, WordResults(tests, grid_grammar())
