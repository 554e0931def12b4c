"""The ``.npz`` file that ``skprim factorize`` writes."""

from __future__ import annotations

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from skprim._core.typing import PathLike
from skprim._utils.limits import check_memory
from skprim.io._factorization.result import Factorization
from skprim.io._files import naming, parsing, replacing

_VERSIONS = (1, 2)
_PER_RECORDING = ("recordings", "lengths", "starts")


def write_factorization(path: PathLike, result: Factorization) -> None:
    """Write an ``.npz`` file that numpy alone opens. A failure leaves an earlier file whole.

    Parameters
    ----------
    path : path
        The file to write.
    result : Factorization
        What to write.
    """
    # Version 1 has one recording's channels or mel bands, and a column for each non-negative atom.
    is_plain = result.settings.get("features", "channels") in ("channels", "mel bands")
    parts: dict[str, Any] = {} if result.parts is None else {"parts": result.parts}
    is_plain = (
        is_plain and not parts and len(result.lengths) < 2 and not result.settings.get("speeds")
    )
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(
            file,
            format_version=1 if is_plain else 2,
            atoms=result.atoms,
            activations=result.activations,
            channels=np.array(result.channels, dtype=str),
            rate=np.nan if result.rate is None else float(result.rate),
            offset=result.offset,
            scale=result.scale,
            settings=json.dumps(result.settings),
            recordings=np.array(result.recordings, dtype=str),
            lengths=np.array(result.lengths, dtype=np.int64),
            starts=np.array(result.starts, dtype=np.float64),
            **parts,
        )


def read_factorization(path: PathLike) -> Factorization:
    """Read what `write_factorization` or ``skprim factorize`` wrote. No code is unpickled.

    Parameters
    ----------
    path : path
        The ``.npz`` file.

    Returns
    -------
    Factorization
    """
    kind = "the output of skprim factorize"
    with naming(path), Path(path).open("rb") as file:
        with parsing(kind):
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        check_memory(size, "Its arrays", "Factorise a shorter recording")
        file.seek(0)
        with parsing(kind):
            arrays = dict(np.load(file))
            version = int(arrays["format_version"])
        if version not in _VERSIONS:
            raise ValueError(
                f"It has format version {version}, and this skprim reads up to version "
                f"{_VERSIONS[-1]}. Upgrade skprim."
            )
        with parsing(kind):
            rate = float(arrays["rate"])
            recordings, lengths, starts = (
                tuple(np.ravel(arrays.get(key, ())).tolist()) for key in _PER_RECORDING
            )
            result = Factorization(
                arrays["atoms"],
                arrays["activations"],
                tuple(arrays["channels"].tolist()),
                None if np.isnan(rate) else rate,
                arrays["offset"],
                arrays["scale"],
                dict(json.loads(arrays["settings"].item())),
                recordings,
                lengths,
                starts,
                arrays.get("parts"),
            )
            n_columns = len(result.atoms) * len(result.settings.get("speeds") or [1])
            n_frames = sum(result.lengths) or len(result.activations)
        shapes = {result.atoms.shape[2:], result.offset.shape, result.scale.shape}
        if (
            shapes != {(len(result.channels),)}
            or result.activations.shape != (n_frames, n_columns)
            or not len(result.recordings) == len(result.lengths) == len(result.starts)
        ):
            raise ValueError("The shapes of its arrays do not agree. Factorise the data again.")
        return result
