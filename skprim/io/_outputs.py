"""A folder of results, in which skprim replaces only what it wrote itself."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from skprim._core.typing import PathLike
from skprim.io._files import check_writable

# The digests of the results in a folder. A result that has been edited since is the user's.
_LEDGER = ".skprim-results"


def recording_names(paths: Collection[Path]) -> list[str]:
    """Return each absolute path's stem, after as many of its folders as tell it from the others."""
    stems = Counter(str(path.with_suffix("")).casefold() for path in paths)
    parts = [
        (
            *path.parts[1:-1],
            path.name if stems[str(path.with_suffix("")).casefold()] > 1 else path.stem,
        )
        for path in paths
    ]
    names = [each[-1] for each in parts]
    for depth in range(2, max(map(len, parts), default=0) + 1):
        # Without case, since two results must not share a file on Windows or macOS.
        counts = Counter(name.casefold() for name in names)
        names = [
            "/".join(each[-depth:]) if counts[name.casefold()] > 1 else name
            for each, name in zip(parts, names, strict=True)
        ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Several recordings would be called {repeated[0]}. Rename one.")
    return names


class Results:
    """Tells skprim's unchanged results from all other files."""

    def __init__(self) -> None:
        self._digests = cache(_read_ledger)

    def __contains__(self, path: Path) -> bool:
        digests = self._digests(path.parent)
        return bool(digests) and path.is_file() and _digest(path) in digests


def check_outputs(folder: PathLike, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, to write `names` over an input or over a user's own file."""
    given, results = {path.resolve() for path in inputs}, Results()
    for path in (Path(folder, name) for name in names):
        if path.resolve() in given or (path.exists() and path not in results):
            what = "an input" if path.resolve() in given else "no unchanged result of skprim's"
            raise ValueError(f"{path} would be replaced, and is {what}. Write to another folder.")
        check_writable(path)


@contextmanager
def result(folder: PathLike, name: str) -> Iterator[Path]:
    """Yield the path of a result to write, and note it as skprim's if that succeeds."""
    path = Path(folder, name)
    yield path
    with path.with_name(_LEDGER).open("a", encoding="ascii") as ledger:
        print(_digest(path), file=ledger)


def _read_ledger(folder: Path) -> set[str]:
    ledger = folder / _LEDGER
    return set(ledger.read_text("ascii", "replace").split()) if ledger.is_file() else set()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
