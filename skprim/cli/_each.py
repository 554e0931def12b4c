"""What `predict`, `align` and `denoise` share: a model, and many recordings of which some fail."""

from __future__ import annotations

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from skprim.cli._messages import describe, say

if TYPE_CHECKING:
    from skprim.recipes.models._base import Annotation
    from skprim.recipes.models._recordings import Take

_Result = TypeVar("_Result")
_SECONDS_BETWEEN_REPORTS = 3


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a file from skprim train")
    parser.add_argument("paths", metavar="PATH", nargs="+", help="recordings, or folders of them")


def add_outputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        help="write a TextGrid for each recording, and one CSV (default: print the rows)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def work_through(
    takes: list[Take], work: Callable[[list[Take]], list[_Result]]
) -> tuple[dict[str, _Result], dict[str, str]]:
    """Return each recording's result, and the faults of the others, which are told as they come."""
    from skprim.recipes.models._recordings import attempts

    results, faults, reported = {}, {}, time.monotonic()
    for number, (take, outcome) in enumerate(attempts(takes, work), 1):
        if isinstance(outcome, Exception):
            faults[take.name] = describe(outcome)
            say("error", faults[take.name])
        else:
            results[take.name] = outcome
        if time.monotonic() > reported + _SECONDS_BETWEEN_REPORTS:
            print(f"{number} of {len(takes)} recordings", file=sys.stderr)
            reported = time.monotonic()
    if faults and len(takes) > 1:
        say(
            "error",
            f"{len(faults)} of {len(takes)} recordings failed, and {len(results)} are done.",
        )
    return results, faults


def annotate(
    args: argparse.Namespace, takes: list[Take], work: Callable[[list[Take]], list[Annotation]]
) -> int:
    """Annotate each recording, write and print the rows, and return the exit status."""
    from skprim.io import write_textgrid
    from skprim.io._files import write_csv
    from skprim.io._outputs import check_outputs, result
    from skprim.recipes.models._recordings import TABLE

    if args.output:
        inputs = [args.model, *(path for take in takes for path in (take.path, *take.files.paths))]
        check_outputs(args.output, [TABLE, *(f"{t.name}.TextGrid" for t in takes)], inputs)

    def annotate_some(batch: list[Take]) -> list[Annotation]:
        annotations = work(batch)
        for take, annotation in zip(batch, annotations, strict=True) if args.output else ():
            with result(args.output, f"{take.name}.TextGrid") as path:
                write_textgrid(path, annotation.tiers, duration=annotation.duration)
        return annotations

    done, faults = work_through(takes, annotate_some)
    predictions = {name: annotation.rows for name, annotation in done.items()}
    table = [(name, *row) for name, rows in predictions.items() for row in rows]
    if empty := sum(not rows for rows in predictions.values()):
        print(f"found nothing in {empty} of {len(takes)} recordings", file=sys.stderr)
    if args.output and done:
        with result(args.output, TABLE) as path:
            write_csv(path, ("recording", "start", "end", "label"), table)
        print(f"wrote {path} and {len(done)} TextGrid{'s' * (len(done) > 1)}", file=sys.stderr)
    if args.json:
        print(json.dumps({"predictions": predictions, "errors": faults}))
    elif not args.output:
        for name, start, end, label in table:
            print(f"{name}\t{start:.3f}\t{end:.3f}\t{label}")
    return 1 if faults else 0
