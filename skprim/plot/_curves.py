"""Variance against atoms, information against codebook size, and accuracy against a setting."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from skprim.decomposition import VarianceCurve
from skprim.plot._display import PLAIN, Display, Names, check_names, colors, name_lines, name_ticks


class VarianceCurveDisplay(Display):
    """Variance explained against the number of atoms: overall, per channel, and after shuffling.

    Parameters
    ----------
    curve : VarianceCurve
        From `skprim.decomposition.variance_curve`.
    feature_names : list of str, default=None
        Names for the channels. With up to twenty, each gets a colour.

    See Also
    --------
    ReconstructionErrorDisplay : What one model misses, in the data's units.

    Examples
    --------
    >>> from skprim import ConvolutiveNMF
    >>> from skprim.decomposition import variance_curve
    >>> from skprim.plot import VarianceCurveDisplay
    >>> curve = variance_curve(ConvolutiveNMF(n_lags=1), [[0, 1], [2, 0], [1, 1]], [1, 2])
    >>> VarianceCurveDisplay(curve).plot(vaf=True).ax_.get_ylabel()
    'Uncentred VAF (%)'
    """

    def __init__(self, curve: VarianceCurve, *, feature_names: Names = None) -> None:
        self.curve = curve
        self.feature_names = check_names(
            feature_names, curve.vaf_per_channel.shape[1], "feature_names"
        )

    def plot(self, ax: Any = None, *, vaf: bool = False) -> Self:
        """Draw the variance explained about each channel's mean or, if `vaf`, the uncentred VAF."""
        ax, curve, names = self._open(ax), self.curve, self.feature_names
        overall, each, shuffled = (
            (curve.vaf, curve.vaf_per_channel, curve.shuffled_vaf)
            if vaf
            else (curve.explained, curve.explained_per_channel, curve.shuffled_explained)
        )
        channels = ax.plot(curve.n_components, 100 * each, color="0.75", linewidth=0.8)
        if names is None or len(names) > 20:
            channels, names = channels[:1], ["Each channel"]
        else:
            for line, color in zip(channels, colors(len(names)), strict=True):
                line.set_color(color)
        lines = ax.plot(curve.n_components, 100 * overall, "o-k", linewidth=2)
        lines += ax.plot(curve.n_components, 100 * shuffled, "o--k", markerfacecolor="white")
        name_lines(ax, lines + channels, ["All channels", "Shuffled", *names], beside=True)
        name_ticks(ax.xaxis, None)
        ax.set(xlabel="Number of atoms", ylim=(min(0, 100 * overall.min() - 2), 102))
        ax.set_ylabel("Uncentred VAF (%)" if vaf else "Variance explained (%)")
        return self


class InformationCurveDisplay(Display):
    """The information that each codebook size keeps (Ramanarayanan et al., 2013, Fig. 4).

    Parameters
    ----------
    information : array of shape (n_cells,)
        The nats left after 0, 1, ... merges.
    n_clusters : int, default=None
        A size to mark.

    See Also
    --------
    skprim.features.AIBQuantizer : Makes the curve.

    Examples
    --------
    >>> from skprim.plot import InformationCurveDisplay
    >>> InformationCurveDisplay([0.9, 0.6, 0.0]).plot().ax_.lines[0].get_xdata()
    array([3, 2, 1])
    """

    def __init__(self, information: Any, *, n_clusters: int | None = None) -> None:
        self.information = np.asarray(information)
        self.n_clusters = n_clusters

    @classmethod
    def from_estimator(cls, quantizer: Any, *, ax: Any = None) -> Self:
        """Draw the curve of a fitted `AIBQuantizer`, and mark its cut."""
        return cls(quantizer.information_, n_clusters=quantizer.n_clusters).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the curve, in bits."""
        ax, bits = self._open(ax), self.information / np.log(2)
        (line,) = ax.plot(np.arange(len(bits), 0, -1), bits)
        if self.n_clusters is not None:
            size = min(self.n_clusters, len(bits))
            label = f"{size} codes: {bits[-size]:.2f} of {bits[0]:.2f} bits"
            ax.plot(size, bits[-size], "o", color=line.get_color(), label=label)
            ax.legend(loc="lower right", frameon=False)
        ax.set_xscale("log", base=2)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set(xlabel="Number of codes", ylabel="Mutual information (bits)")
        return self


class AccuracyCurveDisplay(Display):
    """Accuracy against a setting, such as iterations (Hurmalainen and Virtanen, 2013, Fig. 2).

    Parameters
    ----------
    values : array of shape (n_values,)
        The setting's values.
    accuracies : dict of arrays of shape (n_values,)
        A named curve of accuracies from 0 to 1. A single number is drawn as a level line.
    xlabel : str, default="Iterations"
        The setting's name.

    See Also
    --------
    LabelMatrixDisplay : What the iterations learn.

    Examples
    --------
    >>> from skprim.plot import AccuracyCurveDisplay
    >>> curves = {"learned": [0.6, 0.7, 0.7], "source": 0.65}
    >>> len(AccuracyCurveDisplay([1, 2, 4], curves).plot().ax_.lines)
    2
    """

    def __init__(
        self, values: Any, accuracies: Mapping[str, Any], *, xlabel: str = "Iterations"
    ) -> None:
        self.values = np.asarray(values)
        self.accuracies = accuracies
        self.xlabel = xlabel

    def plot(self, ax: Any = None) -> Self:
        """Draw the curves, in percent."""
        ax = self._open(ax)
        lines = []
        for accuracy in self.accuracies.values():
            percent = 100 * np.broadcast_to(accuracy, self.values.shape)
            lines += ax.plot(self.values, percent, "o-" if np.ndim(accuracy) else "--", ms=4)
        if self.values.dtype.kind in "iu":
            name_ticks(ax.xaxis, None)
        elif self.values.dtype.kind in "UO":
            name_ticks(ax.xaxis, self.values)
        ax.set_xlabel(self.xlabel, **PLAIN)
        ax.set_ylabel("Accuracy (%)")
        name_lines(ax, lines, self.accuracies)
        return self
