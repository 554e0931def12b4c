"""AIB beside VLFeat, the paper's grid search beside torchnmf and VLFeat, and the other steps."""

from functools import cache, partial
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from sklearn.model_selection import GridSearchCV, cross_val_score

from benchmarks.harness import Row, timed
from benchmarks.speed.vlfeat import vlfeat_bottleneck
from skprim import (
    AIBQuantizer,
    ConvolutiveCoder,
    HACTransformer,
    SegmentPooler,
    SequenceKFold,
    agglomerative_information_bottleneck,
)
from skprim._core.base import FrameTransformer
from skprim._utils.kmeans import contingency, fit_codebook
from skprim.datasets import load_corpus
from skprim.features import TrajectoryPreprocessor
from skprim.recipes.phones import best_pipeline, joint_pipeline, paper_pipeline

GRID = {"aibquantizer__n_clusters": [16, 32], "linearsvc__C": [0.1, 1]}


@cache
def speech(data):
    corpus = load_corpus(data / "arctic-slt")
    return corpus.segments(), corpus.y


def bottleneck(setting):
    """Both sides are serial, so this runs once. Counts pair each frame with the one 30 ms later."""
    if setting.threads > 1:
        return
    frames = speech(setting.data)[0].frames
    columns = fit_codebook(frames, 128, 0).assign(frames)
    agglomerative_information_bottleneck(np.eye(2))
    for n_rows in (256,) if setting.quick else (1024, 4096):
        joint = contingency(fit_codebook(frames, n_rows, 1).assign(frames)[:-3], columns[3:])
        joint = joint[joint.any(axis=1)].astype(float)
        # Counts have exact ties, which rounding decides. This much jitter decides them alike.
        joint *= np.random.default_rng(0).uniform(1, 1.001, joint.shape)
        seconds, ours = timed(partial(agglomerative_information_bottleneck, joint))
        peer_seconds, theirs = timed(partial(vlfeat_bottleneck, joint))
        np.testing.assert_array_equal(ours[0], theirs[0])
        np.testing.assert_allclose(ours[1], theirs[1], atol=1e-10)
        data = f"{len(joint)} x 128 counts of real frames"
        yield Row("AIB", data, seconds, "VLFeat", peer_seconds, "same merges")


class TorchPrimitives(FrameTransformer):
    """The factorisation with 100 iterations of torchnmf's `sparse_fit`, on joined sequences.

    torchnmf cannot fix only some rows of an atom, so its label rows start as the identity, and
    its multiplicative updates keep them diagonal.
    """

    def fit(self, X, y):
        import torch

        classes, codes = np.unique(y, return_inverse=True)
        labels = np.eye(len(classes), dtype=np.float32)[codes[X.frame_intervals()]]
        torch.manual_seed(0)
        data_rows = torch.rand(X.frames.shape[1], len(classes), 10)
        label_rows = torch.zeros(len(classes), len(classes), 10)
        label_rows[:, :, 5] = torch.eye(len(classes))
        model = self._solve(np.hstack([X.frames, labels]), torch.cat([data_rows, label_rows]), True)
        # Its activations have unit norm, so its atoms grow with the root of the data's length.
        self.atoms_ = model.W.detach()[: X.frames.shape[1]] / len(X.frames) ** 0.5
        return self

    def _transform(self, X):
        gain = len(X.frames) ** 0.5
        model = self._solve(X.frames, self.atoms_ * gain, False)
        H = model.H.detach()[0].T * model.W.detach().norm(dim=(0, 2)) / self.atoms_.norm(dim=(0, 2))
        return X.with_frames(np.pad(H.numpy(), [(5, 4), (0, 0)]))  # centred, as skprim's are

    def inverse_transform(self, H):
        return ConvolutiveCoder(self.atoms_.numpy().transpose(1, 2, 0)).inverse_transform(H)

    def _solve(self, frames, atoms, learn):
        import torch
        from torchnmf.nmf import NMFD

        torch.manual_seed(0)
        model = NMFD(W=atoms, H=(1, atoms.shape[1], len(frames) - 9), trainable_W=learn)
        model.sparse_fit(torch.from_numpy(frames.T[None].copy()), max_iter=100, sH=0.65)
        return model


