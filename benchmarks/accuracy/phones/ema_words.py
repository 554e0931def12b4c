"""Classify real articulography with each recipe: python -m benchmarks.accuracy.phones.ema_words"""

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks.harness import Setting
from skprim.decomposition import ClassDictionary
from skprim.io import read_ts
from skprim.recipes.phones import baseline_pipeline, best_pipeline, joint_pipeline, paper_pipeline


def load(part):
    tokens, words = read_ts(Setting().data / "ema-words" / f"ArticularyWordRecognition_{part}.ts")
    return np.float32(tokens), words


def best_with_middle_windows():
    """The best recipe, with atoms only from the middle of each token."""
    pipeline = best_pipeline()
    for _, branch in pipeline["primitives"].transformer.transformer_list:
        settings = branch["atoms"].get_params()
        branch.set_params(
            atoms=ClassDictionary(n_per_class=settings.pop("n_components"), **settings)
        )
    return pipeline


if __name__ == "__main__":
    (train, y), (test, y_test) = load("TRAIN"), load("TEST")
    # The tokens were stretched to one length, so they have no true rate: the default serves.
    thirds = [third for _, third in StratifiedKFold(3).split(y, y)]
    recipes = paper_pipeline, baseline_pipeline, joint_pipeline, best_pipeline
    for make in (*recipes, best_with_middle_windows):
        right = make().fit(train, y).predict(test) == y_test
        scarce = np.mean([make().fit(train[rows], y[rows]).score(test, y_test) for rows in thirds])
        print(f"{make.__name__:28}{right.mean():7.1%} ({right.sum()}), from a third {scarce:.1%}")
