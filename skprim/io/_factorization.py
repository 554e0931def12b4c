"""The ``.npz`` file that ``skprim factorize`` writes."""

from __future__ import annotations

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from skprim._utils.limits import check_memory
from skprim.io._files import PathLike, naming, parsing, replacing

if TYPE_CHECKING:
    from skprim.decomposition import ConvolutiveCoder

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Factorization:
    """Atoms and activations of a recording, and what it takes to use them again.

    Attributes
    ----------
    atoms : ndarray of shape (n_components, n_lags, n_channels)
    activations : ndarray of shape (n_frames, n_components)
    channels : tuple of str
    rate : float or None
        Frames per second.
    offset, scale : ndarray of shape (n_channels,)
        The atoms describe ``(data - offset) / scale``.
    settings : dict
        The factoriser's parameters, `beta_loss`, `alpha` and `anchor` among them.
    """

    atoms: np.ndarray
    activations: np.ndarray
    channels: tuple[str, ...]
    rate: float | None
    offset: np.ndarray
    scale: np.ndarray
    settings: dict[str, Any]

    def normalize(self, data: np.ndarray) -> np.ndarray:
        """Scale frames as the factorised ones were. Values below their range become zero."""
        if np.ndim(data) != 2 or np.shape(data)[1] != len(self.channels):
            raise ValueError(
                f"The data have shape {np.shape(data)}. Pass frames of the "
                f"{len(self.channels)} channels {', '.join(self.channels)}."
            )
        return np.maximum((data - self.offset) / self.scale, 0)

    def coder(self, **params: Any) -> ConvolutiveCoder:
        """Return a `ConvolutiveCoder` with these atoms and settings; `params` override them."""
        from skprim.decomposition import ConvolutiveCoder

        shared = self.settings.keys() & {"beta_loss", "alpha", "anchor"}
        return ConvolutiveCoder(self.atoms, **{key: self.settings[key] for key in shared} | params)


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
