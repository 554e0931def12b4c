"""``skprim factorize``: the patterns that recur in recordings, and when each occurs."""

from __future__ import annotations

import argparse
from pathlib import Path

from skprim.cli._options import add_signal_options

_LOSSES = ("frobenius", "kullback-leibler", "itakura-saito")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="trajectories or sound, or folders of them (default: simulated data)",
    )
    add(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="a .npz file, or a folder for it and events.csv (default: a new one in this folder)",
    )
    add("--json", action="store_true", help="print the figures as one JSON object")
    add("--plot", type=Path, metavar="DIR", help="draw the atoms and activations in this folder")
    add("--unit", help="the data's unit, such as mm, for the figures")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--emg", action="store_true", help="the files hold raw EMG: factorise its envelopes")
    add("--spikes", action="store_true", help="the files hold spike times or counts; --rate bins")
    add = parser.add_argument_group("model").add_argument
    add("-k", "--n-components", type=_count, default=8, metavar="N|auto", help="atoms (default: 8)")
    add("--n-lags", type=int, default=10, metavar="N", help="frames in an atom (default: 10)")
    add("--speeds", nargs="+", action=_Speeds, help="play each atom at these speeds: 0.7,1,1.4")
    add("--loss", choices=_LOSSES, help="default: kullback-leibler for sound, else frobenius")
    add("--alpha", type=float, default=0.0, help="L1 penalty on the activations (default: 0)")
    add("--sparseness", type=float, help="fix Hoyer's sparseness, 0 to 1, instead of a penalty")
    add(
        "--scale",
        choices=("range", "floor", "split", "peak", "none"),
        help="range maps each channel to [0, 1], floor subtracts its lowest value, split takes "
        "movement up and down from its median, and peak "
        "divides by its highest (default: chosen for the data)",
    )
    add("--max-iter", type=int, metavar="N", help="the limit on iterations")
    add("--seed", type=int, default=0, help="default: 0")
    add("--jobs", type=int, metavar="N", help="threads (default: all cores)")
    add_signal_options(parser)
    parser.set_defaults(late_files=[])


def run(args: argparse.Namespace) -> None:
    from skprim._utils.checks import list_of, real
    from skprim.cli.factorize import _run

    args.files += args.late_files
    if args.sparseness is not None and (args.alpha or args.speeds or args.loss in _LOSSES[1:]):
        raise ValueError(
            "--sparseness has the Frobenius loss, no penalty and one speed. Drop --loss, --alpha, "
            "--speeds."
        )
    if args.loss == "itakura-saito" and args.scale not in (None, "none", "peak"):
        raise ValueError("The Itakura-Saito loss needs the data's true zero. Drop --scale.")
    list_of(real(0.1, 10), 0).check(args.speeds or [], "--speeds")
    _run.run(args)


def _count(text: str) -> int | str:
    try:
        return text if text == "auto" else int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor auto") from None


class _Speeds(argparse.Action):
    """Takes numbers after commas or spaces, and leaves the files that follow them."""

    def __call__(self, parser, namespace, values, option_string=None):  # type: ignore[no-untyped-def]
        namespace.speeds = []
        for at, text in enumerate(values):
            try:
                namespace.speeds += [float(part) for part in text.split(",") if part]
            except ValueError:
                if at == 0:
                    parser.error(f"--speeds takes numbers such as 0.7,1,1.4, not {text!r}")
                namespace.late_files = [*map(Path, values[at:])]
                break
