"""What the dictionaries built from windows of the data share."""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import Batch, check_batch
from skprim._core.segments import Segments
from skprim._core.typing import Frames, Targets
from skprim._solvers.convolution import pad_atoms, windows
from skprim._solvers.starts import unit_atoms
from skprim._utils import checks
from skprim._utils.arrays import observed_mean, window_rows
from skprim._utils.limits import check_memory
from skprim.decomposition._coder import ConvolutiveCoder


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Scale each item along the first axis to unit L2 norm; zero items stay zero."""
    return unit_atoms(np.atleast_3d(values), values.dtype).reshape(values.shape)


@dataclass(frozen=True)
class Source:
    """The windows that one atom averages."""

    centers: np.ndarray
    length: int


@dataclass(frozen=True)
class LabelledFrames:
    """Training frames and their classes, -1 where there is none."""

    batch: Batch
    codes: np.ndarray
    n_classes: int

    def spectra(self, centers: np.ndarray, length: int) -> np.ndarray:
        """Return the windows around `centers`, NaN outside their sequence."""
        frames = self.batch.frames
        check_memory(
            8.0 * len(centers) * length * frames.shape[1],
            f"{len(centers)} windows of {length} frames",
            "Use shorter atoms or fewer sequences",
        )
        return windows(frames, self.batch.offsets, centers, length, length // 2)

    def rows(self, centers: np.ndarray, length: int) -> np.ndarray:
        """Return the frame numbers of those windows, -1 outside their sequence."""
        return window_rows(self.batch.offsets, centers, length, length // 2)

    def labels(self, centers: np.ndarray, length: int) -> np.ndarray:
        """Return the classes in those windows, -1 where there is none."""
        rows = self.rows(centers, length)
        return np.where(rows < 0, -1, self.codes[rows])

    def class_centers(self) -> list[np.ndarray]:
        """Return, for each class, the middle frame of each of its intervals or runs."""
        source = self.batch.source
        owner = source.frame_intervals() if isinstance(source, Segments) else self.codes
        edges = np.union1d(np.flatnonzero(np.diff(owner)) + 1, self.batch.offsets)
        centers = (edges[:-1] + edges[1:]) // 2
        return [centers[self.codes[centers] == code] for code in range(self.n_classes)]

    def label_shares(self, source: Source) -> np.ndarray:
        """Return (length, n_classes): each class's share of the labelled frames at each lag."""
        labels = self.labels(source.centers, source.length)
        counts = np.zeros((source.length, self.n_classes + 1), self.batch.frames.dtype)
        np.add.at(counts, (np.arange(source.length), labels), 1)
        return counts[:, :-1] / np.maximum(counts[:, :-1].sum(axis=1, keepdims=True), 1)


class WindowDictionary(ClassNamePrefixFeaturesOutMixin, FrameTransformer, metaclass=ABCMeta):
    """Subclasses choose the windows that each atom averages."""

    _rules: ClassVar[checks.Rules] = {
        "beta_loss": checks.BETA_LOSS,
        "alpha": checks.real() | checks.list_of(checks.real()),
        "anchor": checks.ANCHOR,
        "max_iter": checks.count(),
        "tol": checks.real(),
        "n_jobs": checks.N_JOBS,
        "sparse_output": checks.FLAG,
    }

    def __init__(
        self, beta_loss: str | float, alpha: ArrayLike, anchor: str, max_iter: int, tol: float,
        n_jobs: int | None, sparse_output: bool,
    ) -> None:  # fmt: skip
        self.beta_loss, self.alpha, self.anchor = beta_loss, alpha, anchor
        self.max_iter, self.tol, self.n_jobs = max_iter, tol, n_jobs
        self.sparse_output = sparse_output

    @abstractmethod
    def _choose_sources(self, corpus: LabelledFrames) -> list[Source]: ...

    def fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Build the atoms.

        Parameters
        ----------
        X : Segments, array of shape (n_frames, n_features), list of such arrays, or 3-D array
            Non-negative sequences. NaN marks a missing value.
        y : array-like
            A label per interval of `Segments`, per frame, or per sequence.
        """
        self._check_params()
        batch = check_batch(self, X, reset=True, allow_nan=True, non_negative=True)
        if y is not None:
            classes, codes = batch.frame_labels(y)
        elif get_tags(self).target_tags.required:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Give labels, or use ExemplarDictionary."
            )
        else:
            classes, codes = np.zeros(1, int), np.zeros(len(batch.frames), int)
        if codes.max() < 0:
            raise ValueError("No frame has a label. Give X at least one interval.")
        corpus = LabelledFrames(batch, codes, len(classes))
        sources = self._choose_sources(corpus)
        means = [observed_mean(corpus.spectra(each.centers, each.length)) for each in sources]
        self.atoms_ = [unit_rows(mean[None])[0] for mean in means]
        self.components_ = pad_atoms(self.atoms_, self.anchor)
        self.lengths_ = np.array([each.length for each in sources])
        self.source_labels_ = pad_atoms([corpus.label_shares(s) for s in sources], self.anchor)
        self.classes_ = classes
        self.atom_classes_ = classes[codes[[each.centers[0] for each in sources]]]
        self._n_features_out = len(sources)
        self.n_iter_ = 1  # scikit-learn expects it beside max_iter, which only transform uses
        return self

    def _coder(self) -> ConvolutiveCoder:
        check_is_fitted(self)
        settings = {name: getattr(self, name) for name in WindowDictionary._rules}
        return ConvolutiveCoder(self.atoms_, **settings)

    def _transform(self, X: Frames) -> Any:
        coder = self._coder()
        batch = check_batch(self, X, allow_nan=True, non_negative=True)
        # Bare frames: the coder has not seen the names of a table's columns.
        return coder.transform(batch.wrap(batch.frames))

    def inverse_transform(self, X: Frames) -> Any:
        """Return the sequences that the activations `X` and the atoms make."""
        return self._coder().inverse_transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.positive_only = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
