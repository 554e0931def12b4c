"""Atoms taken from the data, to start a fit or to replace unused ones."""

from __future__ import annotations

import numpy as np

from skprim._solvers.convolution import windows
from skprim._solvers.problem import Problem
from skprim._utils.arrays import observed_mean


def atom_norms(atoms: np.ndarray) -> np.ndarray:
    """Return the L2 norms, with 1 for an empty atom. Works at any scale."""
    norms = np.sqrt(np.einsum("ktf,ktf->k", atoms, atoms, dtype=float))
    return np.where(norms > 0, norms, 1)


def unit_atoms(atoms: np.ndarray, dtype: np.dtype, norms: np.ndarray | None = None) -> np.ndarray:
    norms = atom_norms(atoms) if norms is None else norms
    return np.ascontiguousarray(atoms / norms.astype(atoms.dtype)[:, None, None], dtype)


def data_windows(problem: Problem, rows: np.ndarray) -> np.ndarray:
    """Return the scaled data around `rows`, with each channel's mean where there are none."""
    n_lags = problem.atom_shape[1]
    found = windows(problem.X, problem.offsets, rows, n_lags, n_lags // 2) * problem.gains[0]
    return np.where(np.isnan(found), observed_mean(found.reshape(-1, problem.atom_shape[2])), found)


def atoms_at(problem: Problem, rows: np.ndarray) -> np.ndarray:
    """Return unit atoms like the data around `rows`, with no zero for an update to stick at."""
    found = data_windows(problem, rows)
    return unit_atoms(found + 0.01 * found.mean() + 1e-6, problem.X.dtype)


def starts_broad(problem: Problem) -> bool:
    """Losses with beta below 2 punish any value left uncovered, so few atoms must start broad."""
    return problem.objective.beta < 2 and 2 * problem.atom_shape[0] <= problem.shape[2]


def sample_atoms(problem: Problem, rng: np.random.Generator, contrast: float = 2) -> np.ndarray:
    """Choose windows that are strong and unlike each other, in the manner of k-means++.

    `contrast` above 1 sharpens their peaks, and below 1 flattens them towards the mean.
    """
    n_atoms, n_frames = problem.atom_shape[0], len(problem.X)
    size = problem.atom_shape[1] * problem.atom_shape[2]
    n_candidates = min(n_frames, max(2 * n_atoms, min(8 * n_atoms + 64, 2**20 // size)))
    rows = rng.choice(n_frames, n_candidates, replace=False)
    pool = data_windows(problem, rows).reshape(n_candidates, size).astype(np.float32)
    if contrast > 1 and problem.atom_shape[1] == 1 and n_atoms <= size:
        return _with_floor(_peel(pool, n_atoms, rng)[:, None], problem, rng)
    energies = np.einsum("ip,ip->i", pool, pool)
    unexplained, chosen = energies.copy(), []
    for draw in rng.random(n_atoms):
        pick = _draw(np.maximum(unexplained, 0) + 1e-6 * energies.mean() + 1e-30, draw)
        chosen.append(pick)
        overlaps = np.einsum("ip,p->i", pool, pool[pick])
        np.minimum(
            unexplained, energies - overlaps**2 / max(energies[pick], 1e-30), out=unexplained
        )
    atoms = pool[chosen].reshape(problem.atom_shape)
    means = pool.reshape(-1, problem.atom_shape[2]).mean(axis=0)
    taper = np.hanning(problem.atom_shape[1] + 2)[
        1:-1, None
    ]  # the pattern should lie in the middle
    if contrast > 1:
        # Windows share the data's mean, which makes them nearly collinear and the fit slow.
        atoms = (np.maximum(atoms - means, 0) * taper) ** contrast
    elif contrast < 1:
        atoms = atoms**contrast * means ** (1 - contrast) * taper
    return _with_floor(atoms, problem, rng)


def _peel(pool: np.ndarray, n_atoms: int, rng: np.random.Generator) -> np.ndarray:
    """For one lag: draw a frame, project it out of all, and keep what was new in it."""
    atoms = np.empty((n_atoms, pool.shape[1]), pool.dtype)
    for atom, draw in zip(atoms, rng.random(n_atoms), strict=True):
        energies = np.einsum("ip,ip->i", pool, pool) + 1e-12
        pick = _draw(energies, draw)
        atom[:] = pool[pick]
        pool -= np.einsum("ip,p->i", pool, atom / energies[pick])[:, None] * atom
    return np.maximum(atoms, 0)


def _draw(weights: np.ndarray, draw: float) -> int:
    totals = np.cumsum(weights, dtype=float)
    return int(np.searchsorted(totals, draw * totals[-1]))


def _with_floor(atoms: np.ndarray, problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """Leave no zero, at which a multiplicative update would stick, and no two atoms equal."""
    atoms, size = unit_atoms(atoms, np.dtype(float)), atoms[0].size
    return unit_atoms(
        atoms + rng.uniform(0.5, 1.5, atoms.shape) * 0.01 / size**0.5, problem.X.dtype
    )
