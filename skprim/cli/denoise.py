"""``skprim denoise``: recordings without their noise."""

import argparse
import sys

import skprim
from skprim.cli._each import add_inputs, work_through


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add_inputs(parser)
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="gets DIR/stem.wav")


def run(args: argparse.Namespace) -> int:
    """Clean each recording, and return the exit status."""
    model = skprim.load_model(args.model)
    takes = model._takes_to_denoise(args.paths, args.output)
    done, faults = work_through(
        takes, lambda batch: [model._denoised(take, args.output) for take in batch]
    )
    print(f"wrote {len(done)} of {len(takes)} recordings to {args.output}", file=sys.stderr)
    return 1 if faults else 0
