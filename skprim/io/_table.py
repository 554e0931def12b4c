"""Delimited tables, as programs and spreadsheets save them.

Rows come from the csv module and not from pandas, which pads a truncated row with missing
values and cannot say on which line a cell stood.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np

from skprim.io._files import read_lines
from skprim.io._signal import Channels, Signal, channel_indices, numbered, timed_signal

_MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "--undefined--"})
_NUMBER = re.compile(r"[-+\u2212]?(\d[\d.,]*|[.,]\d+|inf)([eE][-+]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TIME_COLUMN = re.compile(r"(?:timestamps?|times?|t|(?=sec|ms))[\s_.(\[/]*(?:in )?(\w*)[)\]]?")
_PER_SECOND = dict.fromkeys(("", "s", "sec", "secs", "seconds"), 1.0) | dict.fromkeys(
    ("ms", "msec", "milliseconds"), 1000.0
)
_COUNTERS = ("", "index", "frame", "frames", "sample", "unnamed: 0")

Row = tuple[int, list[str]]


def read_table(path: Path, channels: Channels | None) -> Signal:
    """Read a column per channel. Columns that are not chosen may hold anything."""
    rows = _split(read_lines(path))
    names, rows = _header_and_body(rows)
    clock = _time_column(names)
    rows = _without_empty_rows(rows, timed=clock is not None)
    lines = [number for number, _ in rows]
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    kept = [i for i, name in enumerate(names) if _is_channel(name, columns[i], i)]
    kept = [i for i in kept if clock is None or i != clock[0]]
    labels = [names[i] or str(position) for position, i in enumerate(kept)]
    if not kept:
        raise ValueError("It has no column of values. Save a column for each channel.")
    chosen = range(len(kept)) if channels is None else channel_indices(labels, channels)
    wanted = [kept[i] for i in chosen] + ([] if clock is None else [clock[0]])
    values = _numbers([columns[i] for i in wanted], [names[i] or i + 1 for i in wanted], lines)
    chosen_names = tuple(labels[i] for i in chosen)
    if clock is None:
        return Signal(values, None, chosen_names)
    return timed_signal(values[:, :-1].copy(), chosen_names, values[:, -1] / clock[1])


def _split(lines: list[str]) -> list[Row]:
    """Split at the delimiter that most lines have. A comma may be decimal, so it comes last."""
    filled = [line for line in lines if line.strip()]
    sample = filled[:: max(1, len(filled) // 200)]
    marks = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)]
    spaced = 2 * sum(bool(re.search(r"\d +[-+]?\d", line)) for line in sample) > len(sample)
    if spaced and marks in ([], [","]) and not any(re.search(r",\D|\..*,", x) for x in sample[-3:]):
        return [(number, line.split()) for number, line in enumerate(lines, 1) if line.strip()]
    delimiter = marks[0] if marks else "\t"
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=False)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise ValueError(f"Line {reader.line_num} cannot be split ({error}).") from error
    return [(number, cells) for number, cells in rows if lines[number - 1].strip(" ")]


def _is_data(cells: list[str]) -> bool:
    """Whether a row holds values, and not a title or names."""
    n_numbers = sum(bool(_NUMBER.fullmatch(cell)) or cell.lower() == "nan" for cell in cells)
    n_words = sum(cell.lower() not in _MISSING and not _NUMBER.fullmatch(cell) for cell in cells)
    return n_numbers > 0 and n_numbers >= n_words and not cells[0].startswith("#")


def _header_and_body(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Return the column names, blank if there are none, and the rows of values."""
    widths = Counter(len(cells) for _, cells in rows if _is_data(cells))
    if not widths:
        raise ValueError("It has no rows of numbers. Save a row per frame, a column per channel.")
    width = widths.most_common(1)[0][0]
    first = next(i for i, (_, cells) in enumerate(rows) if _is_data(cells))
    # Lines such as "rate,250" may stand above the names.
    for i, (_, cells) in enumerate(rows[first : first + 50], first):
        if _is_data(cells) and sum(map(bool, cells)) > min(2, width - 1):
            break
        if not _is_data(cells) and sum(map(bool, cells)) >= max(width - 1, 3):
            first = i + 1
            break
    if _has_numbered_header(rows[first:]):
        first += 1
    names, end = _names(rows[:first], width)
    body = [row for row in rows[end:] if not row[1][0].startswith("#") or _is_missing(row[1][0])]
    for number, cells in body:
        if any(cells) and (len(cells) < width or any(cells[width:])):
            raise ValueError(
                f"Line {number} has {len(cells)} values, where most lines have {width}. Correct "
                "or delete the line, or copy the file again if it is truncated."
            )
    return names, [(number, (cells + [""] * width)[:width]) for number, cells in body]


