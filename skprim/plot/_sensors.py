"""Articulatory atoms as sensor paths in the midsagittal plane."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from skprim._core.batch import check_batch
from skprim._core.typing import Atoms, Frames
from skprim.decomposition._base import check_channels
from skprim.plot._display import (
    Display,
    Names,
    Tiles,
    check_atoms,
    check_names,
    colors,
    draw_lines,
    name_lines,
)

# The largest movement of an atom, as a share of its tile.
_REACH = 0.14


class SensorPathsDisplay(Display):
    """A tile for each atom, with the path of each sensor; a dot marks where it ends.

    Each path is centred on its sensor's mean position. An atom has no size of its own, so its
    largest movement is drawn at a fixed size and the others in proportion.

    Parameters
    ----------
    atoms : array of shape (n_atoms, n_lags, n_features)
        Atoms of range-scaled coordinates.
    sensors : dict
        Each sensor's horizontal and vertical channel numbers; see `pair_channels`.
    recordings : Segments, 2-D array or list of 2-D arrays, default=None
        The same channels before scaling. They give the sensors' positions and restore each
        channel's range. Without them, the sensors stand in a ring.
    atom_names : list of str, default=None
        Names for the tiles.

    See Also
    --------
    AtomsDisplay : The same atoms against time.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.plot import SensorPathsDisplay
    >>> sensors = SensorPathsDisplay.pair_channels(["ul_x", "tt_x", "ul_y", "tt_y"])
    >>> sensors
    {'ul': (0, 2), 'tt': (1, 3)}
    >>> display = SensorPathsDisplay(np.random.default_rng(0).random((3, 10, 4)), sensors).plot()
    """

    def __init__(
        self,
        atoms: Atoms,
        sensors: Mapping[str, tuple[int, int]],
        *,
        recordings: Frames | None = None,
        atom_names: Names = None,
    ) -> None:
        self.atoms = check_atoms(atoms)
        if not sensors:
            raise ValueError(
                "There are no sensors. Name channels like 'tt_x' and 'tt_y', or pass sensors as "
                "{name: (horizontal channel, vertical channel)}."
            )
        self.sensors = sensors
        self.recordings = recordings
        self.atom_names = check_names(atom_names, len(self.atoms), "atom_names")

    @staticmethod
    def pair_channels(feature_names: Any) -> dict[str, tuple[int, int]]:
        """Pair names that end in x and y; or in x and z, the vertical of 3-D articulographs."""
        found: dict[str, dict[str, int]] = {}
        for i, name in enumerate(feature_names):
            if match := re.fullmatch(r"(.+?)[ _.-]?([xyz])", str(name), re.IGNORECASE):
                found.setdefault(match[1], {})[match[2].lower()] = i
        return {
            sensor: (axes["x"], axes["z" if "z" in axes else "y"])
            for sensor, axes in found.items()
            if "x" in axes and len(axes) > 1
        }

    @classmethod
    def from_estimator(
        cls, estimator: Any, feature_names: Names, *, ax: Any = None, **options: Any
    ) -> Self:
        """Draw the `components_` of a fitted factoriser, pairing its channels by name.

        `options` are those of the constructor.
        """
        atoms = estimator.components_
        sensors = cls.pair_channels(check_names(feature_names, atoms.shape[2], "feature_names"))
        return cls(atoms, sensors, **options).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the tiles."""
        tiles = Tiles(len(self.atoms))
        ax = self._open(ax, tiles.size)
        tiles.frame(ax, self.atom_names)
        paths, palette = self._paths() + tiles.corners[:, None, None], colors(len(self.sensors))
        draw_lines(ax, np.concatenate(paths), colors=palette, linewidths=0.8 * tiles.inches)
        dots = [
            ax.scatter(*paths[:, i, -1].T, s=4 * tiles.inches**2, color=color)
            for i, color in enumerate(palette)
        ]
        ax.set_aspect("equal")
        style = {"fontsize": 8, "markerscale": 2.5 / tiles.inches}
        name_lines(ax, dots, self.sensors, loc="center left", bbox_to_anchor=(1, 0.5), **style)
        return self

    def _paths(self) -> np.ndarray:
        """Return (n_atoms, n_sensors, n_lags, 2), within the unit square."""
        channels = np.array(list(self.sensors.values()))
        moves = (self.atoms - self.atoms.mean(axis=1, keepdims=True))[:, :, channels]
        if self.recordings is None:
            angles = np.linspace(0, 2 * np.pi, len(channels), endpoint=False)
            rest = np.column_stack([np.cos(angles), np.sin(angles)])
        else:
            batch = check_batch(None, self.recordings, allow_nan=True)
            check_channels(batch, self.atoms)
            frames = batch.frames
            rest = np.nanmean(frames, axis=0)[channels]
            moves = moves * (np.nanmax(frames, axis=0) - np.nanmin(frames, axis=0))[channels]
        rest = rest - (rest.min(axis=0) + rest.max(axis=0)) / 2
        rest = 0.5 + (0.48 - _REACH) * rest / (np.abs(rest).max() or 1)
        largest = np.abs(moves).max(axis=(1, 2, 3), keepdims=True)
        return (rest + _REACH * moves / np.where(largest > 0, largest, 1)).swapaxes(1, 2)
