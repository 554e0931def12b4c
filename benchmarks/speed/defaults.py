"""`fit_transform` with default settings, beside torchnmf's default call."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.fft import dct
from scipy.stats import gmean

from benchmarks.harness import Row, timed
from benchmarks.speed import corpora, peers
from skprim import ConvolutiveNMF, ConvolutiveNMFSC

SPARSENESS = 0.65


def _cepstra(folder):
    logs = np.log(np.vstack(corpora.mels(folder / "arctic-slt" / "wav", 60)) + 1e-6)
    return corpora.unit_range(dct(logs, axis=1)[:, :14])


SOURCES = {
    "cepstra": _cepstra,
    "mel": lambda folder: np.vstack(corpora.mels(folder / "arctic-slt" / "wav", 60)),
    "spectra": lambda folder: corpora.spectra(folder)[:1700],
    "songbird": corpora.songbird,
    "EMA": lambda folder: corpora.ema(folder)[40_000:60_000],
    "EMA in pieces": lambda folder: corpora.ema(folder)[60_000:].reshape(-1, 24, 9),
    "cepstra, 15 s": lambda folder: corpora.cepstra(folder)[-1500:],
    "GRID mel": lambda folder: corpora.mels(folder / "grid-s1" / "dev", 40),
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
    Shape("EMA", 10, 8, "Frobenius", "float64"),
    Shape("EMA in pieces", 4, 8, "Frobenius"),
    Shape("cepstra, 15 s", 6, 8, "Frobenius"),
    Shape("GRID mel", 20, 8, "KL"),
    Shape("EMA", 6, 12, "Hoyer", "float64"),
    Shape("drums", 6, 6, "Frobenius"),
]


def _compare(setting, path, shapes):
    """A row's note gives both errors, so a ratio bought with a worse fit shows as such."""
    ratios = []
    for shape in shapes:
        sequences = shape.load(setting.data)
        if setting.quick:
            sequences = [x[:300] for x in sequences[:10]]
        # The peer gets the sequences end to end, which spares it their edges.
        X, model = np.vstack(sequences), shape.model(random_state=0, n_jobs=setting.threads)
        shape.peer(X[:100])
        peer_seconds, theirs = timed(partial(shape.peer, X))
        model.fit_transform(sequences)  # compiles what this shape needs
        seconds, H = timed(partial(model.fit_transform, sequences))
        ours = np.vstack(model.inverse_transform(H))
        left, peer_left = (shape.unexplained(X, estimate) for estimate in (ours, theirs))
        count = f" in {len(sequences)} sequences" if len(sequences) > 1 else ""
        data = (
            f"{corpora.describe(shape.source, X)} {shape.dtype}{count}, "
            f"{shape.n_atoms} atoms x {shape.n_lags} lags"
        )
        note = f"leaves {left:.2%} against {peer_left:.2%}"
        if shape.loss != "Hoyer" and setting.threads == 1:
            early_seconds, early = timed(partial(shape.peer, X, levelled=False), 0.1)
            early_left = shape.unexplained(X, early)
            note += f"; unlevelled, {early_seconds / seconds:.1f}x and {early_left:.1%}"
        yield Row(f"{shape.loss}{path}", data, seconds, "torchnmf", peer_seconds, note)
        ratios.append((seconds, peer_seconds))
    seconds, peer_seconds = gmean(ratios)
    yield Row(f"Geometric mean{path}", f"{len(shapes)} shapes", seconds, "torchnmf", peer_seconds)


def tuned_defaults(setting):
    return _compare(setting, "", TUNED)


def other_defaults(setting):
    return _compare(setting, ", not tuned on", OTHERS)


CASES = [tuned_defaults, other_defaults]
