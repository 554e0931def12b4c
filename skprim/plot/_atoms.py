"""Atoms as heat maps or trajectories."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from skprim._core.typing import Atoms
from skprim._utils.checks import one_of
from skprim.plot._display import (
    PLAIN,
    Display,
    Names,
    Tiles,
    check_atoms,
    check_names,
    colors,
    draw_lines,
    name_lines,
    peak_scaled,
    with_channel_names,
)


class AtomsDisplay(Display):
    """A tile for each atom, with time across, scaled to its own peak.

    Parameters
    ----------
    atoms : array of shape (n_atoms, n_lags, n_features)
        The atoms.
    feature_names, atom_names : list of str, default=None
        Names for the channels and the tiles.
    frame_rate : float, default=None
        Frames per second, to give the atoms' duration.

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
    'Each tile: 100 ms'
    """

    def __init__(
        self,
        atoms: Atoms,
        *,
        feature_names: Names = None,
        atom_names: Names = None,
        frame_rate: float | None = None,
    ) -> None:
        self.atoms = check_atoms(atoms)
        self.feature_names = check_names(feature_names, self.atoms.shape[2], "feature_names")
        self.atom_names = check_names(atom_names, len(self.atoms), "atom_names")
        self.frame_rate = frame_rate

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, kind: str = "heatmap", ax: Any = None, **options: Any
    ) -> Self:
        """Draw the `components_` of a fitted factoriser or dictionary, with `options` as above."""
        options = with_channel_names(options, estimator)
        if len(set(getattr(estimator, "atom_classes_", []))) > 1:
            options.setdefault("atom_names", estimator.atom_classes_)
        return cls(estimator.components_, **options).plot(ax, kind=kind)

    def plot(self, ax: Any = None, *, kind: str = "heatmap") -> Self:
        """Draw each atom as a "heatmap", or as "trajectories" with a line per channel."""
        one_of("heatmap", "trajectories").check(kind, "kind")
        tiles, atoms = Tiles(len(self.atoms)), peak_scaled(self.atoms, (1, 2))
        ax = self._open(ax, tiles.size)
        tiles.frame(ax, self.atom_names)
        (self._heatmaps if kind == "heatmap" else self._trajectories)(tiles, atoms)
        n_lags, rate = atoms.shape[1], self.frame_rate
        duration = f"{n_lags} frames" if rate is None else f"{1000 * n_lags / rate:.0f} ms"
        ax.set_xlabel(f"Each tile: {duration}")
        return self

    def _heatmaps(self, tiles: Tiles, atoms: np.ndarray) -> None:
        style = {"cmap": "Greys", "vmin": 0, "vmax": 1, "interpolation": "nearest"}
        for (x, y), atom in zip(tiles.corners, atoms, strict=True):
            extent = (x, x + 1, y, y + 1)
            self.ax_.imshow(atom.T, origin="lower", aspect="auto", extent=extent, **style)
        n_features = atoms.shape[2]
        if self.feature_names is not None and n_features <= 12 * tiles.inches:
            heights = np.unique(tiles.corners[:, 1])[:, None] + (
                (np.arange(n_features) + 0.5) / n_features
            )
            self.ax_.set_yticks(
                heights.ravel(), self.feature_names * tiles.n_rows, fontsize=6, **PLAIN
            )
            self.ax_.tick_params(length=0)
        else:
            names = self.feature_names or range(n_features)
            self.ax_.set_ylabel(f"Channels: {names[0]} (bottom) to {names[-1]} (top)", **PLAIN)

    def _trajectories(self, tiles: Tiles, atoms: np.ndarray) -> None:
        if atoms.shape[1] == 1:
            atoms = atoms.repeat(2, axis=1)
        _, n_lags, n_features = atoms.shape
        times = np.linspace(0, 1, n_lags)
        points = np.stack(np.broadcast_arrays(times, 0.03 + 0.94 * atoms.swapaxes(1, 2)), axis=-1)
        lines = (points + tiles.corners[:, None, None]).reshape(-1, n_lags, 2)
        palette = colors(n_features)
        draw_lines(self.ax_, lines, colors=palette, linewidths=0.7 * tiles.inches)
        if n_features <= 20:
            handles = [self.ax_.plot([], [], color=color)[0] for color in palette]
            names = self.feature_names or range(n_features)
            name_lines(
                self.ax_, handles, names, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7
            )
        else:
            self.ax_.set_ylabel("Channels: first (blue) to last (red)")
