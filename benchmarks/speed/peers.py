"""The other libraries, behind calls in skprim's shapes, and one loss for all of them.

Atoms are (n_atoms, n_lags, n_features) and activations (n_frames, n_atoms), with the onset anchor.
"""

import time

import numpy as np
from scipy.special import kl_div


def divergence(X, model, beta=2):
    X, model = X.astype(float), model.astype(float)
    return float(np.sum((X - model) ** 2) / 2 if beta == 2 else kl_div(X, model + 1e-12).sum())


def objective(X, atoms, H, beta=2, alpha=0.0):
    """The loss plus the L1 penalty, in float64 and with no code of skprim's."""
    model, H, atoms = np.zeros(X.shape), H.astype(float), atoms.astype(float)
    for t in range(atoms.shape[1]):
        model[t : t + len(H)] += H[: len(X) - t] @ atoms[:, t]
    return divergence(X, model, beta) + float(alpha * H.sum())


def with_silence(X, n_lags):
    """Append zeros, so that atoms that must end inside the data can start at every frame.

    The peers' atoms must; skprim's need not. On such data both solve the same problem.
    """
    return np.pad(X, [(0, n_lags - 1), (0, 0)])


def torchnmf(
    X, atoms, n_iter, *, beta=2, alpha=0.0, sparseness=None, H=None, learn=True, curve=None
):
    """Return (seconds, atoms, activations). `atoms` is a start, or a shape for a random one.

    `curve` is a list to append (seconds, objective) to along the way; that is not timed.
    """
    import torch
    from torchnmf.nmf import NMFD

    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # the peer is slower without
    V = torch.from_numpy(X.T[None].copy())
    if isinstance(atoms, tuple):
        atoms = np.abs(np.random.default_rng(0).standard_normal(atoms))
    n_atoms, n_lags, _ = atoms.shape
    start = (1, n_atoms, len(X) - n_lags + 1) if H is None else torch.from_numpy(H.T[None].copy())
    W = torch.from_numpy(atoms.transpose(2, 0, 1).copy())
    model = NMFD(W=W, H=start, trainable_W=learn).to(V.dtype)

    def factors():
        return model.W.detach().numpy().transpose(1, 2, 0), model.H.detach().numpy()[0].T

    # sparse_fit would forget its step size between calls.
    stops = [n_iter] if curve is None or sparseness else np.geomspace(1, n_iter, 8).round()
    seconds = 0.0
    for count in np.diff([0, *stops]).astype(int):
        began = time.perf_counter()
        if sparseness:
            model.sparse_fit(V, 2, int(count), sH=sparseness)
        else:
            model.fit(V, beta, -np.inf, int(count), alpha=float(alpha), l1_ratio=1)
        seconds += time.perf_counter() - began
        if curve is not None:
            curve.append((seconds, objective(X, *factors(), beta, alpha)))
    torch.set_flush_denormal(False)
    return seconds, *factors()


def torchnmf_defaults(X, n_atoms, n_lags, beta=2, sparseness=None, levelled=True):
    """Return the reconstruction after `fit` with its defaults, or 100 steps of `sparse_fit`.

    `fit` measures gains against its first loss, and its random start is hundreds of times too loud
    for data up to 1. So it gives up early, unless the start is `levelled` to the data's mean.
    """
    import torch
    from torchnmf.nmf import NMFD

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    V = torch.from_numpy(X.T[None].copy())
    model = NMFD(V.shape, rank=n_atoms, T=n_lags).to(V.dtype)
    if sparseness:
        model.sparse_fit(V, 2, 100, sH=sparseness)
    else:
        if levelled:
            for factor in (model.W, model.H):
                factor.data *= (2 * n_atoms * n_lags / np.pi / float(X.mean())) ** -0.5
        model.fit(V, beta)
    torch.set_flush_denormal(False)
    return model().detach().numpy()[0].T


def alphacsc(X, atoms, alpha, effort):
    """Locally greedy coordinate descent, with a tolerance that falls as `effort` grows."""
    from alphacsc.update_z_multi import update_z_multi

    options = {"tol": 0.3 * 0.7**effort, "max_iter": 10**9}
    dictionary = np.ascontiguousarray(atoms.transpose(0, 2, 1), float)
    z, *_ = update_z_multi(
        X.T[None].astype(float), dictionary, alpha, solver="lgcd", solver_kwargs=options
    )
    return z[0].T


def sporco(X, atoms, alpha, effort, threads):
    """ADMM for ten iterations per unit of `effort`. Its convolution is circular."""
    from sporco import fft
    from sporco.admm.cbpdn import ConvBPDN

    fft.pyfftw_threads = threads
    options = {
        "MaxMainIter": 10 * effort,
        "NonNegCoef": True,
        "RelStopTol": 0,
        "NoBndryCross": True,
    }
    solver = ConvBPDN(atoms.transpose(1, 2, 0), X, alpha, ConvBPDN.Options(options), dimK=0, dimN=1)
    return solver.solve().reshape(len(X), -1)
