"""Graphs of left-to-right chains of states."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

START = -1


class Chain(NamedTuple):
    """The first and last node of a word or a pause."""

    first: int
    last: int


class Graph:
    """Chains, and the junctions that lead from the end of one to the start of others.

    Many ends meet many starts in one junction, so a graph's size is linear in its words. While it
    is built, emitting nodes count up from 0 and junctions down from `START`. A graph is `in_order`
    if its paths run through the nodes in the order in which they were added.
    """

    def __init__(self, in_order: bool = False) -> None:
        self.in_order = in_order
        self.word_at: dict[int, str | None] = {}
        self.junctions_before: list[int] = []
        self._states: list[int] = []
        self._sources: list[int] = []
        self._pairs, self._weights = [(START, START)], [(0.0, 0.0)]

    def chain(self, states: Sequence[int], word: str | None, source: int = START) -> Chain:
        """Add a word, or for None a pause, that follows `source`."""
        first = len(self._states)
        self.word_at[first] = word
        self.junctions_before += [len(self._pairs)] * len(states)
        self._states += states
        self._sources += [source, *range(first, len(self._states) - 1)]
        return Chain(first, len(self._states) - 1)

    def lead(self, source: int, chains: Iterable[Chain]) -> None:
        """Make `chains` follow a node that was added after them, as a loop needs."""
        for chain in chains:
            self._sources[chain.first] = source

    def either(self, nodes: Sequence[int], weights: Iterable[float] | None = None) -> int:
        """Return a node that follows any of `nodes`, each at a log weight."""
        ways = list(zip(nodes, [0.0] * len(nodes) if weights is None else weights, strict=True))
        while len(ways) > 1:
            joined = [self._join(a, b) for a, b in zip(ways[::2], ways[1::2], strict=False)]
            ways = joined + ways[2 * len(joined) :]
        return self._join(ways[0], ways[0])[0] if ways[0][1] else ways[0][0]

    def _join(self, a: tuple[int, float], b: tuple[int, float]) -> tuple[int, float]:
        self._pairs.append((a[0], b[0]))
        self._weights.append((a[1], b[1]))
        return -len(self._pairs), 0.0

    def pause(self, source: int, states: Sequence[int], penalty: float = 0.0) -> int:
        """Return a node that follows `source` at once or, if it has `states`, after a pause."""
        if not states:
            return source
        return self.either([source, self.chain(states, None, source).last], [0.0, -penalty])

    def finish(self, end: int) -> Graph:
        """Make paths end at `end`. They then enter one last node, in a frame after the others."""
        self.chain([0], None, end)
        return self

    @cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The states, sources, pairs and weights, as the Viterbi kernels take them."""
        states, sources, pairs = (
            np.where(nodes < 0, len(self._states) + ~nodes, nodes).astype(np.uint32)
            for nodes in map(np.array, (self._states, self._sources, self._pairs))
        )
        return states, sources, pairs, np.array(self._weights, np.float64)

    @cached_property
    def starts_chain(self) -> np.ndarray:
        """Whether each emitting node is the first of its chain."""
        return np.isin(np.arange(len(self._states)), list(self.word_at))


def transcript_graph(
    words: Sequence[tuple[str, Sequence[Sequence[int]]]], pause: Sequence[int], penalty: float
) -> Graph:
    """Return the graph of known words, each given with the states of each way to say it.

    A pause of the states `pause` may come anywhere, and costs `penalty` between two words.
    """
    graph, node = Graph(in_order=True), START
    for position, (word, ways) in enumerate(words):
        node = graph.pause(node, pause, penalty if position else 0.0)
        node = graph.either([graph.chain(states, word, node).last for states in ways])
    return graph.finish(graph.pause(node, pause))


def bigram_graph(words: Sequence[tuple[str | None, Sequence[int]]], weights: np.ndarray) -> Graph:
    """Return the graph of any run of `words`, given with their states.

    Word `j` follows word `i` at the log weight ``weights[i, j]``. Any word may start or end.
    """
    graph = Graph()
    chains = [graph.chain(states, word) for word, states in words]
    ends = [chain.last for chain in chains]
    for chain, column in zip(chains, weights.T.tolist(), strict=True):
        graph.lead(graph.either([START, *ends], [max(column), *column]), [chain])
    return graph.finish(graph.either(ends))
