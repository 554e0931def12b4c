"""The earlier ways to label atoms: from their sources, and by least squares."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, check_array

from skprim._core.batch import Batch
from skprim._core.sequences import FLOATS
from skprim._core.typing import Frames, Targets
from skprim._solvers.convolution import anchor_lag
from skprim._solvers.labels import Products, scaled_rows
from skprim._utils.checks import Rules, real
from skprim._utils.threads import Threads
from skprim.recognition._labels.base import N_LAGS, LabelMapper, check_targets, label_support


class SourceLabelMapper(LabelMapper):
    """Turn activations into class likelihoods with given label matrices.

    Parameters
    ----------
    label_atoms : array of shape (n_atoms, n_lags, n_classes)
        The label matrices, such as a dictionary's `source_labels_`.
    classes : array of shape (n_classes,), default=None
        The label of each column. None numbers them.
    anchor : {"center", "onset"}, default="center"
        Where an activation sits in its atom. Use the factoriser's value.

    Attributes
    ----------
    components_ : ndarray of shape (n_atoms, n_lags, n_classes)
        The label matrices.
    classes_ : ndarray of shape (n_classes,)
        The label of each column.

    See Also
    --------
    skprim.NMDLabelLearner : Learns the label matrices.

    References
    ----------
    A. Hurmalainen and T. Virtanen, "Learning state labels for sparse classification of speech
    with matrix deconvolution", 2013.

    Examples
    --------
    >>> from skprim.recognition import SourceLabelMapper
    >>> SourceLabelMapper([[[1, 0], [0, 1]]], anchor="onset").transform([[2.0], [0.0]])
    array([[2., 0.],
           [0., 2.]])
    """

    def __init__(self, label_atoms: Any, *, classes: Any = None, anchor: str = "center") -> None:
        self.label_atoms = label_atoms
        self.classes = classes
        self.anchor = anchor

    @property
    def components_(self) -> np.ndarray:  # type: ignore[override]
        """The label matrices."""
        labels = check_array(self.label_atoms, allow_nd=True, input_name="label_atoms")
        if labels.ndim != 3:
            raise ValueError(
                f"label_atoms has shape {labels.shape}. Pass (n_atoms, n_lags, n_classes)."
            )
        return labels

    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        """The label of each column."""
        n_classes = self.components_.shape[2]
        if self.classes is not None and len(self.classes) != n_classes:
            raise ValueError(f"Pass {n_classes} classes, one for each column of label_atoms.")
        return np.arange(n_classes) if self.classes is None else np.asarray(self.classes)

    def fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Check `X`. There is nothing to learn."""
        self._check_params()
        self._activations(X, reset=True)
        return self

    def _activations(self, X: Frames, reset: bool = False, dtype: Any = FLOATS) -> Batch:
        batch = super()._activations(X, reset, dtype)
        given, expected = batch.frames.shape[1], len(self.components_)
        if given != expected:
            raise ValueError(
                f"X has {given} features, but SourceLabelMapper is expecting {expected} features "
                "as input. Pass the activations of the labelled atoms alone."
            )
        return batch

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.target_tags.required = False
        return tags


class OLSLabelLearner(LabelMapper):
    """Learn label matrices by least squares, one lag at a time.

    Each lag regresses the targets on the activations delayed by that lag, as if no other lag
    contributed. `transform` averages the lags' predictions, and sets negative ones to zero.

    Parameters
    ----------
    n_lags : int or array of shape (n_atoms,), default=10
        The length of the label matrices, or of each one.
    alpha : float, default=0
        A ridge penalty, relative to the mean atom's sum of squared activations.
    anchor : {"center", "onset"}, default="center"
        Where an activation sits in its atom. Use the factoriser's value.

    Attributes
    ----------
    components_ : ndarray of shape (n_atoms, n_lags, n_classes)
        The regression coefficients over the number of lags. Some are negative.
    classes_ : ndarray of shape (n_classes,)
        The label of each column.

    See Also
    --------
    skprim.NMDLabelLearner : Learns all lags together, and no negative value.

    References
    ----------
    A. Hurmalainen and T. Virtanen, "Learning state labels for sparse classification of speech
    with matrix deconvolution", 2013.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.recognition import OLSLabelLearner
    >>> activations = np.array([[1.0, 0], [0, 0], [0, 1], [0, 0]])
    >>> learner = OLSLabelLearner(2, anchor="onset").fit(activations, ["b", "a", "d", "a"])
    >>> learner.classes_[learner.transform(activations).argmax(axis=1)].tolist()
    ['b', 'a', 'd', 'a']
    """

    _rules: ClassVar[Rules] = {"n_lags": N_LAGS, "alpha": real()}

    def __init__(self, n_lags: Any = 10, *, alpha: float = 0.0, anchor: str = "center") -> None:
        self.n_lags = n_lags
        self.alpha = alpha
        self.anchor = anchor

    def fit(self, X: Frames, y: Targets) -> Self:
        """Learn the label matrices; `X` and `y` are as in `NMDLabelLearner.fit`."""
        self._check_params()
        batch = self._activations(X, reset=True)
        classes, targets = check_targets(batch, y, type(self).__name__)
        support = label_support(self.n_lags, batch.frames.shape[1], len(classes), self.anchor)
        n_lags, scale = support.shape[1], float(batch.frames.data.max(initial=0)) or 1.0
        lag = anchor_lag(self.anchor, n_lags)
        row_starts, atoms, values = rows = scaled_rows(batch.frames, scale)
        with Threads(1) as threads:
            products = Products(rows, batch.offsets, targets, support.shape, lag, threads)
            moments = products.with_targets()
        H = sparse.csr_array((values.astype(np.float64), atoms, row_starts), batch.frames.shape)
        sequence = np.repeat(np.arange(len(batch.lengths)), batch.lengths)
        labelled = np.flatnonzero(targets.codes >= 0)
        labels = np.zeros_like(moments)
        for t in range(n_lags):
            sources = labelled - t + lag
            inside = sources >= batch.offsets[sequence[labelled]]
            inside &= sources < batch.offsets[sequence[labelled] + 1]
            used = np.flatnonzero(support[:, t, 0])
            delayed = H[sources[inside]][:, used]
            gram = (delayed.T @ delayed).toarray()
            gram += self.alpha * gram.diagonal().mean() * np.eye(len(used))
            # The moments carry the activations' rounding, which weaker directions would amplify.
            inverse = np.linalg.pinv(gram, 10 * np.finfo(moments.dtype).eps, hermitian=True)
            labels[used, t] = inverse @ moments[used, t]
        self.components_, self.classes_ = labels / (scale * n_lags), classes
        return self
