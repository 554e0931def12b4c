"""Graphs of left-to-right chains of states."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

START = -1


class Chain(NamedTuple):
    """The first and last node of a word."""

    first: int
    last: int


class Graph:
    """Chains, and the junctions that lead from the end of one to the start of others.

    Many ends meet many starts in one junction, so a graph's size is linear in its words. While it
    is built, emitting nodes count up from 0 and junctions down from `START`.
    """

    def __init__(self) -> None:
        self.word_at: dict[int, str] = {}
        self._states: list[int] = []
        self._sources: list[int] = []
        self._pairs, self._weights = [(START, START)], [(0.0, 0.0)]

    def chain(self, states: Sequence[int], word: str, source: int = START) -> Chain:
        """Add a word that follows `source`."""
        first = len(self._states)
        self.word_at[first] = word
        self._states += states
        self._sources += [source, *range(first, len(self._states) - 1)]
        return Chain(first, len(self._states) - 1)

    def lead(self, source: int, chains: Sequence[Chain]) -> None:
        """Make `chains` follow a node that was added after them, as a loop needs."""
        for chain in chains:
            self._sources[chain.first] = source

    def either(self, nodes: Sequence[int]) -> int:
        """Return a node that follows any of `nodes`."""
        ways = [(node, 0.0) for node in nodes]
        while len(ways) > 1:
            joined = [self._join(a, b) for a, b in zip(ways[::2], ways[1::2], strict=False)]
            ways = joined + ways[2 * len(joined) :]
        return ways[0][0]

    def _join(self, a: tuple[int, float], b: tuple[int, float]) -> tuple[int, float]:
        self._pairs.append((a[0], b[0]))
        self._weights.append((a[1], b[1]))
        return -len(self._pairs), 0.0

    def finish(self, end: int) -> Graph:
        """Make paths end at `end`. They then enter one last node, in a frame after the others."""
        self.chain([0], "", end)
        return self

    @cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The states, sources, pairs and weights, as the Viterbi kernels take them."""
        states, sources, pairs = (
            np.where(nodes < 0, len(self._states) + ~nodes, nodes).astype(np.uint32)
            for nodes in map(np.array, (self._states, self._sources, self._pairs))
        )
        return states, sources, pairs, np.array(self._weights)

    @cached_property
    def starts_word(self) -> np.ndarray:
        """Whether each emitting node is the first of its chain."""
        return np.isin(np.arange(len(self._states)), list(self.word_at))
