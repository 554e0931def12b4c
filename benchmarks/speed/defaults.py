"""`fit_transform` with default settings, beside torchnmf's default call."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.fft import dct

from benchmarks.harness import Row, timed
from benchmarks.speed import corpora, peers
from skprim import ConvolutiveNMF, ConvolutiveNMFSC

SPARSENESS = 0.65


def _cepstra(folder):
    logs = np.log(np.vstack(corpora.sentences(folder, 60)) + 1e-6)
    return corpora.unit_range(dct(logs, axis=1)[:, :14])


SOURCES = {
    "cepstra": _cepstra,
    "mel": lambda folder: np.vstack(corpora.sentences(folder, 60)),
    "spectra": lambda folder: corpora.spectra(folder)[:1700],
    "songbird": corpora.songbird,
    "EMA": lambda folder: corpora.ema(folder)[:30_000],
    "EMA words": lambda folder: corpora.ema(folder)[:28_800].reshape(-1, 48, 9),
    "one EMA trial": lambda folder: corpora.ema(folder)[:2000],
    "mel sentences": lambda folder: corpora.sentences(folder, 90)[60:],
    "drums": corpora.drums,
}


@dataclass(frozen=True)
class Shape:
    source: str
    n_atoms: int
    n_lags: int
    loss: str
    dtype: str = "float32"

    @property
    def beta(self):
        return 1 if self.loss == "KL" else 2

    def load(self, folder):
        """Return the sequences, divided by their maximum."""
        X = SOURCES[self.source](folder)
        sequences = [X] if np.ndim(X[0]) == 1 else X
        peak = max(x.max() for x in sequences)
        return [np.ascontiguousarray(x / peak, self.dtype) for x in sequences]

    def model(self, **options):
        if self.loss == "Hoyer":
            return ConvolutiveNMFSC(self.n_atoms, self.n_lags, SPARSENESS, **options)
        return ConvolutiveNMF(self.n_atoms, self.n_lags, self.beta, **options)

    def peer(self, X, levelled=True):
        sparseness = SPARSENESS if self.loss == "Hoyer" else None
        return peers.torchnmf_defaults(
            X, self.n_atoms, self.n_lags, self.beta, sparseness, levelled
        )

    def unexplained(self, X, estimate):
        """The loss, as a share of that of the channels' means."""
        means = np.broadcast_to(X.mean(axis=0, dtype=float), X.shape)
        return peers.divergence(X, estimate, self.beta) / peers.divergence(X, means, self.beta)


# The search's constants were chosen on these.
TUNED = [
    Shape("cepstra", 40, 10, "Frobenius"),
    Shape("cepstra", 8, 10, "Frobenius"),
    Shape("cepstra", 40, 10, "Hoyer"),
    Shape("cepstra", 8, 10, "Hoyer"),
    Shape("mel", 40, 10, "Frobenius"),
    Shape("mel", 40, 10, "KL"),
    Shape("mel", 8, 10, "KL"),
    Shape("spectra", 8, 8, "KL"),
    Shape("songbird", 3, 20, "Frobenius"),
    Shape("songbird", 10, 20, "Frobenius"),
]
OTHERS = [
    Shape("EMA", 5, 20, "Frobenius", "float64"),
    Shape("EMA words", 6, 10, "Frobenius"),
    Shape("one EMA trial", 4, 15, "Frobenius"),
    Shape("mel sentences", 16, 5, "KL", "float64"),
    Shape("mel sentences", 12, 15, "Frobenius"),
    Shape("drums", 3, 10, "KL"),
]


def _compare(setting, path, shapes):
    for shape in shapes:
        sequences = shape.load(setting.data)
        if setting.quick:
            sequences = [x[:300] for x in sequences[:10]]
        # The peer gets the sequences end to end, which spares it their edges.
        X, model = np.vstack(sequences), shape.model(random_state=0, n_jobs=setting.threads)
        shape.peer(X[:100])
        peer_seconds, theirs = timed(partial(shape.peer, X))
        model.fit_transform(sequences)
        seconds, H = timed(partial(model.fit_transform, sequences))
        ours = np.vstack(model.inverse_transform(H))
        left, peer_left = (shape.unexplained(X, estimate) for estimate in (ours, theirs))
        assert setting.quick or left <= 1.01 * peer_left, f"{shape} leaves {left:.2%}."
        count = f" in {len(sequences)} sequences" if len(sequences) > 1 else ""
        data = (
            f"{corpora.describe(shape.source, X)} {shape.dtype}{count}, "
            f"{shape.n_atoms} atoms x {shape.n_lags} lags"
        )
        note = f"leaves {left:.1%} against {peer_left:.1%}"
        if shape.loss != "Hoyer":
            early_seconds, early = timed(partial(shape.peer, X, levelled=False), 0.1)
            early_left = shape.unexplained(X, early)
            note += f"; unlevelled, {early_seconds / seconds:.1f}x and {early_left:.1%}"
        yield Row(f"{shape.loss}{path}", data, seconds, "torchnmf", peer_seconds, note)


def tuned_defaults(setting):
    return _compare(setting, "", TUNED)


def other_defaults(setting):
    return _compare(setting, ", not tuned on", OTHERS)


CASES = [tuned_defaults, other_defaults]
