"""Whether an atom's timing recurs in data that it was not fitted to."""

from __future__ import annotations

from math import ceil
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from skprim._core.batch import Batch, check_batch
from skprim._core.typing import Atoms, Frames, Seed
from skprim._solvers.convolution import correlate
from skprim._utils.arrays import observed_mean, window_rows
from skprim._utils.checks import between, count
from skprim._utils.threads import Threads
from skprim.decomposition._base import check_atoms, check_channels
from skprim.decomposition._coder import ConvolutiveCoder
from skprim.decomposition._dictionaries.base import unit_rows
from skprim.decomposition._selection.isolated import strongest_moments

# Overlaps and shuffled atoms are made in batches of about this many values.
_BATCH_VALUES = 2**22
# An atom with this share of its energy in one channel has no timing between channels to test.
_ONE_CHANNEL = 0.999
# A copy of one moment holds what else happened then, and less than this share of it recurs.
_LEAST_RECURRING = 0.57


class Significance(NamedTuple):
    """The test's result for each atom.

    Attributes
    ----------
    significant : ndarray of shape (n_atoms,)
        Whether it passes, after Bonferroni's correction for the number of atoms tested, and most
        of it recurs.
    pvalues : ndarray of shape (n_atoms,)
        The p-value before that correction; 1 for an atom that is empty or uses one channel.
    skewness : ndarray of shape (n_atoms,)
        The statistic.
    """

    significant: np.ndarray
    pvalues: np.ndarray
    skewness: np.ndarray


