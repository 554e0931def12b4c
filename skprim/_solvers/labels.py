"""Multiplicative updates of label matrices under fixed, sparse activations."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from skprim._kernels import labels as kernels
from skprim._kernels.blocks import HIGH, LOW, START, STOP
from skprim._kernels.simd import aligned_zeros
from skprim._solvers.blocks import Layout
from skprim._utils.sparse import rows_of
from skprim._utils.threads import Threads

# Classes are independent problems. This many keep the label matrices in the level-2 cache.
_CLASSES_AT_ONCE = 32
# Relative to the largest activation. Smaller values add nothing but denormal products.
_NEGLIGIBLE = 1e-12
# Iterations that keep a statistic of their own for streaming; later ones share the last.
_STAGES = 4


def scaled_rows(H: sparse.csr_array, scale: float) -> kernels.Rows:
    """Return ``H / scale`` as row starts, columns and values."""
    H = H.copy()
    H.data /= scale
    H.data *= H.data > _NEGLIGIBLE
    H.eliminate_zeros()
    return rows_of(H)


def convolve_labels(
    H: sparse.csr_array, labels: np.ndarray, offsets: np.ndarray, lag: int
) -> np.ndarray:
    """Return the likelihoods that sparse activations and their label matrices give."""
    likelihoods = np.zeros((H.shape[0], labels.shape[2]), H.dtype)
    labels = np.require(labels, H.dtype, ["C", "W"])
    kernels.synthesize(rows_of(H), np.array(offsets), lag, labels, likelihoods)
    return np.maximum(likelihoods, 0, out=likelihoods)


@dataclass
class FrameTargets:
    """Each frame's class, -1 for none; or, with `soft`, 0 for the frames whose rows count."""

    codes: np.ndarray
    n_classes: int
    soft: np.ndarray | None = None
    per_frame: bool = True  # whether they were given so, and not per interval or sequence


class Products:
    """Correlations of one batch of activations, each of shape (n_atoms, n_lags, n_classes)."""

    def __init__(
        self,
        rows: kernels.Rows,
        offsets: np.ndarray,
        targets: FrameTargets,
        shape: tuple[int, ...],
        lag: int,
        threads: Threads,
    ) -> None:
        self.rows, self.targets, self.lag, self.threads = rows, targets, lag, threads
        self.n_atoms, self.n_lags = shape[:2]
        self.dtype = rows[2].dtype
        layout = Layout(offsets, (self.n_atoms, self.n_lags, _CLASSES_AT_ONCE), lag)
        self.blocks = layout.pieces.take([START, STOP, LOW, HIGH], axis=1)
        self._room = layout.piece_rows + 4 * self.n_lags

    def with_ones(self, power: int = 1) -> np.ndarray:
        """Sum a power of the activations that reach a labelled frame; one column."""
        row_starts, atoms, values = self.rows
        ones = np.ones((len(self.targets.codes), 1), self.dtype)
        return self._dense(kernels.TARGETS, ones, None, (row_starts, atoms, values**power))

    def with_targets(self) -> np.ndarray:
        """Correlate with the targets."""
        if self.targets.soft is None:
            return self._hard(None)
        return self._dense(kernels.TARGETS, self.targets.soft, None, self.rows)

    def with_estimate(self, labels: np.ndarray) -> np.ndarray:
        """Correlate with the likelihoods that `labels` give."""
        return self._dense(kernels.ESTIMATE, None, labels, self.rows)

    def with_ratio(self, labels: np.ndarray) -> np.ndarray:
        """Correlate with the targets over those likelihoods."""
        labels = np.broadcast_to(labels, (self.n_atoms, self.n_lags, self.targets.n_classes))
        if self.targets.soft is None:
            return self._hard(labels)
        return self._dense(kernels.RATIO, self.targets.soft, labels, self.rows)

    def _hard(self, labels: np.ndarray | None) -> np.ndarray:
        sums = np.zeros((self.targets.n_classes, self.n_lags, self.n_atoms), self.dtype)
        slabs = sums if labels is None else labels.T.copy()
        codes, divide = self.targets.codes, labels is not None

        def run(classes: np.ndarray) -> None:
            own = np.where(np.isin(codes, classes), codes, -1)
            kernels.correlate_hard(self.rows, self.blocks, self.lag, own, slabs, divide, sums)

        self.threads.map(run, np.array_split(np.arange(len(sums)), self.threads.count))
        return sums.T.copy()

    def _dense(self, what: int, targets: Any, labels: Any, rows: kernels.Rows) -> np.ndarray:
        n_columns = (targets if labels is None else labels).shape[-1]
        result = np.empty((self.n_atoms, self.n_lags, n_columns), self.dtype)

        def run(first: int) -> None:
            width = min(_CLASSES_AT_ONCE, n_columns - first)
            columns = slice(first, first + width)
            frames = aligned_zeros(self._room, width, self.dtype)
            padded, sums = (
                aligned_zeros(self.n_atoms * self.n_lags, width, self.dtype).reshape(
                    self.n_atoms, self.n_lags, -1
                )
                for _ in range(2)
            )
            if labels is not None:
                padded[..., :width] = labels[..., columns]
            part = frames if targets is None else np.ascontiguousarray(targets[:, columns])
            kernels.correlate_dense(
                rows, self.blocks, self.lag, self.targets.codes, part, padded, what, frames, sums
            )
            result[..., columns] = sums[..., :width]

        self.threads.map(run, range(0, n_columns, _CLASSES_AT_ONCE))
        return result


