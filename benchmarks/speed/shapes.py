"""A sweep of shapes, each timed to the loss of 30 of torchnmf's iterations."""

import numpy as np

from benchmarks.harness import Row
from benchmarks.speed import corpora, peers
from benchmarks.speed.factorizers import options, race_fit
from skprim import ConvolutiveNMF

N_ITERATIONS = 30
# (source, frames, channels, atoms, lags, type)
SHAPES = [
    ("ema", 500, 9, 3, 10, np.float32),
    ("ema", 500, 9, 40, 10, np.float32),
    ("ema", 1_000_000, 9, 5, 10, np.float32),
    ("ema", 20_000, 1, 3, 20, np.float32),
    ("ema", 20_000, 9, 10, 1, np.float32),
    ("ema", 20_000, 9, 40, 10, np.float64),
    ("ema", 20_000, 9, 5, 200, np.float32),
    ("mel", 10_000, 40, 3, 50, np.float32),
    ("mel", 10_000, 40, 20, 200, np.float32),
    ("mel", 3000, 40, 1000, 10, np.float32),
    ("spectra", 4000, 513, 3, 8, np.float32),
    ("spectra", 4000, 513, 40, 20, np.float32),
]


def _sweep(setting, path, beta, shapes):
    for source, n_frames, n_features, n_atoms, n_lags, dtype in shapes:
        X = getattr(corpora, source)(setting.data)[:, :n_features]
        X = np.resize(X, (min(n_frames, 1000) if setting.quick else n_frames, n_features))
        X, shape = X.astype(dtype), (n_atoms, n_lags, n_features)
        peers.torchnmf(X[:500], shape, 1, beta=beta)
        peer_seconds, *theirs = peers.torchnmf(X, shape, N_ITERATIONS, beta=beta)
        model = ConvolutiveNMF(n_atoms, n_lags, beta, **options(setting))
        seconds, _ = race_fit(model, X, peers.objective(X, *theirs, beta), beta)
        data = f"{len(X):,} x {n_features} {X.dtype}, {n_atoms} atoms x {n_lags} lags"
        yield Row(path, data, seconds, f"torchnmf, {N_ITERATIONS} iterations", peer_seconds)


def frobenius_shapes(setting):
    return _sweep(setting, "Frobenius fit", 2, SHAPES)


def kl_shapes(setting):
    return _sweep(setting, "KL fit", 1, [shape for shape in SHAPES if shape[1] < 10**6])


def short_sequences(setting):
    """The peer gets the sequences end to end, which spares it their edges."""
    X = corpora.ema(setting.data)[: 2400 if setting.quick else None]
    peer_seconds, *theirs = peers.torchnmf(X, (10, 10, 9), N_ITERATIONS)
    sequences = np.split(X, len(X) // 24)
    model = ConvolutiveNMF(10, 10, **options(setting))
    seconds, _ = race_fit(model, sequences, peers.objective(X, *theirs))
    data = f"{len(sequences):,} sequences of 24 x 9, 10 atoms x 10 lags"
    yield Row("Frobenius fit", data, seconds, f"torchnmf, {N_ITERATIONS} iterations", peer_seconds)


CASES = [frobenius_shapes, kl_shapes, short_sequences]
