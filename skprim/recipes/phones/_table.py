"""Table 1 of Ramanarayanan et al. (2013) for a corpus, with baselines and a leakage diagnostic."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.utils.parallel import Parallel, delayed

from skprim._core.framewise import Framewise
from skprim._core.segments import Segments
from skprim._solvers import hoyer
from skprim._solvers.convolution import anchor_lag
from skprim._solvers.problem import Objective, Problem
from skprim._utils.threads import Threads, thread_count
from skprim.datasets import Corpus
from skprim.metrics import entropy_and_information
from skprim.model_selection import SequenceKFold
from skprim.recipes.phones._pipelines import (
    baseline_pipeline,
    best_pipeline,
    joint_pipeline,
    paper_pipeline,
)

_C_GRID = {"linearsvc__C": [0.1, 0.3, 1.0]}
_INNER_FOLDS = 3
_MOCHA_NAME = re.compile(r"(msak0|fsew0|maps0)_\d+", re.IGNORECASE)


def scored_rows(corpus: Corpus) -> np.ndarray:
    """Mark the rows that count: all, except MOCHA's pauses, which the paper's phones leave out."""
    named = all(_MOCHA_NAME.search(name) for name in corpus.names)
    is_mocha = named or {"sil", "breath"} <= set(corpus.y)
    return ~(np.concatenate([labels.is_pause for labels in corpus.labels]) & is_mocha)


@dataclass(frozen=True)
class Row:
    """One system's result.

    Attributes
    ----------
    name : str
    accuracies : list of float
        One for each fold, or one for the test corpus.
    predictions : ndarray
        A label for each test interval, in the corpus's order; None outside the `scored_rows`.
    bits : list of (float, float)
        For each fold, the test frames' entropy and their information about the labels. Empty
        for a system with no single set of frame features.
    diagnostic : bool
        Whether this is a control, and not a result.
    """

    name: str
    accuracies: list[float]
    predictions: np.ndarray
    bits: list[tuple[float, float]]
    diagnostic: bool

    @property
    def accuracy(self) -> float:
        """The mean over the folds."""
        return float(np.mean(self.accuracies))


@dataclass(frozen=True)
class _Side:
    """The training or the test side of a split."""

    X: Segments
    cepstra: Segments | None
    y: np.ndarray
    rate: float

    @classmethod
    def of(cls, corpus: Corpus) -> _Side:
        cepstra = None if corpus.mfcc is None else corpus.mfcc_segments()
        return cls(corpus.segments(), cepstra, corpus.y, corpus.rate)[scored_rows(corpus)]

    def __getitem__(self, rows: np.ndarray) -> _Side:
        cepstra = None if self.cepstra is None else self.cepstra[rows]
        return _Side(self.X[rows], cepstra, self.y[rows], self.rate)

    def acoustic(self) -> _Side:
        return _Side(self.cepstra, self.cepstra, self.y, 100)  # type: ignore[arg-type]

    def shuffled(self) -> _Side:
        return replace(self, y=np.random.default_rng(0).permutation(self.y))

    def row(self, name: str, predictions: np.ndarray, frames: Segments | None = None) -> Row:
        bits = [] if frames is None else [entropy_and_information(frames, self.y)]
        return Row(name, [float(np.mean(predictions == self.y))], predictions, bits, False)


_Experiment = Callable[[_Side, _Side], list[Row]]


def _histogram_row(
    name: str, features: Segments, test_features: Segments, train: _Side, test: _Side
) -> Row:
    """Classify frame features as the paper does, choosing C on folds of the training sequences."""
    steps = paper_pipeline()
    quantizer, classifier = steps["aibquantizer"], steps[-2:]
    codes = quantizer.fit_transform(features, train.y, relevance=train.cepstra)
    classifier.set_params(hactransformer__n_codes=quantizer.n_clusters)
    if len(np.unique(codes.groups)) >= _INNER_FOLDS:
        folds = SequenceKFold(_INNER_FOLDS)
        classifier = GridSearchCV(classifier, _C_GRID, cv=folds, error_score="raise")
    predictions = classifier.fit(codes, train.y).predict(quantizer.transform(test_features))
    return test.row(name, predictions, test_features)


def _mfcc(train: _Side, test: _Side) -> list[Row]:
    scaler = Framewise(StandardScaler())
    features = scaler.fit_transform(train.acoustic().X), scaler.transform(test.acoustic().X)
    return [_histogram_row("MFCC", *features, train, test)]


def _trajectories(train: _Side, test: _Side) -> list[Row]:
    preprocess = paper_pipeline(train.rate)["preprocess"]
    features = preprocess.fit_transform(train.X, train.y), preprocess.transform(test.X)
    return [_histogram_row("raw trajectories", *features, train, test)]


def _primitives(train: _Side, test: _Side, leak: bool, shuffle: bool = False) -> list[Row]:
    if shuffle:
        train, test = train.shuffled(), test.shuffled()
    steps = paper_pipeline(train.rate)
    X = steps["preprocess"].fit_transform(train.X, train.y)
    X_test = steps["preprocess"].transform(test.X)
    model = steps["primitives"].transformer.fit(X, train.y)
    name = "held out, shuffled labels" if shuffle else "primitives, paper recipe"
    row = _histogram_row(name, model.transform(X), model.transform(X_test), train, test)
    rows = [replace(row, diagnostic=shuffle)]
    if leak:
        name = "test labels in the factorisation" + (", shuffled" if shuffle else "")
        features = _leaked(model, X, train.y), _leaked(model, X_test, test.y)
        rows.append(replace(_histogram_row(name, *features, train, test), diagnostic=True))
    return rows


def _leaked(model: Any, X: Segments, y: np.ndarray) -> Segments:
    """Return activations fitted to the data and to its own label rows: never a valid feature."""
    known = np.isin(y, model.classes_)  # a class that training lacks has no label row
    index = np.append(np.where(known, np.searchsorted(model.classes_, y), -1), -1)
    labels = hoyer.LabelRows(index[X.frame_intervals()], len(model.classes_), model.label_weight)
    atoms = model.components_
    with Threads(None) as threads:
        # The preprocessor has scaled the data to [0, 1], so the label rows are in its units.
        lag = anchor_lag(model.anchor, model.n_lags)
        objective = Objective(sparseness=model.sparseness)
        problem = Problem(X.frames, X.offsets, atoms.shape, lag, objective, threads, gain=1.0)
        H, _ = hoyer.encode(problem, atoms, model.max_iter, model.tol, labels)
    return X.with_frames(H)


def _recipe(train: _Side, test: _Side, name: str) -> list[Row]:
    pipeline = {"joint": joint_pipeline, "best": best_pipeline}[name](train.rate)
    return [test.row(f"primitives, {name} recipe", pipeline.fit(train.X, train.y).predict(test.X))]


def _baseline(train: _Side, test: _Side, acoustic: bool) -> list[Row]:
    if acoustic:
        train, test = train.acoustic(), test.acoustic()
    predictions = baseline_pipeline(train.rate).fit(train.X, train.y).predict(test.X)
    return [test.row(f"pooled {'MFCC' if acoustic else 'trajectories'}, RBF SVC", predictions)]


def _experiments(recipe: str | None, audio: bool, articulatory: bool) -> Iterator[_Experiment]:
    if recipe is not None:
        yield (
            partial(_primitives, leak=False) if recipe == "paper" else partial(_recipe, name=recipe)
        )
        return
    if audio:
        yield _mfcc
    yield _trajectories
    yield partial(_primitives, leak=True)
    yield partial(_primitives, leak=True, shuffle=True)
    if audio:
        yield partial(_baseline, acoustic=True)
    if articulatory:
        yield partial(_baseline, acoustic=False)
    yield partial(_recipe, name="joint")
    yield partial(_recipe, name="best")


def compare_systems(
    corpus: Corpus,
    test: Corpus | None = None,
    *,
    recipe: str | None = None,
    n_splits: int = 5,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Row]:
    """Score each system on held-out recordings.

    Parameters
    ----------
    corpus : Corpus
        The recordings to train on.
    test : Corpus, default=None
        The recordings to score. None scores `corpus` in folds of whole recordings.
    recipe : {"paper", "joint", "best"}, default=None
        The one system to score. None scores all, the baselines and the diagnostics.
    n_splits : int, default=5
        The number of folds.
    n_jobs : int, default=None
        The number of processes. None is one per core.
    progress : callable, default=None
        Called with the number of runs done, and the number in all.

    Returns
    -------
    list of Row
    """
    data = _Side.of(corpus)
    if test is None:
        folds = list(SequenceKFold(n_splits).split(data.X))
        splits = [(data[train], data[held_out]) for train, held_out in folds]
        order = np.concatenate([held_out for _, held_out in folds]).argsort()
    else:
        splits = [(data, _Side.of(test._like(corpus)))]
        order = np.arange(len(splits[0][1].y))
    scored = scored_rows(corpus if test is None else test)
    audio = all(side.cepstra is not None for side in splits[0])
    experiments = list(_experiments(recipe, audio, corpus.kind == "trajectories"))
    runs = [delayed(experiment)(*split) for experiment in experiments for split in splits]
    parts: dict[str, list[Row]] = {}
    parallel = Parallel(min(thread_count(n_jobs), len(runs)), return_as="generator", batch_size=1)
    for done, rows in enumerate(parallel(runs), 1):
        for row in rows:
            parts.setdefault(row.name, []).append(row)
        if progress is not None:
            progress(done, len(runs))
    return [
        replace(
            rows[0],
            accuracies=[row.accuracy for row in rows],
            predictions=_placed(np.concatenate([row.predictions for row in rows])[order], scored),
            bits=[bits for row in rows for bits in row.bits],
        )
        for rows in parts.values()
    ]


def _placed(predictions: np.ndarray, scored: np.ndarray) -> np.ndarray:
    placed = np.full(len(scored), None)
    placed[scored] = predictions
    return placed
