"""Faults in the input, told in one line."""

import sys


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) or type(error).__name__


def say(kind: str, message: object) -> None:
    print(f"skprim: {kind}: {' '.join(map(str.strip, str(message).splitlines()))}", file=sys.stderr)
