"""From the paths that a user gives to named recordings, each with the files that go with it."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

from skprim._core.typing import PathLike
from skprim.datasets._folder import Files, group_files
from skprim.io import find_files
from skprim.io._outputs import Results, recording_names

Paths: TypeAlias = PathLike | Iterable[PathLike]
TABLE = "predictions.csv"
_Result = TypeVar("_Result")
_BATCH_BYTES = 2**20


class Take(NamedTuple):
    """A recording to work on. `files` are those of its stem, such as labels and a transcript."""

    name: str
    path: Path
    files: Files


def find_takes(paths: Paths, suffixes: Collection[str]) -> list[Take]:
    """Return the given files, and those with one of `suffixes` in the given folders, each once."""
    written = Results()

    def is_prediction(path: Path) -> bool:
        """Earlier predictions are neither recordings nor given intervals."""
        return (path.name == TABLE or path.suffix == ".TextGrid") and path in written

    @cache
    def by_path(folder: Path, is_deep: bool) -> dict[Path, Files]:
        listed = find_files(folder) if is_deep else sorted(filter(Path.is_file, folder.glob("*")))
        kept = [path for path in listed if not is_prediction(path)]
        return {path: files for files in group_files(folder, paths=kept)[0] for path in files.paths}

    found: dict[Path, tuple[Path, Files]] = {}
    for given in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if given.is_dir():
            chosen = {p: f for p, f in by_path(given, True).items() if p.suffix.lower() in suffixes}
            if not chosen:
                raise ValueError(
                    f"{given} holds no recording that this model reads. Give it files that end "
                    f"in one of {', '.join(sorted(suffixes))}."
                )
        else:
            chosen = {given: by_path(given.parent, False).get(given, Files(given.stem))}
        for path, files in chosen.items():
            found.setdefault(Path(os.path.abspath(path)), (path, files))
    names = recording_names(found)
    return [Take(name, *take) for name, take in zip(names, found.values(), strict=True)]


def attempts(
    takes: list[Take], work: Callable[[list[Take]], list[_Result]]
) -> Iterator[tuple[Take, _Result | Exception]]:
    """Yield each recording with its result, or with the fault that stopped it.

    Short files are worked on together, since setting up takes longer than one of them does.
    """
    batches: list[list[Take]] = []
    room = 0
    for take in takes:
        size = take.path.stat().st_size if take.path.is_file() else _BATCH_BYTES
        if size >= room:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(take)
        room -= size
    while batches:
        batch = batches.pop(0)
        try:
            yield from zip(batch, work(batch), strict=True)
        except (ValueError, OSError, MemoryError) as fault:
            if len(batch) == 1:
                yield batch[0], fault
            else:
                batches[:0] = [[take] for take in batch]


def results(outcomes: Iterable[tuple[Take, _Result | Exception]]) -> dict[str, _Result]:
    """Return each recording's result by name, or raise the first fault."""
    done = {}
    for take, outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
        done[take.name] = outcome
    return done
