"""Articulatory atoms as sensor paths in the midsagittal plane."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from skprim._core.batch import check_batch
from skprim._core.typing import Atoms, Frames
from skprim._utils.arrays import observed_mean
from skprim.decomposition._base import check_channels
from skprim.decomposition._units import Chain, atoms_in_units, signed_atoms
from skprim.plot._display import (
    Display,
    Names,
    check_names,
    colors,
    draw_lines,
    name_lines,
    peak_scaled,
    scale_bar,
)
from skprim.plot._tiles import Tiles

# The largest movement of an atom that is not drawn to scale, as a share of its tile.
_REACH = 0.14


class SensorPathsDisplay(Display):
    """A tile for each atom, with the path of each sensor; a dot marks where it ends.

    With `recordings` and a `unit`, places and movements are to scale, with a bar. Otherwise each
    atom's largest movement is drawn at a fixed size and the others in proportion. A cross marks a
    sensor's mean position. Signed atoms are displacements from it; other paths are centred on it.

    Parameters
    ----------
    atoms : array of shape (n_atoms, n_lags, n_features)
        Atoms in `unit`, or else of coordinates scaled to their range.
    sensors : dict
        Each sensor's horizontal and vertical channel numbers; see `pair_channels`.
    recordings : Segments, 2-D array or list of 2-D arrays, default=None
        The same channels before scaling. They give the sensors' positions and, without a `unit`,
        restore each channel's range. Without them, the sensors stand in a ring.
    atom_names : list of str, default=None
        Names for the tiles.
    unit : str, default=None
        The unit that the atoms and the recordings share, such as "mm".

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
        unit: str | None = None,
    ) -> None:
        self.atoms = signed_atoms(atoms)
        if not sensors:
            raise ValueError(
                "There are no sensors. Name channels like 'tt_x' and 'tt_y', or pass sensors as "
                "{name: (horizontal channel, vertical channel)}."
            )
        self.sensors, self.recordings, self.unit = sensors, recordings, unit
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
        """Draw the atoms of a fitted factoriser or `Pipeline`, pairing the channels by name.

        `options` are those of the constructor. A pipeline's atoms, or any with a `unit`, are
        drawn to scale, at their typical size in the `recordings`.
        """
        if Chain(estimator).steps and options.get("unit") is None:
            options["unit"] = ""
        atoms = atoms_in_units(
            estimator, None if options.get("unit") is None else options.get("recordings")
        )
        names = check_names(feature_names, atoms.shape[2], "feature_names")
        return cls(atoms, cls.pair_channels(names), **options).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the tiles."""
        tiles = Tiles(len(self.atoms))
        ax = self._open(ax, tiles.size)
        tiles.frame(ax, self.atom_names)
        rest, moves = self._layout()
        paths = (rest + moves).swapaxes(1, 2)
        points = np.concatenate([rest, paths.reshape(-1, 2)])
        middle, width = (
            (points.min(axis=0) + points.max(axis=0)) / 2,
            np.ptp(points, axis=0).max() / 0.9 or 1,
        )
        centres = tiles.corners[:, None, None] + 0.5
        paths, rest = (centres + (each - middle) / width for each in (paths, rest))
        palette, size = colors(len(self.sensors)), 3 * tiles.inches**2
        draw_lines(ax, np.concatenate(paths), colors=palette, linewidths=0.7 * tiles.inches)
        ax.scatter(*rest.reshape(-1, 2).T, s=2 * size, marker="+", color="0.6", linewidths=0.6)
        dots = [
            ax.scatter(*paths[:, i, -1].T, s=size, color=c, zorder=3) for i, c in enumerate(palette)
        ]
        ax.set_aspect("equal")
        name_lines(ax, dots, self.sensors, beside=True, markerscale=2.5 / tiles.inches)
        if self.unit is not None and self.recordings is not None:
            scale_bar(ax, width / 4, 1 / width, self.unit)
        return self

    def _layout(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the sensors' places, and their (n_atoms, n_lags, n_sensors, 2) moves."""
        channels = np.array(list(self.sensors.values()))
        moves = self.atoms[:, :, channels]
        if self.atoms.min() >= 0:
            moves = moves - moves.mean(axis=1, keepdims=True)
        if self.recordings is None:
            angles = np.linspace(0, 2 * np.pi, len(channels), endpoint=False)
            rest = np.column_stack([np.cos(angles), np.sin(angles)])
        else:
            batch = check_batch(None, self.recordings, allow_nan=True)
            check_channels(batch, self.atoms)
            rest = observed_mean(batch.frames)[channels]
            if self.unit is not None:
                return rest, moves
            ranges = np.fmax.reduce(batch.frames) - np.fmin.reduce(batch.frames)
            moves = moves * np.nan_to_num(ranges)[channels]
        reach = _REACH / (1 - 2 * _REACH) * (np.ptp(rest, axis=0).max() or 1)
        return rest, reach * peak_scaled(moves, (1, 2, 3))
