"""Viterbi search, which keeps one bit for each node and frame."""

from typing import NamedTuple

import numpy as np

from skprim._kernels.viterbi import advance, trace
from skprim._utils.limits import check_memory
from skprim.recognition._decoding.graph import Graph

_BLOCK = 256  # frames whose choices are held as bytes


class Decoding(NamedTuple):
    """The best path through one utterance.

    Attributes
    ----------
    words : list of str
        The sentence.
    bounds : ndarray of shape (n_words, 2)
        Each word's ``[start, stop)`` frames.
    states : ndarray of shape (n_frames,)
        Each frame's state.
    log_likelihood : float
        The path's score.

    See Also
    --------
    Grammar.decode, Grammar.align
    """

    words: list[str]
    bounds: np.ndarray
    states: np.ndarray
    log_likelihood: float


def search(graph: Graph, scores: np.ndarray, stay: np.ndarray) -> Decoding | None:
    """Return the best path, if there is one. `stay` has a probability for each column."""
    states, sources, pairs, _ = graph.arrays
    end = len(states) - 1
    check_memory(
        len(scores) * (end + len(pairs)) / 8,
        f"Searching {end:,} states in {len(scores):,} frames",
        "Cut the recording into parts",
    )
    transitions = np.log(stay)[states], np.log1p(-stay)[states]
    inside, leaving = np.full(end + 1, -np.inf), np.full(end + 1 + len(pairs), -np.inf)
    leaving[end + 1] = 0
    history = []

    def step(block: np.ndarray, window: tuple[int, int, int, int]) -> None:
        choices = advance(block, *graph.arrays, *transitions, inside, leaving, window)
        history.append((np.packbits(choices), choices.shape, window))

    for start in range(0, len(scores), _BLOCK):
        step(scores[start : start + _BLOCK], (0, end, 1, len(pairs)))
    step(np.zeros((1, 1)), (end, end + 1, 1, len(pairs)))
    if inside[end] == -np.inf:
        return None
    node, parts = end, []
    for bits, shape, window in reversed(history):
        choices = np.unpackbits(bits, count=shape[0] * shape[1]).reshape(shape)
        *part, node = trace(choices, sources, pairs, window, node)
        parts.append(part)
    path, entered = (np.concatenate(each[::-1]) for each in zip(*parts, strict=True))
    edges = np.flatnonzero(entered & graph.starts_word[path])
    words = [graph.word_at[node] for node in path[edges[:-1]].tolist()]
    bounds = np.column_stack([edges[:-1], edges[1:]])
    return Decoding(words, bounds, states[path[:-1]].astype(np.int64), float(inside[end]))
