"""Atoms as heat maps or trajectories."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from skprim._core.typing import Atoms, Frames
from skprim.decomposition._units import Chain, atoms_in_units, signed_atoms
from skprim.plot._channels import latency_order, model_options
from skprim.plot._display import (
    KIND,
    PLAIN,
    Display,
    Names,
    check_names,
    colors,
    draw_lines,
    name_lines,
    peak_scaled,
    round_ticks,
    shades,
    time_unit,
)
from skprim.plot._tiles import Tiles


class AtomsDisplay(Display):
    """A tile for each atom, with time across.

    Parameters
    ----------
    atoms : array of shape (n_atoms, n_lags, n_features)
        The atoms, of any sign.
    feature_names, atom_names : list of str, default=None
        Names for the channels and the tiles.
    frame_rate : float, default=None
        Frames per second. None counts time in frames.
    unit : str, default=None
        The atoms' unit, such as "mm". All are then drawn on one scale. None scales each to its
        own peak.
    sort : bool, default=None
        Whether to order the channels by latency, so that a sequence shows as a diagonal. None
        does so for up to ten non-negative atoms of many channels in no order of their own.

    See Also
    --------
    FactorizationDisplay : The atoms beside the data.
    SensorPathsDisplay : Atoms of articulography as movements.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.plot import AtomsDisplay
    >>> atoms = np.random.default_rng(0).random((3, 10, 4))
    >>> AtomsDisplay(atoms, frame_rate=100).plot(kind="trajectories").ax_.get_xlabel()
    'Time (s)'
    """

    def __init__(
        self,
        atoms: Atoms,
        *,
        feature_names: Names = None,
        atom_names: Names = None,
        frame_rate: float | None = None,
        unit: str | None = None,
        sort: bool | None = None,
    ) -> None:
        self.atoms = signed_atoms(atoms)
        self.feature_names = check_names(feature_names, self.atoms.shape[2], "feature_names")
        self.atom_names = check_names(atom_names, len(self.atoms), "atom_names")
        self.frame_rate, self.unit, self.sort = frame_rate, unit, sort

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Frames | None = None,
        *,
        kind: str = "heatmap",
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Draw the `atoms_in_units` of a fitted factoriser, dictionary or `Pipeline`.

        With the data `X`, each has its typical size. `options` are those of the constructor.
        """
        options, factorizer = model_options(options, estimator), Chain(estimator).factorizer
        if len(set(getattr(factorizer, "atom_classes_", []))) > 1:
            options.setdefault("atom_names", factorizer.atom_classes_)
        if X is None and "unit" in options:
            options["unit"] += " at an activation of 1"
        return cls(atoms_in_units(estimator, X), **options).plot(ax, kind=kind)

    def plot(self, ax: Any = None, *, kind: str = "heatmap") -> Self:
        """Draw each atom as a "heatmap", or as "trajectories" with a line per channel."""
        KIND.check(kind, "kind")
        tiles = Tiles(len(self.atoms))
        tiles.frame(self._open(ax, tiles.size), self.atom_names)
        atoms = peak_scaled(self.atoms, (1, 2)) if self.unit is None else self.atoms
        scale = "Share of the atom's peak" if self.unit is None else self.unit
        (self._heatmaps if kind == "heatmap" else self._trajectories)(tiles, atoms, scale)
        step, label = time_unit(self.frame_rate)
        duration = atoms.shape[1] * step
        if tiles.is_roomy:
            times = round_ticks(0, 0.85 * duration, whole=self.frame_rate is None)
            tiles.ticks(self.ax_.xaxis, times / duration, [f"{time:g}" for time in times])
        self.ax_.set_xlabel(
            label if tiles.is_roomy else f"{label}: 0 to {duration:.3g} in each tile"
        )
        return self

    def _heatmaps(self, tiles: Tiles, atoms: np.ndarray, scale: str) -> None:
        ax, n_features = self.ax_, atoms.shape[2]
        order = latency_order(atoms, self.sort, self.feature_names)
        names, style = np.array(self.feature_names or range(n_features)), shades(atoms)
        if order is not None:
            atoms, names = atoms[:, :, order], names[order]
        for (x, y), atom in zip(tiles.corners, atoms, strict=True):
            extent = (x, x + 1, y, y + 1)
            image = ax.imshow(atom.T, origin="lower", aspect="auto", extent=extent, **style)
        ax.figure.colorbar(image, ax=ax, shrink=min(0.8, 3 / tiles.size[1]), pad=0.02).set_label(
            scale, **PLAIN
        )
        label = "Channel" if order is None else "Channel, by latency"
        if n_features <= 10 * tiles.inches:
            tiles.ticks(ax.yaxis, (np.arange(n_features) + 0.5) / n_features, names, size=6)
        elif order is None:
            label = f"Channels: {names[0]} (bottom) to {names[-1]} (top)"
        ax.set_ylabel(label, **PLAIN)

    def _trajectories(self, tiles: Tiles, atoms: np.ndarray, scale: str) -> None:
        if atoms.shape[1] == 1:
            atoms = atoms.repeat(2, axis=1)
        ax, (_, n_lags, n_features) = self.ax_, atoms.shape
        limits = min(atoms.min(), 0), max(atoms.max(), 1e-30)
        times, heights = np.arange(n_lags) / n_lags, np.interp(atoms, limits, (0.03, 0.97))
        points = np.stack(np.broadcast_arrays(times, heights.swapaxes(1, 2)), axis=-1)
        lines = (points + tiles.corners[:, None, None]).reshape(-1, n_lags, 2)
        palette = colors(n_features)
        draw_lines(ax, lines, colors=palette, linewidths=0.7 * tiles.inches)
        values = round_ticks(*limits)
        tiles.ticks(ax.yaxis, np.interp(values, limits, (0.03, 0.97)), [f"{v:g}" for v in values])
        if n_features <= 20:
            handles = [ax.plot([], [], color=color)[0] for color in palette]
            name_lines(ax, handles, self.feature_names or range(n_features), beside=True)
        else:
            scale += "\nChannels: first (blue) to last (red)"
        ax.set_ylabel(scale, **PLAIN)
