"""``skprim predict``: the phones, words or classes of new recordings."""

import argparse

import skprim
from skprim.cli._each import add_inputs, add_outputs, annotate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add_inputs(parser)
    add_outputs(parser)
    parser.add_argument(
        "--ignore-intervals",
        action="store_true",
        help="find the phones' boundaries, even where a label file gives intervals to classify",
    )
    parser.add_argument("--tier", help="the TextGrid tier with those intervals (default: phones)")


def run(args: argparse.Namespace) -> int:
    """Recognise each recording, and return the exit status."""
    model = skprim.load_model(args.model)
    takes = model._takes(args.paths, "predict")
    intervals = not args.ignore_intervals
    return annotate(args, takes, lambda batch: model._predicted(batch, intervals, args.tier))
