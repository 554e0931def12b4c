"""A simulated corpus of MOCHA-TIMIT's shape."""

from __future__ import annotations

import numpy as np
from sklearn.utils import check_random_state

from skprim._core.typing import Seed
from skprim._utils.checks import count, real
from skprim.datasets._corpus import Corpus
from skprim.datasets._simulated import gestures
from skprim.features.audio import FRAME_RATE
from skprim.io import Labels
from skprim.io._signals.est import MOCHA_CHANNELS

_DROPOUT_FRAMES = 50
_MFCC_STEP = round(gestures.RATE / FRAME_RATE)


def make_articulatory_corpus(
    n_sentences: int = 460,
    *,
    n_syllables: int = 11,
    noise: float = 0.25,
    dropout: float = 0.0,
    random_state: Seed = None,
) -> Corpus:
    """Simulate articulography of nonsense sentences: 14 channels at 500 Hz, and 40 phones.

    Overlapping gestures drive critically damped tract variables, which undershoot in short and
    unstressed phones. The coils are a nonlinear function of them, and so are 13 cepstra, which
    also carry the voicing and frication that no coil shows. No convolutive model is involved.
    Scores on this corpus say nothing about real speech.

    Parameters
    ----------
    n_sentences : int, default=460
        The number of recordings.
    n_syllables : int, default=11
        The mean number of syllables in a sentence.
    noise : float, default=0.25
        The deviation of the sensor noise, in millimetres. Each recording also has an offset of
        twice that deviation, as when the head moves.
    dropout : float, default=0
        About this share of the values is NaN, in runs of 0.1 s of one coil.
    random_state : int, RandomState or None, default=None
        The same seed gives the same speech, whatever `noise` and `dropout`.

    Returns
    -------
    Corpus

    See Also
    --------
    fetch_mocha : The real corpus of this shape.

    Examples
    --------
    >>> from skprim.datasets import make_articulatory_corpus
    >>> make_articulatory_corpus(5, random_state=0)
    Corpus(5 recordings, 14 channels, 500 Hz)
    """
    count().check(n_sentences, "n_sentences")
    count().check(n_syllables, "n_syllables")
    real().check(noise, "noise")
    real(0, 1).check(dropout, "dropout")
    rng = check_random_state(random_state)
    trajectories, mfcc, labels = [], [], []
    for _ in range(n_sentences):
        phones, times, stress = _sentence(n_syllables, rng)
        variables = gestures.tract_variables(phones, times, stress, rng)
        trajectories.append(_measured(gestures.coil_positions(variables), noise, dropout, rng))
        slow = variables[_MFCC_STEP // 2 :: _MFCC_STEP]
        mfcc.append(gestures.cepstra(slow, rng).astype(np.float32))
        labels.append(Labels(times, phones))
    return Corpus(
        names=[f"simulated_{number + 1:03d}" for number in range(n_sentences)],
        trajectories=trajectories,
        rate=float(gestures.RATE),
        channels=MOCHA_CHANNELS,
        mfcc=mfcc,
        labels=labels,
        starts=[0.0] * n_sentences,
        source="simulated articulography",
        simulated=True,
    )


def _sentence(
    n_syllables: int, rng: np.random.RandomState
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the phones, their times in seconds and their stress."""
    phones, stress = ["sil"], [1.0]
    for _ in range(1 + rng.poisson(n_syllables - 1)):
        onset, coda = rng.choice(3, p=[0.1, 0.75, 0.15]), rng.choice(2)
        level = rng.choice([0.8, 1.0])
        for inventory in (
            [gestures.CONSONANTS] * onset + [gestures.VOWELS] + [gestures.CONSONANTS] * coda
        ):
            # The inventories are in order of frequency.
            names = [name for name in inventory if name != phones[-1]]
            weights = 1 / (np.arange(len(names)) + 5)
            phones.append(names[rng.choice(len(names), p=weights / weights.sum())])
            stress.append(level if inventory is gestures.VOWELS else (1 + level) / 2)
    phones.append("sil")
    stresses = np.array([*stress, 1.0])
    seconds = np.array([gestures.PHONES[phone].seconds for phone in phones]) * stresses
    seconds *= rng.lognormal(0, 0.1) * rng.lognormal(0, 0.25, len(phones))
    ends = np.cumsum(np.maximum(np.round(seconds * FRAME_RATE), 2)) / FRAME_RATE
    return phones, np.stack([[0, *ends[:-1]], ends], axis=1), stresses


def _measured(
    positions: np.ndarray, noise: float, dropout: float, rng: np.random.RandomState
) -> np.ndarray:
    n_frames, n_channels = positions.shape
    error = rng.standard_normal(positions.shape) + 2 * rng.standard_normal(n_channels)
    measured = (positions + noise * error).astype(np.float32)
    lost = rng.uniform(size=(n_frames // _DROPOUT_FRAMES + 1, n_channels // 2)) < dropout
    measured[lost.repeat(_DROPOUT_FRAMES, axis=0).repeat(2, axis=1)[:n_frames]] = np.nan
    return measured
