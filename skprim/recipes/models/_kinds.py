"""The kinds of model, by the names that commands and model files use."""

from __future__ import annotations

from typing import Any

from skprim._core.typing import PathLike
from skprim._utils.checks import one_of
from skprim.recipes.models._base import Model
from skprim.recipes.models._clips import ClipModel
from skprim.recipes.models._denoiser import Denoiser
from skprim.recipes.models._file import read_model
from skprim.recipes.models._phones import PhoneModel
from skprim.recipes.models._words import WordModel

_MODELS: tuple[type[Model], ...] = (
    PhoneModel,
    WordModel,
    Denoiser,
    ClipModel,
)
KINDS = {model.kind: model for model in _MODELS}


def train_model(kind: str, folder: PathLike, **options: Any) -> Model:
    """Train the most accurate model of a kind on a folder of recordings.

    Parameters
    ----------
    kind : {"phones", "words", "clips", "denoiser"}
        Phones and words need label files, clips a label per file, and a denoiser clean audio.
    folder : path
        The recordings.
    **options
        The reading options of :func:`skprim.datasets.load_corpus`, and:

        - `n_jobs`: threads; None is every core.
        - `random_state`: a seed, 0 by default.
        - `progress`: a function, such as `print`, that is given a line for each stage.
        - `noise`, for words and a denoiser: a folder of noise clips to train with.
        - `grammar`, for words: a `Grammar` or a TOML file. The default is GRID's.
        - `labels`, for clips: a CSV file, or a pattern on the names. The default is each file's
          subfolder.

    Returns
    -------
    Model
        Store it with its `save`.

    See Also
    --------
    load_model
    """
    return KINDS[one_of(*KINDS).check(kind, "kind")].train(folder, **options)


def load_model(path: PathLike) -> Model:
    """Open a model that ``skprim train`` or `Model.save` wrote. No code in the file can run.

    Parameters
    ----------
    path : path
        The model file.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is damaged, is no model, or comes from a newer skprim.

    See Also
    --------
    train_model
    """
    return read_model(path, KINDS)
