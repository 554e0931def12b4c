"""The model file: a zip archive of one JSON document and the arrays that it names.

A model's fields are stored under their own names and rebuilt by their annotations, so the file
names no class, and opening it runs no code.
"""

from __future__ import annotations

import json
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from skprim import __version__
from skprim._core.typing import PathLike
from skprim._utils.limits import check_memory
from skprim.io._files import naming, parsing, replacing

VERSION = 1
_FORMAT = "skprim model"
_DOCUMENT = "model.json"


def write_model(path: PathLike, kind: str, model: Any) -> None:
    """Store the dataclass `model`. An earlier file stays whole if that fails."""
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        header = {"format": _FORMAT, "version": VERSION, "skprim": __version__, "kind": kind}
        document = header | {"model": _stored(model, "model", archive)}
        archive.writestr(_member(_DOCUMENT), json.dumps(document, indent=1))


def read_model(path: PathLike, kinds: Mapping[str, type]) -> Any:
    """Return the stored model, as the dataclass that `kinds` gives for its kind."""
    with open(path, "rb") as file, naming(path):
        with parsing("a skprim model"):
            archive = zipfile.ZipFile(file)
            document = json.loads(archive.read(_DOCUMENT))
            version, kind = int(document["version"]), str(document["kind"])
        if version > VERSION or kind not in kinds:
            raise ValueError(
                f"It is a {kind!r} model in version {version} of the format, from a newer skprim. "
                f"This one reads {', '.join(kinds)} up to version {VERSION}. Upgrade skprim."
            )
        n_bytes = sum(member.file_size for member in archive.infolist())
        check_memory(n_bytes, "Its arrays", "Use a smaller model")
        with parsing("a skprim model"):
            return _restored(document["model"], kinds[kind], archive)


def _member(name: str) -> zipfile.ZipInfo:
    """Return an entry with no date, so that equal models give equal files."""
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED
    return member


def _stored(value: Any, name: str, archive: zipfile.ZipFile) -> Any:
    """Return `value` as JSON holds it, with each array replaced by the name of its entry."""
    if isinstance(value, np.ndarray):
        with archive.open(_member(f"{name}.npy"), "w", force_zip64=True) as file:
            np.save(file, value, allow_pickle=False)
        return f"{name}.npy"
    if is_dataclass(value):
        own = [field.name for field in fields(value) if field.init]
        return {key: _stored(getattr(value, key), f"{name}.{key}", archive) for key in own}
    if isinstance(value, Mapping):
        return dict(zip(value, _stored(list(value.values()), name, archive), strict=True))
    if isinstance(value, list | tuple):
        return [_stored(each, f"{name}.{i}", archive) for i, each in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _restored(value: Any, hint: Any, archive: zipfile.ZipFile) -> Any:
    """Undo `_stored` for a value of the type `hint`."""
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin is UnionType:
        others = [part for part in parts if part is not NoneType]
        if value is None or len(others) > 1:  # a choice among plain values, which JSON tells apart
            return value
        return _restored(value, others[0], archive)
    if origin is np.ndarray:
        with archive.open(value) as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
            file.read()  # the checksum is compared at the end
        return array
    if is_dataclass(origin):
        hints = get_type_hints(origin)
        return hint(**{key: _restored(each, hints[key], archive) for key, each in value.items()})
    if origin is dict:
        return {key: _restored(each, parts[1], archive) for key, each in value.items()}
    if origin in (list, tuple):
        types = parts if origin is tuple and ... not in parts else parts[:1] * len(value)
        return origin(_restored(*pair, archive) for pair in zip(value, types, strict=True))
    return origin(value) if origin in (str, int, float, bool) else value
