"""Sorting the files of a folder into recordings."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from skprim.io import AUDIO_SUFFIXES, LABEL_SUFFIXES, TRAJECTORY_SUFFIXES, find_files
from skprim.io._formats import is_est_track

_ROLES = (
    dict.fromkeys(AUDIO_SUFFIXES, "audio")
    | dict.fromkeys(LABEL_SUFFIXES, "labels")
    | dict.fromkeys(TRAJECTORY_SUFFIXES, "trajectory")
)
_FORMAT_FOLDERS = {suffix[1:] for suffix in _ROLES} | {"audio", "label", "textgrids", "wavs"}
_FORMAT_FOLDERS |= {"labels", "labs", "trajectories"}
# Speech Tools keep pitch marks and acoustic features in tracks too, beside the audio.
_TRACK_SUFFIXES = (".track", ".trk", ".txt", "")


@dataclass
class Files:
    """The files that share a recording's name, by role: audio, labels or trajectory."""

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
                f"one, or leave it out with exclude= (--exclude '*{paths[1].suffix}')."
            )
        return paths[0] if paths else None


def group_files(folder: Path, exclude: Sequence[str]) -> tuple[list[Files], list[Path], list[Path]]:
    """Return the recordings in order of name, the files of other kinds, and those excluded."""
    by_stem: dict[str, list[tuple[str, Path]]] = defaultdict(list)
    strays, excluded = [], []
    for path in find_files(folder):
        spellings = (path.stem, path.name, path.relative_to(folder).as_posix())
        if any(fnmatchcase(_folded(s), _folded(pattern)) for pattern in exclude for s in spellings):
            excluded.append(path)
        elif role := _role(path):
            by_stem[_folded(path.stem)].append((role, path))
        else:
            strays.append(path)
    recordings: dict[tuple[str, str], Files] = {}
    for stem, files in by_stem.items():
        # Speakers who read the same sentences repeat a name; their folders tell them apart.
        places = {_place(path, folder) for role, path in files if role == "labels"}
        for role, path in sorted(files, key=lambda file: file[0] == "labels"):
            place = _place(path, folder) if len(places) > 1 else ""
            recording = recordings.setdefault((place, stem), Files(place + path.stem))
            recording.roles.setdefault(role, []).append(path)
    return [recordings[key] for key in sorted(recordings)], strays, excluded


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _role(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix in _TRACK_SUFFIXES and path.is_file() and is_est_track(path):
        return "trajectory"
    return _ROLES.get(suffix)


def _place(path: Path, folder: Path) -> str:
    parts = path.relative_to(folder).parent.parts
    return "".join(f"{part}/" for part in parts if part.lower() not in _FORMAT_FOLDERS)
