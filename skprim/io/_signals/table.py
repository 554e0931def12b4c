"""Delimited tables: finding the names, the time and the channels.

Rows come from the csv module and not from pandas, which pads a truncated row with missing
values and cannot say on which line a cell stood.
"""

from __future__ import annotations

import csv
import re
import warnings
from collections import Counter
from itertools import islice
from pathlib import Path

from skprim.io._cells import is_comment, is_missing, is_number, parse_numbers
from skprim.io._files import read_lines
from skprim.io._signals.signal import Channels, Signal, channel_indices, numbered, timed_signal

_TIME_COLUMN = re.compile(r"(?:timestamps?|times?|t\b|t_|(?=sec))[\s_.(\[/]*(?:in )?(\w*)[)\]]?")
_PER_SECOND = {
    **dict.fromkeys(("", "s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1000.0),
}
_COUNTERS = ("", "index", "frame", "frames", "sample", "unnamed: 0")

Row = tuple[int, list[str]]
Column = tuple[str, ...]


def read_table(path: Path, channels: Channels | None) -> Signal:
    """Read a column per channel. Columns that are not chosen may hold anything."""
    names, rows = _header_and_body(_split(read_lines(path)))
    clock, ticks = _time_column(names)
    rows = _without_empty_rows(rows, timed=bool(clock))
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    kept = [i for i in _value_columns(names, columns) if i not in clock]
    if not kept:
        raise ValueError("It has no column of values. Save a column for each channel.")
    named = [(i, names[i] or str(position)) for position, i in enumerate(kept)]
    if channels is not None:
        named = [named[i] for i in channel_indices([name for _, name in named], channels)]
    wanted = [i for i, _ in named] + clock
    values = parse_numbers(
        [columns[i] for i in wanted],
        [names[i] or i + 1 for i in wanted],
        [number for number, _ in rows],
    )
    chosen = tuple(name for _, name in named)
    if not clock:
        return Signal(values, None, chosen)
    return timed_signal(values[:, :-1].copy(), chosen, values[:, -1] / ticks)


def _split(lines: list[str]) -> list[Row]:
    """Split at the delimiter that most lines have. A comma may be decimal, so it comes last."""
    filled = [(n, x) for n, x in enumerate(lines, 1) if x.strip(" ") and not x.startswith("sep=")]
    sample = [line for _, line in filled[:: max(1, len(filled) // 200)] if not is_comment(line)]
    marks = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)]
    spaced = [line for line in map(str.split, sample) if line[1:] and all(map(is_number, line))]
    if marks in ([], [","]) and 2 * len(spaced) > len(sample):
        return [(number, line.split()) for number, line in filled if line.strip()]
    delimiter = marks[0] if marks else "\t"
    reader = csv.reader((line for _, line in filled), delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for number, _ in filled:
            rows.append((number, [cell.strip() for cell in next(reader)]))
            if reader.line_num > len(rows):
                raise csv.Error("a quotation mark is not closed")
    except csv.Error as error:
        raise ValueError(f"Line {number} cannot be split into cells ({error}).") from error
    return rows


def _is_data(cells: list[str]) -> bool:
    """Whether a row holds values, and not a title or names."""
    n_numbers = sum(map(is_number, cells))
    n_words = sum(not is_missing(cell) and not is_number(cell) for cell in cells)
    return n_numbers > 0 and 3 * n_numbers >= n_words and not is_comment(cells[0])


def _header_and_body(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Return the column names, blank if there are none, and the rows of values."""
    data_rows = list(islice((i for i, (_, cells) in enumerate(rows) if _is_data(cells)), 200))
    if not data_rows:
        raise ValueError("It has no rows of numbers. Save a row per frame, a column per channel.")
    width = Counter(len(rows[i][1]) for i in data_rows).most_common(1)[0][0]
    first = data_rows[0]
    # Pairs such as "rate,250" may stand above the names.
    below = next((i for i in range(first, len(rows)) if sum(map(bool, rows[i][1])) > 2), first)
    if not any(map(is_number, rows[below][1])) and len(rows[below][1]) == width:
        first = below + 1
    first += _is_numbered_header(rows[first : first + 2])
    names, end = _names(rows[:first], width)
    body = [row for row in rows[end:] if not is_comment(row[1][0])]
    for number, cells in body:
        if any(cells) and (len(cells) < width or any(cells[width:])):
            raise ValueError(
                f"Line {number} has {len(cells)} values, where most lines have {width}. Correct "
                "or delete the line, or copy the file again if it is truncated."
            )
    return names, [(number, (cells + [""] * width)[:width]) for number, cells in body]


def _is_numbered_header(rows: list[Row]) -> bool:
    """pandas names the columns of a plain array 0, 1, 2 and so on."""
    if len(rows) < 2:
        return False
    (_, upper), (_, lower) = rows
    names = tuple(upper if upper[0] else upper[1:])
    counts_up = len(names) > 1 and names == numbered(len(names))
    return counts_up and (not upper[0] or not all(cell.lstrip("-").isdecimal() for cell in lower))


def _names(above: list[Row], width: int) -> tuple[list[str], int]:
    """Return the names among the rows above the values, and where the values start."""
    filled = [i for i, (_, cells) in enumerate(above) if not all(map(is_missing, cells))]
    if not filled:
        return [""] * width, 0
    end = filled[-1] + 1
    number, cells = above[end - 1]
    names = cells[1:] if cells[0] == "#" else [cells[0].lstrip("# "), *cells[1:]]
    is_title = width > 1 and len(names) == width and not any(names[1:])
    if is_title or (is_comment(cells[0]) and len(names) != width):
        return [""] * width, end
    if len(names) == width - 1 > 1 and all(names):
        raise ValueError(
            f"Line {number} has one name fewer than the {width} columns below it. Name every "
            "column, or save the table without row names or a delimiter at the end of each row."
        )
    if len(names) < width or any(names[width:]):
        raise ValueError(
            f"Line {number} has {sum(map(bool, names))} names for {width} columns. Name every "
            "column there, or delete a title. If the commas are decimal, use decimal points."
        )
    if len(filled) > 1 and width > 1:
        upper_number, upper = above[filled[-2]]
        is_as_full = len(upper) == len(cells) and sum(map(bool, upper)) >= sum(map(bool, names))
        if is_as_full and not is_comment(upper[0]):
            raise ValueError(
                f"Lines {upper_number} and {number} both look like column names. Keep one row "
                "of names above the values, without a row of units."
            )
    return names[:width], end


def _time_column(names: list[str]) -> tuple[list[int], float]:
    """Return the position of the time column, if there is one, and its ticks per second."""
    for column, name in enumerate(names):
        match = _TIME_COLUMN.fullmatch(name.lower())
        if match and match[1] in _PER_SECOND:
            return [column], _PER_SECOND[match[1]]
    return [], 1.0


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


def _value_columns(names: list[str], columns: list[Column]) -> list[int]:
    """Return the columns that are not padding, a count of the rows, or text."""
    used = [i for i, name in enumerate(names) if name or any(columns[i])]
    if not any(names):
        return list(range(used[0], used[-1] + 1))
    if names[used[0]].lower() in _COUNTERS and _counts_rows(columns[used[0]]):
        used = used[1:]
    text = [i for i in used if _is_text(columns[i])]
    if text:
        ignored = ", ".join(repr(names[i]) for i in text)
        warnings.warn(f"Columns of text are not channels: {ignored} left out.", stacklevel=2)
    return [i for i in used if i not in text]


def _counts_rows(cells: Column) -> bool:
    start = int(cells[0]) if re.fullmatch(r"\d{1,15}", cells[0]) else 0
    return len(cells) > 1 and all(cell == str(start + i) for i, cell in enumerate(cells))


def _is_text(cells: Column) -> bool:
    filled = (cell for cell in cells if not is_missing(cell))
    starts_with_letter = (cell[0].isalpha() or not re.search(r"\d", cell) for cell in filled)
    return all(starts_with_letter) and not all(is_missing(c) or is_number(c) for c in cells)
