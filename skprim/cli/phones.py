"""``skprim phones``: classify labelled intervals, and compare the systems."""

from __future__ import annotations

import argparse
import json
import sys
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

from skprim.cli._options import add_corpus_options, corpus_options

if TYPE_CHECKING:
    from skprim.datasets import Corpus
    from skprim.recipes.phones._table import Row

_SIMULATED_SENTENCES = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "corpus", nargs="?", help="a folder of recordings and labels (default: simulated data)"
    )
    source.add_argument(
        "--mocha", choices=("msak0", "fsew0"), help="download and use this MOCHA-TIMIT speaker"
    )
    parser.add_argument("--test", metavar="CORPUS", help="score this folder, in place of folds")
    parser.add_argument(
        "--recipe", choices=("paper", "joint", "best"), help="score only this system"
    )
    parser.add_argument(
        "--folds", type=int, help="folds by recording (default: 5; 3 for simulated data)"
    )
    parser.add_argument("--jobs", type=int, help="processes (default: one per core)")
    parser.add_argument("--json", action="store_true", help="print JSON, with the predictions")
    parser.add_argument("--plot", metavar="DIR", type=Path, help="draw the paper's figures here")
    add_corpus_options(parser)


def run(args: argparse.Namespace) -> None:
    """Print the table, or its JSON, to standard output, and everything else to standard error."""
    from skprim.datasets import fetch_mocha, load_corpus, make_articulatory_corpus
    from skprim.datasets._held_out import load_apart
    from skprim.recipes.phones._table import compare_systems, scored_rows

    simulate = args.corpus is None and args.mocha is None
    n_folds = (3 if simulate else 5) if args.folds is None else args.folds
    if n_folds < 2:
        raise ValueError(f"--folds is {n_folds}. Use at least 2, or give --test.")
    given = {name: value for name, value in corpus_options(args).items() if value not in (None, [])}
    if not args.skip_invalid:
        given.pop("skip_invalid", None)
    if simulate and (given or args.test is not None):
        raise ValueError("--test and the options for reading files need a corpus. Give its folder.")
    if simulate:
        corpus, test = make_articulatory_corpus(_SIMULATED_SENTENCES, random_state=0), None
    else:
        load = partial(load_corpus, **corpus_options(args))
        train = (
            partial(fetch_mocha, args.mocha, **given) if args.mocha else partial(load, args.corpus)
        )
        if args.test is None:
            corpus, test = train(), None
        else:
            corpus, test = load_apart(train, partial(load, args.test))
    for each in (corpus,) if test is None else (corpus, test):
        print(each.report, file=sys.stderr)
    if test is None and len(corpus) < n_folds:
        raise ValueError(
            f"There are {len(corpus)} recordings for {n_folds} folds. "
            "Lower --folds, or give --test."
        )
    if args.plot is not None:
        from skprim.recipes.phones._figures import save_figures

        print("wrote", *save_figures(corpus, args.plot), file=sys.stderr)

    rows = compare_systems(
        corpus, test, recipe=args.recipe, n_splits=n_folds, n_jobs=args.jobs, progress=_progress
    )
    scored = corpus if test is None else test
    counted = scored_rows(scored)
    if not counted.all():
        print(
            f"{(~counted).sum():,} pauses ({', '.join(sorted(set(scored.y[~counted])))}) are left "
            "out of training and scoring: the paper's table for MOCHA is of phones alone.",
            file=sys.stderr if args.json else sys.stdout,
        )
    if not args.json:
        print(_table(rows, scored, scored.y[counted]))
    elif args.recipe is None:
        systems = [_record(row, scored) for row in rows]
        print(json.dumps({"simulated": scored.simulated, "systems": systems}))
    else:
        print(json.dumps({"simulated": scored.simulated, **_record(rows[0], scored)}))


def _progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\r{done} of {total} runs done", end="\n" * (done == total), file=sys.stderr)


def _record(row: Row, scored: Corpus) -> dict[str, Any]:
    record = {"name": row.name, "accuracy": row.accuracy, "accuracies": row.accuracies}
    if row.bits:
        record["entropy"], record["information"] = map(fmean, zip(*row.bits, strict=True))
    if row.diagnostic:
        return record | {"diagnostic": True}
    return record | {"predictions": scored.split(row.predictions)}


def _table(rows: list[Row], scored: Corpus, y: Any) -> str:
    import numpy as np

    shares = np.unique(y, return_counts=True)[1] / len(y)
    n_folds = len(rows[0].accuracies)
    protocol = f"{n_folds} folds by recording (mean, SD)" if n_folds > 1 else "held out"
    lines = [
        f"Phone classification on {'SIMULATED data' if scored.simulated else scored.source}, "
        + protocol,
        "",
        f"{'':44}{'accuracy %':>12}{'H(X) bits':>12}{'I(X;L) bits':>13}",
        *(_line(row) for row in rows if not row.diagnostic),
    ]
    if any(row.diagnostic for row in rows):
        lines += ["", "Diagnostics of the paper recipe, NOT results:"]
        lines += [_line(row) for row in rows if row.diagnostic]
    entropy = (shares * np.log2(1 / shares)).sum()
    lines += [
        "",
        f"The {len(shares)} labels hold {entropy:.2f} bits. "
        f"Chance, always guessing the commonest, is {100 * shares.max():.1f}%.",
    ]
    return "\n".join(lines)


def _line(row: Row) -> str:
    spread = f"{100 * stdev(row.accuracies):.1f}" if len(row.accuracies) > 1 else ""
    line = f"  {row.name:42}{100 * row.accuracy:7.1f}{spread:>5}"
    if row.bits:
        entropy, information = map(fmean, zip(*row.bits, strict=True))
        line += f"{entropy:12.2f}{information:13.2f}"
    return line.rstrip()
