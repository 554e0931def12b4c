"""Atoms of several lengths, from segments that recur in both spectrum and labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from skprim._utils import checks
from skprim._utils.arrays import observed_mean
from skprim.decomposition._dictionaries.base import (
    LabelledFrames,
    Source,
    WindowDictionary,
    unit_rows,
)

# A window can join an atom while earlier atoms hold at most this share of its frames.
_MAX_TAKEN = 0.5
# The most windows of a class to try as a cluster's centre, so that the cost stays linear.
_MAX_SEEDS = 256


class VariableLengthDictionary(WindowDictionary):
    """Atoms that are the means of recurring segments, each as long as its segments agree.

    Candidates are the windows centred on each interval or run of a label. From the longest length
    to the shortest, and within each class, the window with the most similar others forms an atom
    with them, and their frames are taken out of the search. A class that is mostly left over at
    the end gets an atom of the shortest length. The attributes are those of `ClassDictionary`;
    `components_` and `source_labels_` are padded with zeros to the longest atom.

    Parameters
    ----------
    lengths : sequence of int, default=(36, 32, 28, 24, 20, 16, 12, 8)
        The lengths that atoms may have.
    similarity : float, default=0.8
        How alike two windows must be, from 0 to 1. Higher values give shorter atoms.
    label_weight : float, default=0.5
        Similarity is this share of the fraction of frames with the same label. The rest is the
        cosine between the square roots of the windows, less the corpus's mean.
    min_count : int, default=4
        The fewest windows that make an atom.
    beta_loss, alpha, anchor, max_iter, tol, n_jobs, sparse_output
        As in `ConvolutiveCoder`.

    See Also
    --------
    ClassDictionary : Atoms of one length.

    References
    ----------
    Hurmalainen and Virtanen (2013), "Learning state labels for sparse classification of speech
    with matrix deconvolution".

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.decomposition import VariableLengthDictionary
    >>> long, short = [0, 1, 2, 3, 4], [5, 6, 7]
    >>> y = [long] * 4 + [short] * 4
    >>> X = [np.eye(8)[labels] for labels in y]
    >>> VariableLengthDictionary(lengths=(5, 3)).fit(X, y).lengths_
    array([5, 3])
    """

    _rules: ClassVar[checks.Rules] = {
        "lengths": checks.list_of(checks.count()),
        "similarity": checks.real(most=1),
        "label_weight": checks.real(most=1),
        "min_count": checks.count(),
    }

    def __init__(
        self,
        lengths: Sequence[int] = (36, 32, 28, 24, 20, 16, 12, 8),
        *,
        similarity: float = 0.8,
        label_weight: float = 0.5,
        min_count: int = 4,
        beta_loss: str | float = "frobenius",
        alpha: ArrayLike = 0.0,
        anchor: str = "center",
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        sparse_output: bool = False,
    ) -> None:
        super().__init__(beta_loss, alpha, anchor, max_iter, tol, n_jobs, sparse_output)
        self.lengths = lengths
        self.similarity = similarity
        self.label_weight = label_weight
        self.min_count = min_count

    def _choose_sources(self, corpus: LabelledFrames) -> list[Source]:
        lengths = sorted(set(self.lengths), reverse=True)
        mean = observed_mean(np.sqrt(corpus.batch.frames))
        taken = np.zeros(len(corpus.codes), bool)
        class_centers, sources = corpus.class_centers(), []
        for length in lengths:
            for centers in class_centers:
                rows = corpus.rows(centers, length)
                free = (rows >= 0).all(axis=1) & _mostly_free(rows, taken)
                if free.sum() >= self.min_count:
                    alike = self._alike(corpus, centers[free], length, mean)
                    clusters = self._take_clusters(alike, rows[free], taken)
                    sources += [Source(centers[free][each], length) for each in clusters]
        for centers in class_centers:
            left = centers[~taken[centers]]
            if 2 * len(left) > len(centers):
                sources.append(Source(left, lengths[-1]))
        return sources

    def _alike(
        self, corpus: LabelledFrames, centers: np.ndarray, length: int, mean: np.ndarray
    ) -> np.ndarray:
        """Return (n_seeds, n_windows): whether each window is similar enough to each seed."""
        shapes = np.nan_to_num(np.sqrt(corpus.spectra(centers, length)) - mean)
        shapes = unit_rows(shapes).reshape(len(centers), -1)
        labels = corpus.labels(centers, length)
        seeds = slice(None, None, -(-len(centers) // _MAX_SEEDS))
        agreement = sum(column[seeds, None] == column for column in labels.T) / length
        cosine = shapes[seeds] @ shapes.T
        return self.label_weight * agreement + (1 - self.label_weight) * cosine >= self.similarity

    def _take_clusters(
        self, alike: np.ndarray, rows: np.ndarray, taken: np.ndarray
    ) -> list[np.ndarray]:
        """Return the members of each cluster, largest first, and mark their frames as taken."""
        clusters: list[np.ndarray] = []
        while True:
            members = alike & _mostly_free(rows, taken)
            largest = members[members.sum(axis=1).argmax()]
            if largest.sum() < self.min_count:
                return clusters
            clusters.append(largest)
            taken[rows[largest]] = True


def _mostly_free(rows: np.ndarray, taken: np.ndarray) -> np.ndarray:
    return ~taken[rows[:, rows.shape[1] // 2]] & (taken[rows].mean(axis=1) <= _MAX_TAKEN)
