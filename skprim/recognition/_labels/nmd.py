"""Label matrices learned by non-negative matrix deconvolution."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skprim._core.batch import check_batch
from skprim._core.sequences import FLOATS
from skprim._core.typing import Frames, Targets
from skprim._solvers.convolution import anchor_lag
from skprim._solvers.labels import FrameTargets, Products, Statistics, compress_rows, learn_labels
from skprim._utils.checks import N_JOBS, Rule, Rules, check_beta, count, one_of, real
from skprim._utils.threads import Threads
from skprim.recognition._labels.base import N_LAGS, LabelMapper, check_targets, label_support


class NMDLabelLearner(LabelMapper):
    """Learn a label matrix for each atom, and turn activations into class likelihoods.

    `fit` holds the activations fixed and minimises the divergence between the frames' targets and
    the convolution of the activations with the label matrices (Hurmalainen and Virtanen, 2013,
    eq. 5). `transform` returns that convolution (eq. 4), which is not normalised.

    Parameters
    ----------
    n_lags : int or array of shape (n_atoms,), default=10
        The length of the label matrices, or of each one. Use the atoms' lengths.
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
    components_ : ndarray of shape (n_atoms, n_lags, n_classes)
        The label matrices. Shorter ones are padded with zeros, as their atoms are.
    classes_ : ndarray of shape (n_classes,)
        The label of each column; for soft targets, the column numbers.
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
    >>> learner.classes_[learner.transform(activations).argmax(axis=1)].tolist()
    ['b', 'a', 'd', 'a']
    """

    _rules: ClassVar[Rules] = {
        "n_lags": N_LAGS,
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
        beta_loss: str | float = "frobenius",
        alpha: float = 0.0,
        max_iter: int = 4,
        tol: float = 0.0,
        anchor: str = "center",
        n_jobs: int | None = None,
    ) -> None:
        self.n_lags = n_lags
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

    def _learn(self, X: Frames, y: Targets, declared: Any, first: bool) -> Self:
        self._check_params()
        beta = check_beta(self.beta_loss)
        dtype = FLOATS if first else self.components_.dtype
        batch = check_batch(self, X, reset=first, dtype=dtype, non_negative=True)
        seen, targets = check_targets(batch, y, type(self).__name__)
        classes = self._merge_classes(seen, targets, declared, first)
        support = label_support(self.n_lags, batch.frames.shape[1], len(classes), self.anchor)
        lag = anchor_lag(self.anchor, support.shape[1])
        if first:
            self._statistics = Statistics(scale=float(batch.frames.max()) or 1.0)
            self._model = (beta, lag, support.shape)
        elif self._model != (beta, lag, support.shape):
            raise ValueError("n_lags, anchor or beta_loss changed between batches. Call fit.")
        elif len(classes) > len(self.classes_):
            self._statistics.widen(classes.searchsorted(self.classes_), len(classes), beta)
        rows = compress_rows(batch.frames, self._statistics.scale)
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
        if len({isinstance(each[0], str) for each in known if len(each)}) > 1:
            raise ValueError("The labels mix strings and numbers. Use one kind in every batch.")
        classes = np.unique(np.concatenate(known))
        targets.codes = np.append(classes.searchsorted(seen), -1)[targets.codes]
        targets.n_classes = len(classes)
        return classes
