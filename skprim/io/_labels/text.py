"""Label files with a row per line: MOCHA, ESPS, HTK, HTS, TIMIT and GRID."""

from __future__ import annotations

import csv
import re
from pathlib import Path

import numpy as np

from skprim.io._cells import is_comment, to_float
from skprim.io._files import read_lines
from skprim.io._labels.htk import htk_labels
from skprim.io._labels.labels import Labels
from skprim.io._signals.signal import check_rate

_GRID_RATE, _HTK_RATE, _TIMIT_RATE = 25_000, 10_000_000, 16_000
_LEAST_HTK_END = 100_000  # 10 ms in HTK's unit, and more than a day in seconds
_TIME = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)

Row = tuple[int, list[str]]


def read_label_rows(path: Path, sample_rate: float | None) -> Labels:
    """Read a ``.lab``, ``.phn``, ``.wrd`` or ``.align`` file."""
    lines = [(number, line.strip()) for number, line in enumerate(read_lines(path), 1)]
    lines = [(number, line) for number, line in lines if line.strip(',;"\t ')]
    marker = next((i for i, (_, line) in enumerate(lines) if line == "#"), None)
    if marker is not None and path.suffix.lower() == ".lab":
        return _esps_labels(lines[:marker], lines[marker + 1 :])
    rows = _checked([(number, _cells(line)) for number, line in lines if not is_comment(line)])
    times = np.array([[to_float(cell) for cell in cells[:2]] for _, cells in rows]).reshape(-1, 2)
    places = [f"line {number}" for number, _ in rows]
    if path.suffix.lower() != ".lab":
        _check_whole_numbers(rows)
        ticks = _GRID_RATE if path.suffix.lower() == ".align" else sample_rate or _TIMIT_RATE
        is_words = path.suffix.lower() == ".wrd"
        return Labels(times / check_rate(ticks), _names(rows), places, may_overlap=is_words)
    if times.size and times.max() >= _LEAST_HTK_END:
        return htk_labels(times / _HTK_RATE, [" ".join(cells[2:]) for _, cells in rows], places)
    return Labels(times, _names(rows), places)


def _names(rows: list[Row]) -> list[str]:
    """A label may have several words. Only HTK has scores and other levels after it."""
    for number, cells in rows:
        if any(_TIME.fullmatch(cell) for cell in cells[3:]):
            raise ValueError(f"Line {number} has a number after its label. Keep three columns.")
    return [" ".join(cells[2:]) for _, cells in rows]


def _cells(line: str) -> list[str]:
    """Split at the character that ends the first field, so a label may hold the others."""
    separator = re.match(r'"?[-+\d.,eE]+"? *([\t;])|"?[-+\d.eE]+"?(,) *"?[\d.eE+-]+"?,', line)
    if separator is None:
        return line.split()
    delimiter = separator[1] or separator[2]
    # SAMPA marks stress with a quotation mark, which is no quoting unless it is closed.
    quoting = csv.QUOTE_NONE if line.count('"') % 2 else csv.QUOTE_MINIMAL
    try:
        cells = next(csv.reader([line], delimiter=delimiter, quoting=quoting))  # type: ignore[arg-type]
    except csv.Error as error:
        raise ValueError(f"A line cannot be split into fields ({error}).") from error
    return [word for cell in cells for word in cell.split()]


def _checked(rows: list[Row], layout: str = "start, end, label") -> list[Row]:
    """Drop a title and column names, and check all other rows."""
    first = next((i for i, (_, cells) in enumerate(rows) if _starts_the_rows(cells)), 0)
    for number, cells in rows[first:]:
        if len(cells) < 3 or not all(_TIME.fullmatch(cell) for cell in cells[:2]):
            raise ValueError(
                f"Line {number} is {' '.join(cells)[:60]!r}, not '{layout}'. Correct the line, "
                "or copy the file again if it is truncated."
            )
    return rows[first:]


def _starts_the_rows(cells: list[str]) -> bool:
    is_time = [bool(_TIME.fullmatch(cell)) for cell in cells]
    # A first row with one bad time must be refused, not taken for a title.
    return any(is_time[:1]) or (len(cells) > 2 and is_time[1]) or sum(is_time[:4]) > 1


def _check_whole_numbers(rows: list[Row]) -> None:
    for number, cells in rows:
        if any(to_float(cell) % 1 or re.search(r"[1-9]\d*[.,]000$", cell) for cell in cells[:2]):
            raise ValueError(
                f"Line {number} has the times {cells[0]} and {cells[1]}, but this format counts "
                "whole samples. Write plain integers, or rename a file in seconds to .lab."
            )


def _esps_labels(header: list[tuple[int, str]], lines: list[tuple[int, str]]) -> Labels:
    for number, line in header:
        if _TIME.fullmatch(line.split()[0]):
            raise ValueError(f"Line {number} is a row above the '#' that ends an ESPS header.")
    separator = next(
        (line.split()[-1] for _, line in header if line.startswith("separator ")), None
    )
    rows = _checked([(number, _cells(line)) for number, line in lines], "end, colour, label")
    names = [" ".join(cells[2:]) for _, cells in rows]
    # Festival appends features to a label, after the separator.
    names = [name.partition(separator or " ; ")[0].strip() for name in names]
    for number, cells in rows:
        if not cells[1].lstrip("-").isdecimal():
            raise ValueError(
                f"Line {number} has {cells[1]} where ESPS labels have a colour. If the rows are "
                "'start, end, label', delete the line '#'."
            )
    ends = [to_float(cells[0]) for _, cells in rows]
    times = np.array([[0, *ends][:-1], ends]).T
    return Labels(times, names, [f"line {number}" for number, _ in rows])
