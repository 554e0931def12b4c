"""Viterbi search, which keeps one bit for each node and frame."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from skprim._kernels.viterbi import advance, trace
from skprim._utils.limits import check_memory
from skprim.recognition._decoding.graph import Graph

_BLOCK = 256  # frames whose choices are held as bytes
_BAND = 4096  # nodes: about half a minute of phones on either side of the best path
_EXACT_BITS = 2**29  # the band widens as far as this many nodes times frames allow

Scores: TypeAlias = ArrayLike | Iterator[np.ndarray]


class Decoding(NamedTuple):
    """The best path through one utterance.

    Attributes
    ----------
    words : list of str
        The sentence.
    bounds : ndarray of shape (n_words, 2)
        Each word's ``[start, stop)`` frames. Pauses lie between them.
    states : ndarray of shape (n_frames,)
        Each frame's state, which is its column in the scores.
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


def count_frames(scores: Scores) -> float:
    """Return the number of frames, or infinity for blocks that are still to come."""
    return np.inf if isinstance(scores, Iterator) else len(np.atleast_1d(scores))


def search(graph: Graph, scores: Scores, stay: np.ndarray) -> Decoding | None:
    """Return the best path, if there is one. `stay` has a probability for each column.

    The search is exact, except in a long graph that is `in_order`. There it keeps to a band of
    nodes around the best path so far, so that time and memory are linear in the frames.
    """
    states, sources, pairs, _ = graph.arrays
    end, n_frames = len(states) - 1, count_frames(scores)
    width = int(max(_BAND, _EXACT_BITS / max(n_frames, 1))) if graph.in_order else end
    if n_frames < np.inf:
        check_memory(
            n_frames * (end + len(pairs)) * min(width / end, 1) / 8,
            f"Searching {end:,} states in {n_frames:,} frames",
            "Cut the recording into parts",
        )
    transitions = np.log(stay)[states], np.log1p(-stay)[states]
    inside, leaving = np.full(end + 1, -np.inf), np.full(end + 1 + len(pairs), -np.inf)
    leaving[end + 1] = 0
    history = []

    def step(block: np.ndarray, low: int, high: int, first: int) -> None:
        window = low, high, first, graph.junctions_before[min(high, end)]
        choices = advance(block, *graph.arrays, *transitions, inside, leaving, window)
        history.append((np.packbits(choices), choices.shape, window))

    low, first = 0, 1
    for block in _blocks(scores, len(stay)):
        if width < end:
            behind = min(low + int(inside[low : low + width].argmax()) - width // 2, end - width)
            if behind > low:
                low, first = behind, graph.junctions_before[behind - 1]
                leaving[:low] = leaving[end + 1 : end + 1 + first] = -np.inf
        step(block, low, min(low + width, end), first)
    step(np.zeros((1, 1)), end, end + 1, first)
    if inside[end] == -np.inf:
        return None
    node, parts = end, []
    for bits, shape, window in reversed(history):
        choices = np.unpackbits(bits, count=shape[0] * shape[1]).reshape(shape)
        *part, node = trace(choices, sources, pairs, window, node)
        parts.append(part)
    path, entered = (np.concatenate(each[::-1]) for each in zip(*parts, strict=True))
    edges = np.flatnonzero(entered & graph.starts_chain[path])
    words = [graph.word_at[node] for node in path[edges[:-1]].tolist()]
    spoken = np.array([word is not None for word in words], bool)
    return Decoding(
        [word for word in words if word is not None],
        np.column_stack([edges[:-1], edges[1:]])[spoken],
        states[path[:-1]].astype(np.int64),
        float(inside[end]),
    )


def _blocks(scores: Scores, n_columns: int) -> Iterator[np.ndarray]:
    for part in map(np.asarray, scores if isinstance(scores, Iterator) else [scores]):
        if part.ndim != 2 or part.shape[1] != n_columns:
            raise ValueError(
                f"The log likelihoods have shape {part.shape}. Pass a row for each frame and "
                f"a column for each of the {n_columns} states."
            )
        for start in range(0, len(part), _BLOCK):
            block = np.ascontiguousarray(part[start : start + _BLOCK], np.float64)
            if not block.max() < np.inf:
                raise ValueError(
                    "The log likelihoods contain NaN or +inf. Give unknown frames zeros."
                )
            yield block
