"""Choosing among models: by AIC, and by how well restarts agree."""

from __future__ import annotations

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils import check_random_state

from skprim._core.batch import check_batch
from skprim._core.typing import Frames, Seed, Targets
from skprim._utils.checks import count
from skprim.decomposition._selection.matching import match_atoms
from skprim.decomposition._units import Chain
from skprim.metrics import akaike_information_criterion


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
    estimator : ConvolutiveNMF, ConvolutiveNMFSC, or a Pipeline with one
        The model. It is cloned. Atoms are compared as the factoriser holds them.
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
    fits = [clone(estimator) for _ in seeds]
    for fit, seed in zip(fits, seeds, strict=True):
        Chain(fit).factorizer.set_params(random_state=int(seed))
    atoms = [Chain(fit.fit(X, y)).factorizer.components_ for fit in fits]
    used = [each.any(axis=(1, 2)).sum() for each in atoms]
    agreement = np.zeros((n_restarts, n_restarts))
    cosines = np.zeros((n_restarts, len(atoms[0])))
    for i, j in combinations(range(n_restarts), 2):
        match = match_atoms(atoms[i], atoms[j])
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
