"""A small codebook that keeps what frames say about another variable."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import Batch, check_batch
from skprim._core.segments import Segments
from skprim._core.typing import Frames, Seed, Targets
from skprim._utils.checks import NONE, SEED, Rules, count, one_of, real
from skprim._utils.kmeans import Codebook, contingency, fit_codebook
from skprim.features._bottleneck import (
    agglomerative_information_bottleneck,
    check_tree_memory,
    cut_tree,
)
from skprim.features._intervals import split_classes
from skprim.features._soft_codes import soft_codes

# With fewer frames in a cell, its counts are noise, and the merges fit that noise.
_MIN_FRAMES_PER_CELL = 50
_SPREAD_FRAMES = 4096  # enough to measure a mean distance


class AIBQuantizer(ClassNamePrefixFeaturesOutMixin, FrameTransformer):
    """Replace each frame by a code, chosen by the agglomerative information bottleneck.

    k-means cuts the space of frames into fine cells. These are merged so as to keep the most
    information about a relevance variable: other frames, such as acoustic features, or the labels.
    `transform` needs neither, and gives one column of integers. A frame with missing channels is
    coded from the others, and a wholly missing frame gets -1.

    With `softness`, it gives each frame's weights over the codes, as a sparse array with a column
    per code. A row has up to eight weights, which sum to 1; that of a missing frame is empty.

    Parameters
    ----------
    n_clusters : int, default=32
        The number of codes, or fewer if there are fewer distinct frames. `fit` keeps the whole
        tree, so ``set_params(n_clusters=...)`` takes effect without refitting.
    softness : float, default=0
        0 gives a frame the code of its nearest cell. Otherwise each cell adds to its code the
        weight ``exp(-squared distance / (softness * spread))``, where `spread` is the training
        frames' mean squared distance from their nearest cell. 0.3 suits likelihoods. A new value
        needs no fit.
    metric : {"euclidean", "hellinger"}, default="euclidean"
        "hellinger" compares the square roots of frames scaled to sum to 1, which suits
        likelihoods. The frames must then be non-negative.
    n_parts : int, default=1
        Where the labels are the relevance variable, this many equal parts of each interval (or run
        of one label) count as different labels.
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
        The centres of the cells that hold training frames; for "hellinger", of their roots.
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
    _rules: ClassVar[Rules] = {
        "n_clusters": count(),
        "softness": real(),
        "metric": one_of("euclidean", "hellinger"),
        "n_parts": count(),
        "n_cells": NONE | count(),
        "n_relevance_cells": count(),
        "random_state": SEED,
    }

    def __init__(
        self,
        n_clusters: int = 32,
        *,
        softness: float = 0.0,
        metric: str = "euclidean",
        n_parts: int = 1,
        n_cells: int | None = None,
        n_relevance_cells: int = 128,
        random_state: Seed = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.softness = softness
        self.metric = metric
        self.n_parts = n_parts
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
        self._rooted = self.metric == "hellinger"
        batch = self._points(X, reset=True)
        usual = max(2 * self.n_clusters, min(1024, len(batch.frames) // _MIN_FRAMES_PER_CELL))
        n_cells = count(self.n_clusters).check(self.n_cells or usual, "n_cells")
        remedy = "Lower n_cells, n_clusters, n_parts or n_relevance_cells"
        check_tree_memory(n_cells, self.n_relevance_cells, remedy)
        random = check_random_state(self.random_state)
        targets = self._targets(batch, y, relevance, random)
        check_tree_memory(n_cells, targets.max() + 1, remedy)
        known = (targets >= 0) & ~np.isnan(batch.frames).all(axis=1)
        frames = batch.frames if known.all() else batch.frames[known]
        codebook = fit_codebook(frames, n_cells, random)
        cells = codebook.assign(frames)
        joint = contingency(cells, targets[known])
        some = slice(None, None, len(frames) // _SPREAD_FRAMES + 1)
        errors = (frames[some] - codebook.centres[cells[some]]) / codebook.scale
        self._spread = float(np.nansum(errors**2, axis=1).mean())
        used = np.flatnonzero(joint.any(axis=1))
        self._codebook = Codebook(codebook.unit_centres[used], codebook.mean, codebook.scale)
        self.cell_centers_ = self._codebook.centres
        self.children_, self.information_ = agglomerative_information_bottleneck(joint[used])
        return self

    def _points(self, X: Frames, reset: bool) -> Batch:
        """Return the frames as points whose Euclidean distances are those of the metric."""
        batch = check_batch(self, X, reset=reset, allow_nan=True, non_negative=self._rooted)
        if not self._rooted:
            return batch
        totals = np.fmax(batch.frames, 0).sum(axis=1, keepdims=True)
        shares = batch.frames / np.where(totals > 0, totals, 1)
        return replace(batch, frames=np.sqrt(shares, out=shares))

    def _targets(self, batch: Batch, y: Any, relevance: Any, random: Any) -> np.ndarray:
        """Return the relevance variable as a code per frame, -1 where it is unknown."""
        if relevance is None:
            if y is None:
                raise ValueError(
                    "AIBQuantizer requires y to be passed, but the target y is None. "
                    "Pass labels, or aligned features as relevance."
                )
            return split_classes(batch, batch.frame_labels(y)[1], self.n_parts)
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

    @property
    def _n_features_out(self) -> int:
        return min(self.n_clusters, len(self.cell_centers_)) if self.softness else 1

    def _transform(self, X: Frames) -> Any:
        labels, batch = self.cell_labels_, self._points(X, reset=False)
        if self.softness:
            temperature = self.softness * self._spread
            return batch.wrap(soft_codes(batch.frames, self._codebook, labels, temperature))
        return batch.wrap(np.append(labels, -1)[self._codebook.assign(batch.frames), None])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.positive_only = self.metric == "hellinger"
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags
