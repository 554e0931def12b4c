"""Praat TextGrids, through praatio."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from skprim._utils.optional import require
from skprim.io._files import PathLike, parsing, read_lines, replacing
from skprim.io._labels.labels import Labels, choose_tier

_TIER_COUNT = re.compile(r"<exists>\n(?:size ?= ?)?(\d{1,9})\n")
_TIER_SIZE = re.compile(r'"(?:IntervalTier|TextTier)"\n(?:.*\n){3}(?:\w+: ?size ?= ?)?(\d{1,9})\n')
_NEGATIVE_TIME = re.compile(r"^xmin ?= ?-[0.]*[1-9]", re.MULTILINE)
_SHORTEST = 1e-6  # seconds; Praat has no interval of zero length


def read_textgrid(path: Path, tier: str | int | None) -> Labels:
    """Read one interval tier, in the short or the long form."""
    parser = require("praatio.utilities.textgrid_io", "io")
    text = "".join(line.strip() + "\n" for line in read_lines(path) if line.strip())
    if not text.startswith('File type = "ooTextFile'):
        raise ValueError("It does not start as a TextGrid does. Save it from Praat as text.")
    # praatio drops the sign of a time, and stops without a word where a file is cut short.
    if _NEGATIVE_TIME.search(text):
        raise ValueError("It has negative times. Shift it to start at zero in Praat.")
    with parsing("a TextGrid"):
        # It finds the header's fields by line number, so one blank line goes back in.
        tiers = parser.parseTextgridStr(text.replace("\n", "\n\n", 1), True)["tiers"]
    declared = [int(size) for size in _TIER_SIZE.findall(text)]
    found = [len(each["entries"]) for each in tiers]
    if declared != found or _TIER_COUNT.findall(text) != [str(len(tiers))]:
        raise ValueError(
            f"Its {len(tiers)} tiers have {found} entries, which is not what it declares. "
            "The file is truncated or was edited; save it from Praat again."
        )
    names = [each["name"] for each in tiers]
    with_intervals = [i for i, each in enumerate(tiers) if each["class"] == "IntervalTier"]
    if tier is None and len(with_intervals) == 1:
        chosen = with_intervals[0]
    else:
        chosen = choose_tier(names, tier)
    if chosen not in with_intervals:
        raise ValueError(f"The tier {names[chosen]!r} has points. Choose a tier of intervals.")
    entries = tiers[chosen]["entries"]
    with parsing("a TextGrid"):
        times = np.array([entry[:2] for entry in entries], dtype=float)
    return Labels.of_tier(times, [entry[2] for entry in entries])


def write_textgrid(
    path: PathLike,
    labels: Labels | Mapping[str, Labels],
    *,
    tier: str = "phones",
    duration: float = 0.0,
) -> None:
    """Write labels as a TextGrid that Praat opens, whole or not at all.

    Parameters
    ----------
    path : path
        The file to write, in UTF-8 and the long form.
    labels : Labels, or dict from a tier's name to its Labels
        Gaps between rows become blank intervals.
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
    praat = require("praatio.textgrid", "io")
    tiers = labels if isinstance(labels, Mapping) else {tier: labels}
    entries = {name: _intervals(rows) for name, rows in tiers.items()}
    end = max([float(duration), *(rows[-1][1] for rows in entries.values())])
    grid = praat.Textgrid(0, end)
    for name, rows in entries.items():
        grid.addTier(praat.IntervalTier(name, rows, 0, end))
    with replacing(path) as partial:
        grid.save(str(partial), "long_textgrid", True, minimumIntervalLength=None)


def _intervals(labels: Labels) -> list[tuple[float, float, str]]:
    """Remove the rounding overlaps and empty rows that `Labels` allows and Praat does not."""
    rows, previous = [], 0.0
    for (start, end), name in zip(labels.times.tolist(), labels.names.tolist(), strict=True):
        start = max(start, previous)
        previous = max(end, start + _SHORTEST)
        rows.append((start, previous, name))
    return rows
