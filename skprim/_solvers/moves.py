"""Moves out of the local minima that are easy to recognise. Each gives a fit to try, or None."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skprim._solvers.atoms import Descent
from skprim._solvers.fitting import Fit
from skprim._solvers.problem import Objective
from skprim._solvers.speeds import resampling
from skprim._solvers.survey import take_survey

_MIDDLE_BONUS = 0.02  # centres a pattern that is shorter than its atom
_LEAST_SLIDE_GAIN = 1.002  # below this, an atom would slide to and fro on noise
_FLOOR = 1e-3  # of the mean, in place of a zero at which a multiplicative update would stick


def _widened_atoms(fit: Fit, margin: int) -> np.ndarray:
    """Estimate what each atom would hold if it had `margin` more lags on either side."""
    problem, wide = fit.problem, np.pad(fit.atoms, [(0, 0), (margin, margin), (0, 0)])
    objective = Objective(speeds=problem.objective.speeds)
    wider = problem.variant(shape=wide.shape, lag=problem.atom_lag + margin, objective=objective)
    descent = take_survey(wider, wide, fit.H, Descent()).first
    squares = wider.stretch.fold(fit.survey.squares / np.tile(wider.stretch.speeds, len(wide)))
    return np.maximum(wide + descent / np.maximum(squares, 1e-30)[:, None, None], 0).astype(
        wide.dtype
    )


def recentred(fit: Fit) -> Fit | None:
    """Slide each atom to where it holds most of its pattern."""
    n_lags, stretch = fit.atoms.shape[1], fit.problem.stretch
    margin = n_lags // 2
    if not margin:
        return None
    wide = _widened_atoms(fit, margin)
    by_lag = np.einsum("ktf,ktf->kt", wide, wide, dtype=float)
    weights = 1 + _MIDDLE_BONUS * np.hanning(n_lags + 2)[1:-1]
    held = sliding_window_view(by_lag, n_lags, axis=1) @ weights
    gains = held.max(axis=1) > _LEAST_SLIDE_GAIN * held[:, margin]
    shifts = np.where(gains, held.argmax(axis=1) - margin, 0)
    shifts[: fit.n_fixed] = 0
    if not shifts.any():
        return None
    atoms, H = fit.atoms.copy(), fit.H.copy()
    sequence = np.repeat(np.arange(len(fit.problem.lengths)), fit.problem.lengths)
    for k in np.flatnonzero(shifts):
        atoms[k] = wide[k, margin + shifts[k] :][:n_lags] + _FLOOR / 10 * fit.atoms[k].mean()
        for column, speed in enumerate(stretch.speeds, int(k) * stretch.count):
            shift = round(shifts[k] / speed)
            moved = np.roll(H[:, column], shift)
            H[:, column] = np.where(
                np.roll(sequence, shift) == sequence, moved, _FLOOR * moved.mean()
            )
    return fit.variant(atoms, H)


def retimed(fit: Fit) -> Fit | None:
    """Stretch each atom whose copies are used more at one end of the speeds than at the other.

    Such an atom may have settled on its pattern's slow or fast version, with a copy to spare.
    """
    problem, (n_atoms, n_lags, _) = fit.problem, fit.atoms.shape
    speeds, lag = problem.stretch.speeds, problem.atom_lag
    if len(speeds) == 1:
        return None
    order, logs = speeds.argsort(), np.sort(np.log(speeds))
    used = fit.survey.squares.reshape(n_atoms, -1)[:, order]
    leans = (used[:, -1] - used[:, 0]) / np.maximum(used.sum(axis=1), 1e-30) * len(speeds)
    leans[: fit.n_fixed] = 0
    k = int(abs(leans).argmax())
    if abs(leans[k]) < 0.5:  # half of an even share
        return None
    step = int(np.sign(leans[k]))
    speed, atoms, H = np.exp(step * np.diff(logs).mean()), fit.atoms.copy(), fit.H.copy()
    atoms[k] = resampling(speed, lag + speed * (np.arange(n_lags) - lag), n_lags) @ atoms[k]
    atoms[k] += _FLOOR / 10 * atoms[k].mean()
    columns = k * len(speeds) + order
    H[:, columns] = fit.H[:, np.roll(columns, -step)]
    H[:, columns[-1 if step > 0 else 0]] *= _FLOOR
    return fit.variant(atoms, H)


def gathered(H: np.ndarray) -> np.ndarray:
    """Return activations in which each hill is gathered at its middle, as one event."""
    columns, events = H.T.ravel(), np.zeros(H.size, H.dtype)
    rises = np.diff(columns, prepend=0) > 0
    feet = np.flatnonzero(rises & ~np.append(False, rises[:-1]))
    if len(feet):
        masses = np.add.reduceat(columns, feet)
        middles = np.add.reduceat(columns * np.arange(H.size), feet) / masses
        # Not the nearest frame: hills of two equal frames must all go the same way.
        events[(middles + 0.25).astype(int)] = masses
    return np.ascontiguousarray(events.reshape(H.T.shape).T)


def regathered(fit: Fit) -> Fit:
    """Let the atoms take over what their activations have smeared."""
    return Fit(fit.problem, fit.atoms, fit.n_fixed, gathered(fit.H))
