"""From a transcript's text to a model's phones, through a pronouncing dictionary."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from skprim._core.typing import PathLike
from skprim.datasets._corpus import some_of
from skprim.io._files import naming, read_lines
from skprim.io._labels.labels import PAUSES

_COMMENT = re.compile(r"^\s*(;;;|#+(\s|$)).*|\s#(\s|$).*")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_NOT_A_PHONE = re.compile(r"\d*\.\d+(e-?\d+)?|\[.*\]")  # a probability, or HTK's output symbol
_SPOKEN_MARKS = "#%&@"  # punctuation to Unicode, but words to a reader
_STRESS = re.compile(r"(?<=[^\W\d])[012]$")
_REDUCED = {"ah0": "ax", "er0": "axr"}  # phone sets without stress marks have these instead

Pronounced = tuple[str, list[list[int]]]
"""A word as it is written, and the numbers of the phones in each way to say it."""


class Lexicon(dict[str, list[tuple[str, ...]]]):
    """Each case-folded word's pronunciations."""

    def add(self, word: str, phones: Sequence[str]) -> None:
        if not phones:
            raise ValueError(f"The lexicon gives {word!r} no phones. Write them after the word.")
        self.setdefault(_folded(_VARIANT.sub("", word)), []).append(tuple(phones))


def read_lexicon(path: PathLike) -> Lexicon:
    """Read lines of a word and its phones, as CMUdict, HTK and Kaldi have them."""
    lexicon = Lexicon()
    with naming(path):
        for line in read_lines(Path(path)):
            if fields := _COMMENT.sub("", line).split():
                lexicon.add(fields[0], [f for f in fields[1:] if not _NOT_A_PHONE.fullmatch(f)])
        if not lexicon:
            raise ValueError("The lexicon is empty. Give each word a line, with its phones.")
    return lexicon


def pronounce(
    transcript: str, lexicon: Mapping[str, Any] | None, phones: Sequence[str]
) -> list[Pronounced]:
    """Return the units of a transcript: words of the lexicon or, without one, phones."""
    numbers = _phone_numbers(phones)
    tokens = unicodedata.normalize("NFC", transcript).split()
    if lexicon is None:
        tokens = [token for token in tokens if token in phones or token.lower() not in PAUSES]
        if unknown := [token for token in tokens if _number(token, numbers) is None]:
            raise ValueError(
                f"The model has no phone {_listed(unknown)}. Write the transcript in its phones "
                f"({' '.join(phones)}), or give a lexicon (--lexicon) for words."
            )
        return [(token, _numbered(token, [[token]], numbers)) for token in tokens]
    entries = lexicon if isinstance(lexicon, Lexicon) else _as_lexicon(lexicon)
    words = [word for token in tokens for word in _words(token, entries)]
    if unknown := [word for word in words if _folded(word) not in entries]:
        raise ValueError(
            f"The lexicon lacks {_listed(unknown)}. Add each, or correct its spelling."
        )
    said = [(word, _numbered(word, entries[_folded(word)], numbers)) for word in words]
    return [(word, ways) for word, ways in said if ways]


def _as_lexicon(mapping: Mapping[str, Any]) -> Lexicon:
    """Take each word's phones as a string or a list, or several pronunciations as a list."""
    lexicon = Lexicon()
    for word, value in mapping.items():
        is_one = all(isinstance(each, str) and " " not in each for each in value)
        for way in [value] if isinstance(value, str) or is_one else value:
            lexicon.add(word, way.split() if isinstance(way, str) else way)
    return lexicon


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word).casefold().replace("\u2019", "'")


def _words(token: str, lexicon: Lexicon) -> list[str]:
    """Return a token less as much of its punctuation as the lexicon needs."""
    marks = "".join(c for c in token if unicodedata.category(c)[0] == "P" or c == "`")
    marks = "".join(set(marks) - set(_SPOKEN_MARKS))
    if not token.strip(marks):
        return []
    inner = marks.replace("'", "").replace("\u2019", "")
    for word in (
        token,
        token.strip(inner.replace(".", "")),
        token.strip(inner),
        token.strip(marks),
    ):
        if _folded(word) in lexicon:
            return [word]
    if token.lower() in PAUSES:
        return []
    parts = word.translate(dict.fromkeys(map(ord, inner), " ")).split()
    return [word] if len(parts) == 1 else [each for p in parts for each in _words(p, lexicon)]


def _phone_numbers(phones: Sequence[str]) -> dict[str, int]:
    """Number the phones by their names, and, unless another has it, by a looser spelling."""
    numbers: dict[str, int] = {}
    for spell in (str, str.lower, lambda name: _STRESS.sub("", name.lower())):
        numbers = {spell(name): number for number, name in enumerate(phones)} | numbers
    return numbers


def _number(phone: str, numbers: Mapping[str, int]) -> int | None:
    lower = _folded(phone)
    spellings = [phone, lower, _REDUCED.get(lower, lower), _STRESS.sub("", lower)]
    return next((numbers[each] for each in spellings if each in numbers), None)


def _numbered(
    word: str, ways: Sequence[Sequence[str]], numbers: Mapping[str, int]
) -> list[list[int]]:
    """Return the pronunciations that the model has phones for, less any pauses in them."""
    usable, unknown = [], []
    for way in ways:
        found = {phone: _number(phone, numbers) for phone in way}
        missing = [p for p, number in found.items() if number is None and p.lower() not in PAUSES]
        unknown += missing
        known = [number for phone in way if (number := found[phone]) is not None]
        if known and not missing and known not in usable:
            usable.append(known)
    if unknown and not usable:
        raise ValueError(
            f"The lexicon says {word!r} with {_listed(unknown)}, which the model has not learned. "
            "Write the word in the phones of the training labels, or train on more speech."
        )
    return usable


def _listed(names: Sequence[str]) -> str:
    return some_of([repr(name) for name in dict.fromkeys(names)], 20)
