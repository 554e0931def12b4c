"""Praat TextGrids in text form, read by Praat's own rules."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from skprim._core.typing import PathLike
from skprim.io._files import read_text, replacing
from skprim.io._labels.labels import Labels, choose_tier

# Only free-standing texts, numbers and flags are data. Other words, and all after "!", are not.
_TOKEN = re.compile(
    r'"(?P<text>(?:[^"]|"")*+)"|(?P<number>[-+.]?[\d.][^\s!]*)|<(?P<flag>\w+)>|!.*|[^\s=]+'
)
_SHORTEST = 1e-6  # seconds; Praat has no interval of zero length

Row: TypeAlias = tuple[float, float, str]
Rows: TypeAlias = Labels | Iterable[Row]


class _Tier(NamedTuple):
    name: str
    has_intervals: bool
    rows: list[Row]


class _Tokens:
    """The data of a Praat text file, to be taken in order."""

    def __init__(self, text: str) -> None:
        self.left = [match for match in _TOKEN.finditer(text) if match.lastgroup][::-1]

    def take(self, kind: str, pattern: str = ".*") -> str:
        if not self.left:
            raise ValueError("It ends sooner than it declares. It is truncated; copy it again.")
        value = self.left[-1][kind]
        if value is None or not re.fullmatch(pattern, value, re.DOTALL | re.ASCII):
            raise self.unexpected(f"another {kind}")
        self.left.pop()
        return value.replace('""', '"')

    def time(self) -> float:
        return float(self.take("number", r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"))

    def count(self) -> int:
        return int(self.take("number", r"\+?\d{1,9}"))

    def tier(self) -> _Tier:
        kind, name = self.take("text", "IntervalTier|TextTier"), self.take("text")
        self.time(), self.time()
        return _Tier(name, kind == "IntervalTier", [])

    def add_row(self, tier: _Tier) -> None:
        start = self.time()
        tier.rows.append((start, self.time() if tier.has_intervals else start, self.take("text")))

    def unexpected(self, expected: str) -> ValueError:
        match = self.left[-1]
        line = match.string.count("\n", 0, match.start()) + 1
        return ValueError(
            f"Line {line} has {match[0][:40]!r} where a TextGrid has {expected}. The file is "
            "truncated or was edited; correct it, or save it from Praat again."
        )


def read_textgrid(path: Path, tier: str | int | None) -> Labels:
    """Read one interval tier, in the long, short or chronological form."""
    with path.open("rb") as file:
        if file.read(12) == b"ooBinaryFile":
            raise ValueError("It is in Praat's binary form. Save it from Praat as a text file.")
    tiers = _tiers(_Tokens(read_text(path)))
    with_intervals = [each for each in tiers if each.has_intervals]
    if not with_intervals:
        raise ValueError("It has no tier of intervals, only of points. Add one in Praat.")
    if tier is None and len(with_intervals) == 1:
        chosen = with_intervals[0]
    else:
        chosen = tiers[choose_tier([each.name for each in tiers], tier)]
    if not chosen.has_intervals:
        raise ValueError(f"The tier {chosen.name!r} has points. Choose a tier of intervals.")
    rows = sorted(chosen.rows, key=lambda row: row[0])
    return Labels.of_tier(np.array([row[:2] for row in rows]), [row[2] for row in rows])


def _tiers(tokens: _Tokens) -> list[_Tier]:
    form = tokens.left.pop()["text"] or "" if tokens.left else ""
    if form == "Praat chronological TextGrid text file":
        tokens.time(), tokens.time()
        tiers = [tokens.tier() for _ in range(tokens.count())]
        numbers = "|".join(str(number + 1) for number in range(len(tiers)))
        while tokens.left:
            tokens.add_row(tiers[int(tokens.take("number", numbers)) - 1])
        return tiers
    if not form.startswith("ooTextFile"):
        raise ValueError("It does not start as a TextGrid does. Save it from Praat as text.")
    tokens.take("text", r"TextGrid( \d+)?"), tokens.time(), tokens.time()
    tiers = []
    for _ in range(tokens.count() if tokens.take("flag").lower() == "exists" else 0):
        tiers.append(tokens.tier())
        for _ in range(tokens.count()):
            tokens.add_row(tiers[-1])
    if tokens.left:
        raise tokens.unexpected("nothing more, by the sizes that it declares")
    return tiers


def write_textgrid(
    path: PathLike,
    labels: Rows | Mapping[str, Rows],
    *,
    tier: str = "phones",
    duration: float = 0.0,
) -> None:
    """Write labels as a TextGrid that Praat opens, whole or not at all.

    Parameters
    ----------
    path : path
        The file to write, in UTF-8 and the long form.
    labels : Labels, list of (start, end, label), or dict from a tier's name to either
        Times are in seconds. Gaps between rows become blank intervals. A list may be empty.
    tier : str, default="phones"
        The tier's name, if `labels` is not a dict.
    duration : float, default=0
        Extend the TextGrid to this many seconds, if the labels end sooner.

    Examples
    --------
    >>> import tempfile
    >>> from skprim.io import Labels, read_labels, write_textgrid
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_textgrid(f"{folder}/a.TextGrid", Labels([[0.1, 0.3]], ["ə"]))
    ...     read_labels(f"{folder}/a.TextGrid")
    Labels(1 rows, 0.1 to 0.3 s)
    """
    given = labels if isinstance(labels, Mapping) else {tier: labels}
    tiers = {name: _tiled(rows) for name, rows in given.items()}
    end = max([float(duration), _SHORTEST, *(rows[-1][1] for rows in tiers.values() if rows)])
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_span(0, end, 0)]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, rows) in enumerate(tiers.items(), 1):
        if (last := rows[-1][1] if rows else 0.0) < end:
            rows.append((last, end, ""))
        lines += [f"    item [{number}]:", '        class = "IntervalTier"']
        lines += [f"        name = {_quoted(name)}", *_span(0, end, 8)]
        lines += [f"        intervals: size = {len(rows)}"]
        for i, (start, stop, label) in enumerate(rows, 1):
            lines += [f"        intervals [{i}]:", *_span(start, stop, 12)]
            lines += [f"            text = {_quoted(label)}"]
    with replacing(path) as partial:
        partial.write_text(" \n".join(lines) + " \n", encoding="utf-8")


def _span(start: float, end: float, indent: int) -> list[str]:
    # Praat reads exponents, but several other programs do not.
    times = (np.format_float_positional(float(time), trim="-") for time in (start, end))
    return [f"{' ' * indent}{key} = {x}" for key, x in zip(("xmin", "xmax"), times, strict=True)]


def _quoted(text: str) -> str:
    return '"' + str(text).replace('"', '""') + '"'


def _tiled(labels: Rows) -> list[Row]:
    """Fill the gaps, and remove the overlaps and empty rows, that Praat does not allow."""
    if not isinstance(labels, Labels):
        if not (given := list(labels)):
            return []
        labels = Labels([row[:2] for row in given], [row[2] for row in given])
    rows, previous = [], 0.0
    for (start, end), name in zip(labels.times.tolist(), labels.names.tolist(), strict=True):
        if start < previous + _SHORTEST:
            start = previous
        else:
            rows.append((previous, start, ""))
        previous = max(end, start + _SHORTEST)
        rows.append((start, previous, name))
    return rows
