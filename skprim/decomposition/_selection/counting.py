"""How many patterns recur in the data."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skprim._core.batch import check_batch
from skprim._core.typing import Frames, Seed
from skprim._solvers.speeds import stretch
from skprim._solvers.starts import unit_atoms
from skprim._utils import checks
from skprim._utils.seeds import generator
from skprim._utils.threads import Threads
from skprim.decomposition._selection.greedy import FEW_STEPS, GreedySearch
from skprim.decomposition._selection.isolated import (
    Recording,
    is_one_moment,
    strongest_moments,
)
from skprim.decomposition._selection.matching import best_cosines
from skprim.metrics import squared_deviations

_N_FOLDS = 3
# Long recordings are cut into about this many pieces, where each can be this many atoms long.
_N_PIECES, _ATOMS_PER_PIECE = 24, 5
# The search sees the data blurred by this share of an atom's length, so that spikes may jitter.
_BLUR = 0.04
# Two folds have found the same pattern if the cosine is above this.
_SAME = 0.6
# Atoms of one fit are a pattern at two speeds if, once stretched, it is above this.
_COPY = 0.85


class PatternCount(NamedTuple):
    """The patterns that recur.

    Attributes
    ----------
    count : int
        Their number, which may be 0.
    atoms : ndarray of shape (count, n_lags, n_features)
        Each pattern's rise above the baseline, fitted to all the data, at unit norm. The strongest
        comes first.
    curve : ndarray of shape (count + 2,)
        The held-out variance that 0, 1, ... atoms explain when each channel is predicted from
        others. The last value is for one atom too many.
    """

    count: int  # type: ignore[assignment]
    atoms: np.ndarray
    curve: np.ndarray


def count_patterns(
    X: Frames,
    n_lags: int,
    *,
    speeds: Sequence[float] | None = None,
    max_count: int = 20,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> PatternCount:
    """Count the patterns that recur in the data, with nothing to tune.

    Atoms are added one at a time, on two thirds of the data. A new one is kept if, in the other
    third, it helps to predict each channel from the other channels. Noise, a copy of one moment
    and a second copy of a pattern do not. Each third is held out in turn, and the count is the
    median. The weight of the sparseness penalty comes from the data.

    Parameters
    ----------
    X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
        Non-negative data of two channels or more: one recording, or many. NaN is missing.
    n_lags : int
        The length of an atom, in frames. It should hold the longest pattern.
    speeds : list of float, default=None
        The speeds at which a pattern may occur, as in `ConvolutiveNMF`. Atoms that are stretched
        copies of one another then count once, and `n_lags` should hold the slowest.
    max_count : int, default=20
        The search stops here, with a warning if there are more.
    n_jobs : int, default=None
        The number of threads. None uses every core.
    random_state : int, RandomState or None, default=None
        Seeds the splits.

    Returns
    -------
    PatternCount
        The `count`, the `atoms`, and the `curve` of held-out variance explained.

    See Also
    --------
    variance_curve : What a factoriser explains with each number of atoms.

    Examples
    --------
    >>> from skprim.datasets import make_planted_sequences
    >>> from skprim.decomposition import count_patterns
    >>> X, _, _ = make_planted_sequences(n_components=2, noise=0.2, random_state=0)
    >>> count_patterns(X, n_lags=10, random_state=0).count
    2
    """
    checks.count().check(n_lags, "n_lags")
    checks.count().check(max_count, "max_count")
    (checks.NONE | checks.list_of(checks.real(0.1, 10))).check(speeds, "speeds")
    batch = check_batch(None, X, allow_nan=True, non_negative=True)
    n_frames, n_features = batch.frames.shape
    if n_features < 2 or n_frames < 2 * _N_FOLDS * n_lags:
        raise ValueError(
            f"X has {n_frames} frames of {n_features} channels. Counting holds out both, so with "
            f"n_lags={n_lags} it needs {2 * _N_FOLDS * n_lags} frames of 2 channels, or more."
        )
    frames = batch.frames - np.fmin.reduce(batch.frames)
    # What stands far above a channel's third highest moment is an artefact, and would draw atoms.
    frames = np.minimum(frames, 1.5 * strongest_moments(np.nan_to_num(frames), n_lags, 3)[-1])
    blurred = np.concatenate([_blurred(x, _BLUR * n_lags) for x in batch.split(frames)])
    scales = _channel_scales(blurred)
    size = max(n_frames // _N_PIECES, min(_ATOMS_PER_PIECE * n_lags, n_frames // (2 * _N_FOLDS)))
    pieces = [
        piece
        for x in batch.split(blurred / scales)
        for piece in np.array_split(x, max(len(x) // size, 1))
    ]
    rng = generator(random_state)
    folds, generators = rng.permutation(len(pieces)) % _N_FOLDS, rng.spawn(_N_FOLDS)

    def search(fold: int) -> GreedySearch:
        train, test = (
            Recording([pieces[i] for i in np.flatnonzero(chosen)], n_lags)
            for chosen in (folds != fold, folds == fold)
        )
        result = GreedySearch(train, test, generators[fold])
        while len(result.fit.atoms) <= max_count and result.add():
            pass
        result.prune()
        return result

    with Threads(n_jobs) as threads:
        searches = threads.map(search, range(_N_FOLDS))
    atoms = _agreed([each.fit.atoms for each in searches])
    if len(atoms) > max_count:
        atoms = atoms[:max_count]
        warnings.warn(f"There are more than max_count={max_count} patterns.", stacklevel=2)
    if len(atoms):
        whole = Recording(batch.split(frames / scales), n_lags)
        fit = whole.fit(atoms, whole.means, FEW_STEPS, lead=10)
        atoms = fit.atoms * scales
        order = np.argsort(-fit.energies * np.sum(atoms**2, axis=(1, 2)))
        order = order[~is_one_moment(fit.activations, n_lags)[order]]
        atoms = unit_atoms(atoms[order], batch.frames.dtype)
    if speeds is not None:
        atoms = _without_copies(atoms, speeds)
    errors = sum(each.curve(len(atoms) + 2) for each in searches) @ scales**2
    return PatternCount(len(atoms), atoms, 1 - errors / (errors[0] or np.nan))


def _blurred(x: np.ndarray, width: float) -> np.ndarray:
    seen = ~np.isnan(x)
    sums, weights = (
        gaussian_filter1d(v, width, axis=0, output=np.float64, mode="constant")
        for v in (np.nan_to_num(x), seen)
    )
    return sums / np.where(seen, weights, np.nan)


def _channel_scales(frames: np.ndarray) -> np.ndarray:
    """Return each channel's deviation, but at least the median, so that quiet ones stay quiet."""
    spreads = np.sqrt(squared_deviations(frames) / len(frames))
    return np.maximum(spreads, np.median(spreads[spreads > 0]) if spreads.any() else 1)


def _without_copies(atoms: np.ndarray, speeds: Sequence[float]) -> np.ndarray:
    """Drop each atom that is an earlier one at another speed."""
    ratios, kept = np.geomspace(min(speeds) / max(speeds), max(speeds) / min(speeds), 15), []
    for k in range(len(atoms)):
        copies = unit_atoms(stretch(atoms[[k]], ratios.tolist(), "center"), atoms.dtype)
        if best_cosines(atoms[:k], copies)[0].max(initial=0) < _COPY:
            kept.append(k)
    return atoms[kept]


def _agreed(found: list[np.ndarray]) -> np.ndarray:
    """Return the atoms of the median fold, and any that it lacks and both the others found."""
    fewest, median, most = sorted(found, key=len)
    if not len(fewest):
        return median
    is_in_median, is_in_fewest = (
        best_cosines(most, others)[0].max(axis=1) > _SAME for others in (median, fewest)
    )
    return np.concatenate([median, most[is_in_fewest & ~is_in_median]])
