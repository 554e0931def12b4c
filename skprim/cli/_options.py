"""The options that say how to read a user's files."""

from __future__ import annotations

import argparse
from typing import Any


def add_signal_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Add the options of `read_signal`."""
    group = parser.add_argument_group("reading files")
    group.add_argument(
        "--channels",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="A,B,...",
        help="names, patterns such as 'tt_*', or positions from 0 (default: the positions)",
    )
    group.add_argument("--rate", type=float, help="frames per second, for files that state none")
    group.add_argument("--variable", help="a .mat file's matrix, or a Vicon export's section")
    group.add_argument(
        "--time-axis", type=int, choices=(0, 1), help="1 if a matrix has a column per frame"
    )
    group.add_argument(
        "--header", type=_header, metavar="yes|no|LINE", help="a table's row of column names"
    )
    group.add_argument(
        "--delimiter",
        type=lambda text: {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text),
        metavar="CHAR",
        help="what stands between a table's cells: a character, tab or space",
    )
    return group


def _header(text: str) -> bool | int:
    flags = {"yes": True, "true": True, "no": False, "false": False, "none": False}
    if text.lower() not in flags and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not yes, no or a line number")
    return int(text) if text.isdecimal() else flags[text.lower()]


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `load_corpus`."""
    group = add_signal_options(parser)
    group.add_argument("--tier", help="a TextGrid tier's name or number (default: the phones)")
    group.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="leave out these recordings or files, as in '*.csv'; may be repeated",
    )
    group.add_argument(
        "--skip-invalid", action="store_true", help="name faulty recordings and go on without them"
    )


def signal_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `read_signal`."""
    names = ("channels", "rate", "variable", "time_axis", "header", "delimiter")
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def corpus_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `load_corpus`."""
    own = {name: getattr(args, name) for name in ("tier", "exclude", "skip_invalid")}
    return signal_options(args) | own
