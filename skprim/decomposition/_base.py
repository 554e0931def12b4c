"""What the three factorisers share: from atoms to activations, and back."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import Batch, check_batch
from skprim._solvers import activations
from skprim._solvers.convolution import anchor_lag, pad_atoms, reconstruct
from skprim._solvers.problem import Objective, Problem
from skprim._solvers.starts import atom_norms, unit_atoms
from skprim._utils.arrays import concatenated_ranges
from skprim._utils.checks import check_beta, check_count, check_real
from skprim._utils.limits import check_memory
from skprim._utils.threads import Threads

_HELD_OUT = 0.2


def check_atoms(atoms: Any, name: str, anchor: str) -> np.ndarray:
    """Return atoms, given as a 3-D array or a list of 2-D ones, as one array of floats."""
    if not (isinstance(atoms, np.ndarray) and atoms.ndim == 3):
        each = [np.asarray(atom) for atom in atoms] if np.iterable(atoms) else []
        if not each or any(atom.ndim != 2 or atom.shape[1] != each[0].shape[1] for atom in each):
            raise ValueError(
                f"{name} must be an array of shape (n_atoms, n_lags, n_features), or a list of "
                "(n_lags, n_features) arrays with the same number of features."
            )
        atoms = pad_atoms(each, anchor)
    if atoms.dtype not in (np.float32, np.float64):
        atoms = atoms.astype(float)
    if not atoms.size or not 0 <= atoms.min() <= atoms.max() < np.inf:
        raise ValueError(
            f"{name} is empty, or has negative, NaN or infinite values. "
            "Pass finite, non-negative atoms."
        )
    return atoms


def check_channels(batch: Batch, atoms: np.ndarray) -> None:
    if batch.frames.shape[1] != atoms.shape[2]:
        raise ValueError(
            f"X has {batch.frames.shape[1]} features, but the atoms have {atoms.shape[2]}. Pass "
            "the same channels, with time first, and atoms of shape (n_atoms, n_lags, n_features)."
        )


def check_size(batch: Batch, shape: tuple[int, ...]) -> None:
    n_atoms, n_lags, n_features = shape
    check_memory(
        batch.frames.itemsize * n_atoms * (len(batch.frames) + 8 * n_lags * n_features),
        f"{n_atoms:,} atoms of {n_lags:,} lags on {len(batch.frames):,} frames",
        "Use fewer atoms or lags, float32, or partial_fit and transform on parts of the data",
    )


def check_objective(beta_loss: Any, solver: str, **penalties: Any) -> Objective:
    """Return what to minimise and how."""
    beta = check_beta(beta_loss)
    if solver not in ("auto", "cd", "mu"):
        raise ValueError(f"solver must be 'auto', 'cd' or 'mu', got {solver!r}.")
    if solver == "cd" and beta not in (1, 2):
        raise ValueError(
            f"solver='cd' is for the Frobenius and Kullback-Leibler losses, not {beta_loss!r}. "
            "Use solver='auto'."
        )
    return Objective(beta, multiplicative=solver == "mu" or beta not in (1, 2), **penalties)


def check_alpha(alpha: Any, n_atoms: int) -> np.ndarray:
    """Return the L1 weight of each atom."""
    if np.ndim(alpha) == 0:
        return np.full(n_atoms, check_real(alpha, "alpha"))
    weights = np.asarray(alpha, float)
    if weights.shape != (n_atoms,) or not np.all((weights >= 0) & np.isfinite(weights)):
        raise ValueError(
            f"alpha must be a non-negative number, or {n_atoms} of them, one per atom; "
            f"got {weights.size}, of which the least is {weights.min(initial=np.inf):g}."
        )
    return weights


class Factorizer(ClassNamePrefixFeaturesOutMixin, FrameTransformer):
    """Subclasses provide `components_` and `_objective`."""

    components_: np.ndarray
    anchor: str
    max_iter: int
    tol: float
    n_jobs: int | None

    def _objective(self, n_atoms: int) -> Objective:
        raise NotImplementedError

    def _encode(self, problem: Problem, atoms: np.ndarray) -> tuple[np.ndarray, int]:
        return activations.encode(problem, atoms, self.max_iter, self.tol)

    def _frames_are_independent(self, objective: Objective) -> bool:
        """Whether, with one lag, each frame is a problem of its own."""
        return not np.any(objective.smoothness)

    def _check_input(self, X: Any, reset: bool) -> Batch:
        check_count(self.max_iter, "max_iter")
        check_real(self.tol, "tol")
        return check_batch(self, X, reset=reset, allow_nan=True, non_negative=True)

    def _problem(
        self,
        batch: Batch,
        shape: tuple[int, ...],
        objective: Objective,
        threads: Threads,
        gain: Any,
    ) -> Problem:
        lag = anchor_lag(self.anchor, shape[1])
        return Problem(batch.frames, batch.offsets, shape, lag, objective, threads, gain)

    def _activations(self, batch: Batch) -> np.ndarray:
        atoms = self.components_
        check_channels(batch, atoms)
        check_size(batch, atoms.shape)
        norms = atom_norms(atoms)
        objective = self._objective(len(atoms)).for_atoms_over(norms)
        if atoms.shape[1] == 1 and self._frames_are_independent(objective):
            batch = Batch(batch.frames, np.arange(len(batch.frames) + 1), None)
        with Threads(self.n_jobs) as threads:
            problem = self._problem(batch, atoms.shape, objective, threads, "own")
            H, n_left = self._encode(problem, unit_atoms(atoms, batch.frames.dtype, norms))
            H = problem.to_data_units(H, norms)
        if n_left:
            self._warn_of_max_iter(f"the activations of {n_left} of {len(batch.lengths)} sequences")
        return H

    def _warn_of_max_iter(self, what: str) -> None:
        if self.tol > 0:
            warnings.warn(
                f"{type(self).__name__} reached max_iter={self.max_iter} before {what} converged. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _transform(self, X: Any) -> Any:
        check_is_fitted(self)
        batch = self._check_input(X, reset=False)
        return batch.wrap(self._activations(batch))

    def _reconstruct(self, H: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        atoms = self.components_
        return reconstruct(H, atoms, offsets, anchor_lag(self.anchor, atoms.shape[1]))

    def inverse_transform(self, X: Any) -> Any:
        """Return the frames that activations give. Values that were missing are filled in.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_components), list of such arrays, or 3-D array
            Activations, as from `transform`.

        Returns
        -------
        Segments, ndarray or list of ndarrays
            The same kind of object as `X`, with `n_features` columns.
        """
        check_is_fitted(self)
        batch = check_batch(None, X)
        if batch.frames.shape[1] != self._n_features_out:
            raise ValueError(
                f"X has {batch.frames.shape[1]} columns, but there are {self._n_features_out} "
                "atoms. Pass activations, as transform returns them."
            )
        return batch.wrap(self._reconstruct(batch.frames, batch.offsets))

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the fraction of variance unexplained on held-out entries of `X`.

        A fixed, scattered fifth of the entries is hidden, and predicted from activations found on
        the rest. Atoms that only fit noise therefore lower the score.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            Sequences, best ones that the atoms were not learned from.
        y : ignored

        Returns
        -------
        float
            0 for a perfect prediction, and -1 for one as good as each channel's mean.
        """
        check_is_fitted(self)
        batch = self._check_input(X, reset=False)
        frames, lengths = batch.frames, batch.lengths
        pattern = np.random.default_rng(0).random((lengths.max(), frames.shape[1])) < _HELD_OUT
        hidden = pattern[concatenated_ranges(np.zeros_like(lengths), lengths)] & ~np.isnan(frames)
        if not hidden.any():
            raise ValueError("X has too few values to hold any out. Score on more frames.")
        H = self._activations(Batch(np.where(hidden, np.nan, frames), batch.offsets, None))
        values = frames[hidden].astype(float)
        error = np.sum((values - self._reconstruct(H, batch.offsets)[hidden]) ** 2)
        channels = np.nonzero(hidden)[1]
        means = np.bincount(channels, values) / np.maximum(np.bincount(channels), 1)
        return -float(error / (np.sum((values - means[channels]) ** 2) or np.sum(values**2) or 1))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
