"""Label matrices, and the likelihoods that they give."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from skprim._core.typing import Atoms, Frames
from skprim.decomposition._units import signed_atoms
from skprim.plot._display import (
    Display,
    Names,
    check_names,
    name_ticks,
    peak_scaled,
    show_frames,
    show_intervals,
    time_unit,
)

# The most label matrices whose lags can be told apart side by side.
_MAX_SIDE_BY_SIDE = 12


class LabelMatrixDisplay(Display):
    """The classes that each atom votes for, scaled to the atom's own peak.

    Up to twelve label matrices stand side by side. With more, each is summed over its lags.

    Parameters
    ----------
    label_atoms : array of shape (n_atoms, n_lags, n_classes)
        The label matrices.
    classes, atom_names : list of str, default=None
        Names for the classes and the atoms.

    See Also
    --------
    LikelihoodDisplay : What the matrices make of an utterance.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.plot import LabelMatrixDisplay
    >>> LabelMatrixDisplay(np.ones((20, 5, 3))).plot().ax_.images[0].get_array().shape
    (3, 20)
    """

    def __init__(
        self, label_atoms: Atoms, *, classes: Names = None, atom_names: Names = None
    ) -> None:
        self.label_atoms = signed_atoms(label_atoms, "label_atoms")
        self.classes = check_names(classes, self.label_atoms.shape[2], "classes")
        self.atom_names = check_names(atom_names, len(self.label_atoms), "atom_names")

    @classmethod
    def from_estimator(cls, learner: Any, *, atoms: Any = None, ax: Any = None) -> Self:
        """Draw a fitted label learner's matrices: all, or those numbered in `atoms`."""
        labels = learner.components_ if atoms is None else learner.components_[list(atoms)]
        return cls(labels, classes=learner.classes_, atom_names=atoms).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the matrices."""
        n_atoms, n_lags, n_classes = self.label_atoms.shape
        ax = self._open(ax, (8, 3 + 0.06 * min(n_classes, 50)))
        if n_atoms <= _MAX_SIDE_BY_SIDE:
            columns, what = self.label_atoms, f"Atom ({n_lags} lags each)"
            for edge in range(1, n_atoms):
                ax.axvline(edge - 0.5, color="0.6", linewidth=0.8)
        else:
            columns, what = self.label_atoms.sum(axis=1, keepdims=True), "Atom (summed over lags)"
        frames = peak_scaled(columns, (1, 2)).reshape(-1, n_classes)
        image = show_frames(ax, frames, vmin=0, vmax=1)
        image.set_extent((-0.5, n_atoms - 0.5, -0.5, n_classes - 0.5))
        ax.set_xlim(-0.5, n_atoms - 0.5)
        name_ticks(ax.xaxis, self.atom_names, rotation=90 * (n_atoms > _MAX_SIDE_BY_SIDE))
        name_ticks(ax.yaxis, self.classes)
        ax.set(xlabel=what, ylabel="Class")
        ax.figure.colorbar(image, ax=ax, label="Share of the atom's peak", pad=0.02)
        return self


class LikelihoodDisplay(Display):
    """One utterance's likelihoods, scaled to each frame's peak, with the decoded path.

    Parameters
    ----------
    likelihoods : array of shape (n_frames, n_classes)
        Non-negative likelihoods, as a label learner's `transform` returns them.
    decoding : Decoding, default=None
        The states and words that a grammar decoded from these frames.
    classes : list of str, default=None
        Names for the classes.
    frame_rate : float, default=None
        Frames per second. None counts time in frames.

    See Also
    --------
    LabelMatrixDisplay : The matrices that give the likelihoods.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.plot import LikelihoodDisplay
    >>> LikelihoodDisplay(np.eye(4), frame_rate=100).plot().ax_.get_xlabel()
    'Time (s)'
    """

    def __init__(
        self,
        likelihoods: Any,
        decoding: Any = None,
        *,
        classes: Names = None,
        frame_rate: float | None = None,
    ) -> None:
        self.likelihoods = np.asarray(likelihoods, float)
        if self.likelihoods.ndim != 2 or np.any(self.likelihoods < 0):
            raise ValueError("Pass (n_frames, n_classes) likelihoods, and not their logarithms.")
        if decoding is not None and len(decoding.states) != len(self.likelihoods):
            raise ValueError("The decoding has another length. Pass the frames that were decoded.")
        self.decoding = decoding
        self.classes = check_names(classes, self.likelihoods.shape[1], "classes")
        self.frame_rate = frame_rate

    @classmethod
    def from_estimator(
        cls,
        learner: Any,
        activations: Frames,
        decoding: Any = None,
        *,
        frame_rate: float | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw what a fitted label learner makes of one utterance's activations."""
        likelihoods = learner.transform(activations)
        return cls(likelihoods, decoding, classes=learner.classes_, frame_rate=frame_rate).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the likelihoods."""
        ax, (step, unit) = self._open(ax, (9, 5.5)), time_unit(self.frame_rate)
        image = show_frames(ax, peak_scaled(self.likelihoods, 1), step, vmin=0, vmax=1)
        ax.figure.colorbar(image, ax=ax, label="Share of the frame's peak", pad=0.02)
        if self.decoding is not None:
            states = self.decoding.states
            times = (np.arange(len(states)) + 0.5) * step
            ax.plot(times, states, ".", color="tab:red", markersize=2.5, label="Decoded path")
            ax.legend(loc="upper left", fontsize=8, markerscale=3)
            show_intervals(ax, self.decoding.bounds * step, self.decoding.words)
        name_ticks(ax.yaxis, self.classes)
        ax.set(xlabel=unit, ylabel="Class")
        return self
