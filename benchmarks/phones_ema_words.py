"""Classify real articulography with both recipes: python benchmarks/phones_ema_words.py"""

import numpy as np
from harness import Setting

from skprim.io import read_ts
from skprim.recipes.phones import baseline_pipeline, best_pipeline, paper_pipeline


def load(part):
    tokens, words = read_ts(Setting().data / "ema-words" / f"ArticularyWordRecognition_{part}.ts")
    return np.float32(tokens), words


if __name__ == "__main__":
    (train, y), (test, y_test) = load("TRAIN"), load("TEST")
    # The tokens were stretched to one length, so they have no true rate: the default serves.
    for make in (paper_pipeline, baseline_pipeline, best_pipeline):
        right = make().fit(train, y).predict(test) == y_test
        print(f"{make.__name__:20}{right.mean():7.1%}  ({right.sum()} of {len(right)})")
