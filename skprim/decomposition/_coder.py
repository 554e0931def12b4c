"""Activations for a given dictionary."""

from __future__ import annotations

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from skprim._core.typing import Atoms, Frames, Targets
from skprim._solvers.problem import Objective
from skprim._utils.checks import Rules
from skprim.decomposition._base import Factorizer, check_atoms, check_channels
from skprim.decomposition._objective import LOSS_RULES, check_alpha, check_objective


class ConvolutiveCoder(Factorizer):
    """Find the activations `H` of given atoms that minimise ``loss + sum(alpha * H)``.

    This is eq. 3 of Hurmalainen and Virtanen (2013). It needs no `fit`. NaN marks a missing value.

    Parameters
    ----------
    dictionary : array of shape (n_components, n_lags, n_features), or a list of 2-D arrays
        Non-negative atoms, used at the scale given. Those in a list may differ in length.
    beta_loss : str or float, default="frobenius"
        "frobenius" (2), "kullback-leibler" (1), "itakura-saito" (0), or any beta.
    alpha : float or array of shape (n_components,), default=0.0
        The weight of the L1 penalty, for all atoms or for each.
    solver : {"auto", "cd", "mu"}, default="auto"
        Coordinate descent, or the textbook multiplicative updates. "auto" takes the first for
        the Frobenius and Kullback-Leibler losses.
    anchor : {"center", "onset"}, default="center"
        Whether an activation marks the middle of its atom or, as in the papers, its first frame.
    max_iter : int, default=1000
        The most iterations per sequence.
    tol : float, default=1e-4
        A sequence stops when its error has less to fall than this fraction of its own spread about
        the channels' means. 0 never stops early.
    n_jobs : int, default=None
        The number of threads. None is every core, or a joblib worker's share. Results are the same.
    sparse_output : bool, default=False
        Whether `transform` returns CSR arrays. The activations of a corpus are then never all
        held dense, which suits many atoms with a penalty.

    See Also
    --------
    ConvolutiveNMF : Learns the atoms too.
    skprim.decomposition.ClusterDictionary : Builds atoms from windows of the data.

    References
    ----------
    A. Hurmalainen and T. Virtanen, "Learning state labels for sparse classification of speech with
    matrix deconvolution", 2013.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim import ConvolutiveCoder
    >>> rise = np.array([[1.0, 0.0], [0.0, 1.0]])
    >>> X = np.array([[0, 0], [3, 0], [0, 3], [0, 0]])
    >>> ConvolutiveCoder([rise], anchor="onset").transform(X).round(2).ravel()
    array([0., 3., 0., 0.])
    """

    _rules: ClassVar[Rules] = LOSS_RULES

    def __init__(
        self,
        dictionary: Atoms,
        beta_loss: str | float = "frobenius",
        alpha: ArrayLike = 0.0,
        *,
        solver: str = "auto",
        anchor: str = "center",
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        sparse_output: bool = False,
    ) -> None:
        self.dictionary = dictionary
        self.beta_loss = beta_loss
        self.alpha = alpha
        self.solver = solver
        self.anchor = anchor
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.sparse_output = sparse_output

    @property
    def components_(self) -> np.ndarray:  # type: ignore[override]
        """The dictionary as one array, with shorter atoms padded by zeros around their anchor."""
        return check_atoms(self.dictionary, "dictionary", self.anchor)

    def fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Check the settings against `X`. There is nothing to learn."""
        batch, atoms = self._check_input(X, reset=True), self.components_
        check_channels(batch, atoms)
        self._objective(len(atoms))
        self.n_iter_ = 1  # that one pass; scikit-learn expects this beside max_iter
        return self

    def _objective(self, n_atoms: int) -> Objective:
        return check_objective(self.beta_loss, self.solver, alpha=check_alpha(self.alpha, n_atoms))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
