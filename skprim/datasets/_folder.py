"""Sorting the files of a folder into recordings."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from skprim._core.typing import PathLike
from skprim.io._files import find_files, read_text
from skprim.io._formats import LABEL_SUFFIXES, TRAJECTORY_SUFFIXES, is_est_track
from skprim.io._signals.audio import AUDIO_SUFFIXES

_ROLES = (
    dict.fromkeys(AUDIO_SUFFIXES, "audio")
    | dict.fromkeys(LABEL_SUFFIXES, "labels")
    | dict.fromkeys(TRAJECTORY_SUFFIXES, "trajectory")
)
_FORMAT_FOLDERS = {suffix[1:] for suffix in _ROLES} | {"audio", "label", "textgrids", "wavs"}
_FORMAT_FOLDERS |= {"labels", "labs", "trajectories"}
# Speech Tools keep pitch marks and acoustic features in tracks too, beside the audio.
_TRACK_SUFFIXES = (".track", ".trk", ".txt", "")
_TIMED_ROW = re.compile(r'^\W*\d[\d.,eE+-]*"?[ \t,;]+"?[-+.\d]', re.MULTILINE)


@dataclass
class Files:
    """The files that share a recording's name, by role.

    The roles are audio, trajectory, labels, and transcript: ``.txt``, or ``.lab`` without times.
    """

    name: str
    roles: dict[str, list[Path]] = field(default_factory=dict)

    @property
    def paths(self) -> list[Path]:
        return [path for paths in self.roles.values() for path in paths]

    def one(self, role: str) -> Path | None:
        """Return the file with this role, if there is one."""
        paths = self.roles.get(role, [])
        if len(paths) > 1:
            raise ValueError(
                f"{paths[0]} and {paths[1]} could each be the {role} of {self.name}. Remove "
                f"one, or leave it out with exclude= (--exclude '{_telling_apart(*paths[:2])}')."
            )
        return paths[0] if paths else None


def _telling_apart(kept: Path, other: Path) -> str:
    """Return a pattern that fits one of two files and its like, and not the other."""
    if kept.suffix.lower() != other.suffix.lower():
        return f"*{other.suffix}"
    own = [
        part for a, b in ((kept, other), (other, kept)) for part in b.parts if part not in a.parts
    ]
    return f"*/{own[0]}/*" if own and kept.parent != other.parent else other.name


def group_files(
    folder: Path, exclude: Sequence[str] = (), paths: Sequence[Path] | None = None
) -> tuple[list[Files], list[Path], list[Path]]:
    """Return the recordings in order of name, the files of other kinds, and those excluded.

    `paths` are the files to sort, if not all those of the folder.
    """
    by_stem: dict[str, dict[Path, str]] = defaultdict(dict)
    strays, excluded = [], []
    for path in find_files(folder) if paths is None else paths:
        relative = path.relative_to(folder).as_posix()
        spellings = (path.stem, path.name, relative, f"/{relative}")
        if any(fnmatchcase(folded(s), folded(pattern)) for pattern in exclude for s in spellings):
            excluded.append(path)
        elif role := _role(path):
            by_stem[folded(path.stem)][path] = role
        else:
            strays.append(path)
    recordings = []
    for stem, roles in by_stem.items():
        groups = _by_folder(roles, folder)
        for group, place in zip(groups, _places(groups, folder), strict=True):
            group.sort(key=lambda path: (roles[path] in ("labels", "transcript"), path))
            files = Files(place + group[0].stem)
            for path in group:
                files.roles.setdefault(roles[path], []).append(path)
            if files.roles.keys() == {"transcript"}:
                strays += group
            else:
                recordings.append((place, stem, files))
    recordings.sort(key=lambda recording: recording[:2])
    return [files for _, _, files in recordings], strays, excluded


def audio_files(folder: PathLike) -> list[Path]:
    """List the sound files in a folder and its subfolders, of which there must be one."""
    paths = [path for path in find_files(folder) if path.suffix.lower() in AUDIO_SUFFIXES]
    if not paths:
        raise ValueError(f"{folder} holds no audio files. Name a folder of sound clips.")
    return paths


def _by_folder(roles: dict[Path, str], folder: Path) -> list[list[Path]]:
    """Split the files of one name, which speakers and sessions repeat, into recordings.

    Each folder of the most widespread role is a recording, and other files join the nearest. A
    file that is as near to several makes them one, which `Files.one` then refuses.
    """
    homes = defaultdict(set)
    for path, role in roles.items():
        homes[role].add(path.parent)
    leading = max(
        homes, key=lambda role: (role != "transcript", len(homes[role]), role == "labels")
    )
    if len(homes[leading]) == 1:
        return [list(roles)]
    parts = {path.parent: Counter(_parts(path, folder)) for path in roles}
    groups: dict[Path, list[Path]] = {home: [] for home in sorted(homes[leading])}
    for path, role in roles.items():
        own, nearest = parts[path.parent], [path.parent]
        if path.parent not in groups:
            scores = {home: (parts[home] == own, (parts[home] & own).total()) for home in groups}
            best = max(scores.values())
            nearest = [home for home, score in scores.items() if score == best]
        groups[nearest[0]].append(path)
        for home in nearest[1:] if role != "transcript" else ():
            if (joined := groups[home]) is not (first := groups[nearest[0]]):
                first += joined
                groups = {key: first if paths is joined else paths for key, paths in groups.items()}
    return list({id(paths): paths for paths in groups.values()}.values())


def _places(groups: list[list[Path]], folder: Path) -> list[str]:
    """Return the folders that tell recordings of one name apart, as the start of their names."""
    if len(groups) == 1:
        return [""]
    places = [place(paths, folder) for paths in groups]
    if len(set(places)) == len(places):
        return places
    return ["".join(f"{part}/" for part in g[0].relative_to(folder).parent.parts) for g in groups]


def place(paths: list[Path], folder: Path) -> str:
    """Return the subfolders that all these files lie in, those named for a format aside."""
    parts = [_parts(path, folder) for path in paths]
    return "".join(f"{part}/" for part in parts[0] if all(part in other for other in parts))


def _parts(path: Path, folder: Path) -> list[str]:
    parts = path.relative_to(folder).parent.parts
    return [part for part in parts if part.lower() not in _FORMAT_FOLDERS]


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _role(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix in _TRACK_SUFFIXES and path.is_file() and is_est_track(path):
        return "trajectory"
    # A Carstens session keeps its positions twice: rawpos/ is before head correction.
    if path.parent.name == "rawpos" and (path.parent.with_name("pos") / path.name).is_file():
        return None
    if suffix == ".txt" or (suffix == ".lab" and _is_transcript(path)):
        return "transcript"
    return _ROLES.get(suffix)


def _is_transcript(path: Path) -> bool:
    """The Montreal Forced Aligner takes a recording's words from a ``.lab`` file."""
    try:
        text = read_text(path) if path.is_file() else ""
    except (ValueError, OSError):
        return False  # the reader of labels says what is wrong
    return bool(text.strip()) and not _TIMED_ROW.search(text)
