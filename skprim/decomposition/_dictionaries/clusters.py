"""Atoms that are k-means centres of each class's windows, with two choices of window."""

from __future__ import annotations

from itertools import cycle
from typing import ClassVar

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from skprim._core.batch import Batch
from skprim._core.typing import Seed
from skprim._utils import checks
from skprim._utils.arrays import observed_mean
from skprim._utils.kmeans import fit_codebook
from skprim.decomposition._dictionaries.base import (
    LabelledFrames,
    Source,
    WindowDictionary,
    unit_rows,
)

_WINDOWS_PER_ATOM = 80  # enough to average; frequent classes would otherwise take all the time


def _cluster(
    corpus: LabelledFrames, centers: np.ndarray, n_lags: int, n_clusters: int, rng: RandomState
) -> list[Source]:
    """Group windows by shape, since activations absorb the gain. Gaps count as the mean window."""
    cells = np.zeros(len(centers), int)
    if n_clusters > 1 and len(centers) > 1:
        spectra = corpus.spectra(centers, n_lags)
        filled = np.where(np.isnan(spectra), observed_mean(spectra), spectra)
        shapes = unit_rows(filled).reshape(len(filled), -1)
        cells = fit_codebook(shapes, n_clusters, rng).assign(shapes)
    return [Source(centers[cells == cell], n_lags) for cell in np.unique(cells)]


def _cluster_class(
    corpus: LabelledFrames, code: int, n_lags: int, n_clusters: int, rng: RandomState
) -> list[Source]:
    """Cluster the windows around a sample of all frames of one class."""
    rows = rng.permutation(np.flatnonzero(corpus.codes == code))
    return _cluster(corpus, rows[: _WINDOWS_PER_ATOM * n_clusters], n_lags, n_clusters, rng)


def class_means(
    batch: Batch, codes: np.ndarray, n_classes: int, n_atoms: int, n_lags: int,
    rng: np.random.Generator,
) -> np.ndarray:  # fmt: skip
    """Return such clusters' means, at the data's scale, with atom `k` from class ``k % n_classes``.

    A class with too few windows repeats its clusters, and one with none takes those of all frames.
    """
    atoms = np.empty((n_atoms, n_lags, batch.frames.shape[1]), batch.frames.dtype)
    random = RandomState(rng.integers(2**31))
    for code in range(n_classes):
        mine = atoms[code::n_classes]
        corpus = LabelledFrames(
            batch, codes if code in codes else np.full_like(codes, code), n_classes
        )
        for atom, source in zip(
            mine, cycle(_cluster_class(corpus, code, n_lags, len(mine), random))
        ):
            atom[:] = observed_mean(corpus.spectra(source.centers, n_lags))
    return atoms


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
    beta_loss, alpha, anchor, max_iter, tol, n_jobs, sparse_output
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

    See Also
    --------
    ClusterDictionary : The same, from windows around every frame.
    VariableLengthDictionary : Atoms of several lengths.

    References
    ----------
    Hurmalainen and Virtanen (2013), "Learning state labels for sparse classification of speech
    with matrix deconvolution".

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.decomposition import ClassDictionary
    >>> X = np.array([[3.0, 4], [0, 2], [6, 8]])
    >>> ClassDictionary(n_lags=1).fit(X, ["a", "b", "a"]).components_[:, 0]
    array([[0.6, 0.8],
           [0. , 1. ]])
    """

    _rules: ClassVar[checks.Rules] = {
        "n_lags": checks.count(),
        "n_per_class": checks.count(),
        "random_state": checks.SEED,
    }

    def __init__(
        self,
        n_lags: int = 10,
        *,
        n_per_class: int = 1,
        beta_loss: str | float = "frobenius",
        alpha: ArrayLike = 0.0,
        anchor: str = "center",
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        sparse_output: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(beta_loss, alpha, anchor, max_iter, tol, n_jobs, sparse_output)
        self.n_lags = n_lags
        self.n_per_class = n_per_class
        self.random_state = random_state

    def _choose_sources(self, corpus: LabelledFrames) -> list[Source]:
        rng = check_random_state(self.random_state)
        return [
            source
            for centers in corpus.class_centers()
            for source in _cluster(corpus, centers, self.n_lags, self.n_per_class, rng)
        ]


class ClusterDictionary(WindowDictionary):
    """Atoms that are k-means centres of the windows around every frame of a class.

    Where `ClassDictionary` takes one window from the middle of each interval, this takes them from
    all of it, so the atoms also cover the ways into and out of a class. The attributes are those
    of `ClassDictionary`.

    Parameters
    ----------
    n_components : int, default=1000
        About this many atoms are shared equally among the classes. A class gets at least one, and
        at most as many as it has different windows.
    n_lags : int, default=7
        The length of the atoms.
    beta_loss, alpha, anchor, max_iter, tol, n_jobs, sparse_output
        As in `ConvolutiveCoder`.
    random_state : int, RandomState or None, default=None
        Seeds the clustering.

    See Also
    --------
    ClassDictionary : The same, from the middle of each interval.
    ConvolutiveNMFSC : Learns on from such clusters.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.decomposition import ClusterDictionary
    >>> X = np.random.default_rng(0).random((100, 4))
    >>> ClusterDictionary(6, n_lags=3).fit(X, ["a"] * 60 + ["b"] * 40).atom_classes_.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """

    _rules: ClassVar[checks.Rules] = {
        "n_components": checks.count(),
        "n_lags": checks.count(),
        "random_state": checks.SEED,
    }

    def __init__(
        self,
        n_components: int = 1000,
        n_lags: int = 7,
        *,
        beta_loss: str | float = "frobenius",
        alpha: ArrayLike = 0.0,
        anchor: str = "center",
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        sparse_output: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(beta_loss, alpha, anchor, max_iter, tol, n_jobs, sparse_output)
        self.n_components = n_components
        self.n_lags = n_lags
        self.random_state = random_state

    def _choose_sources(self, corpus: LabelledFrames) -> list[Source]:
        share = max(1, self.n_components // corpus.n_classes)
        rng = check_random_state(self.random_state)
        return [
            source
            for code in range(corpus.n_classes)
            for source in _cluster_class(corpus, code, self.n_lags, share, rng)
        ]
