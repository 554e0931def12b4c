"""Convolutive NMF with any beta divergence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from skprim._core.batch import Batch, check_batch
from skprim._core.typing import Atoms, Frames, Seed, Targets
from skprim._solvers.convolution import pad_atoms
from skprim._solvers.excerpts import rehearsal
from skprim._solvers.fitting import Fit
from skprim._solvers.problem import Objective, Problem
from skprim._solvers.speeds import stretch
from skprim._solvers.starts import atom_norms, sample_atoms, starts_broad, unit_atoms
from skprim._utils.checks import FLAG, NONE, Rules, list_of, real
from skprim.decomposition._base import check_atoms
from skprim.decomposition._learner import Learner
from skprim.decomposition._objective import LOSS_RULES, check_alpha, check_objective


class ConvolutiveNMF(Learner):
    """Convolutive non-negative matrix factorisation.

    Learns short patterns (atoms) and when they occur (activations `H`), by minimising
    ``loss + sum(alpha * H) + smoothness / 2 * sum(diff(H) ** 2)``. Learned atoms have unit norm.
    NaN marks a missing value.

    Parameters
    ----------
    n_components : int, default=None
        The number of atoms, fixed ones included. None learns one per channel.
    n_lags : int, default=10
        The length of an atom, in frames.
    beta_loss : str or float, default="frobenius"
        "frobenius" (2), "kullback-leibler" (1), "itakura-saito" (0), or any beta.
    alpha : float or array of shape (n_components,), default=0.0
        The weight of the L1 penalty on the activations.
    fixed_components : array of shape (n_fixed, n_lags, n_features), or a list, default=None
        Atoms that are not learned. They come first in `components_`, unchanged; shorter ones are
        padded with zeros.
    speeds : sequence of float, default=None
        Speeds at which each pattern may be played, from 0.1 to 10, such as ``(0.7, 1, 1.4)``. An
        atom is shared by its stretched copies, and `transform` has a column for each: number
        ``atom * len(speeds) + speed``. `n_lags` is the length at speed 1.
    orthogonality : float, default=0.0
        The weight of seqNMF's cross-orthogonality penalty, which makes atoms compete for a
        pattern, so that spare ones stay empty. It acts while the atoms are learned. The right
        weight depends on the data; to count patterns, use `count_patterns`.
    smoothness : float, default=0.0
        The weight of the penalty on changes of an activation from frame to frame.
    prefer_events : bool, default=True
        Without a penalty, least squares favours atoms sharper than the true patterns, with smeared
        activations. If True, a Frobenius fit that runs to convergence also looks for atoms that
        explain the data as isolated events, and keeps them if they fit nearly as well.
    solver : {"auto", "cd", "mu"}, default="auto"
        Coordinate descent, or the textbook multiplicative updates. "auto" takes the first for
        the Frobenius and Kullback-Leibler losses.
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

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_lags, n_features)
        The atoms. Learned ones are in order of the variance that they explain.
    dictionary_ : ndarray of shape (n_components * n_speeds, n_longest, n_features)
        The atoms behind the columns of `transform`: with `speeds`, their copies, at equal height.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Each atom's part of the variance about the channels' means. They sum to
        :func:`~skprim.metrics.variance_explained` of ``inverse_transform(transform(X))``; with
        ``tol=0``, of the fit's own last activations.
    reconstruction_err_ : float
        ``sqrt(2 * loss)`` on the training data, without penalties or label rows.
    n_iter_ : int
        The iterations of all the fits in `history_`, and of `partial_fit` since.
    history_ : list of dict
        Each fit that ran: its "name", "n_frames", "n_iter", "error" on those frames, and whether it
        was "kept", that is, led to the atoms.
    n_components_ : int
        The number of atoms.

    See Also
    --------
    ConvolutiveNMFSC : Fixes the activations' sparseness, and can use labels.
    ConvolutiveCoder : Finds the activations of given atoms.

    References
    ----------
    E. L. Mackevicius et al., "Unsupervised discovery of temporal sequences in high-dimensional
    datasets, with applications to neuroscience", eLife, 2019.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim import ConvolutiveNMF
    >>> X = np.zeros((40, 3))
    >>> X[5:8] = X[20:23] = np.eye(3)
    >>> model = ConvolutiveNMF(1, 3, random_state=0).fit(X)
    >>> np.flatnonzero(model.transform(X) > 0.5)
    array([ 6, 21])
    """

    _rules: ClassVar[Rules] = {
        **LOSS_RULES,
        "speeds": list_of(real(0.1, 10)) | NONE,
        "orthogonality": real(),
        "smoothness": real(),
        "prefer_events": FLAG,
    }

    def __init__(
        self,
        n_components: int | None = None,
        n_lags: int = 10,
        beta_loss: str | float = "frobenius",
        alpha: ArrayLike = 0.0,
        fixed_components: Atoms | None = None,
        *,
        speeds: Sequence[float] | None = None,
        orthogonality: float = 0.0,
        smoothness: float = 0.0,
        prefer_events: bool = True,
        solver: str = "auto",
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
    ) -> None:
        super().__init__(
            n_components, n_lags, init, n_init, warm_start, anchor, max_iter, tol, n_jobs,
            random_state, verbose, callback, sparse_output,
        )  # fmt: skip
        self.beta_loss = beta_loss
        self.alpha = alpha
        self.fixed_components = fixed_components
        self.speeds = speeds
        self.orthogonality = orthogonality
        self.smoothness = smoothness
        self.prefer_events = prefer_events
        self.solver = solver

    def fit(
        self, X: Frames, y: Targets | None = None, *, initial_activations: Frames | None = None
    ) -> Self:
        """Learn the atoms.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            Non-negative sequences.
        y : ignored
        initial_activations : the same kind as `X`, with `n_components` columns, default=None
            Activations to start from, for the atoms in `init`.
        """
        batch = self._check_input(X, reset=True)
        fixed, H = self._fixed_atoms(), self._check_start(batch, initial_activations)
        return self._fit(batch, y, len(fixed) + batch.frames.shape[1], H, len(fixed))

    def partial_fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Improve the atoms with one batch of sequences, in memory that does not grow.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            Non-negative sequences. `reconstruction_err_` then describes this batch.
        y : ignored
        """
        if not hasattr(self, "components_"):
            return self.fit(X)
        return self._partial_fit(self._check_input(X, reset=False), None)

    @property
    def dictionary_(self) -> np.ndarray:
        """The atoms behind the columns of `transform`."""
        return stretch(self.components_, self.speeds, self.anchor)

    @property
    def _n_speeds(self) -> int:
        return 1 if self.speeds is None else len(self.speeds)

    def _check_start(self, batch: Batch, activations: Frames | None) -> np.ndarray | None:
        if activations is None:
            return None
        start = check_batch(None, activations, dtype=batch.frames.dtype, non_negative=True)
        is_aligned = np.array_equal(start.offsets, batch.offsets)
        atoms = self._initial_atoms()
        if atoms is None or not is_aligned or start.frames.shape[1] != len(atoms) * self._n_speeds:
            raise ValueError(
                "initial_activations needs the atoms in init, a column for each atom and speed, "
                "and a row for each frame of X."
            )
        return start.frames

    def _fixed_atoms(self) -> np.ndarray:
        n_lags, n_features = self.n_lags, self.n_features_in_
        if self.fixed_components is None:
            return np.empty((0, n_lags, n_features), np.float32)
        fixed = check_atoms(self.fixed_components, "fixed_components", self.anchor)
        n_atoms = len(fixed) if self.n_components is None else self.n_components
        if len(fixed) > n_atoms or fixed.shape[1] > n_lags or fixed.shape[2] != n_features:
            raise ValueError(
                f"fixed_components has shape {fixed.shape}. It needs X's {n_features} channels, at "
                f"most n_lags={n_lags} lags, and at most n_components={n_atoms} atoms: "
                "n_components counts the fixed atoms too."
            )
        return pad_atoms(list(fixed), self.anchor, n_lags)

    def _objective(self, n_columns: int) -> Objective:
        return check_objective(
            self.beta_loss,
            self.solver,
            alpha=check_alpha(self.alpha, n_columns // self._n_speeds).repeat(self._n_speeds),
            smoothness=np.full(n_columns, float(self.smoothness)),
            orthogonality=self.orthogonality,
        )

    def _learning_objective(self, n_atoms: int) -> Objective:
        fixed, norms = self._fixed_atoms(), np.ones(n_atoms)
        norms[: len(fixed)] = atom_norms(fixed)
        norms = norms.repeat(self._n_speeds)
        if self.speeds is not None and self.n_lags < 2:
            raise ValueError("An atom of one lag has no speed. Raise n_lags, or drop speeds.")
        speeds = None if self.speeds is None else tuple(self.speeds)
        return replace(self._objective(len(norms)).for_atoms_over(norms), speeds=speeds)

    def _may_prefer_events(self, problem: Problem) -> bool:
        (n_atoms, n_lags, n_features), objective = problem.atom_shape, problem.objective
        is_least_squares = objective.beta == 2 and not objective.multiplicative
        is_ambiguous = n_lags > 1 and not (problem.alpha.any() or problem.is_smooth)
        # With as many atoms as channels the plain fit is all but exact, and hard to match.
        is_worthwhile = n_atoms < n_features or n_atoms <= 8
        return self.prefer_events and is_least_squares and is_ambiguous and is_worthwhile

    def _start(self, problem: Problem, atoms: np.ndarray | None, rng: Any, H: Any) -> Fit:
        fixed, dtype = self._fixed_atoms(), problem.X.dtype
        excerpt = rehearsal(problem) if atoms is None and self.tol == 0 else None
        if atoms is None:
            # The flatter, the better the minimum, but the slower the first iterations.
            broad = 0.05 if self.tol > 0 else 0.5
            atoms = sample_atoms(
                problem, rng, broad if starts_broad(problem) else 8 if excerpt else 2
            )
        start = np.array(atoms, float)
        start[: len(fixed)] = fixed
        if excerpt:
            trial = Fit(excerpt, unit_atoms(start, dtype), len(fixed))
            for _ in range(10):
                trial.iterate()
            # An atom that the excerpt did not need may be needed elsewhere.
            start = np.where(trial.atoms.any(axis=(1, 2), keepdims=True), trial.atoms, start)
        if H is not None:
            H = H * (problem.gains[0] * atom_norms(start)).astype(dtype).repeat(self._n_speeds)
        return Fit(problem, unit_atoms(start, dtype), len(fixed), H)

    def _components(self, fit: Fit) -> np.ndarray:
        learned = unit_atoms(fit.atoms[fit.n_fixed :], fit.atoms.dtype)
        # The wider type, so that the fixed atoms keep every bit.
        return np.concatenate([self._fixed_atoms(), learned])
