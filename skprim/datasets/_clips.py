"""One label per file: from its subfolder, a pattern on its name, or a table."""

from __future__ import annotations

import re
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from skprim._core.typing import PathLike
from skprim.datasets._copies import some_of
from skprim.datasets._folder import Files, folded
from skprim.datasets._recording import Unlabelled
from skprim.io._files import naming, read_lines
from skprim.io._signals.tables.layout import split_lines

_FIELD = "{label}"
_SIGNALS = ("trajectory", "audio")
_FILE_COLUMNS = ("file", "filename", "file_name", "path", "name")
_LABEL_COLUMNS = ("label", "class", "category", "word")


def clip_labels(
    labels: PathLike, folder: Path, groups: list[Files], excluded: list[Path]
) -> tuple[list[Files], Callable[[Path], str], list[Path]]:
    """Return the recordings, what gives each file's label, and the label files left unused."""
    table = None if labels == "folder" or _FIELD in str(labels) else Path(labels)
    if table and not table.is_file():
        raise ValueError(
            f"labels is {str(labels)!r}, which is no file. Give 'folder', a pattern such as "
            "'{label}_*', or a CSV file."
        )
    clips, unused = [], []
    for files in groups:
        signals = {role: paths for role, paths in files.roles.items() if role in _SIGNALS}
        if table and any(path.samefile(table) for path in signals.get("trajectory", ())):
            continue
        unused += [path for role in files.roles.keys() - signals for path in files.roles[role]]
        clips += [Files(files.name, signals)] if signals else []
    if table:
        with naming(table):
            paths = [path for files in clips for path in files.paths]
            return clips, _from_table(table, folder, paths, excluded), unused
    return clips, _from_folder(folder) if labels == "folder" else _from_name(str(labels)), unused


def _from_folder(folder: Path) -> Callable[[Path], str]:
    def label_of(path: Path) -> str:
        parts = path.relative_to(folder).parent.parts
        if not parts:
            raise Unlabelled(
                f"{path} is in no subfolder, so it has no label. Move it to one, or give labels= "
                "(--labels) a pattern such as '{label}_*', or a CSV file."
            )
        # yes/wav/1.wav is a "yes", and anna/pos/1.wav a "pos": only its own format is no label.
        is_container = parts[-1].lower() in ("audio", "wavs", path.suffix[1:].lower())
        return parts[-2] if is_container and len(parts) > 1 else parts[-1]

    return label_of


def _from_name(pattern: str) -> Callable[[Path], str]:
    wildcards = {_FIELD: "(.+?)", "*": ".*?", "?": "."}
    tokens = re.split(r"(\{label\}|\*|\?)", pattern)
    expression = re.compile("".join(wildcards.get(token, re.escape(token)) for token in tokens))

    def label_of(path: Path) -> str:
        if match := expression.fullmatch(path.stem) or expression.fullmatch(path.name):
            return match[1]
        raise Unlabelled(f"{path} does not fit the pattern {pattern!r}. Rename it, or remove it.")

    return label_of


def _from_table(
    table: Path, folder: Path, paths: list[Path], excluded: list[Path]
) -> Callable[[Path], str]:
    # A row may give any tail of a file's path, with or without the suffix.
    named = defaultdict(list)
    for path in [*paths, *excluded]:
        parts = _key(path.absolute().as_posix()).parts
        for i in range(len(parts)):
            tail = PurePosixPath(*parts[i:])
            for spelling in {tail, tail.with_suffix("")}:
                named[spelling].append(path)
    found: dict[Path, str] = {}
    unknown = []
    for number, name, label in _rows(table, lambda cell: _key(cell) in named):
        matches = named.get(_key(name), [])
        exact = [
            path for path in matches if _key(path.relative_to(folder).as_posix()) == _key(name)
        ]
        matches = exact or matches
        if len({path.suffix for path in matches}) < len(matches):
            raise ValueError(
                f"Line {number} could name {matches[0]} or {matches[1]}. Give its subfolder too."
            )
        unknown += [] if matches else [name]
        for path in matches if label else ():
            if found.setdefault(path, label) != label:
                raise ValueError(f"Line {number} gives {path} a second label. Keep one.")
    if unknown:
        warnings.warn(
            f"{table} names files that are not in {folder}: {some_of(unknown)}", stacklevel=2
        )

    def label_of(path: Path) -> str:
        if path not in found:
            raise Unlabelled(f"{path} has no label in {table}. Give it one, or remove it.")
        return found[path]

    return label_of


def _key(cell: str) -> PurePosixPath:
    return PurePosixPath(folded(cell).replace("\\", "/"))


def _rows(table: Path, is_file: Callable[[str], bool]) -> list[tuple[int, str, str]]:
    """Return each row's line, file and label."""
    lines = read_lines(table)
    delimiter = max(",;\t", key="".join(lines[:1]).count)
    rows = [row for row in split_lines([*enumerate(lines, 1)], delimiter) if any(row[1])]
    header = [cell.lower() for cell in rows[0][1]] if rows else []
    file, label = (
        next((header.index(name) for name in names if name in header), None)
        for names in (_FILE_COLUMNS, _LABEL_COLUMNS)
    )
    if len(header) == 2:
        file = file if file is not None else int(label == 0 and not is_file(header[0]))
        label = 1 - file
    if file is None or label is None:
        raise ValueError(
            "It needs two columns, a file and its label, or columns named 'file' and 'label'."
        )
    rows = rows if is_file(header[file]) else rows[1:]
    padded = [(number, row + ("",) * len(header)) for number, row in rows]
    return [(number, row[file], row[label]) for number, row in padded]
