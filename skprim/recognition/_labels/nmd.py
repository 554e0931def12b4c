"""Label matrices learned by non-negative matrix deconvolution."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skprim._core.batch import Batch, is_one_sequence
from skprim._core.segments import Segments
from skprim._core.sequences import FLOATS
from skprim._core.typing import Frames, Targets
from skprim._solvers.convolution import anchor_lag
from skprim._solvers.labels import FrameTargets, Products, Statistics, learn_labels, scaled_rows
from skprim._utils.checks import N_JOBS, Rule, Rules, check_beta, count, one_of, real
from skprim._utils.threads import Threads
from skprim.features._intervals import split_classes
from skprim.features._splits import SplitWatcher
from skprim.recognition._labels.base import (
    N_LAGS,
    LabelMapper,
    as_labels,
    check_targets,
    label_support,
)
from skprim.recognition._labels.votes import classify_frames, classify_intervals


class NMDLabelLearner(SplitWatcher, LabelMapper):
    """Learn a label matrix for each atom, and turn activations into class likelihoods.

    `fit` holds the activations fixed and minimises the divergence between the frames' targets and
    the convolution of the activations with the label matrices (Hurmalainen and Virtanen, 2013,
    eq. 5). `transform` returns that convolution (eq. 4), which is not normalised, and `predict`
    the likeliest classes. The activations may be sparse.

    Parameters
    ----------
    n_lags : int or array of shape (n_atoms,), default=10
        The length of the label matrices, or of each one. The paper uses the atoms' lengths; a few
        more lags let an atom speak for its neighbours too.
    n_parts : int, default=1
        Each class gets this many columns, side by side, for equal parts of its intervals (or of
        its runs of frames): with 3, its onset, middle and end.
    power : float, default=1
        The activations are first raised to this power, from 0.1 to 1. Under 1, weak ones count
        for more.
    beta_loss : {"frobenius", "kullback-leibler"}, default="frobenius"
        The divergence.
    alpha : float, default=0
        Adds ``alpha / 2 * energy * sum(components_ ** 2)`` to the loss, where `energy` is the mean
        atom's sum of squared activations. It so means the same at any scale and corpus size.
    max_iter : int, default=4
        The number of multiplicative updates. With ``alpha=0``, stopping early is what
        prevents overfitting.
    tol : float, default=0
        Stop when an update changes the label matrices by less than this fraction.
    anchor : {"center", "onset"}, default="center"
        Where an activation sits in its atom. Use the factoriser's value.
    n_jobs : int, default=None
        The number of threads for learning. None uses every core.

    Attributes
    ----------
    components_ : ndarray of shape (n_atoms, n_lags, n_classes * n_parts)
        The label matrices. Shorter ones are padded with zeros, as their atoms are.
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns; for soft targets, the column numbers.
    n_iter_ : int
        The number of updates in the last call.

    See Also
    --------
    skprim.recognition.OLSLabelLearner : Learns them by least squares.
    skprim.recognition.SourceLabelMapper : Uses given label matrices.

    References
    ----------
    A. Hurmalainen and T. Virtanen, "Learning state labels for sparse classification of speech
    with matrix deconvolution", 2013.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim import NMDLabelLearner
    >>> activations = np.array([[1.0, 0], [0, 0], [0, 1], [0, 0]])
    >>> learner = NMDLabelLearner(2, anchor="onset").fit(activations, ["b", "a", "d", "a"])
    >>> learner.predict(activations).tolist()
    ['b', 'a', 'd', 'a']
    """

    _rules: ClassVar[Rules] = {
        "n_lags": N_LAGS,
        "n_parts": count(),
        "power": real(0.1, 1),
        "beta_loss": one_of("frobenius", "kullback-leibler") | Rule("1 or 2", (1, 2).__contains__),
        "alpha": real(),
        "max_iter": count(),
        "tol": real(),
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        n_lags: Any = 10,
        *,
        n_parts: int = 1,
        power: float = 1.0,
        beta_loss: str | float = "frobenius",
        alpha: float = 0.0,
        max_iter: int = 4,
        tol: float = 0.0,
        anchor: str = "center",
        n_jobs: int | None = None,
    ) -> None:
        self.n_lags = n_lags
        self.n_parts = n_parts
        self.power = power
        self.beta_loss = beta_loss
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.anchor = anchor
        self.n_jobs = n_jobs

    def fit(self, X: Frames, y: Targets) -> Self:
        """Learn the label matrices.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_atoms), list of such arrays, or 3-D array
            The activations.
        y : array-like
            Labels of any type: one per interval of `Segments`, per frame, or per sequence.
            Or soft targets: a row of non-negative class weights per frame or per interval.
            Frames outside the intervals of `Segments` are left out of the loss.
        """
        return self._learn(X, y, None, first=True)

    def partial_fit(self, X: Frames, y: Targets, classes: Any = None) -> Self:
        """Add a batch of sequences to those seen so far, in constant memory.

        Parameters
        ----------
        X, y
            As in `fit`.
        classes : array-like, default=None
            Classes to give a column although they have not occurred yet. Any other class gets
            its column when it first occurs.
        """
        return self._learn(X, y, classes, first=not hasattr(self, "components_"))

    def predict(self, X: Frames) -> Any:
        """Return the likeliest class of each interval, sequence or frame.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_atoms), list of such arrays, or 3-D array
            The activations.

        Returns
        -------
        ndarray, or list of ndarrays
            A label per interval of `Segments`, and per frame of one sequence. Several sequences
            get a label each or, if `fit` had labels per frame, an array of frame labels each.
        """
        batch = self._likelihoods(X)
        if is_one_sequence(X) or (self._labelled_frames and not isinstance(X, Segments)):
            labels = self.classes_[classify_frames(batch, self._n_parts)]
            return labels if is_one_sequence(X) else batch.split(labels)
        self._warn_of_split(X)
        return self.classes_[classify_intervals(batch, self._n_parts)]

    def score(self, X: Frames, y: Targets) -> float:
        """Return the accuracy on the intervals, sequences or frames that `y` labels."""
        batch = self._likelihoods(X)
        classes, targets = check_targets(batch, y, type(self).__name__)
        if targets.soft is not None:
            raise ValueError("Accuracy needs labels. Pass the likeliest class of the soft targets.")
        _check_one_kind(classes, self.classes_)
        if targets.per_frame:
            known = targets.codes >= 0
            truth = classes[targets.codes[known]]
            found = classify_frames(batch, self._n_parts)[known]
        else:
            self._warn_of_split(X)
            truth, found = as_labels(y).ravel(), classify_intervals(batch, self._n_parts)
        return float(np.mean(self.classes_[found] == truth))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the classes as strings, each followed by ``_0``, ``_1``, ... if it has parts."""
        names = super().get_feature_names_out(input_features)
        parts = [f"_{part}" for part in range(self._n_parts)] if self._n_parts > 1 else [""]
        return np.array([name + part for name in names for part in parts], dtype=object)

    @property
    def _n_parts(self) -> int:
        return self.components_.shape[2] // len(self.classes_)

    def _activations(self, X: Frames, reset: bool = False, dtype: Any = FLOATS) -> Batch:
        batch = super()._activations(X, reset, dtype)
        if self.power == 1:
            return batch
        H = batch.frames.copy()
        H.sum_duplicates()
        H.data **= self.power
        return replace(batch, frames=H)

    def _learn(self, X: Frames, y: Targets, declared: Any, first: bool) -> Self:
        self._check_params()
        beta = check_beta(self.beta_loss)
        dtype = FLOATS if first else self.components_.dtype
        batch = self._activations(X, first, dtype)
        seen, targets = check_targets(batch, y, type(self).__name__)
        classes = self._merge_classes(seen, targets, declared, first)
        n_parts = self.n_parts
        if n_parts > 1 and targets.soft is not None:
            raise ValueError("n_parts needs labels. Give soft targets a column for each part.")
        targets.codes = split_classes(batch, targets.codes, n_parts)
        targets.n_classes = len(classes) * n_parts
        support = label_support(self.n_lags, batch.frames.shape[1], targets.n_classes, self.anchor)
        lag = anchor_lag(self.anchor, support.shape[1])
        model = (beta, lag, support.shape, n_parts, self.power)
        if first:
            self._statistics = Statistics(scale=float(batch.frames.data.max(initial=0)) or 1.0)
            self._model, self._labelled_frames = model, targets.per_frame
        elif self._model != model:
            raise ValueError(
                "n_lags, n_parts, power, anchor or beta_loss changed between batches. Call fit."
            )
        elif len(classes) > len(self.classes_):
            columns = classes.searchsorted(self.classes_)[:, None] * n_parts + np.arange(n_parts)
            self._statistics.widen(columns.ravel(), targets.n_classes, beta)
        self._note_intervals(X)
        rows = scaled_rows(batch.frames, self._statistics.scale)
        with Threads(self.n_jobs) as threads:
            products = Products(rows, batch.offsets, targets, support.shape, lag, threads)
            self.components_, self.n_iter_, converged = learn_labels(
                products, self._statistics, support, beta, self.alpha, self.max_iter, self.tol
            )
        self.classes_ = classes
        if self.tol and not converged:
            message = f"The labels still changed after {self.max_iter} updates. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _merge_classes(
        self, seen: np.ndarray, targets: FrameTargets, declared: Any, first: bool
    ) -> np.ndarray:
        """Return all classes so far, and make `targets` index them."""
        if targets.soft is not None:
            if not first and len(self.classes_) != len(seen):
                raise ValueError(
                    f"The soft targets have {len(seen)} columns. Pass {len(self.classes_)}, "
                    "one for each of classes_."
                )
            return seen if first else self.classes_
        known = [seen] if first else [self.classes_, seen]
        if declared is not None:
            known.append(np.asarray(declared))
        _check_one_kind(*known)
        classes = np.unique(np.concatenate(known))
        targets.codes = np.append(classes.searchsorted(seen), -1)[targets.codes]
        return classes


def _check_one_kind(*labels: np.ndarray) -> None:
    if len({isinstance(each[0], str) for each in labels if len(each)}) > 1:
        raise ValueError("The labels mix strings and numbers. Use one kind in every call.")
