"""Finding, reading and replacing files, whatever their format."""

from __future__ import annotations

import codecs
import csv
import io
import itertools
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from skprim._core.typing import PathLike

_FORMULA_STARTS = ("=", "+", "-", "@")


def find_files(folder: PathLike) -> list[Path]:
    """List the files in a folder and its subfolders, sorted, without hidden ones.

    Parameters
    ----------
    folder : path
        Links to folders are followed, each once.

    Returns
    -------
    list of Path
    """
    if not Path(folder).is_dir():
        raise ValueError(f"{folder} is not a folder. Pass the folder that holds the recordings.")
    files: list[Path] = []
    pending, seen = [Path(folder)], set()
    while pending:
        current = pending.pop()
        if current.resolve() not in seen:
            seen.add(current.resolve())
            for path in current.iterdir():
                if not path.name.startswith((".", "~$", "__MACOSX")):
                    (pending if path.is_dir() else files).append(path)
    return sorted(files)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Start the message of any ValueError with the file that caused it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Turn whatever another library raises on a damaged file into a ValueError."""
    try:
        yield
    except Exception as error:
        raise ValueError(
            f"It cannot be read as {kind} ({str(error) or type(error).__name__}). "
            "If it is truncated or damaged, copy or export it again."
        ) from error


def read_lines(path: Path) -> list[str]:
    """Return the lines of a text file."""
    return read_text(path).splitlines()


def read_text(path: Path) -> str:
    """Return a text file's contents, with every line ending in a line feed."""
    raw = path.read_bytes()
    # Praat saves UTF-16, with a mark, as soon as a label is not ASCII.
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeError as error:
        raise ValueError(f"It is not UTF-8 text ({error}). Save it as UTF-8.") from error
    if "\0" in text:
        raise ValueError("It is not UTF-8 text (it holds zero bytes). Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_writable(path: PathLike) -> Path:
    """Make the folder of a file that is to be written, and return the file's real path."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file. Name a file to write.")
    target.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"{target.parent} is read-only. Name a file in another folder.")
    return target


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block succeeds."""
    target = check_writable(path)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table, whole or not at all. Pass numbers as numbers.

    Text that a spreadsheet would run as a formula gets an apostrophe before it.
    """
    table = io.StringIO()
    csv.writer(table).writerows(map(_inert, row) for row in (header, *rows))
    text = table.getvalue()
    with replacing(path) as partial:
        # Excel takes a file for UTF-8 only if it has the mark.
        partial.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig", "replace"))


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


@contextmanager
def unused(path: Path) -> Iterator[Path]:
    """Reserve `path`, or else the first free one of name-2, name-3..., for a file or folder."""
    for number in itertools.count(1):
        free = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
        with suppress(FileExistsError):
            free.open("x").close() if path.suffix else free.mkdir()
            break
    try:
        yield free
    except BaseException:
        with suppress(OSError):
            free.unlink() if path.suffix else free.rmdir()
        raise
