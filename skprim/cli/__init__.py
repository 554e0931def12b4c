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

_COMMANDS = {
    "phones": "classify phones from movement primitives",
    "words": "recognise words in noise",
    "factorize": "find the recurring patterns in a recording",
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
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            status = args.run(args) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does; without this, Python complains again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ImportError, MemoryError) as error:
        _say("error", _describe(error))
        return 1
    except KeyboardInterrupt:
        _say("error", "interrupted")
        return 130
    return status


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) or type(error).__name__


def _say(kind: str, message: object) -> None:
    print(f"skprim: {kind}: {' '.join(map(str.strip, str(message).splitlines()))}", file=sys.stderr)
