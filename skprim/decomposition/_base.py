"""What the three factorisers share: from atoms to activations, and back."""

from __future__ import annotations

import warnings
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import Batch, check_batch, dense
from skprim._core.typing import Atoms, Frames, Targets
from skprim._solvers import activations, gaps
from skprim._solvers.convolution import anchor_lag, pad_atoms, reconstruct
from skprim._solvers.problem import Objective, Problem
from skprim._solvers.starts import atom_norms, unit_atoms
from skprim._utils.arrays import concatenated_ranges
from skprim._utils.checks import (
    ANCHOR,
    FLAG,
    N_JOBS,
    Rules,
    check_beta,
    count,
    real,
)
from skprim._utils.limits import check_memory
from skprim._utils.threads import Threads
from skprim.decomposition._objective import check_few_zeros
from skprim.metrics import squared_deviations, squared_errors

_HELD_OUT = 0.2
# Not a small number: data drawn with the mask's own seed would lose exactly their lowest values.
_MASK_SEED = 0x9E3779B97F4A7C15F39CC0605CEDC834
_CHUNK_VALUES = 2**24  # activations held dense at a time for a sparse output


def check_atoms(atoms: Atoms, name: str, anchor: str) -> np.ndarray:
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


def check_size(batch: Batch, shape: tuple[int, ...], n_held: int) -> None:
    """Refuse atoms that, with the activations of `n_held` frames, exceed the limit on memory."""
    n_atoms, n_lags, n_features = shape
    check_memory(
        batch.frames.itemsize * n_atoms * (n_held + 8 * n_lags * n_features),
        f"{n_atoms:,} atoms of {n_lags:,} lags on {len(batch.frames):,} frames",
        "Use fewer atoms or lags, float32, or partial_fit and transform on parts of the data",
    )


def _as_single_frames(batch: Batch) -> Batch:
    """Make each frame a sequence, except where gaps have to be guessed from their neighbours."""
    is_whole = ~np.isnan(np.minimum.reduceat(batch.frames.min(axis=1), batch.offsets[:-1]))
    starts = np.flatnonzero(np.repeat(is_whole, batch.lengths))
    return Batch(batch.frames, np.union1d(batch.offsets, starts), None)


