"""A small codebook that keeps what frames say about another variable."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import Batch, check_batch
from skprim._core.segments import Segments
from skprim._core.typing import Frames, Seed, Targets
from skprim._utils.checks import NONE, SEED, Rules, count
from skprim._utils.kmeans import Codebook, contingency, fit_codebook
from skprim.features._bottleneck import (
    agglomerative_information_bottleneck,
    check_tree_memory,
    cut_tree,
)

# With fewer frames in a cell, its counts are noise, and the merges fit that noise.
_MIN_FRAMES_PER_CELL = 50


class AIBQuantizer(ClassNamePrefixFeaturesOutMixin, FrameTransformer):
    """Replace each frame by a code, chosen by the agglomerative information bottleneck.

    k-means cuts the space of frames into fine cells. These are merged so as to keep the most
    information about a relevance variable: other frames, such as acoustic features, or the labels.
    `transform` needs neither, and gives one column of integers. A frame with missing channels is
    coded from the others, and a wholly missing frame gets -1.

    Parameters
    ----------
    n_clusters : int, default=32
        The number of codes, or fewer if there are fewer distinct frames. `fit` keeps the whole
        tree, so ``set_params(n_clusters=...)`` takes effect without refitting.
    n_cells : int, default=None
        The number of k-means cells. None is one per 50 frames, at most 1024, and at least twice
        `n_clusters`.
    n_relevance_cells : int, default=128
        The number of k-means cells that make `relevance` discrete.
    random_state : int, RandomState or None, default=0
        Seeds k-means.

    Attributes
    ----------
    cell_centers_ : ndarray of shape (n_cells, n_features)
        The centres of the cells that hold training frames.
    children_ : ndarray of shape (n_cells - 1, 2)
        The merges, as in `agglomerative_information_bottleneck`.
    information_ : ndarray of shape (n_cells,)
        Nats left after 0, 1, ... merges: ``information_[-k]`` is for ``k`` codes.
    cell_labels_ : ndarray of shape (n_cells,)
        The code of each cell.

    See Also
    --------
    HACTransformer : Counts the codes of each interval.
    agglomerative_information_bottleneck : The merges, for a table of counts.

    References
    ----------
    N. Slonim and N. Tishby, "Agglomerative information bottleneck", Advances in Neural
    Information Processing Systems 12, 1999.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim import AIBQuantizer
    >>> X = np.array([[0.0], [1.0], [2.0], [3.0]])
    >>> codes = AIBQuantizer(n_clusters=2).fit_transform(X, ["a", "b", "b", "a"]).ravel()
    >>> (codes == codes[0]).tolist()
    [True, False, False, True]
    """

    __metadata_request__fit: ClassVar = {"relevance": True}
    _n_features_out = 1
    _rules: ClassVar[Rules] = {
        "n_clusters": count(),
        "n_cells": NONE | count(),
        "n_relevance_cells": count(),
        "random_state": SEED,
    }

    def __init__(
        self,
        n_clusters: int = 32,
        *,
        n_cells: int | None = None,
        n_relevance_cells: int = 128,
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_cells = n_cells
        self.n_relevance_cells = n_relevance_cells
        self.random_state = random_state

    def fit(self, X: Frames, y: Targets | None = None, relevance: Frames | None = None) -> Self:
        """Find the cells and the tree of their merges.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            The sequences.
        y : array, default=None
            The labels, which are the relevance variable if `relevance` is None.
        relevance : same kind as `X`, default=None
            Features aligned with `X` frame by frame, such as ``X.with_frames(mfcc)``.
        """
        self._check_params()
        batch = check_batch(self, X, reset=True, allow_nan=True)
        usual = max(2 * self.n_clusters, min(1024, len(batch.frames) // _MIN_FRAMES_PER_CELL))
        n_cells = count(self.n_clusters).check(self.n_cells or usual, "n_cells")
        check_tree_memory(
            n_cells, self.n_relevance_cells, "Lower n_cells, n_clusters or n_relevance_cells"
        )
        random = check_random_state(self.random_state)
        targets = self._targets(batch, y, relevance, random)
        known = (targets >= 0) & ~np.isnan(batch.frames).all(axis=1)
        frames = batch.frames if known.all() else batch.frames[known]
        codebook = fit_codebook(frames, n_cells, random)
        joint = contingency(codebook.assign(frames), targets[known])
        used = np.flatnonzero(joint.any(axis=1))
        self._codebook = Codebook(codebook.unit_centres[used], codebook.mean, codebook.scale)
        self.cell_centers_ = self._codebook.centres
        self.children_, self.information_ = agglomerative_information_bottleneck(joint[used])
        return self

    def _targets(self, batch: Batch, y: Any, relevance: Any, random: Any) -> np.ndarray:
        """Return the relevance variable as a code per frame, -1 where it is unknown."""
        if relevance is None:
            if y is None:
                raise ValueError(
                    "AIBQuantizer requires y to be passed, but the target y is None. "
                    "Pass labels, or aligned features as relevance."
                )
            return batch.frame_labels(y)[1]
        side = check_batch(None, relevance, allow_nan=True)
        aligned = np.array_equal(side.offsets, batch.offsets)
        if isinstance(relevance, Segments) and isinstance(batch.source, Segments):
            aligned &= np.array_equal(relevance.sequence_ids, batch.source.sequence_ids)
        if not aligned:
            raise ValueError(
                "relevance does not match X frame by frame. Give it the same sequences at the "
                "same rate; X.with_frames(features) also keeps them aligned in folds."
            )
        return fit_codebook(side.frames, self.n_relevance_cells, random).assign(side.frames)

    @property
    def cell_labels_(self) -> np.ndarray:
        """The code of each cell, for the present `n_clusters`."""
        check_is_fitted(self)
        self._check_params()
        return cut_tree(self.children_, self.n_clusters)

    def _transform(self, X: Frames) -> Any:
        codes = np.append(self.cell_labels_, -1)
        batch = check_batch(self, X, allow_nan=True)
        return batch.wrap(codes[self._codebook.assign(batch.frames), None])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags
