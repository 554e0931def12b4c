"""From the lines of a table to its names and its columns of cells.

Rows come from the csv module and not from pandas, which pads a truncated row with missing
values and cannot say on which line a cell stood.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from skprim.io._cells import is_comment, is_missing, is_number, is_whole, is_word, to_float
from skprim.io._files import read_lines
from skprim.io._signals.tables.exports import Row, filled_forward, plain_rows

_SAMPLE = 1000  # rows that show a table's layout
_UNIT = re.compile(
    r"[\d.,e+-]+ ?(Hz|s)|[(\[].*[)\]]|[-%°]|a\.u\."
    r"|deg|rad|px|sec|[mcuµμnk]?(s|m|V|N|g|Hz)(/s\S*|\.?m+)?"
)
_SETTLE = "Give the line of the names as header= (--header), or False (no) if there are none."


class Table(NamedTuple):
    """`names` are blank if there are none. `units` are the cells between a name and its values."""

    names: list[str]
    units: list[list[str]]
    columns: list[tuple[str, ...]]
    lines: list[int]
    empty_lines: list[int]


def parse_table(
    path: Path, header: bool | int | None, delimiter: str | None, section: str | None
) -> Table:
    """Rows of empty cells are frames if `header` is given, and else are only listed."""
    lines = list(enumerate(read_lines(path), 1))
    # OpenSim ends its preamble so.
    start = next((n for n, line in lines[:_SAMPLE] if line.lower().startswith("endheader")), 0)
    lines = [(n, line) for n, line in lines[start:] if not line.startswith("sep=")]
    mark = delimiter or _delimiter([line for _, line in lines if line.strip()])
    rows = split_lines(lines, mark)
    if header is None:
        rows = plain_rows(rows, section)
    width, first = _first_frame(rows)
    at = _names_row(rows, first, width) if header is None else _given_row(rows, width, header)
    names = [""] * width if at is None else _names(rows[: at + 1], width)
    start = 0 if at is None else at + 1
    notes = [row for row in rows[start:first] if at is None or not any(map(is_number, row[1]))]
    units = [row for row in notes if any(map(is_word, row[1]))]
    # Empty rows above a title or a row of units are not missing frames.
    last = units[-1][0] if units else 0
    skipped = {n for n, x in notes if any(map(is_word, x)) or (n < last and not any(x))}
    body, empty = _body([x for x in rows[start:] if x[0] not in skipped], width, header is not None)
    if at is None and header is None:
        _check_first_frame(body, is_comma_guessed=mark == "," and delimiter is None)
    return Table(
        names,
        [[cells[i] for _, cells in units if at is not None and cells[i:]] for i in range(width)],
        [tuple([cells[i] for _, cells in body]) for i in range(width)],
        [number for number, _ in body],
        empty,
    )


def _delimiter(lines: list[str]) -> str:
    """Return the one that most lines have. A comma may be decimal, so it comes last."""
    sample = [line for line in lines[len(lines) // 2 :][:_SAMPLE] if not line.startswith("# ")]
    marks = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)]
    enough = all if marks else any  # a label may stand beside the numbers
    spaced = [line for line in map(str.split, sample) if line[1:] and enough(map(is_number, line))]
    return " " if marks in ([], [","]) and 2 * len(spaced) > len(sample) else [*marks, "\t"][0]


def split_lines(lines: list[tuple[int, str]], delimiter: str) -> list[Row]:
    """Cells are tuples, which the garbage collector need not walk again and again."""
    if delimiter == " ":
        # numpy's "# a b" has two names, and "# 1 2" may be a frame with the label "#".
        return [(n, tuple(re.sub(r"^\s*#\s+(?=[^\W\d])", "#", x).split())) for n, x in lines]
    texts = (line.strip(" ") for _, line in lines)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for number, _ in lines:
            rows.append((number, tuple(map(str.strip, next(reader)))))
            if reader.line_num > len(rows):
                raise csv.Error("a quotation mark is not closed")
    except csv.Error as error:
        raise ValueError(f"Line {number} cannot be split into cells ({error}).") from error
    return rows


def _first_frame(rows: list[Row]) -> tuple[int, int]:
    """Return the width, and the first row with numbers where the later rows have them."""
    sample = [*islice((cells for _, cells in rows if any(map(is_number, cells))), _SAMPLE)]
    if not sample:
        raise ValueError("It has no rows of numbers. Save a row per frame, a column per channel.")
    sample = sample[len(sample) // 2 :]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    columns = enumerate(zip(*(cells for cells in sample if len(cells) == width), strict=True))
    numeric = [i for i, x in columns if any(map(is_number, x)) and not any(map(is_word, x))]
    return width, next(
        at
        for at, (_, cells) in enumerate(rows)
        if len(cells) >= width and any(map(is_number, cells))
        if not any(is_word(cells[i]) for i in numeric)
    )


def _names_row(rows: list[Row], first: int, width: int) -> int | None:
    """Return the row that names the columns, if there is one."""
    above = [at for at in range(first) if any(map(is_word, rows[at][1]))]
    while len(above) > 1 and all(_UNIT.fullmatch(x) for x in rows[above[-1]][1] if x):
        above.pop()
    # Below a full row of names, a row of numbers and words is a frame with a fault.
    plain = (at for at in above if len(rows[at][1]) == width and all(map(is_word, rows[at][1])))
    if above[1:] and any(map(is_number, rows[above[-1]][1])):
        above = above[: above.index(next(plain, above[-1])) + 1]
    if not above:
        return first if _is_numbered([cells for _, cells in rows[first : first + 2]]) else None
    number, cells = rows[above[-1]]
    names = _uncommented(cells)
    is_title = width > 1 and len(names) >= width and not any(names[1:])
    if is_title or (is_comment(cells[0]) and len(names) != width):
        return None
    if above[1:] and width > 1 and len(set(names)) == len(names):
        upper_number, upper = rows[above[-2]]
        is_as_full = len(upper) == len(cells) and sum(map(bool, upper)) >= sum(map(bool, names))
        is_remark = is_comment(upper[0]) or any(map(is_number, upper))
        if is_as_full and (not is_remark or any(map(is_number, names))):
            raise ValueError(
                f"Lines {upper_number} and {number} both look like column names. {_SETTLE}"
            )
    return above[-1]


def _is_numbered(rows: list[tuple[str, ...]]) -> bool:
    """Whether the first row is pandas' names for unnamed columns, and too long to be chance."""
    numbers = tuple(map(str, range(len(rows[0]))))
    has_index = len(numbers) > 2 and rows[0] == ("", *numbers[:-1])
    return has_index or (
        len(numbers) > 3 and rows[0] == numbers and not all(map(is_whole, rows[-1]))
    )