def atom_significance(
    atoms: Atoms,
    X: Frames,
    *,
    level: float = 0.05,
    n_shuffles: int | None = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Significance:
    """Test each atom on held-out data against copies with shuffled timing.

    An atom whose pattern recurs overlaps the data strongly at a few moments, so its overlap over
    time is skewed. Null copies shift each channel by a random number of lags, so what is tested is
    the timing between channels.

    The atom must beat two sets of copies. One is shifted circularly, as in Mackevicius et al.
    (2019). That cuts bumps in two, which lets slowly varying noise pass too often, so in the other
    set each channel moves whole.

    A copy of one moment can pass that test on the strength of a part. So most of the atom
    must also be there in the mean of the moments at which it is active.

    Parameters
    ----------
    atoms : array of shape (n_atoms, n_lags, n_features)
        The atoms, such as a factoriser's `components_`.
    X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
        Data that the atoms were **not** fitted to. NaN counts as the channel's mean.
    level : float, default=0.05
        The accepted chance that any atom passes by luck.
    n_shuffles : int, default=None
        Null copies in each set. None is 999, or as many more as the corrected level needs.
    n_jobs : int, default=None
        The number of threads. None uses every core.
    random_state : int, RandomState or None, default=None
        Seeds the shuffles.

    Returns
    -------
    Significance
        `significant`, `pvalues` and `skewness`, each with a value per atom.

    References
    ----------
    Mackevicius et al. (2019). Unsupervised discovery of temporal sequences in high-dimensional
    datasets, with applications to neuroscience. eLife 8, e38471.

    Examples
    --------
    >>> from skprim.datasets import make_planted_sequences
    >>> from skprim.decomposition import atom_significance
    >>> X, atoms, _ = make_planted_sequences(n_features=20, noise=0.1, random_state=0)
    >>> atom_significance(atoms, X, random_state=0).significant
    array([ True,  True,  True])
    """
    atoms = unit_rows(check_atoms(atoms, "atoms", "center")).astype(np.float32)
    batch = check_batch(None, X, allow_nan=True)
    check_channels(batch, atoms)
    if min(atoms.shape[1:]) < 2:
        raise ValueError(
            "The test is of the timing between channels, so it needs two lags and two channels "
            "or more. Compare such models by their score."
        )
    between(0, 1).check(level, "level")
    energies = np.sum(atoms**2, axis=1)
    tested = np.flatnonzero(energies.max(axis=1) < _ONE_CHANNEL * energies.sum(axis=1))
    needed = ceil(max(len(tested), 1) / level)
    if n_shuffles is None:
        n_shuffles = max(999, 2 * needed)
    count(needed - 1).check(n_shuffles, "n_shuffles, to reach this level,")

    # Centred, so that a gap or the end of a sequence is no event.
    centred = np.nan_to_num(batch.frames - observed_mean(batch.frames), copy=False)
    centred = (centred / (np.abs(centred).max() or 1)).astype(np.float32)
    _, n_lags, n_features = atoms.shape
    seeds = check_random_state(random_state).randint(2**31 - 1, size=len(atoms))
    n_batches = ceil(n_shuffles / max(16, _BATCH_VALUES // max(len(centred), 3 * atoms[0].size)))
    pvalues, skewness = np.ones(len(atoms)), np.zeros(len(atoms))

    def skewness_of(copies: np.ndarray) -> np.ndarray:
        return _skewness(correlate(centred, copies, batch.offsets, copies.shape[1] // 2))

    def test(k: int) -> None:
        draws = np.random.default_rng(seeds[k]).integers(n_lags, size=(n_shuffles, n_features))
        batches = np.array_split(draws, n_batches)
        skewness[k], most = skewness_of(atoms[[k]])[0], 0
        for shuffle in (_wrapped, _moved):
            null = np.concatenate([skewness_of(shuffle(atoms[k], some)) for some in batches])
            # Copies that differ from the atom by rounding alone are ties.
            most = max(most, int(np.sum(null >= skewness[k] - 1e-5)))
        pvalues[k] = (1 + most) / (1 + n_shuffles)

    with Threads(n_jobs) as threads:
        threads.map(test, tested.tolist())
    significant = pvalues * max(len(tested), 1) <= level
    if significant.any():
        significant &= _recurring_share(atoms, batch, n_jobs) > _LEAST_RECURRING
    return Significance(significant, pvalues, skewness)


def _recurring_share(atoms: np.ndarray, batch: Batch, n_jobs: int | None) -> np.ndarray:
    """Return each atom's squared cosine with the mean of the data where it is active.

    Values count by the atom's height, so that background where it is empty does not.
    """
    n_lags, frames = (
        atoms.shape[1],
        batch.frames - np.fmin.reduce(batch.frames, axis=None).clip(max=0),
    )
    frames = np.where(np.isnan(frames), observed_mean(frames), frames)
    H = np.concatenate(
        ConvolutiveCoder(atoms, tol=1e-3, n_jobs=n_jobs).transform(batch.split(frames))
    )
    weights = np.minimum(H, strongest_moments(H, n_lags, 2)[-1]).astype(float) ** 2
    covered = window_rows(batch.offsets, np.arange(len(H)), n_lags, n_lags // 2)
    means = np.stack([weights[rows >= 0].T @ frames[rows[rows >= 0]] for rows in covered.T], axis=1)
    first, second = (unit_rows(np.sqrt(atoms) * values) for values in (atoms, means))
    return np.sum(first * second, axis=(1, 2)) ** 2


def _wrapped(atom: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Return a copy for each row of `shifts`, with each channel shifted circularly."""
    lags = (np.arange(len(atom))[:, None] - shifts[:, None]) % len(atom)
    return atom[lags, np.arange(atom.shape[1])]


def _moved(atom: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return a longer copy for each row of `places`, with each channel's middle at that lag."""
    n_lags, energy = len(atom), atom**2
    middles = np.arange(n_lags) @ energy / np.where(energy.any(axis=0), energy.sum(axis=0), 1)
    padded = np.pad(atom, ((n_lags - 1, n_lags - 1), (0, 0)))
    return _wrapped(padded, places - middles.round().astype(int))


def _skewness(overlaps: np.ndarray) -> np.ndarray:
    overlaps -= overlaps.mean(axis=0, dtype=np.float64).astype(overlaps.dtype)
    powers = overlaps * overlaps
    variance = powers.mean(axis=0, dtype=np.float64)
    powers *= overlaps
    return powers.mean(axis=0, dtype=np.float64) / np.where(variance > 0, variance, 1) ** 1.5
