"""Atoms of one length: class means, exemplars, and windows of a recording's noise context."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils import Tags, check_random_state

from skprim._core.batch import check_batch
from skprim._solvers.convolution import windows
from skprim._utils.arrays import concatenated_ranges
from skprim._utils.checks import check_count
from skprim._utils.kmeans import fit_codebook
from skprim.decomposition._dictionaries.base import (
    Corpus,
    Source,
    WindowDictionary,
    observed_mean,
    unit_rows,
)


class ClassDictionary(WindowDictionary):
    """Atoms that are the mean window around each class, such as a phone or an HMM state.

    A window is centred on each interval, or on each run of frames with one label. `transform`
    returns the activations that `ConvolutiveCoder` finds.

    Parameters
    ----------
    n_lags : int, default=10
        The length of the atoms.
    n_per_class : int, default=1
        More than one clusters each class's windows by k-means on their shapes. A class gets at
        most as many atoms as it has different windows.
    beta_loss, alpha, anchor, max_iter, tol, n_jobs
        As in `ConvolutiveCoder`.
    random_state : int, RandomState or None, default=None
        Seeds the clustering.

    Attributes
    ----------
    atoms_ : list of ndarrays of shape (length, n_features)
        The atoms, at unit L2 norm.
    components_ : ndarray of shape (n_atoms, n_lags, n_features)
        The same atoms in one array.
    lengths_ : ndarray of shape (n_atoms,)
        Each atom's length.
    source_labels_ : ndarray of shape (n_atoms, n_lags, n_classes)
        Each class's share of the labelled frames that went into each lag of each atom.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    atom_classes_ : ndarray of shape (n_atoms,)
        The label in the middle of each atom.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.decomposition import ClassDictionary
    >>> X = np.array([[3.0, 4], [0, 2], [6, 8]])
    >>> ClassDictionary(n_lags=1).fit(X, ["a", "b", "a"]).components_[:, 0]
    array([[0.6, 0.8],
           [0. , 1. ]])
    """

    def __init__(
        self,
        n_lags: int = 10,
        *,
        n_per_class: int = 1,
        beta_loss: str | float = "frobenius",
        alpha: Any = 0.0,
        anchor: str = "center",
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_lags = n_lags
        self.n_per_class = n_per_class
        self.beta_loss = beta_loss
        self.alpha = alpha
        self.anchor = anchor
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _choose_sources(self, corpus: Corpus) -> list[Source]:
        n_lags = check_count(self.n_lags, "n_lags")
        n_clusters = check_count(self.n_per_class, "n_per_class")
        rng = check_random_state(self.random_state)
        sources = []
        for centers in corpus.class_centers():
            cluster = np.zeros(len(centers), int)
            if n_clusters > 1 and len(centers) > 1:
                cluster = _cluster(corpus.spectra(centers, n_lags), n_clusters, rng)
            sources += [Source(centers[cluster == each], n_lags) for each in np.unique(cluster)]
        return sources


def _cluster(spectra: np.ndarray, n_clusters: int, rng: Any) -> np.ndarray:
    filled = np.where(np.isnan(spectra), observed_mean(spectra), spectra)
    # Activations absorb the gain, so only shapes need separate atoms.
    shapes = unit_rows(filled).reshape(len(filled), -1)
    return fit_codebook(shapes, n_clusters, rng).assign(shapes)


class ExemplarDictionary(WindowDictionary):
    """Atoms that are windows sampled from the data.

    With `y`, the classes take turns to give a window centred on one of their frames. Silent
    frames are not drawn. The attributes are those of `ClassDictionary`.

    Parameters
    ----------
    n_components : int, default=500
        The number of atoms. There are fewer if there are fewer frames to draw.
    n_lags : int, default=10
        The length of the atoms.
    beta_loss, alpha, anchor, max_iter, tol, n_jobs
        As in `ConvolutiveCoder`.
    random_state : int, RandomState or None, default=None
        Seeds the sampling.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.decomposition import ExemplarDictionary
    >>> X = np.random.default_rng(0).random((100, 4))
    >>> ExemplarDictionary(20, n_lags=5, random_state=0).fit(X).components_.shape
    (20, 5, 4)
    """

    def __init__(
        self,
        n_components: int = 500,
        n_lags: int = 10,
        *,
        beta_loss: str | float = "frobenius",
        alpha: Any = 0.0,
        anchor: str = "center",
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.n_lags = n_lags
        self.beta_loss = beta_loss
        self.alpha = alpha
        self.anchor = anchor
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _choose_sources(self, corpus: Corpus) -> list[Source]:
        n_atoms = check_count(self.n_components, "n_components")
        n_lags = check_count(self.n_lags, "n_lags")
        labelled = corpus.codes >= 0
        audible = labelled & (np.fmax.reduce(corpus.batch.frames, axis=1) > 0)
        rows = np.flatnonzero(audible if audible.any() else labelled)
        rows = check_random_state(self.random_state).permutation(rows)
        by_class = np.argsort(corpus.codes[rows], kind="stable")
        counts = np.bincount(corpus.codes[rows])
        turn = np.empty(len(rows), int)
        turn[by_class] = concatenated_ranges(np.zeros_like(counts), counts)
        chosen = rows[np.argsort(turn, kind="stable")[:n_atoms]]
        return [Source(center, n_lags) for center in chosen[:, None]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


def context_atoms(contexts: Any, n_atoms: int, n_lags: int) -> np.ndarray:
    """Return evenly spaced windows of a recording's noise, to use as atoms.

    Parameters
    ----------
    contexts : list of arrays of shape (n_frames, n_features)
        Stretches of noise alone, such as what precedes and follows the speech. They may be empty.
        One shorter than an atom gives a single window. Missing values take the channel's mean.
    n_atoms : int
        The most atoms to return. No window is taken twice, and silent ones are left out.
    n_lags : int
        The length of the atoms.

    Returns
    -------
    ndarray of shape (at most n_atoms, n_lags, n_features)
        Atoms of unit L2 norm; none if there is no context.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.decomposition import context_atoms
    >>> context_atoms([np.ones((50, 4)), np.ones((0, 4))], n_atoms=8, n_lags=10).shape
    (8, 10, 4)
    """
    n_atoms, n_lags = check_count(n_atoms, "n_atoms"), check_count(n_lags, "n_lags")
    if len(contexts) == 0 or any(np.ndim(context) != 2 for context in contexts):
        raise ValueError("Pass a list of (n_frames, n_features) arrays; for one array x, pass [x].")
    stretches = [context for context in contexts if len(context)]
    if not stretches:
        return np.empty((0, n_lags, np.shape(contexts[0])[1]), np.asarray(contexts[0]).dtype)
    batch = check_batch(None, stretches, allow_nan=True, non_negative=True)
    starts = concatenated_ranges(batch.offsets[:-1], np.maximum(batch.lengths - n_lags + 1, 1))
    starts = starts[np.linspace(0, len(starts) - 1, min(n_atoms, len(starts))).round().astype(int)]
    atoms = windows(batch.frames, batch.offsets, starts, n_lags, 0)
    missing = np.isnan(atoms)
    if missing.any():
        atoms = np.where(missing, observed_mean(batch.frames), atoms)
    return unit_rows(atoms[atoms.any(axis=(1, 2))])
