"""The headers of DeepLabCut, Vicon Nexus and TRC files, rewritten as a plain table's."""

from __future__ import annotations

from itertools import accumulate

from skprim.io._cells import is_number

Row = tuple[int, tuple[str, ...]]
_DEEPLABCUT = ("individuals", "bodyparts", "coords")


def plain_rows(rows: list[Row], section: str | None) -> list[Row]:
    """Return the rows, with one row of names, and a rate such as "100 Hz" below each."""
    starts = [cells[0] if cells else "" for _, cells in rows[:10]]
    if "bodyparts" in starts and "coords" in starts:
        end = starts.index("coords")
        levels = [rows[starts.index(key)][1][1:] for key in _DEEPLABCUT if key in starts]
        names = ["_".join(filter(None, parts)) for parts in zip(*levels, strict=False)]
        return [(rows[end][0], ("", *names)), *rows[end + 1 :]]
    if "PathFileType" in starts and "Frame#" in starts[: len(rows) - 1]:
        at = starts.index("Frame#")
        (_, markers), (number, axes) = rows[at : at + 2]
        pairs = list(zip(filled_forward(markers, len(axes)), axes, strict=True))[2:]
        names = ["frame", "time", *(axis and f"{marker}_{axis[0]}" for marker, axis in pairs)]
        return [(number, (*names, "")), *rows[at + 2 :]]
    heads = [at for at, (_, cells) in enumerate(rows) if "Sub Frame" in cells[:3] and at > 2]
    return _vicon_section(rows, heads, section) if heads else rows


def filled_forward(cells: tuple[str, ...], width: int) -> list[str]:
    """Repeat each heading over the blank cells after it."""
    padded = (cells + ("",) * width)[:width]
    return [*accumulate(padded, _last_filled)]


def _last_filled(left: str, cell: str) -> str:
    return cell or left


def _vicon_section(rows: list[Row], heads: list[int], section: str | None) -> list[Row]:
    """A section has a title, a rate, devices or markers, names, units and frames."""
    rates = ["".join(rows[at - 2][1]) for at in heads]
    if not all(map(is_number, rates)) or heads[-1] + 2 > len(rows):
        return rows
    titles = ["".join(rows[at - 3][1]) for at in heads]
    if section not in titles and (section or len(titles) > 1):
        raise ValueError(f"Choose a section with variable= (--variable): {', '.join(titles)}.")
    chosen = titles.index(section) if section else 0
    at, end = heads[chosen], [*heads, len(rows) + 3][chosen + 1] - 3
    frames = rows[at + 1 + (not is_number("".join(rows[at + 1][1][:1]))) : end]
    stated = (rows[at][0], (f"{rates[chosen]} Hz",) * len(rows[at][1]))
    return [*rows[at - 1 : at + 1], stated, *frames]
