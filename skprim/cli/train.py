"""``skprim train``: from a folder of recordings to a stored model."""

from __future__ import annotations

import argparse
import sys
import zipfile
from pathlib import Path

import skprim
from skprim.cli._options import add_corpus_options, corpus_options

_KINDS = {
    "phones": "recognise, classify and align phones, in audio or articulography",
    "words": "recognise and align the sentences of a grammar, in noise",
    "clips": "give each file one label",
    "denoiser": "remove noise; train it on clean audio, without labels",
}
_OWN_OPTIONS = ("noise", "grammar", "labels", "n_jobs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    kinds = parser.add_subparsers(dest="kind", required=True, metavar="KIND")
    for kind, summary in _KINDS.items():
        own = kinds.add_parser(kind, help=summary, description=f"Train a model to {summary}.")
        own.add_argument("corpus", metavar="CORPUS", type=Path, help="a folder of recordings")
        own.add_argument(
            "-o", "--output", metavar="MODEL", type=Path, required=True, help="the file to write"
        )
        if kind in ("words", "denoiser"):
            own.add_argument("--noise", metavar="DIR", help="noise clips to train with")
        if kind == "words":
            own.add_argument("--grammar", metavar="FILE", help="as TOML (default: GRID's)")
        if kind == "clips":
            own.add_argument(
                "--labels",
                metavar="CSV|PATTERN",
                help="a table of files and labels, or a pattern such as '{label}_*' "
                "(default: each file's subfolder)",
            )
        own.add_argument(
            "--jobs", dest="n_jobs", type=int, metavar="N", help="threads (default: every core)"
        )
        add_corpus_options(own)


def run(args: argparse.Namespace) -> None:
    """Train and store the model, and report progress on standard error."""
    from skprim.io._files import check_writable

    target = check_writable(args.output)
    sources = (getattr(args, name, None) for name in ("corpus", "noise", "grammar", "labels"))
    is_among_inputs = any(path and target.is_relative_to(Path(path).resolve()) for path in sources)
    if is_among_inputs and target.exists() and not zipfile.is_zipfile(target):
        raise ValueError(f"{args.output} is one of the inputs. Name another file for the model.")
    options = corpus_options(args) | {name: getattr(args, name, None) for name in _OWN_OPTIONS}
    given = {name: value for name, value in options.items() if value is not None}
    model = skprim.train_model(args.kind, args.corpus, progress=_report, **given)
    model.save(target)
    _report(f"wrote {args.output}")


def _report(line: str) -> None:
    print(line, file=sys.stderr)
