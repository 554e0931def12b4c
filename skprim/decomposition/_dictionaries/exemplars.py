"""Atoms that are single windows: of the training data, or of the noise around a recording."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_random_state

from skprim._core.batch import check_batch
from skprim._core.typing import Seed
from skprim._solvers.convolution import windows
from skprim._utils import checks
from skprim._utils.arrays import concatenated_ranges, observed_mean
from skprim.decomposition._dictionaries.base import (
    LabelledFrames,
    Source,
    WindowDictionary,
    unit_rows,
)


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
    beta_loss, alpha, anchor, max_iter, tol, n_jobs, sparse_output
        As in `ConvolutiveCoder`.
    random_state : int, RandomState or None, default=None
        Seeds the sampling.

    See Also
    --------
    ClusterDictionary : Means of similar windows, which classify better.
    context_atoms : Windows of a recording's noise.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.decomposition import ExemplarDictionary
    >>> X = np.random.default_rng(0).random((100, 4))
    >>> ExemplarDictionary(20, n_lags=5, random_state=0).fit(X).components_.shape
    (20, 5, 4)
    """

    _rules: ClassVar[checks.Rules] = {
        "n_components": checks.count(),
        "n_lags": checks.count(),
        "random_state": checks.SEED,
    }

    def __init__(
        self,
        n_components: int = 500,
        n_lags: int = 10,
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
        labelled = corpus.codes >= 0
        audible = labelled & (np.fmax.reduce(corpus.batch.frames, axis=1) > 0)
        rows = np.flatnonzero(audible if audible.any() else labelled)
        rows = check_random_state(self.random_state).permutation(rows)
        by_class = np.argsort(corpus.codes[rows], kind="stable")
        counts = np.bincount(corpus.codes[rows])
        turn = np.empty(len(rows), int)
        turn[by_class] = concatenated_ranges(np.zeros_like(counts), counts)
        chosen = rows[np.argsort(turn, kind="stable")[: self.n_components]]
        return [Source(center, self.n_lags) for center in chosen[:, None]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


def context_atoms(contexts: Sequence[np.ndarray], n_atoms: int, n_lags: int) -> np.ndarray:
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
    checks.count().check(n_atoms, "n_atoms")
    checks.count().check(n_lags, "n_lags")
    if len(contexts) == 0 or any(np.ndim(each) != 2 for each in contexts):
        raise ValueError("Pass a list of (n_frames, n_features) arrays; for one array x, pass [x].")
    stretches = [each for each in contexts if len(each)]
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
