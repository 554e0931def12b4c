import itertools
import tracemalloc

import numpy as np
import pytest

from skprim.recognition import Grammar, Transcript, grid_grammar, keyword_accuracy, keyword_counts


def sentences(grammar, max_words):
    choices = [
        [[word] for word in slot] + [[]] * (i in grammar.optional)
        for i, slot in enumerate(grammar.slots)
    ]
    once = [list(itertools.chain(*parts)) for parts in itertools.product(*choices)]
    found, latest = list(once), once
    while grammar.repeat and latest:
        latest = [a + b for a in latest for b in once if len(a + b) <= max_words]
        found += latest
    return found


def best_by_enumeration(grammar, candidates, scores, stay):
    """Score every way to share the frames among the states of every sentence."""
    best = (-np.inf, None, None)
    for words in candidates:
        chain = [state for word in words for state in grammar.word_states[word]]
        for cuts in itertools.combinations(range(1, len(scores)), len(chain) - 1):
            durations = np.diff([0, *cuts, len(scores)])
            states = np.repeat(chain, durations)
            total = scores[np.arange(len(scores)), states].sum()
            total += np.sum((durations - 1) * np.log(stay[chain]) + np.log1p(-stay[chain]))
            best = max(best, (total, words, states), key=lambda each: each[0])
    return best


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("repeat", [False, True])
@pytest.mark.parametrize("optional", [(), (0,), (1,), (0, 2)])
def test_decoding_finds_the_best_of_all_paths(seed, repeat, optional):
    sizes = {"a": 1, "b": 2, "c": 1, "d": 2}
    grammar = Grammar(["a b", "c a", "d"], sizes, optional=optional, repeat=repeat)
    rng = np.random.default_rng(seed)
    scores, stay = 3 * rng.normal(size=(5, 6)), rng.uniform(0.2, 0.8, 6)
    total, words, states = best_by_enumeration(grammar, sentences(grammar, 5), scores, stay)
    path = grammar.decode(scores, stay=stay)
    assert path.log_likelihood == pytest.approx(total)
    assert path.words == words
    assert path.states.tolist() == states.tolist()
    for word, (start, stop) in zip(path.words, path.bounds, strict=True):
        assert set(path.states[start:stop]) == set(grammar.word_states[word])


def test_alignment_is_the_best_path_of_its_transcript():
    grammar, stay = Grammar(["a b", "a b"], 2), np.full(4, 0.5)
    scores = np.random.default_rng(0).normal(size=(9, 4))
    total, _, states = best_by_enumeration(grammar, [["b", "b"]], scores, stay)
    path = grammar.align(scores, "b b")
    assert path.log_likelihood == pytest.approx(total)
    assert (path.words, path.states.tolist()) == (["b", "b"], states.tolist())


def peak_bytes(function, *arguments):
    tracemalloc.start()
    function(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("one_slot", [True, False])
def test_a_grammar_grows_linearly_with_its_words(one_slot):
    def decode(n_words):
        words = [f"w{i}" for i in range(n_words)]
        slots, optional = ([words], ()) if one_slot else (words, range(1, n_words))
        Grammar(slots, 1, optional=optional, repeat=True).decode(np.zeros((5, n_words)))

    decode(2)
    assert peak_bytes(decode, 1000) < 20 * peak_bytes(decode, 100)


def test_grid_has_the_published_sizes():
    grammar = grid_grammar()
    assert [len(slot) for slot in grammar.slots] == [4, 4, 4, 25, 10, 4]
    assert (grammar.n_states, len(grammar.keywords)) == (250, 35)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: g.align(np.zeros((9, 4)), "a w"), "'w' is not in the grammar"),
        (lambda g: g.align(np.zeros((9, 4)), ""), "empty"),
        (lambda g: g.decode(np.zeros((3, 4))), "3 frames, too short"),
        (lambda g: g.decode(np.zeros((9, 5))), "4 states"),
        (lambda g: g.decode(np.full((9, 4), np.nan)), "NaN"),
        (lambda g: g.decode(np.full((9, 4), -np.inf)), "ruled out"),
        (lambda g: g.decode(np.zeros((9, 4)), stay=1), "between 0 and 1"),
        (lambda g: Grammar("a b"), "list of slots"),
        (lambda g: Grammar(["a"], optional=[0]), "at least one slot"),
        (lambda g: Grammar(["a b"], {"a": 2}), "'b'"),
        (lambda g: Grammar(["a"], 10_000_000), "from 1 to 10,000"),
        (lambda g: Grammar([list(map(str, range(9000)))], 9000), "GiB"),
        (lambda g: Grammar(["a"], keywords="z"), "'z'"),
        (lambda g: Transcript("a b", [[0.0, 0.3], [0.3, 0.5]]), "whole frames"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(Grammar(["a", "b"], 2))


def test_keyword_counts():
    grammar = Grammar(["go one two"], keywords="one two", repeat=True)
    spoken = ["go one two", "one two", "one two", "one", "one what"]
    heard = ["one two", "two", "one one two", "two two two", "one go"]
    assert keyword_counts(spoken, heard, grammar).tolist() == [
        [2, 2],
        [1, 2],
        [1, 2],
        [0, 1],
        [1, 2],
    ]
    assert keyword_accuracy(spoken, heard, grammar) == 5 / 9
    with pytest.raises(ValueError, match="no keyword"):
        keyword_accuracy(["go"], ["go"], grammar)
