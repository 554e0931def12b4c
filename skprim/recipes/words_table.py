"""The comparison of Hurmalainen and Virtanen (2013): two dictionaries, four kinds of labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from skprim.datasets import WordCorpus
from skprim.recipes.words import LABELS, paper_labeler
from skprim.recipes.words_results import WordResults
from skprim.recognition import SparseRecognizer
from skprim.recognition._recognizer import in_chunks

ITERATIONS = (1, 2, 3, 4, 6, 8, 10, 15, 20)


def label_methods(
    prefix: str, *, curves: bool = False, n_jobs: int | None = None
) -> dict[str, Any]:
    """Return the labelers of one of the paper's tables by name, and those of its Fig. 2."""
    methods = {f"{prefix}, {name}": paper_labeler(name, n_jobs=n_jobs) for name in LABELS}
    if curves:
        for name in LABELS[2:]:
            for n in ITERATIONS:
                methods[f"{prefix}, {name}, {n}"] = paper_labeler(name, n_jobs=n_jobs).set_params(
                    max_iter=n
                )
    return methods


def compare_labelers(
    recognizer: SparseRecognizer, labelers: dict[str, Any], tests: Sequence[WordCorpus]
) -> dict[str, list[list[str]]]:
    """Return each labeler's predictions, factorising each test recording once.

    Parameters
    ----------
    recognizer : SparseRecognizer
        Fitted; it supplies the atoms and the training activations.
    labelers : dict
        Named values of its `labeler`.
    tests : list of WordCorpus
        The recordings to recognise.
    """
    variants = {name: recognizer.with_labeler(labeler) for name, labeler in labelers.items()}
    predictions: dict[str, list[list[str]]] = {name: [] for name in labelers}
    for corpus in tests:
        for chunk in in_chunks(corpus.X):
            activations = recognizer.separator_.transform(chunk)
            for name, variant in variants.items():
                predictions[name] += [p.words for p in variant.decode_activations(activations)]
    return predictions


def iteration_curves(results: WordResults, prefixes: Sequence[str]) -> dict[str, list[float]]:
    """Return Fig. 2's curves: the noisy mean after each number of `ITERATIONS`."""
    names = [f"{prefix}, {name}" for prefix in prefixes for name in LABELS[2:]]
    return {name: [results.mean(f"{name}, {n}")[0] for n in ITERATIONS] for name in names}
