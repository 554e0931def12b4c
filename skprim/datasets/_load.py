"""The loader for a folder of recordings and label files."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skprim._core.typing import PathLike
from skprim._utils.checks import one_of
from skprim._utils.threads import Threads
from skprim.datasets._assembly import assemble, like_the_most
from skprim.datasets._clips import clip_labels
from skprim.datasets._copies import some_of
from skprim.datasets._corpus import Corpus
from skprim.datasets._folder import Files, group_files
from skprim.datasets._front_end import FrontEnd, as_selection
from skprim.datasets._recording import Reader, Recording, Unlabelled
from skprim.features.audio import MAX_FREQUENCY
from skprim.io import read_signal
from skprim.io._signals.signal import Channels


def load_corpus(
    folder: PathLike,
    *,
    labels: PathLike | None = None,
    channels: Channels | None = None,
    tier: str | int | None = None,
    rate: float | None = None,
    variable: str | None = None,
    time_axis: int | None = None,
    header: bool | int | None = None,
    delimiter: str | None = None,
    features: str = "cepstra",
    max_frequency: float | None = None,
    front_end: FrontEnd | None = None,
    exclude: str | Sequence[str] = (),
    skip_invalid: bool = False,
    n_jobs: int | None = None,
) -> Corpus:
    """Load the recordings and label files in a folder and its subfolders.

    Files with the same name belong together: trajectories, audio or both, and labels, in any
    format of :mod:`skprim.io`. With audio alone, 13 cepstra at 100 Hz serve as trajectories.

    Parameters
    ----------
    folder : path
        The files may stand side by side, or in subfolders such as ``wav/`` and ``lab/``.
    labels : str or path, default=None
        Gives each file one label, in place of label files: ``"folder"`` for its subfolder's name,
        a pattern on its name such as ``"{label}_*"``, or a CSV table of files and labels.
    channels : str or list of str or int, default=None
        Names, patterns such as ``"tt_*"``, or positions from 0. None takes MOCHA's 14 channels,
        the x, y and z of Carstens and MVIEW sensors, and everything in other files. With audio
        alone, positions choose the sides of stereo sound.
    tier : str or int, default=None
        See :func:`skprim.io.read_labels`.
    rate, variable, time_axis, header, delimiter : default=None
        See :func:`skprim.io.read_signal`.
    features : {"cepstra", "mel"}, default="cepstra"
        What serves as trajectories if there is audio alone: 13 cepstra, or mel magnitudes.
    max_frequency : float, default=None
        The top of the audio's band in Hz. None is 8000, or half the lowest sample rate.
    front_end : FrontEnd, default=None
        For test recordings, pass the training corpus's. It stands for the options from `channels`
        to `max_frequency`, except `tier`. Other rates are converted, and a recording that lacks
        a channel or a part of the band is refused.
    exclude : str or list of str, default=()
        Recordings or files to leave out, such as ``"msak0_118"``, ``"*.csv"`` or ``"old/*"``.
    skip_invalid : bool, default=False
        Leave out a faulty recording, with a warning and a note, instead of raising.
    n_jobs : int, default=None
        Threads. None uses all cores.

    Returns
    -------
    Corpus
        Its `report` says what was found.

    Raises
    ------
    ValueError
        Naming the recordings that are unlabelled, damaged, misaligned or unlike the others.

    See Also
    --------
    load_word_corpus : Sentences, as mel spectrograms and transcripts.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import numpy as np
    >>> from skprim.datasets import load_corpus
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/a.npy", np.ones((50, 3)))
    ...     _ = pathlib.Path(folder, "a.lab").write_text("0 0.2 m\\n0.2 0.5 a\\n")
    ...     corpus = load_corpus(folder, rate=100)
    >>> corpus.y.tolist(), corpus.segments().bounds.tolist()
    (['m', 'a'], [[0, 20], [20, 50]])
    """
    folder = Path(folder)
    patterns = [exclude] if isinstance(exclude, str) else exclude
    groups, strays, excluded = group_files(folder, patterns)
    reading = front_end or FrontEnd(
        one_of("cepstra", "mel").check(features, "features"),
        selection=as_selection(channels),
        max_frequency=MAX_FREQUENCY if max_frequency is None else max_frequency,
        file_rate=rate,
        variable=variable,
        time_axis=time_axis,
        header=header,
        delimiter=delimiter,
    )
    label_of = None
    if labels is not None:
        groups, label_of, unused = clip_labels(labels, folder, groups, excluded)
        strays += unused
    reader = Reader(reading, tier, front_end is None and max_frequency is None, label_of)
    results, notes = _read_all(groups, reader, n_jobs)
    recordings = [result for result in results if isinstance(result, Recording)]
    faults = []
    for files, result in zip(groups, results, strict=True):
        if isinstance(result, Unlabelled) and recordings and _is_stray(files, recordings):
            strays += files.paths
        elif isinstance(result, Exception):
            faults.append(str(result))
        else:
            strays += files.roles.get("transcript", [])
    recordings, unlike = like_the_most(recordings)
    faults += unlike
    if faults and not (skip_invalid and recordings):
        raise ValueError(_summary(faults, can_skip=bool(recordings)))
    if not recordings:
        raise ValueError(
            f"{folder} holds no recordings. It needs sound or trajectory files, each with a "
            "label file of the same name."
        )
    notes += [f"skipped: {fault}" for fault in faults]
    if faults:
        warnings.warn(f"Skipped {len(faults)} of the recordings. {faults[0]}", stacklevel=2)
    for verb, paths in (("excluded", excluded), ("ignored", strays)):
        if paths:
            notes.append(f"{verb}: {some_of([path.relative_to(folder) for path in sorted(paths)])}")
    corpus = assemble(recordings, str(folder), notes, reading)
    if front_end and front_end.kind != corpus.kind:
        raise ValueError(f"{folder} holds {corpus.kind}, but front_end is for {front_end.kind}.")
    if corpus.mfcc:
        reading._check_bandwidth(corpus.front_end.bandwidth, folder)
    return corpus


def _read_all(
    groups: list[Files], reader: Reader, n_jobs: int | None
) -> tuple[list[Recording | Exception], list[str]]:
    """Return each recording or its fault, with all audio in the band that all of it reaches."""

    def read(files: Files) -> Recording | Exception:
        try:
            return reader.read(files)
        except (ValueError, OSError) as error:
            return error

    with Threads(n_jobs) as threads:
        results = threads.map(read, groups)
        tops = {
            r.name: r.max_frequency for r in results if isinstance(r, Recording) and r.max_frequency
        }
        top = min(tops.values(), default=MAX_FREQUENCY)
        if len(set(tops.values())) > 1:
            reader = replace(reader, front_end=replace(reader.front_end, max_frequency=top))
            results = threads.map(read, groups)
            slowest = some_of([name for name, own in tops.items() if own == top])
            return results, [f"all audio is used up to {top:g} Hz only, the limit of: {slowest}"]
    return results, [f"the audio is used up to {top:g} Hz"] if top < MAX_FREQUENCY else []


def _is_stray(files: Files, recordings: list[Recording]) -> bool:
    """Whether unlabelled files are something else, such as a table of speakers."""
    if "audio" in files.roles:
        return False
    path = files.paths[0]
    if all(recording.is_audio for recording in recordings):
        return True
    try:
        read_signal(path, time_axis=0)
    except ValueError:
        return path.suffix.lower() in (".csv", ".tsv", ".mat")
    return False


def _summary(faults: list[str], can_skip: bool, limit: int = 5) -> str:
    lines = faults[:limit]
    if len(faults) > limit:
        lines.append(f"And {len(faults) - limit} more.")
    if len(faults) > 1:
        lines.insert(0, f"{len(faults)} recordings cannot be used.")
    if can_skip:
        lines.append("To go on with the rest, pass skip_invalid=True (--skip-invalid).")
    return "\n".join(lines)
