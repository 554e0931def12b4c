"""``skprim words``: recognise sentences in noise, and compare ways to do it."""

from __future__ import annotations

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument(
        "train",
        nargs="?",
        type=Path,
        metavar="TRAIN",
        help="a folder of clean audio with word labels (default: a simulated task)",
    )
    parser.add_argument(
        "--test",
        nargs="+",
        action="extend",
        type=Path,
        metavar="DIR",
        help="folders to recognise; those named like 6dB make the noisy mean "
        "(default: a fifth of TRAIN, held out)",
    )
    parser.add_argument("--noise", type=Path, metavar="DIR", help="noise clips to train 'best' on")
    parser.add_argument(
        "--recipe", choices=("paper", "best"), help="run one recipe (default: the whole table)"
    )
    parser.add_argument(
        "--grammar", type=Path, metavar="FILE", help="a grammar as TOML (default: GRID's)"
    )
    parser.add_argument("--tier", help="the name or number of a TextGrid's tier of words")
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="leave out these recordings or files, as in '*.phn'; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--plot", type=Path, metavar="DIR", help="write figures to this folder")
    parser.add_argument(
        "--jobs", dest="n_jobs", type=int, metavar="N", help="threads (default: every core)"
    )


def run(args: argparse.Namespace) -> None:
    """Train, recognise, and print the scores."""
    from skprim.cli.words._run import run_words

    run_words(args)
