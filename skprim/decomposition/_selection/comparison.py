"""Choosing among models: by AIC, and by how well restarts agree."""

from __future__ import annotations

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils import check_random_state

from skprim._core.batch import check_batch
from skprim._core.typing import Atoms, Frames, Seed, Targets
from skprim._utils.checks import count
from skprim.decomposition._base import check_atoms
from skprim.decomposition._dictionaries.base import unit_rows
from skprim.metrics import akaike_information_criterion


class AtomMatch(NamedTuple):
    """The partner of each reference atom.

    Attributes
    ----------
    indices : ndarray of shape (n_reference,)
        The partner's number, or -1 if the others ran out.
    shifts : ndarray of shape (n_reference,)
        How many lags later the pattern stands in the partner.
    cosines : ndarray of shape (n_reference,)
        The cosine between the two at that shift; 0 without a partner.
    """

    indices: np.ndarray
    shifts: np.ndarray
    cosines: np.ndarray


def best_cosines(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest cosine of each pair of unit atoms over all shifts, and that shift."""
    best = np.full((len(first), len(second)), -np.inf)
    best_shift = np.zeros(best.shape, int)
    for shift in sorted(range(1 - first.shape[1], second.shape[1]), key=abs):
        start, stop = max(0, -shift), min(first.shape[1], second.shape[1] - shift)
        overlap = first[:, start:stop], second[:, start + shift : stop + shift]
        cosines = np.tensordot(*overlap, axes=([1, 2], [1, 2]))
        best_shift[cosines > best] = shift
        np.maximum(best, cosines, out=best)
    return best, best_shift


def match_atoms(reference: Atoms, atoms: Atoms) -> AtomMatch:
    """Pair two sets of atoms one to one, whatever their order, scale and shift in time.

    The pairing has the largest sum of cosines. What a shift moves past the other atom's edge
    still counts in the norms, so a pattern that is cut off scores less than 1.

    Parameters
    ----------
    reference, atoms : arrays of shape (n_atoms, n_lags, n_features), or lists of atoms
        The two sets. Their numbers of atoms and lags may differ.

    Returns
    -------
    AtomMatch
        The `indices`, `shifts` and `cosines` of each reference atom's partner.

    Examples
    --------
    >>> from skprim.decomposition import match_atoms
    >>> match_atoms([[[1, 0]], [[0, 1]]], [[[0, 0], [0, 5]], [[2, 0], [0, 0]]])
    AtomMatch(indices=array([1, 0]), shifts=array([0, 1]), cosines=array([1., 1.]))
    """
    first = unit_rows(check_atoms(reference, "reference", "onset"))
    second = unit_rows(check_atoms(atoms, "atoms", "onset"))
    if first.shape[2] != second.shape[2]:
        raise ValueError(
            f"The sets have {first.shape[2]} and {second.shape[2]} channels. Pass atoms of the "
            "same channels, as (n_atoms, n_lags, n_features)."
        )
    best, best_shift = best_cosines(first, second)
    rows, columns = linear_sum_assignment(best, maximize=True)
    match = AtomMatch(np.full(len(first), -1), np.zeros(len(first), int), np.zeros(len(first)))
    match.indices[rows], match.shifts[rows] = columns, best_shift[rows, columns]
    match.cosines[rows] = best[rows, columns]
    return match


class Stability(NamedTuple):
    """How well restarts agree.

    Attributes
    ----------
    score : float
        The mean cosine of matched atoms, over all pairs of restarts. Atoms that are empty in both
        are left out.
    estimator : estimator
        The restart that agrees best with the others.
    atom_scores : ndarray of shape (n_components,)
        The mean cosine of each of its atoms with its partners.
    """

    score: float
    estimator: Any
    atom_scores: np.ndarray


def restart_stability(
    estimator: Any,
    X: Frames,
    y: Targets | None = None,
    *,
    n_restarts: int = 5,
    random_state: Seed = None,
) -> Stability:
    """Fit a factoriser from several seeds, and measure how well its atoms recur.

    Parameters
    ----------
    estimator : ConvolutiveNMF or ConvolutiveNMFSC
        The model. It is cloned.
    X, y
        As in its `fit`.
    n_restarts : int, default=5
        The number of fits.
    random_state : int, RandomState or None, default=None
        Draws their seeds.

    Returns
    -------
    Stability
        The overall `score`, the most typical `estimator` and its `atom_scores`.

    Examples
    --------
    >>> from skprim import ConvolutiveNMF
    >>> from skprim.datasets import make_planted_sequences
    >>> from skprim.decomposition import restart_stability
    >>> X, _, _ = make_planted_sequences(n_components=2, random_state=0)
    >>> restart_stability(ConvolutiveNMF(2, 10), X, n_restarts=2, random_state=0).score > 0.9
    True
    """
    count(2).check(n_restarts, "n_restarts")
    seeds = check_random_state(random_state).randint(2**31 - 1, size=n_restarts)
    fits = [clone(estimator).set_params(random_state=int(seed)).fit(X, y) for seed in seeds]
    used = [fit.components_.any(axis=(1, 2)).sum() for fit in fits]
    agreement = np.zeros((n_restarts, n_restarts))
    cosines = np.zeros((n_restarts, len(fits[0].components_)))
    for i, j in combinations(range(n_restarts), 2):
        match = match_atoms(fits[i].components_, fits[j].components_)
        agreement[i, j] = agreement[j, i] = match.cosines.sum() / max(used[i], used[j], 1)
        cosines[i] += match.cosines
        cosines[j, match.indices] += match.cosines
    typical, n_others = agreement.sum(axis=1).argmax(), n_restarts - 1
    score = float(agreement.sum() / (n_restarts * n_others))
    return Stability(score, fits[typical], cosines[typical] / n_others)


def aic_search(
    estimator: Any, X: Frames, param_grid: Any, y: Targets | None = None
) -> list[dict[str, Any]]:
    """Fit a factoriser at each point of a grid, and rank the fits by Akaike's criterion.

    Errors are taken as independent and Gaussian. The parameters counted are the non-zero entries
    of the learned atoms and of the activations.

    Parameters
    ----------
    estimator : ConvolutiveNMF or ConvolutiveNMFSC
        The model. It is cloned.
    X
        As in its `fit`.
    param_grid : dict or list of dicts
        As in `GridSearchCV`; for example over `n_components`, `n_lags` and `sparseness`.
    y : array-like, default=None
        Labels for `fit`. The error is that of the activations found without them.

    Returns
    -------
    list of dict
        For each point, its parameters, "n_parameters" and "aic"; the lowest AIC first.
        `pandas.DataFrame` makes it a table.

    Examples
    --------
    >>> from skprim import ConvolutiveNMF
    >>> from skprim.datasets import make_planted_sequences
    >>> from skprim.decomposition import aic_search
    >>> X, _, _ = make_planted_sequences(n_components=2, noise=0.05, random_state=0)
    >>> model = ConvolutiveNMF(2, 10, random_state=0)
    >>> aic_search(model, X, {"n_components": [1, 2]})[0]["n_components"]
    2
    """
    results = []
    for params in ParameterGrid(param_grid):
        fit = clone(estimator).set_params(**params).fit(X, y)
        activations = fit.transform(X)
        fixed = getattr(fit, "fixed_components", None)
        learned = fit.components_[0 if fixed is None else len(fixed) :]
        n_used = sum(map(_count_used, (learned, check_batch(None, activations).frames)))
        aic = akaike_information_criterion(X, fit.inverse_transform(activations), n_used)
        results.append({**params, "n_parameters": n_used, "aic": aic})
    return sorted(results, key=lambda row: row["aic"])


def _count_used(values: np.ndarray) -> int:
    # Multiplicative updates approach zero without reaching it.
    return int(np.count_nonzero(values > 1e-6 * values.max(initial=0)))
