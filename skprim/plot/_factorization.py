"""Data, atoms and activations on one time axis."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from skprim._core.batch import check_batch
from skprim._core.segments import Segments
from skprim._core.typing import Atoms, Frames, Targets
from skprim.plot._display import (
    Display,
    Names,
    check_atoms,
    check_names,
    colors,
    name_ticks,
    peak_scaled,
    pyplot,
    show_frames,
    show_intervals,
    time_unit,
    with_channel_names,
)

# The most atoms that get a panel and a trace of their own.
_MAX_TRACES = 8


class FactorizationDisplay(Display):
    """One sequence, with its activations above and the atoms beside it.

    Up to eight atoms are drawn with their activations in the same colour. With more, the
    activations are an image, and the eight atoms most active in this sequence are shown.

    Parameters
    ----------
    X : array of shape (n_frames, n_features)
        The sequence.
    atoms : array of shape (n_atoms, n_lags, n_features)
        The atoms.
    activations : array of shape (n_frames, n_atoms)
        Their activations.
    bounds : array of shape (n_intervals, 2), default=None
        ``[start, stop)`` frames of labelled intervals.
    labels : array of shape (n_intervals,), default=None
        Their labels.
    feature_names : list of str, default=None
        Names for the channels.
    frame_rate : float, default=None
        Frames per second. None counts time in frames.

    Attributes
    ----------
    axes_ : dict
        The axes "data" (also `ax_`) and "activations", and a list under "atoms".

    See Also
    --------
    AtomsDisplay : The atoms alone, however many.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.plot import FactorizationDisplay
    >>> X, atoms, H = map(np.random.default_rng(0).random, [(50, 4), (2, 5, 4), (50, 2)])
    >>> sorted(FactorizationDisplay(X, atoms, H).plot().axes_)
    ['activations', 'atoms', 'data']
    """

    def __init__(
        self,
        X: Frames,
        atoms: Atoms,
        activations: Frames,
        *,
        bounds: Any = None,
        labels: Any = None,
        feature_names: Names = None,
        frame_rate: float | None = None,
    ) -> None:
        self.X, self.activations = np.asarray(X, float), np.asarray(activations, float)
        self.atoms = check_atoms(atoms)
        n_atoms, _, n_features = self.atoms.shape
        if self.X.shape[1:] != (n_features,) or self.activations.shape != (len(self.X), n_atoms):
            raise ValueError(
                f"X has shape {self.X.shape} and the activations {self.activations.shape}. Pass "
                f"one sequence, as (n_frames, {n_features}) and (n_frames, {n_atoms})."
            )
        self.bounds = bounds
        self.labels = check_names(labels, 0 if bounds is None else len(bounds), "labels")
        self.feature_names = check_names(feature_names, n_features, "feature_names")
        self.frame_rate = frame_rate

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Frames,
        y: Targets | None = None,
        *,
        sequence: int = 0,
        figure: Any = None,
        **options: Any,
    ) -> Self:
        """Transform sequence number `sequence` of `X` and draw it, with the labels `y` if given.

        `options` are those of the constructor.
        """
        batch = check_batch(None, X, allow_nan=True)
        sequence = range(len(batch.lengths))[sequence]
        rows = slice(*batch.offsets[sequence : sequence + 2])
        frames, options = batch.frames[rows], with_channel_names(options, estimator)
        if y is not None:
            classes, codes = batch.frame_labels(y)
            owner = (X.frame_intervals() if isinstance(X, Segments) else codes)[rows]
            edges = np.r_[0, np.flatnonzero(np.diff(owner)) + 1, len(owner)]
            bounds = np.column_stack([edges[:-1], edges[1:]])[owner[edges[:-1]] >= 0]
            options |= {"bounds": bounds, "labels": classes[codes[rows][bounds[:, 0]]]}
        # A table keeps its column names, which the estimator checks.
        activations = estimator.transform(X if hasattr(X, "columns") else frames)
        return cls(frames, estimator.components_, activations, **options).plot(figure)

    def plot(self, figure: Any = None) -> Self:
        """Draw into a figure or subfigure; None makes one."""
        if figure is None:
            figure = pyplot().figure(figsize=(11, 5.5), layout="constrained")
        shown = np.sort(np.argsort(-self.activations.sum(axis=0), kind="stable")[:_MAX_TRACES])
        few = len(shown) == len(self.atoms)
        grid = figure.add_gridspec(
            2, 2, width_ratios=[len(shown), 14], height_ratios=[0.4 + 0.1 * len(shown), 1.2]
        )
        data = figure.add_subplot(grid[1, 1])
        above = figure.add_subplot(grid[0, 1], sharex=data)
        beside = grid[1, 0].subgridspec(1, len(shown)).subplots(squeeze=False, sharey=True)[0]
        self.figure_, self.ax_ = figure, data
        self.axes_ = {"data": data, "activations": above, "atoms": list(beside)}

        step, unit = time_unit(self.frame_rate)
        palette = colors(len(shown))
        # A few outliers must not wash out the rest.
        top = np.nanpercentile(self.X, 99.5) or None
        show_frames(
            data,
            self.X,
            step,
            vmax=top,
            cmap=pyplot().colormaps["Greys"].with_extremes(bad="mistyrose"),
        )
        data.set(xlabel=unit, yticks=[])
        for ax, k, color in zip(beside, shown, palette, strict=True):
            show_frames(ax, self.atoms[k], vmin=0, vmax=self.atoms[k].max() or 1)
            ax.set(xticks=[], xlabel=str(k))
            ax.tick_params(length=0)
            ax.spines[:].set(color=color if few else "0.6", linewidth=1.5)
        name_ticks(beside[0].yaxis, self.feature_names)
        beside[0].set_ylabel("Channel")
        self._draw_activations(above, step, palette if few else None)
        if self.bounds is not None:
            show_intervals(above, np.multiply(self.bounds, step), self.labels or [])
        return self

    def _draw_activations(self, ax: Any, step: float, palette: np.ndarray | None) -> None:
        if palette is None:
            show_frames(ax, np.sqrt(self.activations), step, max_rows=64)
        else:
            times = np.arange(len(self.X) + 1) * step
            for k, trace in enumerate(0.85 * peak_scaled(self.activations, None).T):
                tops = k + np.append(trace, 0)
                ax.fill_between(times, k, tops, step="post", color=palette[k], linewidth=0.8)
        name_ticks(ax.yaxis, None if palette is None else range(len(palette)))
        ax.set(ylabel="Activations", xlim=(0, len(self.X) * step))
        ax.tick_params(labelbottom=False)
