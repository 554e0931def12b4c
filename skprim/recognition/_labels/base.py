"""What the three ways to give atoms their labels share."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import Batch, check_batch, is_one_sequence
from skprim._core.segments import Segments
from skprim._core.sequences import FLOATS
from skprim._core.typing import Frames
from skprim._solvers.convolution import anchor_lag, pad_atoms
from skprim._solvers.labels import FrameTargets, convolve_labels
from skprim._utils.checks import ANCHOR, Rule, Rules, count, list_of
from skprim._utils.limits import check_memory
from skprim._utils.sparse import compressed

N_LAGS: Rule = count() | list_of(count())


class LabelMapper(FrameTransformer):
    """Convolves activations with the label matrices in `components_`."""

    _rules: ClassVar[Rules] = {"anchor": ANCHOR}
    anchor: str
    classes_: np.ndarray
    components_: np.ndarray

    def _activations(self, X: Frames, reset: bool = False, dtype: Any = FLOATS) -> Batch:
        """Validate `X`, and return it with sparse frames."""
        batch = check_batch(
            self, X, reset=reset, dtype=dtype, non_negative=True, accept_sparse=True
        )
        H = batch.frames
        return batch if sparse.issparse(H) else replace(batch, frames=compressed(H, H != 0))

    def _likelihoods(self, X: Frames) -> Batch:
        check_is_fitted(self)
        batch, labels = self._activations(X), self.components_
        lag = anchor_lag(self.anchor, labels.shape[1])
        return replace(batch, frames=convolve_labels(batch.frames, labels, batch.offsets, lag))

    def _transform(self, X: Frames) -> Any:
        batch = self._likelihoods(X)
        return batch.wrap(batch.frames)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the classes, as strings."""
        check_is_fitted(self)
        return np.array([str(name) for name in self.classes_], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def label_support(n_lags: Any, n_atoms: int, n_classes: int, anchor: str) -> np.ndarray:
    """Return (n_atoms, longest, 1): 1 on each atom's own lags, placed as atoms are padded."""
    lengths = [n_lags] * n_atoms if np.ndim(n_lags) == 0 else n_lags
    if len(lengths) != n_atoms:
        raise ValueError(
            f"n_lags has {len(lengths)} lengths. Give one number, or one for each of the "
            f"{n_atoms} atoms in X."
        )
    check_memory(
        12.0 * 8 * n_atoms * max(lengths) * n_classes,
        f"Learning {n_atoms} label matrices of {max(lengths)} lags by {n_classes} classes",
        "Use fewer atoms, lags or classes",
    )
    return pad_atoms([np.ones((n, 1)) for n in lengths], anchor)


def check_targets(batch: Batch, y: Any, owner: str) -> tuple[np.ndarray, FrameTargets]:
    """Return the classes and each frame's target, from labels or from rows of class weights."""
    if y is None:
        raise ValueError(
            f"{owner} requires y to be passed, but the target y is None. Give the frames' labels."
        )
    if _holds_tuples(y) or (hasattr(y, "__array__") and not isinstance(y, Segments)):
        y = as_labels(y)
    if isinstance(batch.source, Segments) and _labels_each_frame(batch, y):
        classes, codes = replace(batch, source=batch.source.sequences).frame_labels(y)
        targets = FrameTargets(
            np.where(batch.source.frame_intervals() < 0, -1, codes), len(classes)
        )
    elif is_one_sequence(y) and not _is_table_of_weights(batch, y):
        classes, codes = batch.frame_labels(y)
        per_frame = is_one_sequence(batch.source) or (
            not isinstance(batch.source, Segments) and np.ndim(next(iter(y))) > 0
        )
        targets = FrameTargets(codes, len(classes), per_frame=per_frame)
    else:
        targets = _soft_targets(batch, y)
        classes = np.arange(targets.n_classes)
    if targets.codes.max() < 0:
        raise ValueError("No frame has a label. Give X at least one interval.")
    return classes, targets


def as_labels(y: Any) -> np.ndarray:
    """Return `y` as an array, in which a tuple such as (word, state) stays one label."""
    return np.fromiter(y, object) if _holds_tuples(y) else np.asarray(y)


def _holds_tuples(y: Any) -> bool:
    return isinstance(y, list) and bool(y) and all(isinstance(label, tuple) for label in y)


def _labels_each_frame(batch: Batch, y: Any) -> bool:
    if not isinstance(y, list | tuple) or {np.ndim(each) for each in y} != {1}:
        return False
    lengths = [len(each) for each in y]
    # Rows of class weights would all have one length.
    return lengths == batch.lengths.tolist() or len(set(lengths)) > 1


def _is_table_of_weights(batch: Batch, y: Any) -> bool:
    # With several sequences, a table is a row of frame labels for each.
    one_row_each = isinstance(batch.source, Segments) or is_one_sequence(batch.source)
    return one_row_each and np.ndim(y) == 2 and np.shape(y)[1] > 1


def _soft_targets(batch: Batch, y: Any) -> FrameTargets:
    try:
        soft = check_batch(None, y, dtype=batch.frames.dtype, non_negative=True)
    except ValueError as error:
        raise ValueError(f"y was read as soft targets, which are not valid: {error}") from error
    weights, codes = soft.frames, np.zeros(batch.offsets[-1], np.int64)
    aligned, per_frame = np.array_equal(soft.offsets, batch.offsets), True
    if isinstance(batch.source, Segments):
        intervals = batch.source.frame_intervals()
        codes[intervals < 0] = -1
        if is_one_sequence(y) and len(weights) == len(batch.source):
            weights, aligned, per_frame = weights[intervals], True, False
    if not aligned:
        raise ValueError(
            "The soft targets do not match X. Give each sequence a row of class weights per "
            "frame or, for Segments, give one row per interval."
        )
    return FrameTargets(codes, weights.shape[1], weights, per_frame)
