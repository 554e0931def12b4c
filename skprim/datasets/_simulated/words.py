"""A small simulated keyword task, drawn directly as mel spectrograms."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from sklearn.utils import check_random_state

from skprim._core.segments import Segments
from skprim._core.typing import Seed
from skprim._utils.arrays import offsets_of
from skprim._utils.checks import count
from skprim.datasets._words import WordCorpus
from skprim.recognition import Grammar, Transcript

_BANDS = np.arange(40)
_MARGIN = 100
# Each letter is a sound with three resonances: their bands, and their width in bands.
_SOUNDS = {
    "a": (12, 18, 26, 1.6),
    "e": (8, 22, 27, 1.6),
    "i": (5, 24, 29, 1.6),
    "o": (8, 13, 25, 1.6),
    "u": (5, 12, 24, 1.6),
    "m": (3, 14, 22, 2.0),
    "n": (3, 18, 24, 2.0),
    "l": (6, 16, 28, 2.0),
    "s": (33, 36, 39, 3.0),
    "f": (22, 30, 37, 4.0),
    "k": (17, 21, 31, 3.0),
}
_SLOTS = ["kam sol fun", "mis nis lis mes nes les", "fok sok fuk suk kol", "ana ilo"]


def simulated_grammar() -> Grammar:
    """Return the grammar of `make_word_corpus`: four made-up words, of which two are scored."""
    return Grammar(_SLOTS, n_states=4, keywords=" ".join(_SLOTS[1:3]))


def make_word_corpus(
    n_utterances: int = 100, *, snr: float | None = None, random_state: Seed = None
) -> WordCorpus:
    """Simulate sentences of `simulated_grammar`, with a second of context on each side.

    Words are glides between resonances, which vary in timing, place and level. The noise is a
    few hums and hisses that swell and fade.

    Parameters
    ----------
    n_utterances : int, default=100
        The number of sentences.
    snr : float, default=None
        The signal-to-noise ratio in dB over the speech. None adds no noise.
    random_state : int, RandomState or None, default=None
        An integer gives the same sentences at every `snr`.

    Returns
    -------
    WordCorpus

    Examples
    --------
    >>> from skprim.datasets import make_word_corpus
    >>> corpus = make_word_corpus(3, snr=0, random_state=0)
    >>> corpus.names[0], len(corpus.y[0])
    ('0dB/simulated0', 4)
    """
    count().check(n_utterances, "n_utterances")
    seeds = check_random_state(random_state).randint(2**31, size=n_utterances)
    spectrograms, y = [], []
    for rng in map(np.random.default_rng, seeds):
        speech, words = _speak(rng)
        power = np.pad(speech**2, [(_MARGIN, _MARGIN), (0, 0)]) + 1e-4
        if snr is not None:
            noise = _noise(len(power), rng) ** 2
            power += noise * np.sum(speech**2) / noise[_MARGIN:-_MARGIN].sum() / 10 ** (snr / 10)
        spectrograms.append((np.sqrt(power) * rng.lognormal(0, 0.25, power.shape)).astype("f4"))
        y.append(words)
    folder = "clean" if snr is None else f"{snr:g}dB"
    spans = [[[_MARGIN, words.bounds[-1, 1]]] for words in y]
    names = [f"{folder}/simulated{i}" for i in range(n_utterances)]
    return WordCorpus(names, Segments(spectrograms, spans), y)


def _peaks(centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * ((_BANDS - centres[..., None]) / widths[..., None]) ** 2)


def _speak(rng: np.random.Generator) -> tuple[np.ndarray, Transcript]:
    words = [str(rng.choice(slot.split())) for slot in _SLOTS]
    sounds = np.array([_SOUNDS[letter] for letter in "".join(words)])
    sounds[:, :3] += rng.normal(0, 0.6, (len(sounds), 3))
    loudness = [1.0 if letter in "aeiou" else 0.35 for letter in "".join(words)]
    levels, durations = (
        loudness * rng.lognormal(0, 0.2, len(sounds)),
        rng.integers(5, 9, len(sounds)),
    )
    tracks = np.repeat(np.column_stack([sounds, levels]), durations, axis=0)
    tracks = ndimage.gaussian_filter1d(tracks, 1.2, axis=0)
    speech = _peaks(tracks[:, :3], tracks[:, 3:4]).sum(axis=1) * tracks[:, 4:]
    edges = _MARGIN + offsets_of(durations)[offsets_of([len(word) for word in words])]
    return speech, Transcript(words, np.column_stack([edges[:-1], edges[1:]]))


def _noise(n_frames: int, rng: np.random.Generator) -> np.ndarray:
    n_sources = 6
    swells, drifts = 4 * ndimage.gaussian_filter1d(
        rng.normal(size=(2, n_frames, n_sources)), 5, axis=1
    )
    centres = rng.uniform(0, len(_BANDS), n_sources) + drifts
    sources = _peaks(centres, rng.uniform(1.5, 8, n_sources))
    return np.einsum("ns,nsb->nb", np.exp(swells), sources)
