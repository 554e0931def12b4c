"""What each step of the joint recipe adds: python -m benchmarks.accuracy.phones.joint

Trains on the first 276 sentences of ARCTIC slt and scores the next 92, the split on which the
recipe's settings were chosen. Each row makes one change to the recipe. Learning the atoms changes
too little for that split to show, so it is measured in five folds of the whole corpus.
"""

from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from sklearn.model_selection import cross_validate

from benchmarks.harness import Setting
from skprim import SegmentPooler, SequenceKFold
from skprim.datasets import load_corpus
from skprim.decomposition import ClusterDictionary
from skprim.metrics import variance_explained
from skprim.recipes.phones import joint_pipeline

POOLER = SegmentPooler(3, context=(2, 4), normalize=True, sparse_output=True)
SKIP = "passthrough"
CHANGES = {
    "the recipe": {},
    "no ConvolutiveNMFSC": {"convolutivenmfsc": SKIP},
    "ClusterDictionary's L1 codes in its place": {
        "convolutivenmfsc": ClusterDictionary(
            1000, 7, alpha=1, max_iter=4, tol=0, sparse_output=True, random_state=0
        )
    },
    "no NMDLabelLearner": {"nmdlabellearner": SKIP},
    "whole phones, not thirds": {"nmdlabellearner__n_parts": 1, "aibquantizer__n_parts": 1},
    "label matrices as long as the atoms": {"nmdlabellearner__n_lags": 7},
    "activations not raised to a power": {"nmdlabellearner__power": 1},
    "no AIB merges: 200 k-means cells": {"aibquantizer__n_cells": 200},
    "hard codes": {"aibquantizer__softness": 0, "hactransformer__n_codes": 200},
    "no HACTransformer: pooled codes": {"hactransformer": POOLER},
    "pairs inside the interval only": {"hactransformer__crossing": False},
    "single codes without parts or flanks": {
        "hactransformer__n_parts": 1,
        "hactransformer__flanks": (),
    },
    "no AIB or HAC: pooled likelihoods": {"aibquantizer": SKIP, "hactransformer": POOLER},
    "none of the last three: pooled activations": {
        "nmdlabellearner": SKIP,
        "aibquantizer": SKIP,
        "hactransformer": POOLER,
    },
}


def held_out(pipeline, X, y):
    channels, factoriser = pipeline[:4].transform(X), pipeline["convolutivenmfsc"]
    activations = factoriser.transform(channels)
    return {
        "accuracy": pipeline[5:].score(activations, y),
        "explained": variance_explained(channels, factoriser.inverse_transform(activations)),
    }


def learning(X, y):
    def report(name):
        folds = cross_validate(joint_pipeline(), X, y, cv=SequenceKFold(5), scoring=held_out)
        accuracy, explained = folds["test_accuracy"], folds["test_explained"].mean()
        print(f"{name:20}{accuracy.mean():7.2%} {accuracy.round(4)}; {explained:.1%} of variance")

    report("learned atoms")
    with patch("skprim._solvers.hoyer.classes._RATE", 0):
        report("their start")


def changes(X, y):
    train, test = X.groups < 276, (X.groups >= 276) & (X.groups < 368)

    def report(name, pipeline, y=y):
        accuracy = pipeline.fit(X[train], y[train]).score(X[test], y[test])
        print(f"{name:48}{accuracy:7.1%}", flush=True)

    with TemporaryDirectory() as memory:
        for name, change in CHANGES.items():
            report(name, joint_pipeline(memory=memory).set_params(**change))
        report("ending in NMDLabelLearner", joint_pipeline(memory=memory)[:-3])
    report("shuffled labels", joint_pipeline(), np.random.default_rng(0).permutation(y))


if __name__ == "__main__":
    corpus = load_corpus(Setting().data / "arctic-slt")
    for experiment in (changes, learning):
        experiment(corpus.segments(), corpus.y)
