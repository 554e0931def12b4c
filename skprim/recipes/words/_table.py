"""The comparison of Hurmalainen and Virtanen (2013): two dictionaries, four kinds of labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from skprim.datasets import WordCorpus
from skprim.recipes.words._recognizers import LABELS, paper_labeler
from skprim.recipes.words._results import WordResults
from skprim.recognition import SparseRecognizer
from skprim.recognition._recognizer import in_chunks

ITERATIONS = (1, 2, 4, 8, 16)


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


def predict_variants(
    variants: dict[str, SparseRecognizer], tests: Sequence[WordCorpus]
) -> dict[str, list[list[str]]]:
    """Return the predictions of recognisers that `with_labeler` made from one, by name.

    They share their atoms, so each test recording is factorised once.
    """
    first, *others = variants.values()
    if any(other.separator_ is not first.separator_ for other in others):
        raise ValueError("The recognisers have different atoms. Make them with with_labeler.")
    predictions: dict[str, list[list[str]]] = {name: [] for name in variants}
    for corpus in tests:
        for chunk in in_chunks(corpus.X):
            factors = first._factorize(chunk)
            for name, variant in variants.items():
                paths = variant._search(chunk, variant._score_factors(factors))
                predictions[name] += [path.words for path in paths]
    return predictions


def iteration_curves(results: WordResults, prefixes: Sequence[str]) -> dict[str, list[float]]:
    """Return Fig. 2's curves: the noisy mean after each number of `ITERATIONS`."""
    names = [f"{prefix}, {name}" for prefix in prefixes for name in LABELS[2:]]
    return {name: [results.mean(f"{name}, {n}")[0] for n in ITERATIONS] for name in names}
