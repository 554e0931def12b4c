"""Splitting a spectrogram among groups of atoms."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skprim._core.batch import check_batch, is_one_sequence
from skprim._core.typing import Atoms
from skprim._solvers.convolution import anchor_lag, reconstruct
from skprim._utils.checks import between
from skprim.decomposition._base import check_atoms


def soft_masks(
    activations: ArrayLike,
    atoms: Atoms,
    groups: ArrayLike,
    *,
    anchor: str = "center",
    power: float = 1.0,
) -> dict[Any, np.ndarray]:
    """Return each group of atoms' share of the reconstruction.

    Parameters
    ----------
    activations : array of shape (n_frames, n_atoms)
        The activations of one sequence.
    atoms : array of shape (n_atoms, n_lags, n_features), or a list of (length, n_features) arrays
        The atoms, such as a factoriser's `components_`.
    groups : array-like of shape (n_atoms,)
        The source that each atom belongs to.
    anchor : {"center", "onset"}, default="center"
        The factoriser's value.
    power : float, default=1
        Shares are of the reconstructions to this power. For magnitudes, 2 is a Wiener filter.

    Returns
    -------
    dict of ndarrays of shape (n_frames, n_features)
        A mask for each group. They sum to 1, and are equal where the model is silent.

    Examples
    --------
    >>> from skprim.decomposition import soft_masks
    >>> soft_masks([[3.0, 1.0]], [[[1, 0]], [[1, 1]]], ["speech", "noise"])["speech"]
    array([[0.75, 0.  ]])
    """
    if not is_one_sequence(activations):
        raise ValueError("Pass the activations of one sequence, as (n_frames, n_atoms).")
    batch = check_batch(None, activations, non_negative=True)
    H, groups = batch.frames, np.asarray(groups)
    atoms = check_atoms(atoms, "atoms", anchor)
    if groups.shape != (len(atoms),) or H.shape[1] != len(atoms):
        raise ValueError(
            f"There are {len(atoms)} atoms, {H.shape[1]} columns of activations and {groups.size} "
            "group labels. Give each atom one column and one label."
        )
    between().check(power, "power")
    names, lag = list(dict.fromkeys(groups.tolist())), anchor_lag(anchor, atoms.shape[1])
    parts = np.stack(
        [
            reconstruct(H.compress(own, axis=1), atoms[own], batch.offsets, lag)
            for own in (groups == name for name in names)
        ]
    )
    # Relative to the largest part, so that no power overflows.
    largest = parts.max(axis=0)
    shares = np.divide(parts, largest, out=np.ones_like(parts), where=largest > 0) ** power
    return dict(zip(names, shares / shares.sum(axis=0), strict=True))


def separate(
    X: ArrayLike,
    activations: ArrayLike,
    atoms: Atoms,
    groups: ArrayLike,
    *,
    anchor: str = "center",
    power: float = 1.0,
) -> dict[Any, np.ndarray]:
    """Split a spectrogram among groups of atoms, in parts that add up to it.

    Parameters
    ----------
    X : array of shape (n_frames, n_features)
        The mixture. Pass the complex transform whose magnitude was factorised, and the parts can
        be inverted to audio.
    activations, atoms, groups, anchor, power
        As in `soft_masks`.

    Returns
    -------
    dict of ndarrays of shape (n_frames, n_features)
        Each group's part of `X`.

    Examples
    --------
    >>> from skprim.decomposition import separate
    >>> separate([[8.0, 2.0]], [[3.0, 1.0]], [[[1, 0]], [[1, 1]]], ["speech", "noise"])
    {'speech': array([[6., 0.]]), 'noise': array([[2., 2.]])}
    """
    masks = soft_masks(activations, atoms, groups, anchor=anchor, power=power)
    expected = next(iter(masks.values())).shape
    if np.shape(X) != expected:
        raise ValueError(
            f"X has shape {np.shape(X)}, but the model's is {expected}. Pass the spectrogram that "
            "was factorised, with time first."
        )
    return {name: np.asarray(X) * mask for name, mask in masks.items()}
