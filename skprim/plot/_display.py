"""What the displays share: the figure, ticks, colours and images."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from skprim._core.typing import PathLike
from skprim._utils.checks import between, one_of
from skprim._utils.optional import require
from skprim.io._files import replacing

Names: TypeAlias = Collection[Any] | None

KIND = one_of("heatmap", "trajectories")
# The most atoms that get a colour of their own.
MAX_COLORED = 10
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

    def save(self, path: PathLike, dpi: float = 200) -> None:
        """Write the figure to a file, making its folder if need be, and close it.

        The suffix chooses the format, such as ``.png``, ``.pdf`` or ``.svg``, and `dpi` is the
        pixels per inch. If the write fails, an earlier file stays whole.
        """
        between().check(dpi, "dpi")
        with replacing(path) as partial:
            self.figure_.savefig(partial, format=Path(path).suffix[1:] or "png", dpi=dpi)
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


def name_ticks(axis: Any, names: Any, rotation: float = 0) -> None:
    """Name the rows or columns of an image, as many as can be read; or else number them."""
    if names is None or list(names) == [str(i) for i in range(len(names))]:
        axis.set_major_locator(pyplot().MaxNLocator("auto", integer=True, min_n_ticks=1))
    else:
        box = axis.axes.bbox
        points = (box.height if axis.axis_name == "y" else box.width) * 72 / axis.figure.dpi
        upright = axis.axis_name == "y" or rotation
        ems = 1.2 if upright else 0.7 * max(len(str(name)) for name in names) + 0.5
        size = float(np.clip(points / len(names) / ems, 6, 8))
        ticks = np.arange(0, len(names), int(np.ceil(len(names) * size * ems / points - 1e-9)))
        labels = [str(names[i]) for i in ticks]
        axis.set_ticks(ticks, labels, fontsize=size, rotation=rotation, **PLAIN)


def round_ticks(low: float, high: float, whole: bool = False) -> np.ndarray:
    """Return a few round numbers from `low` to `high`."""
    locator = pyplot().MaxNLocator(4, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1)
    values = locator.tick_values(low, high)
    return values[(values >= low) & (values <= high)]


def name_lines(ax: Any, handles: Any, names: Any, beside: bool = False, **style: Any) -> None:
    """Add a legend. The names are set afterwards, as it would drop one that starts with "_"."""
    if beside:
        style |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "fontsize": 7}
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


def shades(values: np.ndarray, top: float | None = None, color: Any = None) -> dict[str, Any]:
    """Return an image's style: from white to black or `color`, or blue to red if it is signed."""
    from matplotlib.colors import LinearSegmentedColormap

    top, is_signed = top or np.fmax.reduce(np.abs(values), axis=None) or 1, np.any(values < 0)
    cmap = pyplot().colormaps["RdBu_r" if is_signed else "Greys"]
    if color is not None and not is_signed:
        cmap = LinearSegmentedColormap.from_list("atom", ["white", color])
    cmap = cmap.with_extremes(bad="0.6" if is_signed else "mistyrose")
    return {"cmap": cmap, "vmin": -top if is_signed else 0, "vmax": top, "interpolation": "nearest"}


def _pool_peaks(values: np.ndarray, size: int, axis: int) -> np.ndarray:
    """Shorten an axis to at most `size` by taking extremes, so that a lone peak stays visible."""
    edges = np.linspace(0, values.shape[axis], min(values.shape[axis], size), endpoint=False)
    low, high = (f.reduceat(values, edges.round().astype(int), axis) for f in (np.fmin, np.fmax))
    return np.where(-low > high, low, high)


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
    # A name that would touch the one before moves up a line, and is left out after three.
    per_letter = 5.5 * np.ptp(ax.get_xlim()) / (ax.bbox.width * 72 / ax.figure.dpi)
    ends, shown = np.full(3, -np.inf), {}
    for middle, label in zip(np.mean(bounds, axis=1), map(str, labels), strict=False):
        half = (len(label) + 0.5) * per_letter / 2
        for line in np.flatnonzero(ends <= middle - half)[:1]:
            ends[line], shown[middle] = middle + half, label + "\n" * line
    top = ax.secondary_xaxis("top")
    top.set_ticks(list(shown), list(shown.values()), **PLAIN)
    top.tick_params(length=0, labelsize=8)


def scale_bar(
    ax: Any, longest: float, per_unit: float, unit: str, is_upright: bool = False
) -> None:
    """Mark a round length of at most `longest`, with `per_unit` data coordinates to a unit."""
    from matplotlib.offsetbox import AnchoredOffsetbox, AuxTransformBox, HPacker, TextArea

    power = 10 ** np.floor(np.log10(longest))
    length = power * max(step for step in (1, 2, 5) if step * power <= 1.001 * longest)
    ends, bar = ([0, length * per_unit], [0, 0]), AuxTransformBox(ax.transData)
    bar.add_artist(
        pyplot().Line2D(
            *(ends[::-1] if is_upright else ends), color="k", lw=2, solid_capstyle="butt"
        )
    )
    text = TextArea(f"{length:g} {unit}".strip(), textprops={"size": 8, **PLAIN})
    place = {"bbox_to_anchor": (1, 0), "bbox_transform": ax.transAxes, "frameon": False}
    ax.add_artist(
        AnchoredOffsetbox(
            "lower left", child=HPacker(children=[bar, text], align="center", sep=4), **place
        )
    )


def draw_lines(ax: Any, lines: Any, **style: Any) -> Any:
    """Add many polylines, given as (n_lines, n_points, 2), as one artist."""
    from matplotlib.collections import LineCollection

    return ax.add_collection(LineCollection(lines, **style))
