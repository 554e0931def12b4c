"""Data, atoms and activations on one time axis."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from skprim._core.batch import check_batch, is_one_sequence
from skprim._core.segments import Segments
from skprim._core.typing import Atoms, Frames, Targets
from skprim._utils.arrays import observed_mean
from skprim.decomposition._units import (
    Chain,
    at_typical_size,
    atoms_in_units,
    by_atom,
    signed_atoms,
)
from skprim.plot._channels import latency_order, model_options
from skprim.plot._display import (
    KIND,
    MAX_COLORED,
    PLAIN,
    Display,
    Names,
    check_names,
    colors,
    draw_lines,
    name_ticks,
    peak_scaled,
    pyplot,
    scale_bar,
    shades,
    show_frames,
    show_intervals,
    time_unit,
)


class FactorizationDisplay(Display):
    """One sequence and its reconstruction, with the activations above and the atoms beside it.

    Up to ten atoms are drawn with their activations in the same colour. With more, the
    activations are an image, and the ten atoms most active in this sequence are shown. If the
    data or the atoms are signed, each channel is drawn about its mean.

    Parameters
    ----------
    X : array of shape (n_frames, n_features)
        The sequence.
    atoms : array of shape (n_atoms, n_lags, n_features)
        The atoms, at the size that goes with `activations`.
    activations : array of shape (n_frames, n_atoms) or (n_frames, n_atoms * n_speeds)
        Their activations. Those of one atom at several speeds are added up.
    reconstruction : array of shape (n_frames, n_features), default=None
        The model's version of `X`.
    bounds : array of shape (n_intervals, 2), default=None
        ``[start, stop)`` frames of labelled intervals.
    labels : array of shape (n_intervals,), default=None
        Their labels.
    feature_names : list of str, default=None
        Names for the channels.
    frame_rate : float, default=None
        Frames per second. None counts time in frames.
    unit : str, default=None
        The data's unit, such as "mm".
    sort : bool, default=None
        Whether to order the channels by latency, as in `AtomsDisplay`.

    Attributes
    ----------
    axes_ : dict
        The axes "data" (also `ax_`) and "activations", a list under "atoms", and
        "reconstruction" if that is drawn as an image.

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
        reconstruction: Frames | None = None,
        bounds: Any = None,
        labels: Any = None,
        feature_names: Names = None,
        frame_rate: float | None = None,
        unit: str | None = None,
        sort: bool | None = None,
    ) -> None:
        self.X, self.activations = np.asarray(X, float), np.asarray(activations, float)
        self.atoms = signed_atoms(atoms)
        n_atoms, _, n_features = self.atoms.shape
        n_columns = n_atoms * max(self.activations.shape[-1] // n_atoms, 1)
        if self.X.shape[1:] != (n_features,) or self.activations.shape != (len(self.X), n_columns):
            raise ValueError(
                f"X has shape {self.X.shape} and the activations {self.activations.shape}. Pass "
                f"one sequence, as (n_frames, {n_features}) and (n_frames, {n_atoms})."
            )
        self.reconstruction = None if reconstruction is None else np.asarray(reconstruction, float)
        if self.reconstruction is not None and self.reconstruction.shape != self.X.shape:
            raise ValueError(f"Pass a reconstruction of the same shape as X, {self.X.shape}.")
        self.labels = check_names(labels, 0 if bounds is None else len(bounds), "labels")
        self.feature_names = check_names(feature_names, n_features, "feature_names")
        self.bounds, self.frame_rate, self.unit, self.sort = bounds, frame_rate, unit, sort

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Frames,
        y: Targets | None = None,
        *,
        sequence: int = 0,
        kind: str = "heatmap",
        figure: Any = None,
        **options: Any,
    ) -> Self:
        """Transform sequence number `sequence` of `X` and draw it, with the labels `y` if given.

        `estimator` is a factoriser or a `Pipeline`, whose data are drawn in the units of `X`, as
        its first steps leave them. `options` are those of the constructor.
        """
        chain, options = Chain(estimator), model_options(options, estimator)
        X = chain.prepare(X)
        batch = check_batch(None, X, allow_nan=True)
        whole = X if isinstance(X, Segments) else Segments([X] if is_one_sequence(X) else X)
        sequence = range(len(batch.lengths))[sequence]
        rows = slice(*batch.offsets[sequence : sequence + 2])
        if y is not None:
            classes, codes = batch.frame_labels(y)
            owner = (X.frame_intervals() if isinstance(X, Segments) else codes)[rows]
            edges = np.r_[0, np.flatnonzero(np.diff(owner)) + 1, len(owner)]
            bounds = np.column_stack([edges[:-1], edges[1:]])[owner[edges[:-1]] >= 0]
            options |= {"bounds": bounds, "labels": classes[codes[rows][bounds[:, 0]]]}
        one = Segments([batch.frames[rows]])
        one.channels = whole.channels  # which the factoriser checks
        activations = chain.factorizer.transform(one)
        data, rebuilt = map(chain.restore, (one, chain.factorizer.inverse_transform(activations)))
        return cls(
            data.frames,
            atoms_in_units(estimator),
            check_batch(None, activations).frames,
            reconstruction=rebuilt.frames,
            **options,
        ).plot(figure, kind=kind)

    def plot(self, figure: Any = None, *, kind: str = "heatmap") -> Self:
        """Draw into a figure or subfigure; None makes one.

        Data and atoms are a "heatmap", or "trajectories": a line per channel, all on one scale.
        """
        as_images = KIND.check(kind, "kind") == "heatmap"
        H = by_atom(self.activations, len(self.atoms))
        signals = [x for x in (self.X, self.reconstruction) if x is not None]
        shown = np.sort(np.argsort(-H.sum(axis=0), kind="stable")[:MAX_COLORED])
        self._make_axes(figure, len(shown), len(signals) if as_images else 1)
        atoms, few = self.atoms[shown], len(shown) == len(self.atoms)
        palette = colors(len(shown)) if few else [None] * len(shown)
        is_signed = bool(np.any(self.X < 0) or self.atoms.min() < 0)
        if is_signed:
            signals = [x - observed_mean(self.X) for x in signals]
        names = self.feature_names
        order = latency_order(self.atoms, self.sort, names)
        if order is not None:
            atoms, signals = atoms[:, :, order], [x[:, order] for x in signals]
            names = [str(i) if names is None else names[i] for i in order]
        (step, label), beside = time_unit(self.frame_rate), self.axes_["atoms"]
        if as_images:
            self._images(signals, atoms, palette, step, is_signed)
        else:
            self._lines(signals, at_typical_size(atoms, H[:, shown]), palette, step)
        self.axes_.get("reconstruction", self.ax_).set_xlabel(label)
        for ax, k, color in zip(beside, shown, palette, strict=True):
            ax.set_title(str(k), size=10)
            ax.tick_params(length=0)
            ax.spines[:].set(color="0.6" if color is None else color, linewidth=1.5)
        name_ticks(beside[0].yaxis, names)
        beside[0].set_ylabel("Channel" if order is None else "Channel, by latency")
        self._draw_activations(H, step, palette if few else None)
        if self.bounds is not None:
            show_intervals(
                self.axes_["activations"], np.multiply(self.bounds, step), self.labels or []
            )
        return self

    def _make_axes(self, figure: Any, n_atoms: int, n_panels: int) -> None:
        if figure is None:
            figure = pyplot().figure(figsize=(11, 3.5 + 2 * n_panels), layout="constrained")
        ratios = [1] * n_atoms + [14], [0.35 + 0.06 * n_atoms] + [1.2] * n_panels
        grid = figure.add_gridspec(
            1 + n_panels, n_atoms + 1, width_ratios=ratios[0], height_ratios=ratios[1], wspace=0
        )
        self.figure_, self.ax_ = figure, figure.add_subplot(grid[1, -1], yticks=[])
        self.axes_ = {
            "data": self.ax_,
            "activations": figure.add_subplot(grid[0, -1], sharex=self.ax_),
            "atoms": [figure.add_subplot(grid[1, k], xticks=[], yticks=[]) for k in range(n_atoms)],
        }
        if n_panels > 1:
            self.axes_["reconstruction"] = figure.add_subplot(
                grid[2, -1], sharex=self.ax_, yticks=[]
            )
            self.ax_.tick_params(labelbottom=False)

    def _images(
        self,
        signals: list[np.ndarray],
        atoms: np.ndarray,
        palette: Any,
        step: float,
        is_signed: bool,
    ) -> None:
        # A few outliers must not wash out the rest.
        style = shades(signals[0], np.nanpercentile(np.abs(signals[0]), 99.5))
        panels = [self.axes_[name] for name in ("data", "reconstruction")[: len(signals)]]
        for ax, frames, name in zip(panels, signals, ("Data", "Reconstruction"), strict=False):
            image = show_frames(ax, frames, step, **style)
            ax.set_ylabel(name)
        label = ("Difference from the mean" if is_signed else "Value") + (
            f" ({self.unit})" if self.unit else ""
        )
        bar = self.figure_.colorbar(
            image,
            ax=panels,
            pad=0.01,
            aspect=20 * len(panels),
            extend="both" if is_signed else "max",
        )
        bar.set_label(label, **PLAIN)
        for ax, atom, color in zip(
            self.axes_["atoms"], peak_scaled(atoms, (1, 2)), palette, strict=True
        ):
            show_frames(ax, atom, **shades(atoms, 1, color))

    def _lines(
        self, signals: list[np.ndarray], atoms: np.ndarray, palette: Any, step: float
    ) -> None:
        # Channel `i` lies at height `i`, and the widest takes a little more than its room.
        spacing = np.fmax.reduce(np.fmax.reduce(signals[0]) - np.fmin.reduce(signals[0])) / 1.2 or 1
        n_features = atoms.shape[2]

        def draw(ax: Any, frames: np.ndarray, **style: Any) -> Any:
            heights = (frames / spacing + np.arange(n_features)).T
            times = (np.arange(len(frames)) + 0.5) * step
            ax.set(xlim=(0, len(frames) * step), ylim=(-0.8, n_features + 0.3))
            return draw_lines(ax, np.stack(np.broadcast_arrays(times, heights), axis=-1), **style)

        styles = {"Data": ("0.65", 2.0), "Reconstruction": ("k", 0.8)}
        for frames, (name, (color, width)) in zip(signals, styles.items(), strict=False):
            draw(self.ax_, frames, colors=color, linewidths=width, label=name)
        self.ax_.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False)
        scale_bar(self.ax_, spacing, 1 / spacing, self.unit or "", is_upright=True)
        for ax, atom, color in zip(self.axes_["atoms"], atoms, palette, strict=True):
            draw(ax, atom, colors="k" if color is None else color, linewidths=1.2)

    def _draw_activations(self, H: np.ndarray, step: float, palette: Any) -> None:
        ax = self.axes_["activations"]
        if palette is None:
            show_frames(ax, np.sqrt(H), step, max_rows=64)
            name_ticks(ax.yaxis, None)
        else:
            times = np.arange(len(H) + 1) * step
            for k, trace in enumerate(0.85 * peak_scaled(H, None).T):
                tops = k + np.append(trace, 0)
                ax.fill_between(times, k, tops, step="post", color=palette[k], linewidth=0.8)
            ax.set_yticks(range(len(palette)))
        ax.set_xlim(0, len(H) * step)
        ax.set_ylabel("Activations", size=8)
        ax.tick_params(labelbottom=False)
