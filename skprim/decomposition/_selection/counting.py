"""How many patterns recur in the data."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from skprim._core.batch import check_batch
from skprim._core.typing import Frames, Seed
from skprim._solvers.starts import unit_atoms
from skprim._utils import checks
from skprim._utils.threads import Threads
from skprim.decomposition._selection.events import EventFit, Recording
from skprim.metrics import squared_deviations, squared_errors

_N_FOLDS = 3
# Long recordings are cut into about this many pieces, where each can be this many atoms long.
_N_PIECES, _ATOMS_PER_PIECE = 24, 5
# A quarter of the channels is hidden at a time.
_N_GROUPS = 4
# A new atom must lower the held-out squared error by this many variances of its chance overlap,
# which noise does not, and by this share of what is explained, which a second copy does not.
_LEAST_EVIDENCE, _LEAST_SHARE = 15, 0.02
# The search ends when this many new atoms in a row have failed.
_PATIENCE = 3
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


class _Path(NamedTuple):
    atoms: np.ndarray
    errors: list[np.ndarray]  # each channel's, with 0, 1, ... atoms, and with one more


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
    scales = _channel_scales(batch.frames)
    scaled = ((batch.frames - np.fmin.reduce(batch.frames)) / scales).astype(np.float32)
    size = max(n_frames // _N_PIECES, min(_ATOMS_PER_PIECE * n_lags, n_frames // (2 * _N_FOLDS)))
    pieces = [p for x in batch.split(scaled) for p in np.array_split(x, max(len(x) // size, 1))]
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    folds, generators = rng.permutation(len(pieces)) % _N_FOLDS, rng.spawn(_N_FOLDS)

    def search(fold: int) -> _Path:
        train, test = (
            Recording([pieces[i] for i in np.flatnonzero(chosen)], n_lags)
            for chosen in (folds != fold, folds == fold)
        )
        return _add_atoms(train, test, max_count + 1, generators[fold])

    with Threads(n_jobs) as threads:
        paths = threads.map(search, list(range(_N_FOLDS)))
    atoms = sorted((path.atoms for path in paths), key=len)[_N_FOLDS // 2]
    if len(atoms) > max_count:
        atoms = atoms[:max_count]
        warnings.warn(f"There are more than max_count={max_count} patterns.", stacklevel=2)
    if len(atoms):
        whole = Recording(batch.split(scaled), n_lags)
        fit = whole.fit(atoms, whole.means)
        atoms = fit.atoms * scales
        energies = np.sum(fit.activations**2, axis=0) * np.sum(atoms**2, axis=(1, 2))
        atoms = unit_atoms(atoms[np.argsort(-energies)], batch.frames.dtype)
    steps = np.arange(len(atoms) + 2)
    errors = sum(np.take(path.errors, steps, axis=0, mode="clip") for path in paths) @ scales**2
    return PatternCount(len(atoms), atoms, 1 - errors / (errors[0] or np.nan))


def _channel_scales(frames: np.ndarray) -> np.ndarray:
    """Return each channel's deviation, but at least the median, so that quiet ones stay quiet."""
    spreads = np.sqrt(squared_deviations(frames) / len(frames))
    return np.maximum(spreads, np.median(spreads[spreads > 0]) if spreads.any() else 1)


def _add_atoms(train: Recording, test: Recording, most: int, rng: np.random.Generator) -> _Path:
    """Add atoms for as long as they predict `test` better."""
    n_features = len(train.means)
    groups = np.array_split(rng.permutation(n_features), min(_N_GROUPS, n_features))
    none = np.empty((0, train.n_lags, n_features), np.float32)
    fit, errors = (
        EventFit(none, train.means, train.centred, none),
        [squared_errors(test.centred, 0)],
    )
    failures: list[np.ndarray] = []
    while len(failures) < _PATIENCE and len(fit.atoms) < most:
        if not failures:
            tried = np.zeros(n_features)
        if not failures or n_features > _MAX_SEEDS:
            seeds = rng.permutation(n_features)[:_MAX_SEEDS]
            proposals, strengths = train.propose(fit.residual, seeds)
        new = proposals[np.argmax(strengths * 1e-3 ** tried[seeds])]
        trial = train.fit(np.concatenate([fit.atoms, [new]]), fit.baseline)
        error = squared_errors(test.cross_residual(trial, groups), 0)
        needed = max(
            _LEAST_EVIDENCE * max(test.chance_variance(trial.atoms[-1:])[0], 1),
            _LEAST_SHARE * np.sum(errors[0] - errors[-1]),
        )
        if np.sum(errors[-1] - error) > needed:
            fit, errors, failures = trial, [*errors, error], []
        else:
            failures.append(error)
            tried += new.max(axis=0) / (new.max() or 1)  # the next starts from other channels
    return _Path(fit.atoms, errors + sorted(failures, key=np.sum)[:1])
