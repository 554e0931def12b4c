"""A tile for each atom."""

from __future__ import annotations

from typing import Any

import numpy as np

from skprim.plot._display import MAX_COLORED, PLAIN, colors, draw_lines

_GAP = np.array([0.12, 0.25])


class Tiles:
    """A grid of unit squares in one axes; hundreds of subplots would take a minute to lay out."""

    def __init__(self, count: int) -> None:
        self.n_columns = count if count <= 5 else int(np.ceil(np.sqrt(1.5 * count)))
        self.n_rows = -(-count // self.n_columns)
        rows, columns = np.divmod(np.arange(count), self.n_columns)
        self.corners = np.column_stack([columns, -rows]) * (1 + _GAP)
        self.inches = min(2.2, 13 / self.n_columns)
        self.size = self.inches * self.n_columns + 1.5, 1.1 * self.inches * self.n_rows + 0.8
        self.is_roomy = self.inches > 1.4

    def frame(self, ax: Any, names: list[str] | None) -> None:
        """Outline and name each tile, in its atom's colour, and hide the axes' own decorations."""
        count, square = len(self.corners), np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
        few = count <= MAX_COLORED
        palette = colors(count) if few else ["0.75"] * count
        draw_lines(ax, self.corners[:, None] + square, colors=palette, linewidths=0.6 + few)
        names = names or [str(i) for i in range(count)]
        size = min(10, 4 + 4 * self.inches, 110 * self.inches / max(1, *map(len, names)))
        for (x, y), name in zip(self.corners, names, strict=True):
            style = {"size": size, "in_layout": False, **PLAIN}
            ax.text(x + 0.5, y + 1.02, name, ha="center", va="bottom", **style)
        low, high = self.corners.min(axis=0) - 0.02, self.corners.max(axis=0) + 1
        ax.set(xlim=(low[0], high[0] + 0.02), ylim=(low[1], high[1] + 0.2), xticks=[], yticks=[])
        ax.spines[:].set_visible(False)

    def ticks(self, axis: Any, places: np.ndarray, labels: Any, size: float = 8) -> None:
        """Repeat ticks, given as shares of a tile, for each column or row."""
        starts = np.unique(self.corners[:, int(axis.axis_name == "y")])
        labels = [str(label) for label in labels] * len(starts)
        size = min(size, 6 * self.inches)
        axis.set_ticks((starts[:, None] + places).ravel(), labels, fontsize=size, **PLAIN)
        axis.set_tick_params(length=2)