def _is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def _has_numbered_header(rows: list[Row]) -> bool:
    """pandas names the columns of a plain array 0, 1, 2 and so on."""
    if len(rows) < 2:
        return False
    cells = rows[0][1][rows[0][1][0] == "" :]
    counts_up = len(cells) > 1 and tuple(cells) == numbered(len(cells))
    return counts_up and not all(cell.lstrip("-").isdecimal() for cell in rows[1][1])


def _names(above: list[Row], width: int) -> tuple[list[str], int]:
    """Return the names among the rows above the values, and where the values start."""
    filled = [i for i, (_, cells) in enumerate(above) if not all(map(_is_missing, cells))]
    if not filled:
        return [""] * width, 0
    number, cells = above[filled[-1]]
    names = [cells[0].lstrip("# "), *cells[1:]] if cells[0] != "#" else cells[1:]
    n_names = sum(map(bool, names))
    if n_names < 2 <= width and cells[0].startswith("#"):
        return [""] * width, filled[-1] + 1
    if any(names[width:]) or (n_names < 2 and len(names) < width):
        raise ValueError(
            f"Line {number} has {n_names} names for {width} columns. Give each column a name "
            "there. If the commas are decimal, save the table with decimal points."
        )
    if len(filled) > 1 and n_names > 1:
        upper_number, upper = above[filled[-2]]
        if sum(map(bool, upper)) >= n_names and len(upper) == len(cells) and upper[0][:1] != "#":
            raise ValueError(
                f"Lines {upper_number} and {number} both look like column names. Keep one row "
                "of names above the values, without a row of units."
            )
    # R leaves out the name of its column of row numbers.
    if len(names) < width - 1:
        raise ValueError(f"Line {number} has {n_names} names for {width} columns. Name each one.")
    return ([""] * (width - len(names)) + names)[:width], filled[-1] + 1


def _time_column(names: list[str]) -> tuple[int, float] | None:
    """Return the position of the time column, and its ticks per second."""
    for column, name in enumerate(names):
        match = _TIME_COLUMN.fullmatch(name.lower())
        # "ts" or "tms" could be a sensor.
        if match and match[1] in _PER_SECOND and name.lower() not in ("ts", "tms"):
            return column, _PER_SECOND[match[1]]
    return None


def _without_empty_rows(rows: list[Row], timed: bool) -> list[Row]:
    filled = [row for row in rows if any(row[1])]
    if not filled:
        raise ValueError("It has no rows of numbers below its column names.")
    for number, cells in rows:
        if not timed and not any(cells) and filled[0][0] < number < filled[-1][0]:
            raise ValueError(
                f"Line {number} is a row of empty cells, which may be a missing frame or just a "
                "gap. Write NaN in it, delete it, or add a column named 'time'."
            )
    return filled


def _is_channel(name: str, cells: tuple[str, ...], position: int) -> bool:
    """Whether a column is neither empty padding nor a count of the rows."""
    if not name and not any(cells):
        return False
    if position > 0 or name.lower() not in _COUNTERS or not cells[0].isdecimal() or len(cells) < 2:
        return True
    return any(cell != str(int(cells[0]) + i) for i, cell in enumerate(cells))


def _numbers(
    columns: list[tuple[str, ...]], names: list[str | int], lines: list[int]
) -> np.ndarray:
    text = "\n".join("\n".join(column) for column in columns).replace("\u2212", "-")
    cells = text.split("\n")

    def refuse(i: int, problem: str) -> ValueError:
        column, row = divmod(i, len(lines))
        return ValueError(
            f"Line {lines[row]}, column {names[column]!r}: {cells[i][:40]!r} {problem}."
        )

    with_comma = [i for i, cell in enumerate(cells) if "," in cell and _NUMBER.fullmatch(cell)]
    if with_comma and ("." in text or all(_THOUSANDS.fullmatch(cells[i]) for i in with_comma)):
        raise refuse(
            with_comma[0],
            "may have a decimal comma or a thousands separator. Save the numbers with decimal "
            "points and without separators",
        )
    values = np.empty(len(cells))
    for i, cell in enumerate(text.replace(",", ".").split("\n")):
        try:
            values[i] = float(cell)
        except ValueError:
            if not _is_missing(cell):
                raise refuse(
                    i,
                    "is not a number. Correct it, leave it empty if it is missing, or choose "
                    "other columns with channels= (--channels)",
                ) from None
            values[i] = np.nan
    return values.reshape(len(columns), -1).T.copy()
