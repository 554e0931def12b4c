"""Which atoms of two sets are the same, and whether by more than chance."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from skprim._core.typing import Atoms, Seed
from skprim._solvers.starts import unit_atoms
from skprim._utils.checks import between, count
from skprim._utils.seeds import generator
from skprim.decomposition._units import signed_atoms

# Shuffled atoms are made in batches of about this many values.
_BATCH_VALUES = 2**20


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


def _unit_pair(reference: Any, atoms: Any) -> tuple[np.ndarray, np.ndarray]:
    first, second = signed_atoms(reference, "reference"), signed_atoms(atoms)
    if first.shape[2] != second.shape[2]:
        raise ValueError(
            f"The sets have {first.shape[2]} and {second.shape[2]} channels. Pass atoms of the "
            "same channels, as (n_atoms, n_lags, n_features)."
        )
    return unit_atoms(first, first.dtype), unit_atoms(second, second.dtype)


def match_atoms(reference: Atoms | Any, atoms: Atoms | Any) -> AtomMatch:
    """Pair two sets of atoms one to one, whatever their order, scale and shift in time.

    The pairing has the largest sum of cosines. What a shift moves past the other atom's edge
    still counts in the norms, so a pattern that is cut off scores less than 1.

    Parameters
    ----------
    reference, atoms : arrays of shape (n_atoms, n_lags, n_features), lists, or fitted models
        The two sets, of any sign. Their numbers of atoms and lags may differ. A `Pipeline` gives
        its `atoms_in_units`.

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
    first, second = _unit_pair(reference, atoms)
    best, best_shift = best_cosines(first, second)
    rows, columns = linear_sum_assignment(best, maximize=True)
    match = AtomMatch(np.full(len(first), -1), np.zeros(len(first), int), np.zeros(len(first)))
    match.indices[rows], match.shifts[rows] = columns, best_shift[rows, columns]
    match.cosines[rows] = best[rows, columns]
    return match


class AtomComparison(NamedTuple):
    """Each reference atom's partner, and how alike they would be by chance.

    Attributes
    ----------
    indices, shifts, cosines : ndarrays of shape (n_reference,)
        As in `AtomMatch`.
    chance : ndarray of shape (n_reference,)
        The cosine that shuffled atoms exceed with the probability `level`.
    pvalues : ndarray of shape (n_reference,)
        The probability that they reach `cosines`. It is not corrected for the number of atoms.
    """

    indices: np.ndarray
    shifts: np.ndarray
    cosines: np.ndarray
    chance: np.ndarray
    pvalues: np.ndarray


def compare_atoms(
    reference: Atoms | Any,
    atoms: Atoms | Any,
    *,
    level: float = 0.05,
    n_shuffles: int = 999,
    random_state: Seed = None,
) -> AtomComparison:
    """Match the atoms of two subjects or conditions, and say which pairs beat chance.

    Smooth or non-negative atoms are alike whatever they mean, the more so after the best shift.
    The chance level is each reference atom's best cosine with any of `atoms`, when the channels
    of each of those are put in a random order.

    Parameters
    ----------
    reference, atoms : arrays of shape (n_atoms, n_lags, n_features), lists, or fitted models
        As in `match_atoms`.
    level : float, default=0.05
        The probability that defines `chance`.
    n_shuffles : int, default=999
        The number of shuffles.
    random_state : int, RandomState or None, default=None
        Seeds them.

    Returns
    -------
    AtomComparison
        A reference atom is shared if its value in `cosines` is above that in `chance`.

    Examples
    --------
    >>> from skprim.datasets import make_planted_sequences
    >>> from skprim.decomposition import compare_atoms
    >>> _, atoms, _ = make_planted_sequences(n_features=16, random_state=0)
    >>> result = compare_atoms(atoms[:2], atoms[1:], random_state=0)
    >>> result.cosines > result.chance
    array([False,  True])
    """
    between(0, 1).check(level, "level")
    count().check(n_shuffles, "n_shuffles")
    (first, second), rng = _unit_pair(reference, atoms), generator(random_state)
    match, null = match_atoms(first, second), []
    step = max(_BATCH_VALUES // second.size, 1)
    for start in range(0, n_shuffles, step):
        copies = np.tile(second, (min(step, n_shuffles - start), 1, 1))
        orders = rng.random((len(copies), 1, second.shape[2])).argsort(axis=2)
        cosines = best_cosines(first, np.take_along_axis(copies, orders, axis=2))[0]
        null.append(cosines.reshape(len(first), -1, len(second)).max(axis=2))
    best = np.hstack(null) + 1e-9  # a shuffle that changes nothing is a tie
    pvalues = (1 + np.sum(best >= match.cosines[:, None], axis=1)) / (1 + n_shuffles)
    return AtomComparison(*match, np.quantile(best, 1 - level, axis=1, method="higher"), pvalues)
