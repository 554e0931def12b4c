"""A factoriser's atoms and reconstruction in the units of the data, alone or in a `Pipeline`."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skprim._core.batch import check_batch
from skprim._core.typing import Atoms, Frames
from skprim._solvers.convolution import pad_atoms


class Chain:
    """A model taken apart: its factoriser, and the `steps` before it. Later ones are left out."""

    def __init__(self, model: Any) -> None:
        steps = _flattened(model)
        last = max((i for i, step in enumerate(steps) if _has_atoms(step)), default=None)
        if last is None:
            raise ValueError(f"{model!r} has no atoms. Pass a factoriser, or a Pipeline with one.")
        self.steps, self.factorizer = steps[:last], steps[last]

    def prepare(self, X: Frames) -> Any:
        """Return `X` as the factoriser sees it."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def restore(self, X: Frames) -> Any:
        """Undo `prepare`, as far as each step can."""
        for step in reversed(self.steps):
            if not hasattr(step, "inverse_transform"):
                raise ValueError(
                    f"{step!r} has no inverse_transform, so the data's units are lost. Pass the "
                    "factoriser alone, with the data as it sees them."
                )
            X = step.inverse_transform(X)
        return X

    def rebuild(self, X: Frames) -> tuple[Any, Any]:
        """Return the prepared data and their reconstruction, both in the units of `X`."""
        prepared = self.prepare(X)
        rebuilt = self.factorizer.inverse_transform(self.factorizer.transform(prepared))
        return self.restore(prepared), self.restore(rebuilt)


def _flattened(model: Any) -> list[Any]:
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps for part in _flattened(step)]
    # CachedTransform holds a factoriser; what Framewise holds takes no sequences.
    inner = getattr(model, "transformer_", getattr(model, "transformer", None))
    if _has_atoms(inner):
        return [inner]
    return [] if model in (None, "passthrough") else [model]


def _has_atoms(step: Any) -> bool:
    return hasattr(step, "anchor") or np.ndim(getattr(step, "components_", 0)) == 3


def atoms_in_units(model: Any, X: Frames | None = None) -> np.ndarray:
    """Return the atoms of a fitted `Pipeline` in the channels and units of its input.

    An atom becomes the change that it makes to the data, which may be negative: a displacement
    in millimetres, say. Its lags are frames as the factoriser sees them, after any resampling.

    Parameters
    ----------
    model : Pipeline or factoriser
        Fitted. The steps before the factoriser need an `inverse_transform`.
    X : Segments, 2-D array, list of 2-D arrays, or 3-D array, default=None
        Data for the pipeline. With them, each atom has the size of its typical occurrence there.
        Without, it has the size of an activation of 1, so it goes with what `transform` returns.

    Returns
    -------
    ndarray of shape (n_components, n_lags, n_input_features)

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from skprim import ConvolutiveNMF
    >>> from skprim.decomposition import atoms_in_units
    >>> from skprim.features import SignSplitter
    >>> X = np.zeros((40, 2))
    >>> X[5:7] = X[20:22] = [[3, 0], [0, -4]]
    >>> model = make_pipeline(SignSplitter(), ConvolutiveNMF(1, 2, random_state=0)).fit(X)
    >>> atoms_in_units(model, X).round(1) + 0
    array([[[ 3.,  0.],
            [ 0., -4.]]])
    """
    chain = Chain(model)
    if not hasattr(chain.factorizer, "components_"):
        raise ValueError("The model has no atoms yet. Fit it first.")
    atoms = chain.factorizer.components_
    if X is not None:
        atoms = at_typical_size(atoms, chain.factorizer.transform(chain.prepare(X)))
    return chain.restore(atoms) - chain.restore(np.zeros_like(atoms))


def at_typical_size(atoms: np.ndarray, activations: Frames) -> np.ndarray:
    """Scale each atom to its mean size where it is active, weighted by the squared activation.

    An occurrence may be shared among frames, so each counts by its overlap with its neighbours.
    """
    (n_atoms, n_lags, _), batch = atoms.shape, check_batch(None, activations)
    # An atom that hangs over the end of a sequence can have any size, and counts only if all do.
    margins = np.concatenate([np.minimum(np.arange(n), np.arange(n)[::-1]) for n in batch.lengths])
    trust, sizes = np.where(margins >= n_lags // 2, 1, 1e-12), np.zeros(n_atoms)
    for k, h in enumerate(by_atom(batch.frames, n_atoms).T):
        if h.any() and atoms[k].any():
            gram = atoms[k] @ atoms[k].T
            overlaps = np.array([gram.trace(lag) for lag in range(1 - n_lags, n_lags)])
            whole = np.convolve(h, overlaps / gram.trace())[n_lags - 1 :][: len(h)]
            sizes[k] = np.average(whole, weights=trust * (h / h.max()) ** 2)
    return atoms * sizes[:, None, None]


def by_atom(activations: np.ndarray, n_atoms: int) -> np.ndarray:
    """Add up each atom's columns, of which it has one for each speed."""
    return activations.reshape(len(activations), n_atoms, -1).sum(axis=2)


def signed_atoms(source: Atoms | Any, name: str = "atoms") -> np.ndarray:
    """Return atoms of any sign, or those of a fitted model, as one array of floats."""
    if hasattr(source, "fit"):
        return atoms_in_units(source).astype(float)
    each = [np.asarray(atom, float) for atom in source] if np.iterable(source) else []
    if len({atom.shape[1:] for atom in each}) != 1 or not all(
        atom.ndim == 2 and atom.size and np.isfinite(atom).all() for atom in each
    ):
        raise ValueError(
            f"{name} must be a fitted model, or finite values of shape (n_atoms, n_lags, "
            "n_features), with at least one atom."
        )
    return pad_atoms(each, "onset")
