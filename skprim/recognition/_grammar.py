"""Grammars of whole-word state chains, and Viterbi decoding over them."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from skprim._utils.arrays import offsets_of
from skprim._utils.checks import Rule, count
from skprim._utils.limits import check_memory
from skprim.recognition._decoding.graph import START, Graph
from skprim.recognition._decoding.search import Decoding, search
from skprim.recognition._decoding.transcript import Transcript, Words, as_words  # noqa: F401

_STATES = Rule("a whole number from 1 to 10,000", lambda v: count().allows(v) and v <= 10_000)
_BYTES_PER_STATE = 200


def _check_duration(n_frames: int, n_states: int) -> None:
    if n_frames < n_states:
        raise ValueError(
            f"The speech lasts {n_frames} frames, too short for a sentence of at least "
            f"{n_states} states. Check its start and end, or give words fewer states."
        )


class Grammar:
    """Sentences that take one word from each slot; a word is a left-to-right chain of states.

    Parameters
    ----------
    slots : list of str, or list of lists of str
        The words that each position allows, as a list or with spaces between them. A word that
        stands in several slots has the same states in each.
    n_states : int or dict, default=6
        The number of states in every word, or in each: at most 10,000. A state lasts at least
        one frame.
    keywords : str or list of str, default=None
        The words that are scored. None scores all.
    optional : list of int, default=()
        The slots that a sentence may skip.
    repeat : bool, default=False
        Whether a sentence may run through the slots several times. With one slot, this allows
        any sequence of its words.

    Attributes
    ----------
    word_states : dict of str to range
        The states of each word.
    state_words : ndarray of shape (n_states,)
        The word of each state.

    See Also
    --------
    grid_grammar : The grammar of the GRID corpus.
    keyword_accuracy : The score of recognised sentences.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.recognition import Grammar
    >>> grammar = Grammar(["go stop", "left right"], n_states=1)
    >>> path = grammar.decode(np.log([[0.7, 0.1, 0.1, 0.1]] * 2 + [[0.1, 0.4, 0.2, 0.3]]))
    >>> path.words, path.bounds.tolist()
    (['go', 'right'], [[0, 2], [2, 3]])
    """

    def __init__(
        self,
        slots: Iterable[Words],
        n_states: int | Mapping[str, int] = 6,
        *,
        keywords: Words | None = None,
        optional: Iterable[int] = (),
        repeat: bool = False,
    ) -> None:
        self.slots = [] if isinstance(slots, str) else [as_words(slot) for slot in slots]
        self.optional, self.repeat = frozenset(optional), repeat
        if not self.slots or not all(self.slots):
            raise ValueError("A grammar needs a list of slots, with at least one word in each.")
        if not self.optional < set(range(len(self.slots))):
            raise ValueError(
                f"optional is {sorted(self.optional)}. Give slot numbers below "
                f"{len(self.slots)}, and leave at least one slot out."
            )
        words = list(dict.fromkeys(word for slot in self.slots for word in slot))
        table = n_states if isinstance(n_states, Mapping) else dict.fromkeys(words, n_states)
        sizes = [_STATES.check(table.get(word, 0), f"n_states of {word!r}") for word in words]
        n_nodes = sum(table[word] for slot in self.slots for word in slot)
        check_memory(n_nodes * _BYTES_PER_STATE, "The grammar", "Use fewer words or states")
        edges = offsets_of(sizes)
        self.word_states = {word: range(edges[i], edges[i + 1]) for i, word in enumerate(words)}
        self.state_words = np.repeat(words, sizes)
        self.keywords = frozenset(words if keywords is None else as_words(keywords))
        if not self.keywords:
            raise ValueError("keywords is empty. Name the words to score, or pass None for all.")
        self._check_known(sorted(self.keywords))
        self._graph = self._connect(self.slots, self.optional, repeat)
        needed = (slot for i, slot in enumerate(self.slots) if i not in self.optional)
        self._min_frames = sum(min(len(self.word_states[w]) for w in slot) for slot in needed)

    @property
    def n_states(self) -> int:
        """The number of states in all words together."""
        return len(self.state_words)

    def __repr__(self) -> str:
        return (
            f"Grammar({len(self.slots)} slots, {len(self.word_states)} words, "
            f"{self.n_states} states)"
        )

    def _check_known(self, words: Iterable[str]) -> None:
        for word in words:
            if word not in self.word_states:
                raise ValueError(
                    f"The word {word!r} is not in the grammar. Correct it, or use a grammar "
                    "that has it."
                )

    def check_transcript(self, transcript: Words, n_frames: int) -> np.ndarray:
        """Return the states that a sentence passes through, or say why it cannot be aligned."""
        words = as_words(transcript)
        if not words:
            raise ValueError("The transcript is empty. Give at least one word.")
        self._check_known(words)
        states = np.array([state for word in words for state in self.word_states[word]])
        _check_duration(n_frames, len(states))
        return states

    def check_duration(self, n_frames: int) -> None:
        """Refuse speech that is too short for any sentence."""
        _check_duration(n_frames, self._min_frames)

    def _connect(self, slots: list[list[str]], optional: frozenset[int], repeat: bool) -> Graph:
        graph = Graph()
        chains = [[graph.chain(self.word_states[word], word) for word in slot] for slot in slots]
        ends = [graph.either([chain.last for chain in slot]) for slot in chains]
        end = graph.either(ends[max(set(range(len(slots))) - optional) :])
        node = graph.either([START, end]) if repeat else START
        for i, slot in enumerate(chains):
            graph.lead(node, slot)
            node = graph.either([node, ends[i]]) if i in optional else ends[i]
        return graph.finish(end)

    def decode(self, log_likelihoods: ArrayLike, *, stay: ArrayLike = 0.5) -> Decoding:
        """Find the likeliest sentence and its word times.

        Parameters
        ----------
        log_likelihoods : array of shape (n_frames, n_states)
            Each state's score at each frame. ``-inf`` rules a state out.
        stay : float or array of shape (n_states,), default=0.5
            The probability that a state lasts one more frame.
        """
        self.check_duration(len(np.atleast_1d(log_likelihoods)))
        return self._search(self._graph, log_likelihoods, stay)

    def align(
        self, log_likelihoods: ArrayLike, transcript: Words, *, stay: ArrayLike = 0.5
    ) -> Decoding:
        """Find the word times and states of a known sentence, with `decode`'s parameters."""
        self.check_transcript(transcript, len(np.atleast_1d(log_likelihoods)))
        graph = self._connect([[word] for word in as_words(transcript)], frozenset(), False)
        return self._search(graph, log_likelihoods, stay)

    def _search(self, graph: Graph, log_likelihoods: ArrayLike, stay: ArrayLike) -> Decoding:
        scores = np.ascontiguousarray(log_likelihoods, dtype=np.float64)
        if scores.ndim != 2 or scores.shape[1] != self.n_states:
            raise ValueError(
                f"The log likelihoods have shape {scores.shape}. Pass a row for each frame and "
                f"a column for each of the grammar's {self.n_states} states."
            )
        if not scores.max() < np.inf:
            raise ValueError("The log likelihoods contain NaN or +inf. Give unknown frames zeros.")
        loops = np.broadcast_to(np.asarray(stay, np.float64), self.n_states)
        if not np.all((loops > 0) & (loops < 1)):
            raise ValueError("stay must hold probabilities strictly between 0 and 1.")
        path = search(graph, scores, loops)
        if path is None:
            raise ValueError(
                "Every sentence passes through a state that is ruled out. Train on at least one "
                "word of each slot."
            )
        return path


def grid_grammar() -> Grammar:
    """Return the grammar of the GRID corpus, scored on its letters and digits.

    References
    ----------
    Cooke, Barker, Cunningham and Shao (2006), the GRID corpus.

    Examples
    --------
    >>> from skprim.recognition import grid_grammar
    >>> grid_grammar()
    Grammar(6 slots, 51 words, 250 states)
    """
    letters = list("abcdefghijklmnopqrstuvxyz")
    digits = as_words("zero one two three four five six seven eight nine")
    opening = ["bin lay place set", "blue green red white", "at by in with"]
    slots = [*map(as_words, opening), letters, digits, as_words("again now please soon")]
    n_states = {word: 6 for slot in slots for word in slot}
    n_states |= dict.fromkeys([*letters, *as_words("at by in one two three eight")], 4)
    n_states |= {"again": 8, "zero": 8, "seven": 10}
    return Grammar(slots, n_states, keywords=letters + digits)
