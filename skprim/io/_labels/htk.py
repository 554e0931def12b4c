"""The names in HTK and HTS label files: quoting, states and contexts."""

from __future__ import annotations

import re

import numpy as np

from skprim.io._cells import is_number
from skprim.io._labels.labels import PAUSES, Labels

_STRING = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])+)\1(?!\S)|\S+""")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_STATE = re.compile(r"(.+)\[(\d{1,2})\]|(?:(.+)_)?s(\d{1,2})")
_CONTEXT = re.compile(r"(?:([^-+]+)-)?([^-+]+)(\+.+)?")


def htk_labels(times: np.ndarray, texts: list[str], places: list[str]) -> Labels:
    """Return a row per phone or word. `texts` are what follows the times on each line."""
    levels = [_levels(text) for text in texts]
    firsts, names = _models(levels) or (list(range(len(levels))), [row[0] for row in levels])
    Labels(times, texts, places)  # each state's times must be in order too
    lasts = [first - 1 for first in firsts[1:]] + [len(levels) - 1]
    times, names = np.c_[times[firsts, 0], times[lasts, 1]], _centres(names)
    # The aligner lists the optional pauses that it skipped.
    kept = [i for i, name in enumerate(names) if name not in PAUSES or times[i, 1] > times[i, 0]]
    return Labels(times[kept], [names[i] for i in kept], [places[firsts[i]] for i in kept])


def _levels(text: str) -> list[str]:
    """Return a row's names, lowest level first, without their scores."""
    strings = enumerate(_STRING.finditer(text))
    return [_unescaped(x[2] or x[0]) for i, x in strings if i == 0 or not is_number(x[0])]


def _unescaped(name: str) -> str:
    raw = _ESCAPE.sub(lambda x: bytes([int(x[1], 8)]) if x[1][1:] else x[1], name.encode())
    try:
        return raw.decode()
    except UnicodeError as error:
        raise ValueError(f"The escapes of {name[:40]} are not UTF-8. Save it as UTF-8.") from error


def _models(levels: list[list[str]]) -> tuple[list[int], list[str]] | None:
    """Return the first row and the name of each model, if the rows are the models' states."""
    matches = [match for row in levels if (match := _STATE.fullmatch(row[0]))]
    if len(matches) < len(levels):
        return None
    if levels[0][1:]:  # a model is named beside its first state
        firsts = [i for i, row in enumerate(levels) if row[1:]]
        # Unless that is the word, and the model's name is in the state's.
        if all(x[1] is None or x[1] == levels[i][1] for i in firsts for x in [matches[i]]):
            return firsts, [levels[i][1] for i in firsts]
    names, states = [x[1] or x[3] for x in matches], [int(x[2] or x[4]) for x in matches]
    if not all(names):
        return None
    firsts = [
        i
        for i in range(len(names))
        if not i or names[i] != names[i - 1] or states[i] <= states[i - 1]
    ]
    return firsts, [names[i] for i in firsts]


def _centres(names: list[str]) -> list[str]:
    """Strip the contexts from left-phone+right. A word such as "twenty-one" has none."""
    parts = [x.groups() if (x := _CONTEXT.fullmatch(name)) else ("", name, "") for name in names]
    centres = [centre for _, centre, _ in parts]
    follows = (left in centres[max(i - 2, 0) : i] for i, (left, _, _) in enumerate(parts) if left)
    return centres if any(right for _, _, right in parts) or all(follows) else names
