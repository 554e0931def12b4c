"""Convolutive NMF with a sparseness constraint and label rows."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np

from skprim._core.batch import Batch
from skprim._solvers import hoyer
from skprim._solvers.fitting import Fit
from skprim._solvers.hoyer import HoyerFit, Labels
from skprim._solvers.problem import Objective, Problem
from skprim._solvers.starts import class_atoms, sample_atoms, unit_atoms
from skprim._utils.checks import check_count, check_real
from skprim.decomposition._learner import Learner


class ConvolutiveNMFSC(Learner):
    """Convolutive NMF with sparseness constraints (Ramanarayanan et al., 2013, eq. 2-4).

    Minimises the squared error while each atom's activations have, in each sequence, a given
    Hoyer sparseness. Labels, if given to `fit`, tie each atom to a class; `transform` never uses
    any. NaN marks a missing value.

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
        The height of the label rows, as a multiple of the data's largest value. 1 is the paper's
        model for data scaled to [0, 1]; 0 ignores the labels.
    init : array of shape (n_components, n_lags, n_features), default=None
        Atoms to start from. They keep their order, and are not re-centred. None starts from
        windows of the data.
    n_init : int or "auto", default="auto"
        The number of starts, of which the best is kept. "auto" takes up to five while they are
        cheap, and one if `tol` is 0 or the start is given.
    warm_start : bool, default=False
        Whether `fit` starts from the atoms of the last fit.
    anchor : {"center", "onset"}, default="center"
        Whether an activation marks the middle of its atom or, as in the papers, its first frame.
    max_iter : int, default=1000
        The most iterations per start, and per sequence in `transform`.
    tol : float, default=1e-3
        Stop when iterations lower the objective by less than this fraction. 0 never stops early.
    n_jobs : int, default=None
        The number of threads. None is every core, or a joblib worker's share. Results are the same.
    random_state : int, RandomState or None, default=None
        Seeds the starts.
    verbose : bool, default=None
        Whether to report progress on standard error. None does so for long fits on a terminal.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_lags, n_features)
        The atoms. Without labels they have unit norm, and are in order of explained variance.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        The share of the data's sum of squares that each atom explains.
    reconstruction_err_ : float
        ``sqrt(2 * loss)`` on the training data, without penalties or label rows.
    n_iter_ : int
        The iterations that led to the atoms kept.
    n_components_ : int
        The number of atoms.
    classes_ : ndarray of shape (n_classes,), or None
        The labels that were used.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim import ConvolutiveNMFSC
    >>> X = np.random.default_rng(0).random((100, 4))
    >>> H = ConvolutiveNMFSC(3, 5, sparseness=0.5, random_state=0).fit_transform(X)
    >>> ((10 - H.sum(axis=0) / np.linalg.norm(H, axis=0)) / 9).round(3)
    array([0.5, 0.5, 0.5])
    """

    def __init__(
        self,
        n_components: int | None = None,
        n_lags: int = 10,
        sparseness: float = 0.65,
        label_weight: float = 1.0,
        *,
        init: Any = None,
        n_init: int | str = "auto",
        warm_start: bool = False,
        anchor: str = "center",
        max_iter: int = 1000,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | None = None,
    ) -> None:
        super().__init__(
            n_components, n_lags, init, n_init, warm_start, anchor, max_iter, tol, n_jobs,
            random_state, verbose,
        )  # fmt: skip
        self.sparseness = sparseness
        self.label_weight = label_weight

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the atoms.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            Non-negative sequences.
        y : array-like, default=None
            A label per interval of `Segments`, or per frame of one sequence. For several
            sequences, a label or an array of frame labels for each.
        """
        return self._first_fit(X, y, None)

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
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

    def _first_fit(self, X: Any, y: Any, classes: Any) -> Self:
        batch = self._check_input(X, reset=True)
        labels = self._first_labels(batch, y, classes)
        n_atoms = self.n_features_in_ if self.classes_ is None else len(self.classes_)
        return self._fit(batch, y, n_atoms, labels, is_free=labels is None)

    def _uses(self, y: Any) -> bool:
        return check_real(self.label_weight, "label_weight") > 0 and y is not None

    def _first_labels(self, batch: Batch, y: Any, classes: Any) -> Labels | None:
        self.classes_ = None
        if self._uses(y):
            self.classes_ = batch.frame_labels(y)[0] if classes is None else np.unique(classes)
            self._peak = float(np.fmax.reduce(batch.frames, axis=None)) or 1.0
        return self._labels(batch, y)

    def _labels(self, batch: Batch, y: Any) -> Labels | None:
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
        if (
            self.n_components is not None
            and check_count(self.n_components, "n_components") < n_rows
        ):
            warnings.warn(
                f"n_components={self.n_components} is fewer than the {n_rows} classes, so classes "
                "share atoms. n_components=None gives each its own.",
                stacklevel=4,
            )
            n_rows = self.n_components
        codes = np.where(codes < 0, -1, np.searchsorted(self.classes_, present)[codes] % n_rows)
        return Labels(codes, n_rows, self.label_weight * self._peak)

    def _objective(self, n_atoms: int) -> Objective:
        check_real(self.sparseness, "sparseness", most=1)
        return Objective(censors_gaps=True)

    def _frames_are_independent(self, objective: Objective) -> bool:
        return False

    def _encode(self, problem: Problem, atoms: np.ndarray) -> tuple[np.ndarray, int]:
        return hoyer.encode(problem, atoms, self.sparseness, self.max_iter, self.tol)

    def _start(self, problem: Problem, atoms: np.ndarray | None, rng: Any, labels: Any) -> Fit:
        dtype = problem.X.dtype
        if labels is None:
            start = sample_atoms(problem, rng) if atoms is None else unit_atoms(atoms, dtype)
        elif atoms is None:
            start = class_atoms(problem, labels.codes, labels.n_classes, rng)
        else:
            start = (atoms * problem.gains[0]).astype(dtype)
        return HoyerFit(problem, start, self.sparseness, labels)

    def _components(self, fit: Fit) -> np.ndarray:
        return fit.atoms if self.classes_ is None else fit.atoms / float(fit.problem.gains[0])
