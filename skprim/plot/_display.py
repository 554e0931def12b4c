"""What the displays share: the figure, ticks, colours and images."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from skprim._core.typing import Atoms, PathLike
from skprim._utils.optional import require
from skprim.io._files import replacing

Names: TypeAlias = Collection[Any] | None

# More names than this along an axis cannot be read.
MAX_NAMES = 50
# About the pixels in a figure's width.
_MAX_PIXELS = 1000
# For users' names, which may hold "$" or "_".
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def pyplot() -> Any:
    """Import pyplot, or say which extra provides it."""
    return require("matplotlib.pyplot", "plot")


class Display:
    """Holds what to draw. `plot` sets `figure_` and `ax_`."""

    figure_: Any
    ax_: Any

    def save(self, path: PathLike) -> None:
        """Write the figure to a file, making its folder if need be, and close it.

        The suffix chooses the format. If the write fails, an earlier file stays whole.
        """
        with replacing(path) as partial:
            self.figure_.savefig(partial, format=Path(path).suffix[1:] or "png", dpi=150)
        pyplot().close(self.figure_)

    def _open(self, ax: Any, size: tuple[float, float] = (6, 4)) -> Any:
        if ax is None:
            ax = pyplot().subplots(figsize=size, layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def check_names(names: Names, count: int, what: str) -> list[str] | None:
    """Return `count` strings, or None if there are no names."""
    if names is not None and len(names) != count:
        raise ValueError(f"There are {len(names)} {what}. Pass {count}, or None.")
    return None if names is None else [str(name) for name in names]


def with_channel_names(options: dict[str, Any], estimator: Any) -> dict[str, Any]:
    """Add the names of the columns that `estimator` was fitted on, unless others are given."""
    given = {name: value for name, value in options.items() if value is not None}
    return {"feature_names": getattr(estimator, "feature_names_in_", None)} | given


def check_atoms(atoms: Atoms) -> np.ndarray:
    """Return atoms or label matrices as one 3-D array."""
    atoms = np.asarray(atoms, dtype=float)
    if atoms.ndim != 3 or atoms.size == 0:
        raise ValueError(f"Pass an (n_atoms, n_lags, n_features) array, not shape {atoms.shape}.")
    return atoms


def name_ticks(axis: Any, names: Any, rotation: float = 0) -> None:
    """Name the rows or columns of an image, as many as can be read; or else number them."""
    if names is None or list(names) == [str(i) for i in range(len(names))]:
        axis.set_major_locator(pyplot().MaxNLocator("auto", integer=True, min_n_ticks=1))
    else:
        ticks = np.arange(0, len(names), -(-len(names) // MAX_NAMES))
        size = 8 if len(ticks) <= 20 else 6
        labels = [str(names[i]) for i in ticks]
        axis.set_ticks(ticks, labels, fontsize=size, rotation=rotation, **PLAIN)


def name_lines(ax: Any, handles: Any, names: Any, **style: Any) -> None:
    """Add a legend. The names are set afterwards, as it would drop one that starts with "_"."""
    legend = ax.legend(handles, ["name"] * len(handles), frameon=False, **style)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=str(name), **PLAIN)


def time_unit(frame_rate: float | None) -> tuple[float, str]:
    """Return the length of a frame on the time axis, and that axis's label."""
    return (1.0, "Frame") if frame_rate is None else (1 / frame_rate, "Time (s)")


def colors(count: int) -> np.ndarray:
    """Return distinct colours for a few things, and a gradient for many."""
    maps = pyplot().colormaps
    if count <= 20:
        return maps["tab10" if count <= 10 else "tab20"](np.arange(count))
    return maps["turbo"](np.linspace(0.05, 0.95, count))


def peak_scaled(values: np.ndarray, axis: Any) -> np.ndarray:
    """Divide by the largest magnitude along `axis`, where that is not zero."""
    peaks = np.abs(values).max(axis=axis, keepdims=True)
    return values / np.where(peaks > 0, peaks, 1)


def _pool_peaks(values: np.ndarray, size: int, axis: int) -> np.ndarray:
    """Shorten an axis to at most `size` by taking maxima, so that a lone peak stays visible."""
    edges = np.linspace(0, values.shape[axis], min(values.shape[axis], size), endpoint=False)
    return np.fmax.reduceat(values, edges.round().astype(int), axis=axis)


def show_frames(
    ax: Any, frames: np.ndarray, step: float = 1, max_rows: int = 400, **style: Any
) -> Any:
    """Draw (n_frames, n_rows) as an image with time across."""
    extent = (0, len(frames) * step, -0.5, frames.shape[1] - 0.5)
    pooled = _pool_peaks(_pool_peaks(frames, _MAX_PIXELS, 0), max_rows, 1)
    style = {"cmap": "Greys", "interpolation": "nearest", **style}
    return ax.imshow(pooled.T, origin="lower", aspect="auto", extent=extent, **style)


def show_intervals(ax: Any, bounds: np.ndarray, labels: Any) -> None:
    """Mark intervals of the time axis, and name them above it where there is room."""
    ax.vlines(
        np.unique(bounds), 0, 1, transform=ax.get_xaxis_transform(), color="0.6", lw=0.5, zorder=1
    )
    if len(bounds) <= 2 * MAX_NAMES:
        crowded = sum(len(str(label)) + 1 for label in labels) > 90
        top = ax.secondary_xaxis("top")
        top.set_ticks(np.mean(bounds, axis=1), [str(label) for label in labels], **PLAIN)
        top.tick_params(length=0, labelsize=7 if crowded else 9, labelrotation=90 * crowded)


class Tiles:
    """A grid of unit squares in one axes; hundreds of subplots would take a minute to lay out."""

    _GAP = np.array([0.12, 0.25])

    def __init__(self, count: int) -> None:
        self.n_columns = count if count <= 5 else int(np.ceil(np.sqrt(1.5 * count)))
        self.n_rows = -(-count // self.n_columns)
        rows, columns = np.divmod(np.arange(count), self.n_columns)
        self.corners = np.column_stack([columns, -rows]) * (1 + self._GAP)
        self.inches = min(2.2, 13 / self.n_columns)
        self.size = self.inches * self.n_columns + 1.5, 1.1 * self.inches * self.n_rows + 0.8

    def frame(self, ax: Any, names: list[str] | None) -> None:
        """Outline and name each tile, and hide the axes' own decorations."""
        square = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
        draw_lines(ax, self.corners[:, None] + square, colors="0.75", linewidths=0.6)
        for i, (x, y) in enumerate(self.corners):
            name = str(i) if names is None else names[i]
            style = {"size": min(10, 4 + 4 * self.inches), "in_layout": False, **PLAIN}
            ax.text(x + 0.5, y + 1.02, name, ha="center", va="bottom", **style)
        low, high = self.corners.min(axis=0) - 0.02, self.corners.max(axis=0) + 1
        ax.set(xlim=(low[0], high[0] + 0.02), ylim=(low[1], high[1] + 0.2), xticks=[], yticks=[])
        ax.spines[:].set_visible(False)


def draw_lines(ax: Any, lines: Any, **style: Any) -> Any:
    """Add many polylines, given as (n_lines, n_points, 2), as one artist."""
    from matplotlib.collections import LineCollection

    return ax.add_collection(LineCollection(lines, **style))
