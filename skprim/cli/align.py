"""``skprim align``: the times of known transcripts."""

import argparse

import skprim
from skprim.cli._each import add_inputs, add_outputs, annotate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    parser.epilog = "Each recording's transcript is the .txt file of the same stem."
    add_inputs(parser)
    parser.add_argument(
        "--lexicon", metavar="FILE", help="each word's phones, as in CMUdict, for a model of phones"
    )
    add_outputs(parser)


def run(args: argparse.Namespace) -> int:
    """Align each recording, and return the exit status."""
    model = skprim.load_model(args.model)
    takes, lexicon = model._takes(args.paths, "align"), model._lexicon(args.lexicon)
    return annotate(args, takes, lambda batch: [model._aligned(t, lexicon) for t in batch])
