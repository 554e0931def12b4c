"""Grammars of whole-word state chains, and Viterbi decoding over them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skprim._utils.arrays import offsets_of
from skprim._utils.checks import Rule, count, real
from skprim._utils.limits import check_memory
from skprim.recognition._decoding.graph import START, Graph, transcript_graph
from skprim.recognition._decoding.search import Decoding, Scores, count_frames, search
from skprim.recognition._decoding.transcript import Words, as_words

_STATES = Rule("a whole number from 1 to 10,000", lambda v: count().allows(v) and v <= 10_000)
_BYTES_PER_STATE = 200
_PENALTY = Rule("a finite number", real(-math.inf).allows)


def _check_duration(n_frames: float, n_states: int) -> None:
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
        self._latest: tuple[tuple[float, ...], Graph] | None = None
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

    def __getstate__(self) -> dict[str, Any]:
        # Without the cached graph, decoding leaves the hash of an estimator's parameters alone.
        return vars(self) | {"_latest": None}

    def _check_known(self, words: Iterable[str]) -> None:
        for word in words:
            if word not in self.word_states:
                raise ValueError(
                    f"The word {word!r} is not in the grammar. Correct it, or use a grammar "
                    "that has it."
                )

    def check_transcript(self, transcript: Words, n_frames: float) -> np.ndarray:
        """Return the states that a sentence passes through, or say why it cannot be aligned."""
        words = as_words(transcript)
        if not words:
            raise ValueError("The transcript is empty. Give at least one word.")
        self._check_known(words)
        states = np.array([state for word in words for state in self.word_states[word]])
        _check_duration(n_frames, len(states))
        return states

    def check_duration(self, n_frames: float) -> None:
        """Refuse speech that is too short for any sentence."""
        _check_duration(n_frames, self._min_frames)

    def arguments(self) -> dict[str, Any]:
        """Return plain values from which ``Grammar(**arguments)`` builds this grammar again."""
        return {
            "slots": self.slots,
            "n_states": {word: len(states) for word, states in self.word_states.items()},
            "keywords": sorted(self.keywords),
            "optional": sorted(map(int, self.optional)),
            "repeat": bool(self.repeat),
        }

    def decode(
        self,
        log_likelihoods: Scores,
        *,
        stay: ArrayLike = 0.5,
        pauses: bool = False,
        many: bool = False,
        sentence_penalty: float = 0.0,
        word_penalty: float = 0.0,
        pause_penalty: float = 0.0,
    ) -> Decoding:
        """Find the likeliest sentence and its word times.

        Parameters
        ----------
        log_likelihoods : array of shape (n_frames, n_states), or an iterator of such blocks
            Each state's score at each frame. ``-inf`` rules a state out.
        stay : float or array of shape (n_states,), default=0.5
            The probability that a state lasts one more frame.
        pauses : bool, default=False
            Allow a pause before, between and after the words, and a recording without words.
            The scores, and an array `stay`, then have a last column for the pause.
        many : bool, default=False
            Allow any number of sentences.
        sentence_penalty, word_penalty, pause_penalty : float, default=0
            Taken off the score for each sentence, each word, and each pause inside a sentence.
        """
        if not pauses:
            self.check_duration(count_frames(log_likelihoods))
        options = pauses, many, sentence_penalty, word_penalty, pause_penalty
        latest = self._latest
        if latest is None or latest[0] != options:
            latest = self._latest = options, self._connect(*options)
        return self._search(latest[1], log_likelihoods, stay, pauses)

    def align(
        self,
        log_likelihoods: Scores,
        transcript: Words,
        *,
        stay: ArrayLike = 0.5,
        pauses: bool = False,
        pause_penalty: float = 0.0,
    ) -> Decoding:
        """Find the word times and states of a known transcript, with `decode`'s parameters."""
        self.check_transcript(transcript, count_frames(log_likelihoods))
        words = [(word, [self.word_states[word]]) for word in as_words(transcript)]
        penalty = _PENALTY.check(pause_penalty, "pause_penalty")
        graph = transcript_graph(words, [self.n_states] if pauses else [], penalty)
        return self._search(graph, log_likelihoods, stay, pauses)

    def _connect(self, pauses: bool, many: bool, *penalties: float) -> Graph:
        per_sentence, per_word, per_pause = (_PENALTY.check(p, "A penalty") for p in penalties)
        graph, pause = Graph(), [self.n_states] if pauses else []
        chains = [[graph.chain(self.word_states[w], w) for w in slot] for slot in self.slots]
        ends = [graph.either([chain.last for chain in slot]) for slot in chains]
        onward = [graph.pause(node, pause, per_pause) for node in ends]
        last_needed = max(set(range(len(ends))) - self.optional)
        end = graph.either(ends[last_needed:])
        ready = graph.pause(graph.either([START, end]) if many else START, pause)
        node = graph.either([ready], [-per_sentence])
        if self.repeat:
            node = graph.either([node, *onward[last_needed:]])
        for i, slot in enumerate(chains):
            graph.lead(graph.either([node], [-per_word]), slot)
            node = graph.either([node, onward[i]]) if i in self.optional else onward[i]
        return graph.finish(ready if many else graph.either([graph.pause(end, pause), ready]))

    def _search(self, graph: Graph, scores: Scores, stay: ArrayLike, pauses: bool) -> Decoding:
        loops = np.broadcast_to(np.asarray(stay, np.float64), self.n_states + bool(pauses))
        if not np.all((loops > 0) & (loops < 1)):
            raise ValueError("stay must hold probabilities strictly between 0 and 1.")
        path = search(graph, scores, loops)
        if path is None:
            raise ValueError(
                "Every sentence is too long for the recording, or passes through a state that is "
                "ruled out. Check the transcript, and train on at least one word of each slot."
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
