"""The ``.npz`` file that ``skprim factorize`` writes."""

from __future__ import annotations

import json
import zipfile
from pathlib import Path

import numpy as np

from skprim._core.typing import PathLike
from skprim._utils.limits import check_memory
from skprim.io._factorization.result import Factorization
from skprim.io._files import naming, parsing, replacing

FORMAT_VERSION = 1


def write_factorization(path: PathLike, result: Factorization) -> None:
    """Write an ``.npz`` file that numpy alone opens. A failure leaves an earlier file whole.

    Parameters
    ----------
    path : path
        The file to write.
    result : Factorization
        What to write.
    """
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(
            file,
            format_version=FORMAT_VERSION,
            atoms=result.atoms,
            activations=result.activations,
            channels=np.array(result.channels, dtype=str),
            rate=np.nan if result.rate is None else float(result.rate),
            offset=result.offset,
            scale=result.scale,
            settings=json.dumps(result.settings),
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
        if version != FORMAT_VERSION:
            raise ValueError(
                f"It has format version {version}, and this skprim reads version "
                f"{FORMAT_VERSION}. Upgrade skprim."
            )
        with parsing(kind):
            rate = float(arrays["rate"])
            result = Factorization(
                arrays["atoms"],
                arrays["activations"],
                tuple(arrays["channels"].tolist()),
                None if np.isnan(rate) else rate,
                arrays["offset"],
                arrays["scale"],
                dict(json.loads(arrays["settings"].item())),
            )
        atoms, per_channel = result.atoms.shape, (len(result.channels),)
        shapes = {atoms[2:], result.offset.shape, result.scale.shape}
        if shapes != {per_channel} or result.activations.shape[1:] != atoms[:1]:
            raise ValueError("The shapes of its arrays do not agree. Factorise the data again.")
        return result
