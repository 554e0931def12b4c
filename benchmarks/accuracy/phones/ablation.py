"""What each ingredient of the best phone recipe adds: python -m benchmarks.accuracy.phones.ablation

Trains on the first 276 sentences of ARCTIC slt and scores the next 92, the split on which the
recipe's settings were chosen. Each row makes one change to the recipe.
"""

from collections import defaultdict

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler

from benchmarks.harness import Setting
from skprim import ConvolutiveNMF, Framewise, NMDLabelLearner, SequenceKFold
from skprim.datasets import load_corpus
from skprim.decomposition import ClassDictionary, ExemplarDictionary
from skprim.features import VelocityAppender
from skprim.recipes.phones import baseline_pipeline, best_pipeline

POOLING = {
    "no spans beyond the interval": {"context": ()},
    "one part in place of three": {"n_parts": 1},
    "no square root or unit length": {"normalize": False},
    "no duration": {"duration": False},
}
CHANNELS = {
    "no velocities": {"velocity": "passthrough"},
    "min-max scaling in place of the sign split": {
        "split": Framewise(MinMaxScaler((0, 4), clip=True))
    },
    "whitened channels": {"standardize": Framewise(PCA(whiten=True))},
}


def coding_of(dictionary):
    return {
        name: getattr(dictionary, name)
        for name in ("n_lags", "alpha", "max_iter", "tol", "random_state")
    }


def learned(dictionary, X, y):
    atoms = dictionary.fit(X, y).components_
    return ConvolutiveNMF(len(atoms), init=atoms, **coding_of(dictionary))


ATOMS = {
    "250 atoms of each length in place of 1000": lambda d, X, y: d.set_params(n_components=250),
    "atoms from the middle of intervals only": lambda d, X, y: ClassDictionary(
        n_per_class=d.n_components // len(set(y)), **coding_of(d)
    ),
    "random windows as atoms": lambda d, X, y: ExemplarDictionary(d.n_components, **coding_of(d)),
    "atoms refined by ConvolutiveNMF": learned,
}


def both(transformer, sides, y):
    transformer.fit(sides[0], y)
    return [transformer.transform(side) for side in sides]


def likelihoods(activations, y, n_lags):
    """Label likelihoods; those of a training sequence come from a fit that left it out."""
    train, test = activations
    learner = NMDLabelLearner(n_lags, alpha=0.1, max_iter=10)
    parts = [
        learner.fit(train[seen], y[seen]).transform(train[unseen]).frames
        for seen, unseen in SequenceKFold(3).split(train)
    ]
    return train.with_frames(np.concatenate(parts)), learner.fit(train, y).transform(test)


def variants(sides, y):
    """Yield each variant's name and, for each of its dictionaries, the two sides' features."""
    recipe = best_pipeline()
    branches = [branch for _, branch in recipe["primitives"].transformer.transformer_list]
    channels, blocks = both(recipe[:-2], sides, y), defaultdict(list)
    for atoms, pooler in branches:
        activations = both(clone(atoms), channels, y)
        pooled = both(clone(pooler), activations, y)
        blocks["the recipe"].append(pooled)
        blocks["label likelihoods added"].append(pooled)
        for name, change in POOLING.items():
            blocks[name].append(both(clone(pooler).set_params(**change), activations, y))
        if atoms.n_lags == 7:
            blocks["atoms of 7 lags only"] = [both(clone(branches[0][1]), activations, y)]
            extra = both(clone(pooler), likelihoods(activations, y, atoms.n_lags), y)
            blocks["label likelihoods added"].append(extra)
    yield from blocks.items()

    def features(channels, change=lambda d, X, y: d):
        return [
            both(clone(pooler), both(change(clone(atoms), channels[0], y), channels, y), y)
            for atoms, pooler in branches
        ]

    for name, change in ATOMS.items():
        yield name, features(channels, change)
    for name, change in CHANNELS.items():
        yield name, features(both(best_pipeline().set_params(**change)[:-2], sides, y))


def main():
    corpus = load_corpus(Setting().data / "arctic-slt")
    X, y = corpus.segments(), corpus.y
    train, test = X.groups < 276, (X.groups >= 276) & (X.groups < 368)
    for name, blocks in variants((X[train], X[test]), y[train]):
        rows, test_rows = (sparse.hstack(side, format="csr") for side in zip(*blocks, strict=True))
        classifier = best_pipeline()[-1].set_params(C=1 / len(blocks)).fit(rows, y[train])
        print(f"{name:48}{classifier.score(test_rows, y[test]):7.1%}", flush=True)
        if name == "the recipe":
            classifier.set_params(multi_class="ovr").fit(rows, y[train])
            print(f"{'one-against-rest classifier':48}{classifier.score(test_rows, y[test]):7.1%}")

    plain, rich = baseline_pipeline(), baseline_pipeline()
    rich.steps.insert(1, ("velocity", VelocityAppender()))
    for name, baseline in (("RBF SVC on pooled MFCC", plain), ("the same with velocities", rich)):
        print(f"{name:48}{baseline.fit(X[train], y[train]).score(X[test], y[test]):7.1%}")


if __name__ == "__main__":
    main()
