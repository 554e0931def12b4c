"""Many atoms for each class, from all of its frames."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from skprim._utils.checks import check_count
from skprim._utils.kmeans import fit_codebook
from skprim.decomposition._dictionaries.base import Corpus, Source, WindowDictionary, unit_rows

_WINDOWS_PER_ATOM = 80  # enough to average; frequent classes would otherwise take all the time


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
    beta_loss, alpha, anchor, max_iter, tol, n_jobs
        As in `ConvolutiveCoder`.
    random_state : int, RandomState or None, default=None
        Seeds the clustering.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.decomposition import ClusterDictionary
    >>> X = np.random.default_rng(0).random((100, 4))
    >>> ClusterDictionary(6, n_lags=3).fit(X, ["a"] * 60 + ["b"] * 40).atom_classes_.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """

    def __init__(
        self,
        n_components: int = 1000,
        n_lags: int = 7,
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
        n_lags = check_count(self.n_lags, "n_lags")
        share = max(1, check_count(self.n_components, "n_components") // corpus.n_classes)
        random = check_random_state(self.random_state)
        sources = []
        for code in np.unique(corpus.codes[corpus.codes >= 0]):
            rows = random.permutation(np.flatnonzero(corpus.codes == code))
            rows = rows[: _WINDOWS_PER_ATOM * share]
            # Activations absorb the gain, so only shapes need separate atoms.
            shapes = unit_rows(np.nan_to_num(corpus.spectra(rows, n_lags)).reshape(len(rows), -1))
            cells = fit_codebook(shapes, share, random).assign(shapes)
            sources += [Source(rows[cells == cell], n_lags) for cell in np.unique(cells)]
        return sources
