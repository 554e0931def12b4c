"""A trained recogniser of phones, as plain values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import ndimage

from skprim._utils.arrays import concatenated_ranges, offsets_of
from skprim.features._cepstra import without_gaps
from skprim.recognition._decoding.graph import Graph, bigram_graph, transcript_graph
from skprim.recognition._decoding.search import Decoding, search
from skprim.recognition._network.blas import one_blas_thread
from skprim.recognition._network.network import FrameNetwork
from skprim.recognition._phones.examples import N_PARTS, log_spectra
from skprim.recognition._phones.primitives import Primitives

_BLOCK, _MARGIN = 2000, 40  # frames scored at a time, and their context
_PRIOR_WEIGHT = 0.5
_LONG_GAP, _GAP_PENALTY = 20, 2.0  # so many missing frames are a pause, unless phones must be there
_NEVER = 1e-300
_ISLAND_GAP = 30  # frames of pause that set a stretch of sound apart
_CLEAR_LEAD, _CLEAR_LEAD_PER_FRAME = 60.0, 4.0  # over the pause's score; speech has 7 to 10 a frame
_INTERVAL_WEIGHT = 3.5  # an interval's frames count as this many independent ones


@dataclass(frozen=True, eq=False)
class Features:
    """Standardises trajectories, or the log spectra of mel magnitudes."""

    is_sound: bool
    mean: np.ndarray
    spread: np.ndarray

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        values = log_spectra(frames) if self.is_sound else frames
        return ((values - self.mean) / self.spread).astype(np.float32, copy=False)


@dataclass(frozen=True, eq=False)
class PhoneRecognizer:
    """Scores three states of each phone and one of the pause, and searches them.

    Attributes
    ----------
    phones : tuple of str
        Phone `i` has the states ``3 * i`` to ``3 * i + 2``. The pause comes after them all.
    features, networks, primitives
        What scores the states.
    primitives_weight : float
        The share of `primitives` in the scores. The networks share the rest equally.
    phone_bonus : float
        Added to the score for each phone recognised, which balances deletions and insertions.
    log_bigram : ndarray of shape (n_phones + 1, n_phones + 1)
        The log probability that the column's phone follows the row's.
    log_durations : ndarray of shape (n_phones + 1, 2)
        The mean and the standard deviation of the log of each phone's frames.
    """

    phones: tuple[str, ...]
    features: Features
    networks: tuple[FrameNetwork, ...]
    primitives: Primitives
    primitives_weight: float
    phone_bonus: float
    log_bigram: np.ndarray
    log_durations: np.ndarray

    def scores(self, frames: np.ndarray) -> np.ndarray:
        """Return each state's log score at each frame."""
        features = self.features(without_gaps(frames))
        scores = np.empty((len(frames), N_PARTS * len(self.phones) + 1), np.float32)
        share = (1 - self.primitives_weight) / len(self.networks)
        with one_blas_thread():
            for start in range(0, len(frames), _BLOCK):
                before = min(start, _MARGIN)
                block = features[start - before : start + _BLOCK + _MARGIN]
                total = self.primitives_weight * self.primitives.log_posteriors(block)
                for network in self.networks:
                    total += share * network.log_posteriors(block)
                scores[start : start + _BLOCK] = total[before : before + _BLOCK]
        scores -= _PRIOR_WEIGHT * self.networks[0].log_prior
        unknown = ndimage.binary_opening(np.isnan(frames).all(axis=1), np.ones(_LONG_GAP))
        scores[unknown, :-1], scores[unknown, -1] = -_GAP_PENALTY, 0
        return scores

    @cached_property
    def _chains(self) -> list[list[int]]:
        """The states of each phone, then of the pause, which has the same least duration."""
        states = np.arange(N_PARTS * len(self.phones))
        return [*states.reshape(-1, N_PARTS).tolist(), [len(states)] * N_PARTS]

    @cached_property
    def _loop(self) -> Graph:
        units = list(zip([*self.phones, None], self._chains, strict=True))
        return bigram_graph(units, self.log_bigram + self.phone_bonus)

    def recognize(self, scores: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Return the likeliest phones, and their frames."""
        path = _search(self._loop, scores)
        if path is None or not path.words:
            return [], np.empty((0, 2), int)
        kept = _is_speech(path, scores)
        return list(compress(path.words, kept)), path.bounds[kept]

    def align(
        self, scores: np.ndarray, words: Sequence[tuple[str, Sequence[Sequence[int]]]]
    ) -> tuple[np.ndarray, list[str], np.ndarray]:
        """Time `words`, each given with the numbers of the phones in each way to say it.

        Returns the words' frames, the phones that were said, and their frames.
        """
        chains = self._chains
        spelled = [
            (word, [[state for phone in way for state in chains[phone]] for way in ways])
            for word, ways in words
        ]
        needed = sum(min(map(len, ways)) for _, ways in spelled)
        graph = transcript_graph(spelled, chains[-1], 0.0)
        path = _search(graph, scores) if needed <= len(scores) else None
        if path is None:
            raise ValueError(
                f"The transcript's {needed // N_PARTS} phones do not fit the speech in these "
                f"{len(scores) / 100:g} s. Check that the two belong together."
            )
        changes = np.flatnonzero(np.diff(path.states, prepend=-1))
        starts = changes[path.states[changes] % N_PARTS == 0]
        bounds = np.column_stack([starts, np.append(starts[1:], len(scores))])
        numbers = path.states[starts] // N_PARTS
        spoken = numbers < len(self.phones)
        return path.bounds, [self.phones[number] for number in numbers[spoken]], bounds[spoken]

    def classify(self, scores: np.ndarray, bounds: np.ndarray, pauses: bool) -> list[str | None]:
        """Name the phone in each interval of a row; None is a pause, if `pauses` allows it."""
        # The gaps between intervals are classified too, as context for the bigram.
        gaps = np.flatnonzero(bounds[1:, 0] > bounds[:-1, 1]) + 1
        given = np.insert(np.ones(len(bounds), bool), gaps, False)
        between = np.column_stack([bounds[gaps - 1, 1], bounds[gaps, 0]])
        evidence = self._evidence(scores, *np.insert(bounds, gaps, between, axis=0).T)
        if not pauses:
            evidence[given, -1] = -np.inf
        path = search(self._steps, evidence, np.full(evidence.shape[1], _NEVER))
        assert path is not None
        names = [*self.phones, None]
        return [names[state] for state in path.states[given]]

    def _evidence(self, scores: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Score each interval as each phone and as the pause, by its thirds and its duration."""
        lengths = stops - starts
        frames, firsts = concatenated_ranges(starts, lengths), offsets_of(lengths)[:-1]
        places = (frames - starts.repeat(lengths) + 0.5) / lengths.repeat(lengths)
        parts = (N_PARTS * places).astype(int)
        sums = [np.add.reduceat(scores[frames, np.take(c, parts)], firsts) for c in self._chains]
        centre, spread = self.log_durations.T
        timing = -0.5 * ((np.log(lengths)[:, None] - centre) / spread) ** 2 - np.log(spread)
        return _INTERVAL_WEIGHT * (sums / lengths).T + timing

    @cached_property
    def _steps(self) -> Graph:
        return bigram_graph([(None, [i]) for i in range(len(self.log_bigram))], self.log_bigram)


def _search(graph: Graph, scores: np.ndarray) -> Decoding | None:
    return search(graph, scores, np.full(scores.shape[1], 0.5))


def _is_speech(path: Decoding, scores: np.ndarray) -> np.ndarray:
    """Judge each phone by its stretch of sound: a click or a bark beats the pause only narrowly."""
    starts, stops = path.bounds.T
    leads = scores[np.arange(len(scores)), path.states] - scores[:, -1]
    island = np.append(0, np.cumsum(starts[1:] - stops[:-1] > _ISLAND_GAP))
    totals = np.bincount(island, np.add.reduceat(leads, starts))  # a pause's frames add 0
    lengths = np.bincount(island, stops - starts)
    return (totals > np.minimum(_CLEAR_LEAD, _CLEAR_LEAD_PER_FRAME * lengths))[island]
