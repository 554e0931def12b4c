"""The ``.ts`` files of the UEA archive of time series."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from skprim._core.typing import PathLike
from skprim.io._files import naming, read_lines


def read_ts(path: PathLike) -> tuple[list[np.ndarray], np.ndarray]:
    """Read a classification problem of the UEA archive, such as ArticularyWordRecognition.

    Parameters
    ----------
    path : path
        A ``.ts`` file with class labels and without time stamps.

    Returns
    -------
    sequences : list of ndarrays of shape (n_frames, n_channels)
        ``?`` becomes NaN.
    y : ndarray of str, of shape (n_sequences,)
    """
    with naming(path):
        header: dict[str, list[str]] = {}
        sequences, classes = [], []
        for number, line in enumerate(map(str.strip, read_lines(Path(path))), 1):
            if line.startswith("@"):
                key, *values = line.split()
                header[key.lower()] = values
            elif line and not line.startswith(("#", "%")):
                *channels, label = line.split(":")
                if label.strip() not in header.get("@classlabel", [])[1:] or not channels:
                    raise ValueError(
                        f"Line {number} does not end in a class that @classLabel lists. The file "
                        "is truncated, or is not a classification problem."
                    )
                sequences.append(_sequence(channels, number))
                classes.append(label.strip())
                if sequences[-1].shape[1] != sequences[0].shape[1]:
                    raise ValueError(f"Line {number} has other channels than the first sequence.")
        if not sequences:
            raise ValueError("It holds no sequences. Pass a .ts file with rows after @data.")
    return sequences, np.array(classes)


def _sequence(channels: list[str], number: int) -> np.ndarray:
    try:
        rows = [channel.replace("?", "nan").split(",") for channel in channels]
        return np.array(rows, dtype=np.float64).T.copy()
    except ValueError as error:
        raise ValueError(
            f"Line {number} is not channels of equally many numbers, without time stamps."
        ) from error
