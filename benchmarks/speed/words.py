"""Timings of word recognition, on GRID speech."""

import numpy as np

from benchmarks.harness import Row, timed
from skprim.datasets import load_noise, load_word_corpus
from skprim.features.audio import FRAME_RATE
from skprim.recipes.words import baseline_recognizer, best_recognizer, paper_recognizer
from skprim.recognition import grid_grammar


def viterbi(setting):
    grammar, n_utterances = grid_grammar(), 20 if setting.quick else 1000
    scores = np.random.default_rng(0).normal(size=(150, grammar.n_states))
    grammar.decode(scores)
    seconds, _ = timed(lambda: [grammar.decode(scores) for _ in range(n_utterances)])
    yield Row("Viterbi", f"{n_utterances} utterances of 150 frames, 250 states", seconds)


def recognizers(setting):
    folder, n_jobs = setting.data / "grid-s1", setting.threads
    test = load_word_corpus(folder / "dev", n_jobs=n_jobs)
    seconds, train = timed(lambda: load_word_corpus(folder / "train", n_jobs=n_jobs))
    yield Row("load_word_corpus", f"{len(train)} FLAC files of 3 s", seconds)
    best = best_recognizer(noise=load_noise(setting.data / "noise" / "train"), n_jobs=n_jobs)
    if setting.quick:
        test = test.take(range(20))
        best.set_params(n_copies=1, n_factorized_copies=1)
    speech = test.X.durations.sum() / FRAME_RATE
    models = {"HMM": baseline_recognizer(), "paper": paper_recognizer(n_jobs=n_jobs), "best": best}
    for name, model in models.items():
        seconds, _ = timed(lambda model=model: model.fit(train.X, train.y))
        yield Row(f"words, {name}: fit", f"{len(train)} GRID utterances", seconds)
        seconds, _ = timed(lambda model=model: model.predict(test.X))
        note = f"{speech / seconds:.0f}x real time"
        yield Row(f"words, {name}: predict", f"{len(test)} clean utterances", seconds, note=note)


CASES = [viterbi, recognizers]
