import itertools
import tracemalloc

import joblib
import numpy as np
import pytest

from skprim.recognition import Grammar, grid_grammar
from skprim.recognition._decoding import search as search_module
from skprim.recognition._decoding.graph import bigram_graph, transcript_graph
from skprim.recognition._decoding.search import search

STATES = {"a": [0], "b": [1, 2], "c": [3], None: [4]}
N_FRAMES = 5
RUNS = [run for n in range(1, N_FRAMES + 1) for run in itertools.product(STATES, repeat=n)]


def random_scores(seed):
    rng = np.random.default_rng(seed)
    return 3 * rng.normal(size=(N_FRAMES, 5)), rng.uniform(0.2, 0.8, 5)


def assert_is_best(path, weigh, scores, stay):
    """Try every run of words and pauses that `weigh` allows, at every timing."""
    best = (-np.inf,)
    for run in RUNS:
        chain = [state for word in run for state in STATES[word]]
        if len(chain) <= N_FRAMES and (weight := weigh(run)) > -np.inf:
            for cuts in itertools.combinations(range(1, N_FRAMES), len(chain) - 1):
                durations = np.diff([0, *cuts, N_FRAMES])
                states = np.repeat(chain, durations)
                total = weight + scores[np.arange(N_FRAMES), states].sum()
                total += np.sum((durations - 1) * np.log(stay[chain]) + np.log1p(-stay[chain]))
                best = max(best, (total, states.tolist(), run), key=lambda each: each[0])
    assert (path.log_likelihood, path.states.tolist()) == (pytest.approx(best[0]), best[1])
    in_words = [frame for start, stop in path.bounds for frame in range(start, stop)]
    assert in_words == np.flatnonzero(path.states != 4).tolist()
    return [word for word in best[2] if word]


def spelled(run):
    return "".join(word or "_" for word in run)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("many", [False, True])
@pytest.mark.parametrize("repeat", [False, True])
def test_pauses_sentences_and_penalties(seed, many, repeat):
    grammar = Grammar(["a b", "c"], {"a": 1, "b": 2, "c": 1}, optional=[1], repeat=repeat)
    once = {"a", "b", "ac", "bc", "a_c", "b_c"}

    def sentence(text):
        """The least penalty for pauses with which `text` is one sentence."""
        cuts = range(1, len(text)) if repeat else ()
        fits = text in once or any(
            text[:i] in once and sentence(text[i:].removeprefix("_")) < np.inf for i in cuts
        )
        return 0.7 * text.count("_") if fits else np.inf

    def cost(text, may_speak=True):
        text = text.removeprefix("_")
        cuts = range(1, len(text) + 1) if may_speak else ()
        ways = [1.5 + sentence(text[:i]) + cost(text[i:], many) for i in cuts]
        return min(ways, default=np.inf) if text else 0

    scores, stay = random_scores(seed)
    penalties = {"sentence_penalty": 1.5, "word_penalty": 0.4, "pause_penalty": 0.7}
    path = grammar.decode(scores, stay=stay, pauses=True, many=many, **penalties)
    assert path.words == assert_is_best(
        path, lambda run: -cost(spelled(run)) - 0.4 * sum(map(bool, run)), scores, stay
    )


@pytest.mark.parametrize("seed", range(4))
def test_bigram(seed):
    scores, stay = random_scores(seed)
    weights, index = 2 * np.random.default_rng(seed).normal(size=(4, 4)), list(STATES).index

    def weigh(run):
        pairs = itertools.pairwise(map(index, run))
        return weights[:, index(run[0])].max() + sum(weights[pair] for pair in pairs)

    path = search(bigram_graph(list(STATES.items()), weights), scores, stay)
    assert path.words == assert_is_best(path, weigh, scores, stay)


@pytest.mark.parametrize("seed", range(4))
def test_alignment_chooses_pronunciations_and_pauses(seed):
    scores, stay = random_scores(seed)
    parts = itertools.product(["", "_"], "ab", ["", "_"], "c", ["", "_"])
    allowed = {"".join(part): -0.7 * len(part[2]) for part in parts}
    graph = transcript_graph([("x", [[0], [1, 2]]), ("y", [[3]])], [4], 0.7)
    path = search(graph, scores, stay)
    assert_is_best(path, lambda run: allowed.get(spelled(run), -np.inf), scores, stay)
    assert path.words == ["x", "y"]


def test_noise_alone_has_no_words_however_short():
    path = grid_grammar().decode(np.zeros((3, 251)), pauses=True)
    assert (path.words, path.bounds.shape, path.states.tolist()) == ([], (0, 2), [250] * 3)


def long_recording(n_words):
    rng, grammar = np.random.default_rng(0), Grammar(["a b c d"], 2, repeat=True)
    words = rng.choice(list("abcd"), n_words).tolist()
    states = [s for word in words for s in [*grammar.word_states[word], *[8] * rng.integers(2)]]
    states = np.repeat(states, rng.integers(2, 8, len(states)))
    return grammar, words, 4 * np.eye(9)[states] + rng.normal(size=(len(states), 9))


def test_a_band_and_blocks_give_the_exact_alignment(monkeypatch):
    grammar, words, scores = long_recording(600)
    exact = grammar.align(scores, words, pauses=True)
    monkeypatch.setattr(search_module, "_BAND", 256)
    banded = grammar.align(iter(np.array_split(scores, 7)), words, pauses=True)
    assert banded.bounds.tolist() == exact.bounds.tolist()
    assert banded.log_likelihood == pytest.approx(exact.log_likelihood)
    with pytest.raises(ValueError, match="too long for the recording"):
        grammar.align(iter([scores[:500]]), words, pauses=True)


def test_aligning_takes_memory_linear_in_the_length():
    def peak(n_words):
        grammar, words, scores = long_recording(n_words)
        tracemalloc.start()
        assert grammar.align(iter([scores]), words, pauses=True).words == words
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(4500) < 3.5 * peak(1500)


def test_a_grammar_is_rebuilt_from_its_arguments_and_unchanged_by_use():
    grammar = Grammar(["a b", "c"], {"a": 1, "b": 2, "c": 3}, keywords="b", optional=[0])
    before = joblib.hash(grammar)
    assert Grammar(**grammar.arguments()).word_states == grammar.word_states
    assert Grammar(**grammar.arguments()).arguments() == grammar.arguments()
    grammar.decode(np.zeros((9, 6)))
    assert joblib.hash(grammar) == before
