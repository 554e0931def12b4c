"""Training of a phone recogniser from labelled frames."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from skprim._utils.threads import Threads
from skprim.features._cepstra import without_gaps
from skprim.recognition._network.network import FrameNetwork
from skprim.recognition._network.trainer import NetworkTrainer
from skprim.recognition._phones.examples import N_PARTS, Copier, Example, log_spectra, pieces
from skprim.recognition._phones.primitives import Primitives, safe_spread
from skprim.recognition._phones.recognizer import Features, PhoneRecognizer


class _Recipe(NamedTuple):
    """Settings for corpora of up to `most_frames`. Depth lets a small one be learned by heart."""

    most_frames: float
    networks: tuple[tuple[int, ...], ...]  # each upper layer's step: it sees (-step, 0, step)
    dropout: float
    primitives_weight: float
    phone_bonus: float


# Two networks that differ in reach make different errors, and train in parallel.
_RECIPES = (
    _Recipe(8_000, ((2, 0), (3, 0)), 0.2, 0.4, 0.0),
    _Recipe(40_000, ((2, 2, 0), (3, 3, 3)), 0.15, 0.3, 1.0),
    _Recipe(math.inf, ((2, 2, 4, 0), (3, 3, 3, 3, 6, 6)), 0.05, 0.15, 3.0),
)
_FIRST_LAGS = range(-2, 3)
_WIDTH = 128
_FULL_CORPUS, _FULL_TRAINING = 130_000, 8_500_000  # frames held, and frames of copies then seen
_GROWTH = 0.8  # a smaller corpus is seen more often, but trains sooner
_PASS = 50_000  # frames of copies held at a time
_MOST_FRAMES = 200_000  # that are factorised
_MOST_PHONES = 500
_PAUSE_GAP = 0.5  # frames between two labels
_DURATION_SPREAD, _DURATION_PRIOR = 0.4, 5  # a rare phone's, and its weight in tokens


def train_recognizer(
    examples: Sequence[Example],
    phones: Sequence[str],
    is_sound: bool,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: Callable[[str], None],
) -> PhoneRecognizer:
    """Train on mel magnitudes or trajectories, at 100 Hz."""
    if not 0 < len(phones) <= _MOST_PHONES:
        raise ValueError(
            f"The labels name {len(phones)} phones besides pauses, and a model takes 1 to "
            f"{_MOST_PHONES}. Check the label files, and choose their phones with tier= (--tier)."
        )
    n_phones = len(phones)
    parts = list(pieces([x._replace(frames=without_gaps(x.frames)) for x in examples]))
    shuffled = [parts[i] for i in rng.permutation(len(parts))]
    ends = np.cumsum([len(x.frames) for x in shuffled])
    some = shuffled[: ends.searchsorted(_MOST_FRAMES) + 1]
    values = np.concatenate([log_spectra(x.frames) if is_sound else x.frames for x in some])
    features = Features(
        is_sound, values.mean(axis=0, dtype=np.float64).astype(np.float32), safe_spread(values)
    )
    progress("learning primitives and their labels")
    primitives = Primitives.learn(
        [features(x.frames) for x in some],
        [x.states(n_phones) for x in some],
        N_PARTS * n_phones + 1,
        is_sound,
        int(rng.integers(2**31)),
        n_jobs,
    )
    recipe = next(each for each in _RECIPES if ends[-1] <= each.most_frames)
    n_frames = _FULL_TRAINING * min(ends[-1] / _FULL_CORPUS, 1) ** _GROWTH
    copier = Copier(parts, n_phones, is_sound, n_frames, rng)
    networks = _train_networks(copier, features, recipe, n_frames, n_jobs, progress)
    return PhoneRecognizer(
        tuple(phones),
        features,
        networks,
        primitives,
        recipe.primitives_weight,
        recipe.phone_bonus,
        *_statistics(examples, n_phones),
    )


def _train_networks(
    copier: Copier,
    features: Features,
    recipe: _Recipe,
    n_frames: float,
    n_jobs: int | None,
    progress: Callable[[str], None],
) -> tuple[FrameNetwork, ...]:
    trainers = [
        NetworkTrainer(
            len(features.mean),
            N_PARTS * copier.n_phones + 1,
            [(_WIDTH, lags) for lags in [_FIRST_LAGS, *(sorted({-n, 0, n}) for n in steps)]],
            rng,
            dropout=recipe.dropout,
            learning_rate=4e-3,
            weight_decay=0.1,
        )
        for steps, rng in zip(recipe.networks, copier.rng.spawn(len(recipe.networks)), strict=True)
    ]
    n_passes = math.ceil(n_frames / _PASS)
    with Threads(n_jobs) as threads:
        for i in range(n_passes):
            if i % math.ceil(n_passes / 10) == 0:
                progress(f"training the networks: {i / n_passes:.0%}")
            frames, states = zip(*copier.copies(math.ceil(n_frames / n_passes)), strict=True)
            span = i / n_passes, (i + 1) / n_passes
            threads.map(methodcaller("learn", list(map(features, frames)), states, span), trainers)
    return tuple(trainer.network() for trainer in trainers)


def _statistics(examples: Sequence[Example], n_phones: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the log bigram, smoothed by Witten and Bell's rule, and the log durations."""
    counts, units, lengths = np.zeros((n_phones + 1, n_phones + 1)), [], []
    for frames, phones, bounds in examples:
        spans = np.diff([0, *bounds.ravel(), len(frames)])
        sequence = np.full(len(spans), n_phones)
        sequence[1::2] = phones
        kept = (sequence < n_phones) | (spans > _PAUSE_GAP)
        np.add.at(counts, (sequence[kept][:-1], sequence[kept][1:]), 1)
        units.append(sequence[kept])
        lengths.append(spans[kept])
    unigram = (counts.sum(axis=0) + 1) / (counts.sum() + len(counts))
    kinds = np.count_nonzero(counts, axis=1, keepdims=True) + 1
    bigram = (counts + kinds * unigram) / (counts.sum(axis=1, keepdims=True) + kinds)
    unit, logs = np.concatenate(units), np.log(np.maximum(np.concatenate(lengths), 1))
    tokens = np.bincount(unit, minlength=len(counts))
    means = (np.bincount(unit, logs, len(counts)) + logs.mean()) / (tokens + 1)
    squares = np.bincount(unit, (logs - means[unit]) ** 2, len(counts))
    variances = (squares + _DURATION_PRIOR * _DURATION_SPREAD**2) / (tokens + _DURATION_PRIOR)
    return np.log(bigram), np.column_stack([means, np.sqrt(variances)])