class Factorizer(ClassNamePrefixFeaturesOutMixin, FrameTransformer):
    """Subclasses provide `components_` and `_objective`."""

    _rules: ClassVar[Rules] = {
        "anchor": ANCHOR,
        "max_iter": count(),
        "tol": real(),
        "n_jobs": N_JOBS,
        "sparse_output": FLAG,
    }

    components_: np.ndarray
    anchor: str
    max_iter: int
    tol: float
    n_jobs: int | None
    sparse_output: bool

    @property
    def dictionary_(self) -> np.ndarray:
        """The atoms behind the columns of `transform`."""
        return self.components_

    def _objective(self, n_atoms: int) -> Objective:
        raise NotImplementedError

    def _encode(self, problem: Problem, atoms: np.ndarray) -> tuple[Any, int]:
        return activations.encode(problem, atoms, self.max_iter, self.tol)

    def _frames_are_independent(self, objective: Objective) -> bool:
        """Whether, with one lag, each frame is a problem of its own."""
        return not np.any(objective.smoothness)

    def _check_input(self, X: Frames, reset: bool) -> Batch:
        self._check_params()
        batch = check_batch(self, X, reset=reset, allow_nan=True, non_negative=True)
        if check_beta(getattr(self, "beta_loss", 2)) <= 0:
            check_few_zeros(batch.frames)
        return batch

    def _problem(
        self,
        batch: Batch,
        shape: tuple[int, ...],
        objective: Objective,
        threads: Threads,
        gain: Any,
        profile: np.ndarray | None = None,
    ) -> Problem:
        lag = anchor_lag(self.anchor, shape[1])
        return Problem(batch.frames, batch.offsets, shape, lag, objective, threads, gain, profile)

    def _activations(self, batch: Batch) -> Any:
        atoms, offsets = self.dictionary_, batch.offsets
        check_channels(batch, atoms)
        cuts = [0, len(batch.lengths)]
        if self.sparse_output:
            cuts[1:1] = np.flatnonzero(np.diff(offsets[:-1] * len(atoms) // _CHUNK_VALUES)) + 1
        check_size(batch, atoms.shape, np.diff(offsets[cuts]).max())
        # The solver meets the atoms in an order of its own, so that theirs changes nothing.
        order, norms = atoms.sum(axis=(1, 2)).argsort(kind="stable"), atom_norms(atoms)
        objective = self._objective(len(atoms)).for_atoms_over(norms).reordered(order)
        unit = unit_atoms(atoms[order], batch.frames.dtype, norms[order])
        profile, parts, n_left, n_all = unit.sum(axis=(0, 1)), [], 0, 0
        with Threads(self.n_jobs) as threads:
            for first, last in pairwise(cuts):
                starts = offsets[first : last + 1]
                part = Batch(batch.frames[starts[0] : starts[-1]], starts - starts[0], None)
                if atoms.shape[1] == 1 and self._frames_are_independent(objective):
                    part = _as_single_frames(part)
                problem = self._problem(part, atoms.shape, objective, threads, "own", profile)
                H, n_open = self._encode(problem, unit)
                H = problem.to_data_units(problem.reorder(H, order.argsort()), norms)
                n_left, n_all = n_left + n_open, n_all + len(part.lengths)
                parts.append(sparse.csr_array(H) if self.sparse_output else dense(H))
        if n_left:
            self._warn_of_max_iter(f"the activations of {n_left} of {n_all} sequences")
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, "csr")

    def _warn_of_max_iter(self, what: str) -> None:
        if self.tol > 0:
            warnings.warn(
                f"{type(self).__name__} reached max_iter={self.max_iter} before {what} converged. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _transform(self, X: Frames) -> Any:
        check_is_fitted(self)
        batch = self._check_input(X, reset=False)
        return batch.wrap(self._activations(batch))

    def _reconstruct(self, H: Any, offsets: np.ndarray) -> np.ndarray:
        atoms = self.dictionary_
        return reconstruct(H, atoms, offsets, anchor_lag(self.anchor, atoms.shape[1]))

    def inverse_transform(self, X: Frames) -> Any:
        """Return the frames that activations give. They have no gaps.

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
        batch = check_batch(None, X, accept_sparse=True)
        if batch.frames.shape[1] != self._n_features_out:
            raise ValueError(
                f"X has {batch.frames.shape[1]} columns, but there are {self._n_features_out} "
                "atoms. Pass activations, as transform returns them."
            )
        return batch.wrap(self._reconstruct(batch.frames, batch.offsets))

    def fill_gaps(self, X: Frames) -> Any:
        """Return `X` with each NaN replaced, and every other value as it is.

        The model's value is weighed against interpolation by how well each can be expected to do.
        So a smooth channel is filled well even by a model that fits it roughly.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            Sequences with gaps.

        Returns
        -------
        Segments, ndarray or list of ndarrays
            The same kind of object as `X`.
        """
        check_is_fitted(self)
        batch = self._check_input(X, reset=False)
        model = self._reconstruct(self._activations(batch), batch.offsets)
        return batch.wrap(gaps.fill(batch.frames, model, batch.offsets, len(self.components_)))

    def score(self, X: Frames, y: Targets | None = None) -> float:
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
        pattern = (
            np.random.default_rng(_MASK_SEED).random((lengths.max(), frames.shape[1])) < _HELD_OUT
        )
        hidden = pattern[concatenated_ranges(np.zeros_like(lengths), lengths)] & ~np.isnan(frames)
        if not hidden.any():
            raise ValueError("X has too few values to hold any out. Score on more frames.")
        H = self._activations(Batch(np.where(hidden, np.nan, frames), batch.offsets, None))
        held_out = np.where(hidden, frames, np.nan)
        error = squared_errors(held_out, self._reconstruct(H, batch.offsets)).sum()
        whole = squared_deviations(held_out).sum() or squared_errors(held_out, 0).sum()
        return -float(error / (whole or 1))

    @property
    def _n_features_out(self) -> int:
        return len(self.dictionary_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
