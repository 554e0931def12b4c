"""Convolutive NMF with a sparseness constraint and label rows."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Memory
from numpy.typing import ArrayLike

from skprim._core.batch import Batch
from skprim._core.typing import Atoms, Frames, Seed, Targets
from skprim._solvers.fitting import Fit
from skprim._solvers.hoyer import HoyerFit, LabelRows, encode
from skprim._solvers.hoyer.classes import ClassFit
from skprim._solvers.problem import Objective, Problem
from skprim._solvers.starts import sample_atoms, unit_atoms
from skprim._utils import checks
from skprim._utils.cache import remembered, remembered_fit, settings
from skprim.decomposition._dictionaries.clusters import class_means
from skprim.decomposition._learner import Learner


class ConvolutiveNMFSC(Learner):
    """Convolutive NMF with sparseness constraints (Ramanarayanan et al., 2013, eq. 2-4).

    Minimises the squared error while each atom's activations have, in each sequence, a given
    Hoyer sparseness. NaN marks a missing value.

    Labels, if given to `fit`, tie each atom to a class; `transform` never uses any. Atoms then
    start as k-means centres of their class's windows. With fewer than two for each class, they are
    fitted together with the paper's label rows. With two or more, they make one pass over the data
    in 12 iterations, and pay for every activation on a frame of another class.

    Parameters
    ----------
    n_components : int, default=None
        The number of atoms. None is one per class, or without labels one per channel. Atom `k`
        belongs to ``classes_[k % n_classes]``.
    n_lags : int, default=10
        The length of an atom, in frames.
    sparseness : float, default=0.65
        From 0, all activations equal, to 1, a single one per atom and sequence.
    label_weight : float, default=1.0
        0 ignores the labels. Label rows are this multiple of the data's largest value, so 1 is the
        paper's model for data scaled to [0, 1]. With several atoms for each class, the L1 weight on
        another class's frames is this multiple of a typical window's norm.
    alpha : float, default=0.0
        The weight of an L1 penalty, as in `ConvolutiveNMF`. Without it, every atom is active in
        every sequence. With it, an atom that a sequence does not need is zero throughout, and the
        others keep their sparseness. Use it with hundreds of atoms; about a tenth of a window's
        norm suits speech. Label rows fix the activations' size, so beside them only `transform`
        applies it.
    init : array of shape (n_components, n_lags, n_features), default=None
        Atoms to start from. They keep their order, and are not re-centred. None starts from
        windows of the data.
    n_init : int or "auto", default="auto"
        The number of starts. They race, and the worse half is dropped every few iterations. "auto"
        takes up to four for a few small atoms, and one if `tol` is 0 or the start is given.
    warm_start : bool, default=False
        Whether `fit` starts from the atoms of the last fit.
    anchor : {"center", "onset"}, default="center"
        Whether an activation marks the middle of its atom or, as in the papers, its first frame.
    max_iter : int, default=1000
        The most iterations of each fit in `history_`, and per sequence in `transform`.
    tol : float, default=1e-3
        Stop when an iteration lowers the error by less than this fraction of the data's own spread
        about the channels' means. 0 never stops early.
    n_jobs : int, default=None
        The number of threads. None is every core, or a joblib worker's share. Results are the same.
    random_state : int, RandomState or None, default=None
        Seeds the starts.
    verbose : bool, default=None
        Whether to report progress on standard error. None does so for long fits on a terminal.
    callback : callable, default=None
        Called after each iteration with a copy of the model as it then stands. If it returns
        True, the fit stops.
    sparse_output : bool, default=False
        Whether `transform` returns CSR arrays. The activations of a corpus are then never all
        held dense, which suits many atoms with a penalty.
    memory : str, joblib.Memory or None, default=None
        A cache for `transform`, and for `fit` with an integer `random_state`. With it, a grid over
        later steps never repeats the factorisation.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_lags, n_features)
        The atoms, of unit norm unless label rows fix their scale. Without labels they are in order
        of explained variance.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        As in `ConvolutiveNMF`.
    reconstruction_err_ : float
        ``sqrt(2 * loss)`` on the training data, without penalties or label rows.
    n_iter_ : int
        The iterations of all the fits in `history_`, and of `partial_fit` since.
    history_ : list of dict
        Each fit that ran: its "name", "n_frames", "n_iter", "error" on those frames, and whether it
        was "kept", that is, led to the atoms.
    n_components_ : int
        The number of atoms.
    classes_ : ndarray of shape (n_classes,), or None
        The labels that were used.

    See Also
    --------
    ConvolutiveNMF : Penalties in place of the constraint, and other losses.
    skprim.decomposition.ClusterDictionary : The class-wise clusters alone.

    References
    ----------
    Ramanarayanan, Van Segbroeck and Narayanan (2013), "On the nature of data-driven primitive
    representations of speech articulation".

    Examples
    --------
    >>> import numpy as np
    >>> from skprim import ConvolutiveNMFSC
    >>> X = np.random.default_rng(0).random((100, 4))
    >>> H = ConvolutiveNMFSC(3, 5, sparseness=0.5, random_state=0).fit_transform(X)
    >>> ((10 - H.sum(axis=0) / np.linalg.norm(H, axis=0)) / 9).round(3)
    array([0.5, 0.5, 0.5])
    """

    _rules: ClassVar[checks.Rules] = {
        "sparseness": checks.real(most=1),
        "label_weight": checks.real(),
        "alpha": checks.real(),
    }

    def __init__(
        self,
        n_components: int | None = None,
        n_lags: int = 10,
        sparseness: float = 0.65,
        label_weight: float = 1.0,
        *,
        alpha: float = 0.0,
        init: Atoms | None = None,
        n_init: int | str = "auto",
        warm_start: bool = False,
        anchor: str = "center",
        max_iter: int = 1000,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | None = None,
        callback: Callable[[Any], bool | None] | None = None,
        sparse_output: bool = False,
        memory: Memory | str | None = None,
    ) -> None:
        super().__init__(
            n_components, n_lags, init, n_init, warm_start, anchor, max_iter, tol, n_jobs,
            random_state, verbose, callback, sparse_output,
        )  # fmt: skip
        self.sparseness = sparseness
        self.label_weight = label_weight
        self.alpha = alpha
        self.memory = memory

    def fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Learn the atoms.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            Non-negative sequences.
        y : array-like, default=None
            A label per interval of `Segments`, or per frame of one sequence. For several
            sequences, a label or an array of frame labels for each.
        """
        return remembered_fit(self, ConvolutiveNMFSC._first_fit, X, y, None)

    def partial_fit(
        self, X: Frames, y: Targets | None = None, classes: ArrayLike | None = None
    ) -> Self:
        """Improve the atoms with one batch of sequences, in memory that does not grow.

        Parameters
        ----------
        X, y
            As for `fit`. `reconstruction_err_` then describes this batch.
        classes : array-like, default=None
            All labels that will occur. Needed in the first call, if that lacks some.
        """
        if not hasattr(self, "components_"):
            return self._first_fit(X, y, classes)
        batch = self._check_input(X, reset=False)
        return self._partial_fit(batch, self._labels(batch, y))

    def _first_fit(self, X: Frames, y: Targets | None, classes: ArrayLike | None) -> Self:
        batch = self._check_input(X, reset=True)
        labels = self._first_labels(batch, y, classes)
        n_atoms = self.n_features_in_ if self.classes_ is None else len(self.classes_)
        return self._fit(batch, y, n_atoms, labels, is_free=labels is None)

    def _uses(self, y: Targets | None) -> bool:
        return self.label_weight > 0 and y is not None

    def _first_labels(
        self, batch: Batch, y: Targets | None, classes: ArrayLike | None
    ) -> LabelRows | None:
        self.classes_ = None
        if self._uses(y):
            self.classes_ = batch.frame_labels(y)[0] if classes is None else np.unique(classes)
            self._peak = float(np.fmax.reduce(batch.frames, axis=None)) or 1.0
        return self._labels(batch, y)

    def _labels(self, batch: Batch, y: Targets | None) -> LabelRows | None:
        if self._uses(y) != (self.classes_ is not None):
            raise ValueError("Pass labels to every call of partial_fit, or to none.")
        if self.classes_ is None:
            return None
        present, codes = batch.frame_labels(y)
        if len(unknown := np.setdiff1d(present, self.classes_)):
            raise ValueError(
                f"y has new labels {unknown.tolist()}. List all labels in the classes argument of "
                "the first call of partial_fit."
            )
        n_rows = len(self.classes_)
        if self.n_components is not None and self.n_components < n_rows:
            warnings.warn(
                f"n_components={self.n_components} is fewer than the {n_rows} classes, so classes "
                "share atoms. n_components=None gives each its own.",
                stacklevel=4,
            )
            n_rows = self.n_components
        codes = np.where(codes < 0, -1, np.searchsorted(self.classes_, present)[codes] % n_rows)
        return LabelRows(codes, n_rows, self.label_weight * self._peak)

    def _activations(self, batch: Batch) -> Any:
        model, code = (settings(self), self.dictionary_), super()._activations
        return remembered(self.memory, model, (batch.frames, batch.offsets), lambda: code(batch))

    def _objective(self, n_atoms: int) -> Objective:
        return Objective(alpha=self.alpha, sparseness=self.sparseness)

    def _learning_objective(self, n_atoms: int) -> Objective:
        return replace(
            self._objective(n_atoms), alpha=0.0 if self._has_label_rows() else self.alpha
        )

    def _frames_are_independent(self, objective: Objective) -> bool:
        return False

    def _encode(self, problem: Problem, atoms: np.ndarray) -> tuple[np.ndarray, int]:
        return encode(problem, atoms, self.max_iter, self.tol)

    def _start(self, problem: Problem, atoms: np.ndarray | None, rng: Any, labels: Any) -> Fit:
        dtype = problem.X.dtype
        if labels is None:
            start = sample_atoms(problem, rng) if atoms is None else unit_atoms(atoms, dtype)
            return HoyerFit(problem, start, None)
        if atoms is None:
            batch, (n_atoms, n_lags, _) = Batch(problem.X, problem.offsets, None), problem.shape
            atoms = class_means(batch, labels.codes, labels.n_classes, n_atoms, n_lags, rng)
        if self._has_label_rows():
            return HoyerFit(problem, (atoms * problem.gains[0]).astype(dtype), labels)
        start = unit_atoms(atoms, dtype)
        return ClassFit(problem, start, labels.codes, labels.n_classes, self.label_weight)

    def _has_label_rows(self) -> bool:
        return self.classes_ is not None and (self.n_components or 0) < 2 * len(self.classes_)

    def _components(self, fit: Fit) -> np.ndarray:
        return fit.atoms / float(fit.problem.gains[0]) if self._has_label_rows() else fit.atoms