def error(pipeline, X, y):
    """The root mean squared error of a fold's held-out trajectories."""
    frames, primitives = pipeline["preprocess"].transform(X), pipeline["primitives"]
    rebuilt = primitives.transformer_.inverse_transform(primitives.transform(frames))
    return np.sqrt(np.mean((frames.frames - rebuilt.frames) ** 2))


def search(X, y, **changes):
    """Return the seconds, the best accuracy and the error. Both sides share all other steps."""
    with TemporaryDirectory() as memory:
        pipeline, folds = paper_pipeline(memory=memory).set_params(**changes), SequenceKFold(3)
        searcher = GridSearchCV(pipeline, GRID, cv=folds, refit=False, error_score="raise")
        seconds, _ = timed(partial(searcher.fit, X, y, aibquantizer__relevance=X), budget=1e-9)
        # The cache still holds the factorisations.
        errors = cross_val_score(pipeline, X, y, cv=folds, scoring=error, error_score="raise")
    return seconds, searcher.best_score_, errors.mean()


def grid_search(setting):
    X, y = speech(setting.data)
    search(X[X.groups < 3], y[X.groups < 3])
    n_sentences = 15 if setting.quick else 150
    X, y = X[X.groups < n_sentences], y[X.groups < n_sentences]
    target = "skprim.features._quantizer.agglomerative_information_bottleneck"
    with patch(target, vlfeat_bottleneck):
        peer_seconds, peer_accuracy, peer_error = search(
            X, y, primitives__transformer=TorchPrimitives()
        )
    data = f"{n_sentences} ARCTIC sentences, 4 candidates x 3 folds"
    for stop, changes in {
        "to the peers' error (tol=0.1)": {"primitives__transformer__tol": 0.1},
        "with the recipe's stopping": {},
    }.items():
        seconds, accuracy, rmse = search(X, y, **changes)
        note = f"accuracy {accuracy:.1%} against {peer_accuracy:.1%}, "
        note += f"RMSE {rmse:.3f} against {peer_error:.3f}"
        assert accuracy >= peer_accuracy and rmse <= peer_error, note
        yield Row(
            f"The phone paper's grid search, {stop}",
            data,
            seconds,
            "torchnmf and VLFeat",
            peer_seconds,
            note,
        )


def steps(setting):
    X, y = speech(setting.data)
    data = f"{len(X.frames):,} x 13 frames, {len(X):,} intervals"
    quantizer = AIBQuantizer().fit(X, y)
    codes, pooler = quantizer.transform(X), SegmentPooler().fit(X)
    for path, step in {
        "TrajectoryPreprocessor.fit_transform": partial(TrajectoryPreprocessor().fit_transform, X),
        "k-means, 1024 cells": partial(fit_codebook, X.frames, 1024, 0),
        "AIBQuantizer.fit": partial(AIBQuantizer().fit, X, relevance=X),
        "AIBQuantizer.transform": partial(quantizer.transform, X),
        "HACTransformer.fit_transform": partial(HACTransformer().fit_transform, codes),
        "SegmentPooler.transform": partial(pooler.transform, X),
    }.items():
        step()
        yield Row(path, data, timed(step)[0])


def recipes(setting):
    X, y = speech(setting.data)
    n_train = 20 if setting.quick else 368
    train, test = X.groups < n_train, X.groups >= 368
    for name, make in (("Joint", joint_pipeline), ("Best", best_pipeline)):
        make().fit(X[X.groups < 3], y[X.groups < 3])
        seconds, pipeline = timed(partial(make().fit, X[train], y[train]))
        yield Row(f"{name} phone recipe, training", f"{n_train} ARCTIC sentences", seconds)
        seconds, _ = timed(partial(pipeline.predict, X[test]))
        note = f"{len(X[test].frames) / 100 / seconds:.0f}x real time"
        path = f"{name} phone recipe, from cepstra to labels"
        yield Row(path, "92 ARCTIC sentences", seconds, note=note)


CASES = [bottleneck, grid_search, steps, recipes]