def _divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.inf)


@dataclass
class Statistics:
    """What the batches seen so far contribute to each update.

    Each iteration's update is a ratio of sums over frames. Keeping those sums per iteration makes
    one batch give exactly the textbook updates, and a stream of batches approach them.
    """

    scale: float
    energy: Any = 0.0
    fixed: Any = 0.0
    stages: list[Any] = field(default_factory=lambda: [0.0] * _STAGES)

    def widen(self, columns: np.ndarray, n_classes: int, beta: float) -> None:
        """Move the classes to `columns` of `n_classes`; the others have not occurred yet."""

        def widened(sums: Any) -> Any:
            if np.ndim(sums) == 0:
                return sums
            result = np.zeros((*sums.shape[:2], n_classes), sums.dtype)
            result[..., columns] = sums
            return result

        # The first Euclidean stage and the Kullback-Leibler denominator hold for any class.
        shared = int(beta == 2)
        self.stages[shared:] = map(widened, self.stages[shared:])
        if shared:
            self.fixed = widened(self.fixed)


def learn_labels(
    products: Products,
    statistics: Statistics,
    support: np.ndarray,
    beta: float,
    alpha: float,
    max_iter: int,
    tol: float,
) -> tuple[np.ndarray, int, bool]:
    """Add a batch to `statistics`; return the labels, the iterations and whether `tol` was met.

    `support`, of shape (n_atoms, n_lags, 1), is 1 on each atom's own lags and 0 elsewhere.
    """
    statistics.energy += float(products.with_ones(power=2)[support > 0].mean())
    statistics.fixed += products.with_targets() if beta == 2 else products.with_ones()
    fixed, past, ridge = statistics.fixed, list(statistics.stages), alpha * statistics.energy
    labels = entering = support.astype(products.dtype)
    for n_iter in range(1, max_iter + 1):
        stage, previous = min(n_iter, _STAGES) - 1, labels
        if n_iter <= _STAGES:
            entering = labels
        if beta == 2:
            curvature = _divide(products.with_estimate(labels), labels)
            if np.ndim(past[stage]):
                curvature += _divide(past[stage], entering)
            statistics.stages[stage] = curvature * entering
            labels = _divide(fixed, curvature + ridge) * (labels > 0)
        else:
            counts = statistics.stages[stage] = past[stage] + labels * products.with_ratio(labels)
            root = np.sqrt(fixed**2 + 4 * ridge * counts) if ridge else fixed
            labels = _divide(2 * counts, fixed + root)
        labels *= labels > _NEGLIGIBLE * labels.max()
        if tol and np.abs(labels - previous).sum() <= tol * labels.sum():
            return labels / statistics.scale, n_iter, True
    return labels / statistics.scale, max_iter, False