def _given_row(rows: list[Row], width: int, header: bool | int) -> int | None:
    if header is False:
        return None
    for at, (number, cells) in enumerate(rows):
        is_full = len(_uncommented(cells)) >= width and any(cells[width > 1 :])
        if is_full if header is True else number == header and cells:
            return at
    raise ValueError(f"It has no names on the line given as header. {_SETTLE}")


def _uncommented(cells: tuple[str, ...]) -> list[str]:
    """numpy writes "# " before the names."""
    return [x.lstrip("# ") or x for x in cells[:1]] + [*cells[1:]]


def _names(rows: list[Row], width: int) -> list[str]:
    """Return the last row's cells. A row above may tell equal ones apart, as markers do X, Y, Z."""
    number, cells = rows[-1]
    names = _uncommented(cells)
    if len(names) < width or any(names[width:]):
        raise ValueError(
            f"Line {number} has {sum(map(bool, names))} names for {width} columns. Name every "
            "column there, or pass header=False (--header no) if it is a title. If the commas "
            "are decimal, pass delimiter=';' (--delimiter)."
        )
    counts = Counter(names)
    choices = [names[:width]]
    for groups in (filled_forward(upper, width) for _, upper in rows[:-1] if upper[1:]):
        pairs = zip(groups, names, strict=False)
        choices.append([f"{a}_{b}" if a and b and counts[b] > 1 else b for a, b in pairs])
    return max(choices, key=lambda choice: len(set(choice)))


def _body(rows: list[Row], width: int, keep_empty: bool) -> tuple[list[Row], list[int]]:
    """Return the frames, and the lines of empty cells among them that were left out."""
    body: list[Row] = []
    empty = []
    for number, cells in rows:
        if not any(cells):
            if (cells == ("",) and width == 1) or (keep_empty and (cells or width == 1)):
                body.append((number, ("",) * width))
            elif cells or width == 1:
                empty.append(number)
        elif len(cells) >= width and not any(cells[width:]):
            body.append((number, cells))
        elif not is_comment(cells[0]):
            raise ValueError(
                f"Line {number} has {len(cells)} values, where most lines have {width}. Correct "
                "or delete the line, or copy the file again if it is truncated."
            )
    starts = [cells[0] for _, cells in body[:_SAMPLE] if not is_comment(cells[0])]
    if any(map(is_number, starts)) and not any(map(is_word, starts)):  # or else "#" is a label
        body = [row for row in body if not is_comment(row[1][0])]
    if not body:
        raise ValueError("It has no rows of numbers below its column names.")
    return body, [number for number in empty if number < body[-1][0]]


def _check_first_frame(body: list[Row], is_comma_guessed: bool) -> None:
    """Refuse a table without names whose first row, or whose commas, could be read two ways."""
    (number, first), rest = body[0], [cells for _, cells in body[1:_SAMPLE]]
    pairs = (len(x) == 2 and is_whole(x[0]) and x[1].isdecimal() for x in (first, *rest))
    if is_comma_guessed and all(pairs):
        raise ValueError(
            f"Line {number}, {','.join(first)!r}, may be two numbers or one with a decimal comma. "
            "Pass delimiter=',' (--delimiter) for two, or ';' for one."
        )
    values = [to_float(cell) for cell in first]
    if len(first) < 2 or not rest or not all(map(is_number, first)) or len({*values}) < len(first):
        return
    n_apart = 0
    for value, cells in zip(values, zip(*rest, strict=False), strict=False):
        below = [to_float(cell) for cell in cells if is_number(cell) and not is_missing(cell)]
        if len(below) > 4:
            low, high = min(below), max(below)
            n_apart += max(low - value, value - high) > high - low
    only_whole_row = all(map(is_whole, first)) and not any(all(map(is_whole, x)) for x in rest)
    start = len(first) > 3 and len(rest) > 4 and values[0] == 1
    if only_whole_row or 2 * n_apart > len(first) or values == [*range(start, start + len(first))]:
        raise ValueError(
            f"Line {number}, {' '.join(first)[:40]!r}, may be column names or the first frame. "
            "Pass header=True (--header yes) for names, or False (no) for a frame."
        )
