"""Naive versions of the papers' equations, to test the kernels against."""

import numpy as np


def shifted(H, steps):
    """The papers' shift operator, with time first."""
    out = np.zeros_like(H)
    for n in range(len(H)):
        if 0 <= n - steps < len(H):
            out[n] = H[n - steps]
    return out


def reconstruct(H, atoms, lag):
    return sum(shifted(H, t - lag) @ atoms[:, t] for t in range(atoms.shape[1]))


def correlate(X, atoms, lag):
    return sum(shifted(X, lag - t) @ atoms[:, t].T for t in range(atoms.shape[1]))


def atom_products(H, X, n_lags, lag):
    return np.stack([shifted(H, t - lag).T @ X for t in range(n_lags)], axis=1)


def divergence(X, model, beta):
    seen = ~np.isnan(X)
    x, y = X[seen].astype(float), model[seen].astype(float)
    if beta == 1:
        return np.sum(x[x > 0] * np.log(x[x > 0] / y[x > 0])) - x.sum() + y.sum()
    if beta == 0:
        return np.sum(x / y - np.log(x / y) - 1)
    return np.sum(x**beta + (beta - 1) * y**beta - beta * x * y ** (beta - 1)) / (beta**2 - beta)


def hoyer_sparseness(H):
    root = np.sqrt(len(H))
    return (root - H.sum(axis=0) / np.linalg.norm(H, axis=0)) / (root - 1)


def best_cosines(planted, found):
    n_lags = planted.shape[1]
    planted = planted / np.linalg.norm(planted, axis=(1, 2), keepdims=True)
    padded = np.pad(found, [(0, 0), (n_lags, n_lags), (0, 0)])
    shifts = [padded[:, s : s + n_lags] for s in range(2 * n_lags)]
    return np.einsum("ktf,sltf->ksl", planted, shifts).max(axis=(1, 2))
