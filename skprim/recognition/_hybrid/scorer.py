"""A trained hybrid recogniser as plain values: from a spectrogram to the scores of its states."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax

from skprim._solvers.labels import convolve_labels
from skprim.features._cepstra import cepstra
from skprim.features._pauses import long_runs
from skprim.recognition._decoding.search import Decoding, Scores
from skprim.recognition._grammar import Grammar
from skprim.recognition._hmm import Gaussians
from skprim.recognition._listening import local_outputs
from skprim.recognition._network.network import FrameNetwork
from skprim.recognition._recognizer import PAUSE_STAY
from skprim.recognition._sparse import log_shares
from skprim.recognition._speech_atoms import SpeechAtoms

# Chosen on held-out GRID sentences and noise, against missed and invented sentences alike.
_ONSET_PENALTY = 45.0  # for speech that starts after a pause
_CLEAR_PER_STATE = 3.0
_ALIGNED_PAUSE_PENALTY, _LOOP_PENALTY = 20.0, 5.0
_LENIENT, _STRICT = 0.3, 1.5  # what a frame of pause gains
_POOR_LABEL, _POOR_DENSITY = 0.5, -8.0  # against an even share, and against the likeliest state
_SHORT, _FEW = 60, 20  # frames and states; noise passes more easily for such a sentence
_LABEL_FLOOR = 1e-3
_SURE_PAUSE = np.log(0.9)
_SAME_SENTENCE = 50  # frames between words that are factorised together
_BLOCK = 1500  # the most frames scored at a time


def _fewest_states(grammar: Grammar) -> int:
    needed = [slot for i, slot in enumerate(grammar.slots) if i not in grammar.optional]
    return sum(min(len(grammar.word_states[word]) for word in slot) for slot in needed)


def penalties(grammar: Grammar) -> dict[str, Any]:
    """Return the options of `Grammar.decode` that suit a `HybridScorer`."""
    return {
        "sentence_penalty": _ONSET_PENALTY,
        "pause_penalty": _ONSET_PENALTY,
        "word_penalty": _LOOP_PENALTY if grammar.repeat else 0.0,
    }


@dataclass(frozen=True, eq=False)
class HybridScorer:
    """Adds three scores for each state. The last column of its results is the pause.

    Attributes
    ----------
    atoms : SpeechAtoms
        The factorisation.
    label_matrices : ndarray of shape (n_atoms, n_lags, n_states)
        Take speech activations to state likelihoods.
    gaussians : Gaussians
        Score the cepstra of the speech estimate.
    network : FrameNetwork
        Scores the states and the pause, from the mixture with its bands over `band_levels`.
    stay, is_trained : ndarray of shape (n_states,)
        The probability that a state lasts one more frame, and whether training had it.
    weights : tuple of 3 floats
        The weights of the three scores.
    """

    atoms: SpeechAtoms
    label_matrices: np.ndarray
    gaussians: Gaussians
    network: FrameNetwork
    band_levels: np.ndarray
    stay: np.ndarray
    is_trained: np.ndarray
    weights: tuple[float, ...]

    def streams(
        self, frames: np.ndarray, covered: np.ndarray, start: int, stop: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the three unweighted scores of part of a recording, and the network's in full."""
        network = self._network_scores(frames, start, stop)
        factors = self.atoms.factorize_interval(frames, covered, start, stop)
        likelihoods = convolve_labels(
            sparse.csr_array(factors.speech_activations),
            self.label_matrices,
            np.array([0, stop - start]),
            self.label_matrices.shape[1] // 2,
        )
        is_pause = self._sure_pauses(network)
        features = cepstra(factors.mixture * factors.speech_mask(), inside=~is_pause)
        others = log_shares(likelihoods, _LABEL_FLOOR), self.gaussians.log_densities(features)
        return np.stack([*others, network[:, :-1]], dtype=np.float32), network

    def score_speech(
        self, frames: np.ndarray, covered: np.ndarray, start: int, stop: int, bonus: float | None
    ) -> np.ndarray:
        """Return the scores of speech. A pause gains `bonus`; None means given endpoints."""
        streams, scores = self.streams(frames, covered, start, stop)
        added = np.einsum("s,sij->ij", np.array(self.weights, np.float32), streams)
        # Only the network knows pauses, so the sum is shifted to agree with it on average.
        chances = softmax(streams[2] + self.network.log_prior[:-1], axis=1)
        scores[:, :-1] = added - np.sum(chances * (added - streams[2]), axis=1, keepdims=True)
        if bonus is None:  # so loud noise cannot pass for a pause
            scores[~self._sure_pauses(scores), -1] = -np.inf
            return self._for_search(scores, _STRICT)
        # Speech that the atoms do not bear out is likely to be noise.
        poor = _POOR_LABEL - np.log(len(self.stay)), _POOR_DENSITY + streams[1].max(axis=1)
        labels, densities = np.sum(chances * streams[:2], axis=2)
        support = self.weights[0] * (labels - poor[0]) + self.weights[1] * (densities - poor[1])
        bonus = _STRICT if len(scores) < _SHORT else bonus
        return self._for_search(scores, bonus - min(support.mean(), 0))

    def score_recording(self, frames: np.ndarray, grammar: Grammar) -> Iterator[np.ndarray]:
        """Yield the scores of a whole recording in blocks.

        The network alone first finds what may be sentences. Those are then factorised, with noise
        atoms from what lies between them.
        """
        covered = np.zeros(len(frames), bool)
        bonus = _STRICT if _fewest_states(grammar) < _FEW else _LENIENT
        bounds = self._decode(self._blocks(frames, covered, bonus, bonus), grammar).bounds
        starts = np.append(bounds[1:, 0], np.inf)
        for (start, stop), following in zip(bounds, starts[: len(bounds)], strict=True):
            covered[start : int(following) if following - stop <= _SAME_SENTENCE else stop] = True
        return self._blocks(frames, covered, bonus, _STRICT)

    def recognize(self, frames: np.ndarray, grammar: Grammar) -> Decoding:
        """Find any number of sentences in a recording."""
        # Each sentence must be clear. Failing that, a recording is likely to hold one all the same.
        clear = _ONSET_PENALTY + _CLEAR_PER_STATE * _fewest_states(grammar)
        path = self._decode(self.score_recording(frames, grammar), grammar, sentence_penalty=clear)
        if path.words:
            return path
        return self._decode(self.score_recording(frames, grammar), grammar, many=False)

    def align(self, frames: np.ndarray, grammar: Grammar, words: list[str]) -> Decoding:
        """Time the known words of a recording."""
        grammar.check_transcript(words, len(frames))
        scores, stay = self.score_recording(frames, grammar), np.append(self.stay, PAUSE_STAY)
        return grammar.align(
            scores, words, stay=stay, pauses=True, pause_penalty=_ALIGNED_PAUSE_PENALTY
        )

    def _decode(self, scores: Scores, grammar: Grammar, **changes: Any) -> Decoding:
        stay, options = np.append(self.stay, PAUSE_STAY), {"many": True, **penalties(grammar)}
        return grammar.decode(scores, stay=stay, pauses=True, **options | changes)

    def _blocks(
        self, frames: np.ndarray, covered: np.ndarray, bonus: float, elsewhere: float
    ) -> Iterator[np.ndarray]:
        for first, last in pairwise([0, *np.flatnonzero(np.diff(covered)) + 1, len(frames)]):
            edges = np.linspace(first, last, (last - first - 1) // _BLOCK + 2).astype(int)
            for start, stop in pairwise(edges.tolist()):
                if covered[start]:
                    yield self.score_speech(frames, covered, start, stop, bonus)
                else:
                    yield self._for_search(self._network_scores(frames, start, stop), elsewhere)

    def _network_scores(self, frames: np.ndarray, start: int, stop: int) -> np.ndarray:
        """Return each state's log probability less its log prior."""
        outputs = local_outputs(self.network, frames, self.band_levels, start, stop)
        return log_softmax(outputs, axis=1) - self.network.log_prior

    def _sure_pauses(self, scores: np.ndarray) -> np.ndarray:
        return long_runs(scores[:, -1] + self.network.log_prior[-1] > _SURE_PAUSE)

    def _for_search(self, scores: np.ndarray, bonus: float) -> np.ndarray:
        scores[:, np.flatnonzero(~self.is_trained)] = -np.inf
        scores[:, -1] += bonus
        return scores
