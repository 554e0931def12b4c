"""The ``skprim`` command."""

from __future__ import annotations

import argparse
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from skprim import __version__
from skprim.cli._messages import describe, say

_COMMANDS = {
    "demo": "write simulated recordings to try the other commands on",
    "train": "train a model on a folder of recordings, and store it",
    "predict": "recognise new recordings with a stored model",
    "align": "time the known transcripts of new recordings",
    "denoise": "remove the noise from new recordings",
    "phones": "classify phones from movement primitives",
    "words": "recognise words in noise",
    "factorize": "find the recurring patterns in recordings",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # A folder named -3dB is a value and no option, as argparse has it from Python 3.14.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skprim: error: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Faults in the input are told in one line."""
    argv = sys.argv[1:] if argv is None else list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error has it
    parser = _Parser(prog="skprim", description="Recurring movements and sounds in time series.")
    parser.add_argument("--version", action="version", version=f"skprim {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if argv[:1] == [name]:
            module = import_module(f"skprim.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv or ["--help"])
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say("warning", message)
            status = args.run(args) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does; without this, Python complains again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ImportError, MemoryError) as error:
        say("error", describe(error))
        return 1
    except KeyboardInterrupt:
        say("error", "interrupted")
        return 130
    return status
