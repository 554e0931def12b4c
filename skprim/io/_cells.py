"""The cells of tables and label files, as programs and spreadsheets spell them."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

_MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "--undefined--"})
_NUMBER = re.compile(r"[-+\u2212]?(\d([\d.,]*\d)?\.?|[.,]\d+|inf|nan)(e[-+]?\d+)?", re.I | re.A)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_HUNDREDS = re.compile(r"[-+]?[1-9]\d\d")
_DAMAGED = re.compile(r"#[A-Z/0]{2,}\b|[-+]?\d[\d.,' ]*$")  # the likes of #DIV/0! and 1 234


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, with a decimal point or comma."""
    return _NUMBER.fullmatch(cell) is not None


def is_whole(cell: str) -> bool:
    return cell.removeprefix("-").isdecimal()


def is_word(cell: str) -> bool:
    """Whether a cell could be a name or a label, and is no number, not even a damaged one."""
    return not (is_missing(cell) or is_number(cell) or _DAMAGED.match(cell))


def to_float(cell: str) -> float:
    """Return a cell's number, or NaN."""
    try:
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return np.nan


def is_comment(text: str) -> bool:
    """Whether a line is a remark, and not a row that starts with the likes of ``#DIV/0!``."""
    return text.startswith("#") and not _DAMAGED.match(text)


def parse_numbers(
    columns: Sequence[Sequence[str]], names: Sequence[str | int], lines: Sequence[int]
) -> np.ndarray:
    """Return an array of shape (n_lines, n_columns), or name the cell that is not a number."""
    cells = [cell for column in columns for cell in column]

    def refuse(i: int, problem: str) -> ValueError:
        column, row = divmod(i, len(lines))
        return ValueError(
            f"Line {lines[row]}, column {names[column]!r}: {cells[i][:40]!r} {problem}."
        )

    if (doubtful := _doubtful_separator(cells)) is not None:
        raise refuse(
            doubtful,
            "may have a decimal mark or a thousands separator. Save the numbers with decimal "
            "points and without separators",
        )
    try:
        values = np.array(cells, dtype=np.float64)
    except ValueError:
        values = np.array([*map(to_float, cells)])
    for i in np.flatnonzero(np.isnan(values)):
        if not is_missing(cells[i].lstrip("-+") or cells[i]):
            raise refuse(
                int(i),
                "is not a number. Correct it, leave it empty if it is missing, or choose other "
                "columns with channels= (--channels)",
            )
    return values.reshape(len(columns), -1).T.copy()


def _doubtful_separator(cells: list[str]) -> int | None:
    """Find a cell whose comma or point the other cells do not show to be decimal."""
    text = "".join(cells)
    commas = [i for i, x in enumerate(cells) if "," in x and is_number(x)] if "," in text else []
    if commas and ("." in text or all(_THOUSANDS.fullmatch(cells[i]) for i in commas)):
        return commas[0]
    # 1.234 is decimal, unless it stands among the likes of 987.
    if "." in text and all(_THOUSANDS.fullmatch(cell) for cell in cells if "." in cell):
        first = next(i for i, cell in enumerate(cells) if "." in cell)
        return first if any(map(_HUNDREDS.fullmatch, cells)) else None
    return None
