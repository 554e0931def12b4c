"""How many patterns recur in the data."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from sklearn.utils import check_random_state

from skprim._core.batch import check_batch
from skprim._core.typing import Frames, Seed
from skprim._solvers.starts import unit_atoms
from skprim._utils import checks
from skprim._utils.threads import Threads
from skprim.decomposition._selection.comparison import best_cosines
from skprim.decomposition._selection.events import EventFit, Recording
from skprim.metrics import squared_deviations, squared_errors

_N_FOLDS = 3
# Long recordings are cut into about this many pieces, where each can be this many atoms long.
_N_PIECES, _ATOMS_PER_PIECE = 24, 5
# The search sees the data blurred by this share of an atom's length, so that spikes may jitter.
_BLUR = 0.04
# A quarter of the channels is hidden at a time.
_N_GROUPS = 4
# An atom must lower the held-out squared error by this many variances of its chance overlap.
_EVIDENCE = 10
# It must also add a share of what all the atoms explain. That keeps out a second copy or a piece of
# a pattern, so it grows with the atom's own part in the fit and with its likeness to another.
_LEAST_SHARE, _PER_PART, _PER_LIKENESS = 0.015, 0.25, 0.35
_N_ATTEMPTS = 3
# Atoms that were fitted already need no more steps than this.
_FEW_STEPS = 4
# Two folds have found the same pattern if the cosine is above this.
_SAME = 0.6
# New atoms start from at most this many channels at a time, as the cost grows with their number.
_MAX_SEEDS = 64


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
    batch = check_batch(None, X, allow_nan=True, non_negative=True)
    n_frames, n_features = batch.frames.shape
    if n_features < 2 or n_frames < 2 * _N_FOLDS * n_lags:
        raise ValueError(
            f"X has {n_frames} frames of {n_features} channels. Counting holds out both, so with "
            f"n_lags={n_lags} it needs {2 * _N_FOLDS * n_lags} frames of 2 channels, or more."
        )
    sequences = batch.split(batch.frames - np.fmin.reduce(batch.frames))
    blurred = np.concatenate([_blurred(x, _BLUR * n_lags) for x in sequences])
    scales = _channel_scales(blurred)
    size = max(n_frames // _N_PIECES, min(_ATOMS_PER_PIECE * n_lags, n_frames // (2 * _N_FOLDS)))
    pieces = [
        piece
        for x in batch.split(blurred / scales)
        for piece in np.array_split(x, max(len(x) // size, 1))
    ]
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    folds, generators = rng.permutation(len(pieces)) % _N_FOLDS, rng.spawn(_N_FOLDS)

    def search(fold: int) -> _Search:
        train, test = (
            Recording([pieces[i] for i in np.flatnonzero(chosen)], n_lags)
            for chosen in (folds != fold, folds == fold)
        )
        result = _Search(train, test, generators[fold])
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
        whole = Recording([x / scales for x in sequences], n_lags)
        fit = whole.fit(atoms, whole.means, _FEW_STEPS, lead=10)
        atoms = fit.atoms * scales
        energies = fit.energies * np.sum(atoms**2, axis=(1, 2))
        atoms = unit_atoms(atoms[np.argsort(-energies)], batch.frames.dtype)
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


def _agreed(found: list[np.ndarray]) -> np.ndarray:
    """Return the atoms of the median fold, and any that it lacks and both the others found."""
    fewest, median, most = sorted(found, key=len)
    if not len(fewest):
        return median
    is_in_median, is_in_fewest = (
        best_cosines(most, others)[0].max(axis=1) > _SAME for others in (median, fewest)
    )
    return np.concatenate([median, most[is_in_fewest & ~is_in_median]])


class _Search:
    """The atoms, fitted to `train`, that each help to predict `test`.

    `errors` has each channel's held-out squared error with 0, 1, ... atoms, and `rejected` that
    of each attempt at one more.
    """

    def __init__(self, train: Recording, test: Recording, rng: np.random.Generator) -> None:
        self.train, self.test, self.rng, n_features = train, test, rng, len(train.means)
        self.groups = np.array_split(rng.permutation(n_features), min(_N_GROUPS, n_features))
        none = np.empty((0, train.n_lags, n_features), np.float32)
        self.fit = EventFit(none, train.means, train.centred, np.empty(0))
        self.errors = [squared_errors(test.centred, 0)]
        self.rejected: list[np.ndarray] = []

    def _error(self, fit: EventFit) -> np.ndarray:
        return squared_errors(self.test.cross_residual(fit, self.groups), 0)

    def _needs_all(self, fit: EventFit, error: np.ndarray, with_one_less: np.ndarray) -> bool:
        weakest = fit.energies.argmin()
        evidence = _EVIDENCE * max(self.test.chance_variance(fit.atoms)[weakest], 1)
        cosines = best_cosines(fit.atoms[[weakest]], fit.atoms)[0][0]
        likeness = np.delete(cosines, weakest).max(initial=0) ** 4 / len(cosines)
        part = fit.energies[weakest] / fit.energies.sum()
        share = max(_PER_PART * part, _LEAST_SHARE + _PER_LIKENESS * likeness)
        return np.sum(with_one_less - error) > max(evidence, share * np.sum(self.errors[0] - error))

    def add(self) -> bool:
        """Add an atom, if one that helps is found."""
        self.rejected, tried = [], np.zeros(len(self.train.means))
        for attempt in range(_N_ATTEMPTS):
            if attempt == 0 or len(tried) > _MAX_SEEDS:
                seeds = self.rng.permutation(len(tried))[:_MAX_SEEDS]
                proposals, strengths = self.train.propose(self.fit.residual, seeds)
            new = proposals[np.argmax(strengths * 1e-3 ** tried[seeds])]
            trial = self.train.fit(np.concatenate([self.fit.atoms, [new]]), self.fit.baseline)
            error = self._error(trial)
            if self._needs_all(trial, error, self.errors[-1]):
                self.fit, self.errors, self.rejected = trial, [*self.errors, error], []
                return True
            self.rejected.append(error)
            tried += new.max(axis=0) / (new.max() or 1)  # the next starts from other channels
        return False

    def prune(self) -> None:
        """Drop the atoms that later ones have made needless."""
        for k in reversed(range(len(self.fit.atoms) - 1)):
            trial = self.train.fit(np.delete(self.fit.atoms, k, 0), self.fit.baseline, _FEW_STEPS)
            error = self._error(trial)
            if not self._needs_all(self.fit, self.errors[-1], error):
                self.fit, self.errors, self.rejected = (
                    trial,
                    [*self.errors[:-2], error],
                    self.errors[-1:],
                )

    def curve(self, length: int) -> np.ndarray:
        """Return `errors` and the best of `rejected`, the last repeated up to `length`."""
        errors = self.errors + sorted(self.rejected, key=np.sum)[:1]
        return np.take(errors, np.arange(length), axis=0, mode="clip")
