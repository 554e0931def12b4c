"""Recognisers of words in noise. Each takes mel spectrograms and transcripts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from skprim._core.typing import Seed
from skprim._utils.checks import one_of
from skprim.decomposition import ClassDictionary, VariableLengthDictionary
from skprim.features import CepstralTransformer
from skprim.recognition import (
    GaussianHMMRecognizer,
    Grammar,
    HybridRecognizer,
    NMDLabelLearner,
    OLSLabelLearner,
    SparseRecognizer,
    SpeechSeparator,
)
from skprim.recognition._hybrid.recognizer import quick_separator

ATOMS = ("fixed", "variable")
LABELS = ("source", "OLS", "NMD/KL", "NMD/Euclidean")


def baseline_recognizer(grammar: Grammar | None = None) -> Pipeline:
    """Return the conventional baseline: a Gaussian HMM on cepstra, with no model of noise.

    Examples
    --------
    >>> from skprim.recipes.words import baseline_recognizer
    >>> list(baseline_recognizer().named_steps)
    ['cepstraltransformer', 'gaussianhmmrecognizer']
    """
    return make_pipeline(CepstralTransformer(mask_pauses=True), GaussianHMMRecognizer(grammar))


def paper_labeler(labels: str, *, n_jobs: int | None = None) -> Any:
    """Return the `labeler` of `SparseRecognizer` for one row of the paper's tables."""
    return {
        "source": "source",
        "OLS": OLSLabelLearner(),
        "NMD/KL": NMDLabelLearner(beta_loss="kullback-leibler", n_jobs=n_jobs),
        "NMD/Euclidean": NMDLabelLearner(n_jobs=n_jobs),
    }[one_of(*LABELS).check(labels, "labels")]


def paper_recognizer(
    grammar: Grammar | None = None,
    *,
    atoms: str = "fixed",
    labels: str = "NMD/Euclidean",
    n_jobs: int | None = None,
) -> SparseRecognizer:
    """Return the sparse classifier of Hurmalainen and Virtanen (2013).

    Parameters
    ----------
    grammar : Grammar, default=None
        None is `grid_grammar`.
    atoms : {"fixed", "variable"}, default="fixed"
        An atom of 25 frames for each state (Table 1), or recurring segments (Table 2).
    labels : {"source", "OLS", "NMD/KL", "NMD/Euclidean"}, default="NMD/Euclidean"
        How atoms get their labels.
    n_jobs : int, default=None
        The number of threads. None is every core.

    Examples
    --------
    >>> from skprim.recipes.words import paper_recognizer
    >>> paper_recognizer().get_params()["separator__dictionary__n_lags"]
    25
    """
    separator = SpeechSeparator(ClassDictionary(25))
    if one_of(*ATOMS).check(atoms, "atoms") == "variable":
        separator = SpeechSeparator(
            VariableLengthDictionary(), atom_power=0.5, alpha=0.06, noise_alpha=0.048
        )
    return SparseRecognizer(
        grammar,
        separator=separator.set_params(n_jobs=n_jobs),
        labeler=paper_labeler(labels, n_jobs=n_jobs),
    )


def best_recognizer(
    grammar: Grammar | None = None,
    *,
    noise: Sequence[np.ndarray] | None = None,
    n_jobs: int | None = None,
    random_state: Seed = 0,
) -> HybridRecognizer:
    """Return the most accurate recogniser in noise.

    Parameters
    ----------
    grammar : Grammar, default=None
        None is `grid_grammar`.
    noise : list of arrays of shape (n_frames, n_features), default=None
        Clips to train with, as `load_noise` returns them. None trains on simulated noise alone.
    n_jobs : int, default=None
        The number of threads that factorise. None is every core.
    random_state : int, RandomState or None, default=0
        Seeds the noisy copies and the network.

    Examples
    --------
    >>> from skprim.recipes.words import best_recognizer
    >>> best_recognizer().get_params()["separator__dictionary__n_lags"]
    17
    """
    separator = quick_separator(n_jobs)
    return HybridRecognizer(grammar, noise=noise, separator=separator, random_state=random_state)
