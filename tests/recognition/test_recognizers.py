import copy
import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from skprim import Segments, SequenceKFold
from skprim.datasets import make_word_corpus, simulated_grammar
from skprim.decomposition import ClassDictionary, context_atoms
from skprim.recipes.words import baseline_recognizer
from skprim.recognition import (
    GaussianHMMRecognizer,
    Grammar,
    HybridRecognizer,
    OLSLabelLearner,
    SparseRecognizer,
    SpeechSeparator,
    Transcript,
)
from skprim.recognition._sparse import split_by_words

GRAMMAR = simulated_grammar()


def separator(n_jobs=1):
    return SpeechSeparator(
        ClassDictionary(11), n_noise_atoms=40, n_noise_lags=11, context=100, tol=1e-2, n_jobs=n_jobs
    )


MODELS = {
    "hmm": baseline_recognizer(GRAMMAR),
    "sparse": SparseRecognizer(GRAMMAR, separator=separator()),
    "hybrid": HybridRecognizer(
        GRAMMAR,
        separator=separator(),
        n_copies=12,
        n_factorized_copies=1,
        hidden_layer_sizes=(64,),
        random_state=0,
    ),
}


@pytest.fixture(scope="module")
def train():
    return make_word_corpus(60, random_state=0)


@pytest.fixture(scope="module")
def clean():
    return make_word_corpus(20, random_state=1)


@pytest.fixture(scope="module")
def noisy():
    return make_word_corpus(20, snr=0, random_state=1)


@pytest.fixture(scope="module")
def fitted(train):
    return {name: clone(model).fit(train.X, train.y) for name, model in MODELS.items()}


def spans(X):
    return [X.frames[start:stop] for start, stop in X.flat_bounds]


def with_dropouts(X):
    rng, frames = np.random.default_rng(0), X.frames.copy()
    frames[rng.random(frames.shape) < 0.05] = np.nan
    frames[rng.random(len(frames)) < 0.03] = np.nan
    frames[: X.offsets[1], 7] = np.nan
    return X.with_frames(frames)


def test_hmm_scores_are_gaussian_densities_of_the_observed_values():
    rng = np.random.default_rng(0)
    X = [100 + rng.normal(size=(20, 3)) for _ in range(4)]
    hmm = GaussianHMMRecognizer(Grammar(["a b"], 2)).fit(X, ["a", "b", "a", "b"])
    X[0][3, 1] = X[0][5] = np.nan
    densities = stats.norm.logpdf(X[0][:, None], hmm.means_, np.sqrt(hmm.variances_))
    np.testing.assert_allclose(hmm.log_likelihoods(X)[0], np.nansum(densities, axis=2), atol=1e-9)


@pytest.mark.parametrize("timed", [True, False])
def test_alignment_finds_the_word_times(train, clean, timed):
    y = train.y if timed else [" ".join(words) for words in train.y]
    pipeline = baseline_recognizer(GRAMMAR).fit(train.X, y)
    paths = pipeline[-1].align(pipeline[0].transform(clean.X), [list(w) for w in clean.y])
    errors = [path.bounds - words.bounds for path, words in zip(paths, clean.y, strict=True)]
    assert np.abs(errors).mean() < (1.5 if timed else 3)


def test_word_times_may_be_shorter_than_their_states():
    x, words = np.linspace([0], [1], 20), Transcript("a b", [[0, 1], [1, 20]])
    hmm = GaussianHMMRecognizer(Grammar(["a", "b"], 4)).fit([x] * 3, [words] * 3)
    assert set(hmm.decode([x])[0].states) == set(range(8))


def test_noise_atoms_help_in_noise(fitted, clean, noisy):
    assert min(model.score(clean.X, clean.y) for model in fitted.values()) >= 0.85
    scores = {name: model.score(noisy.X, noisy.y) for name, model in fitted.items()}
    assert scores["hmm"] + 0.15 < min(scores["sparse"], scores["hybrid"])


@pytest.mark.parametrize("name", MODELS)
def test_dropouts_in_training_and_testing(name, train, clean):
    model = clone(MODELS[name]).fit(with_dropouts(train.X), train.y)
    assert model.score(with_dropouts(clean.X), clean.y) >= 0.8


@pytest.mark.parametrize("name", MODELS)
def test_predictions_ignore_batch_level_and_pickling(name, fitted, noisy):
    model, X = fitted[name], noisy.X[:6]
    expected = model.predict(X)
    assert [model.predict(X[i])[0] for i in range(6)] == expected
    for gain in (2.0**-66, 2.0**66):
        assert model.predict(X.with_frames(X.frames * gain)) == expected
    assert pickle.loads(pickle.dumps(model)).predict(X) == expected


@pytest.mark.parametrize("name", MODELS)
def test_no_context_and_silence(name, fitted, clean):
    assert fitted[name].score(spans(clean.X), clean.y) >= 0.85
    silence, hiss = np.zeros((50, 40), "f4"), np.random.default_rng(0).uniform(1, 2, (200, 40))
    assert fitted[name].predict([silence, hiss]) == [[], []]
    assert len(fitted[name].predict(Segments([silence], [[[1, 49]]]))[0]) == 4


def with_pause(corpus, margin):
    """Return the sentences with half a second of faint noise after their second words."""
    recordings, y = [], []
    for x, words in zip(corpus.X.sequences, corpus.y, strict=True):
        x = np.insert(x, np.full(50, words.bounds[1, 1]), x[:50], axis=0)
        recordings.append(x[100 - margin : len(x) - 100 + margin])
        y.append(Transcript(words, words.bounds + np.c_[[0, 0, 50, 50]] - 100 + margin))
    return recordings, y


@pytest.mark.parametrize("name", MODELS)
def test_padding_and_pauses_cost_nothing(name, fitted, clean):
    model, (X, y) = fitted[name], with_pause(clean, 100)
    assert model.score(X, y) >= model.score(clean.X, clean.y) - 0.05
    paths = model[1].align(model[0].transform(X), y) if name == "hmm" else model.align(X, y)
    assert np.abs([path.bounds - w.bounds for path, w in zip(paths, y, strict=True)]).mean() < 3


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("name", ["hmm", "sparse"])
def test_training_leaves_padding_and_pauses_out(name, timed, train, clean):
    X, y = with_pause(train, 60)
    model = clone(MODELS[name]).fit(X, y if timed else list(map(list, y)))
    counts = (model[1] if name == "hmm" else model.aligner_).state_counts_
    assert counts.sum() == pytest.approx(train.X.durations.sum(), rel=0 if timed else 0.2)
    assert model.score(clean.X, clean.y) >= (0.85 if timed else 0.75)


@pytest.mark.parametrize("name", MODELS)
def test_errors_name_the_utterance(name, fitted, train):
    with pytest.raises(ValueError, match="Utterance 1: The speech lasts 9 frames, too short"):
        fitted[name].predict([np.ones((50, 40)), np.ones((9, 40))])
    with pytest.raises(ValueError, match="Utterance 59: The word 'zebra' is not in the grammar"):
        clone(MODELS[name]).fit(train.X, [*train.y[:-1], "kam zebra"])
    with pytest.raises(ValueError, match="60 transcripts"):
        clone(MODELS[name]).fit(train.X, train.y[:-1])
    with pytest.raises(ValueError, match="26 features"):
        fitted[name].predict([np.ones((50, 26))])
    with pytest.raises(NotFittedError):
        clone(MODELS[name]).predict(train.X)


@pytest.mark.parametrize("name", MODELS)
def test_a_word_without_training_data_is_reported_and_never_predicted(name, train, clean):
    subset = train.take([i for i, words in enumerate(train.y) if "mis" not in words][:25])
    with pytest.warns(UserWarning, match="never recognised: .*mis"):
        model = clone(MODELS[name]).fit(subset.X, subset.y)
    assert not any("mis" in words for words in model.predict(clean.X))


def test_with_labeler_equals_a_new_fit(fitted, train, noisy):
    direct = clone(MODELS["sparse"]).set_params(labeler=OLSLabelLearner()).fit(train.X, train.y)
    swapped = fitted["sparse"].with_labeler(OLSLabelLearner())
    np.testing.assert_array_equal(swapped.labeler_.components_, direct.labeler_.components_)
    paths = swapped.decode_activations(swapped.separator_.transform(noisy.X))
    assert [path.words for path in paths] == direct.predict(noisy.X)
    assert fitted["sparse"].labeler is None


def test_grid_search_tunes_a_recogniser(train):
    search = GridSearchCV(
        MODELS["sparse"], {"floor": [0.999, 1e-3]}, cv=SequenceKFold(2), refit=False
    )
    assert search.fit(train.X, train.y).best_params_ == {"floor": 1e-3}


def test_both_parts_hold_every_word():
    y = [f"{'ab'[i % 2]} {i % 50}" for i in range(500)]
    assert [len(part) for part in split_by_words(y, 0.6)] == [300, 200]
    first, second = split_by_words([*y, "a rare"], 0.6)
    assert np.intersect1d(first, second).tolist() == [500]


def test_separation_recovers_the_speech(fitted, clean, noisy):
    speech, noise = map(np.concatenate, fitted["sparse"].separator_.separate(noisy.X))
    mixture, truth = np.concatenate(spans(noisy.X)), np.concatenate(spans(clean.X))
    np.testing.assert_allclose(speech + noise, mixture, rtol=1e-5)
    assert np.sum((speech - truth) ** 2) < 0.5 * np.sum((mixture - truth) ** 2)


def test_another_utterance_is_not_noise_context(fitted, clean):
    (speech,), model = spans(clean.X[:1]), fitted["sparse"].separator_
    twice = Segments([np.vstack([speech, speech])], [np.array([[0, 1], [1, 2]]) * len(speech)])
    for activations in model.transform(twice):
        np.testing.assert_array_equal(activations, model.transform([speech])[0])


def joined(corpus, size):
    """Return the same sentences, `size` to a recording and a fifth of a second apart."""
    cuts = [x[80:-100] for x in corpus.X.sequences]
    recordings, intervals = [], []
    for first in range(0, len(cuts), size):
        ends = np.cumsum([len(x) for x in cuts[first : first + size]])
        recordings.append(np.vstack(cuts[first : first + size]))
        intervals.append(np.column_stack([np.r_[0, ends[:-1]] + 20, ends]))
    return Segments(recordings, intervals)


@pytest.mark.parametrize("name", ["sparse", "hybrid"])
def test_a_subset_of_a_recordings_sentences_keeps_its_scores(name, fitted, noisy):
    model, X = fitted[name], joined(noisy, 3)[:3]
    np.testing.assert_array_equal(model.log_likelihoods(X[1])[0], model.log_likelihoods(X)[1])


def test_training_takes_no_noise_atoms_from_the_sentences_that_give_speech_atoms(
    train, monkeypatch
):
    contexts = []

    def spy(stretches, *sizes):
        contexts.extend(stretches)
        return context_atoms(stretches, *sizes)

    monkeypatch.setattr("skprim.recognition._speech_atoms.context_atoms", spy)
    clone(MODELS["sparse"]).fit(joined(train, 6), [list(words) for words in train.y])
    assert max(map(len, contexts)) == 20


def test_noise_clips_are_trained_on_and_checked(fitted, train, clean):
    whistle = np.full((300, 40), 1e-3, "f4")
    whistle[:, 10:14] = 1
    model = clone(MODELS["hybrid"]).set_params(noise=[whistle, 0 * whistle], weights=(0, 0, 1))
    X = clean.X.with_frames(np.hypot(clean.X.frames, 2 * whistle[0]))
    models = clone(model).fit(train.X, train.y), copy.copy(fitted["hybrid"])
    paths = [each.set_params(weights=(0, 0, 1)).align(X[:6], clean.y[:6]) for each in models]
    losses = [-sum(path.log_likelihood for path in each) for each in paths]
    assert losses[0] < losses[1]
    for noise, message in [([0 * whistle], "silent"), ([whistle[:, :9]], "noise must be")]:
        with pytest.raises(ValueError, match=message):
            model.set_params(noise=noise).fit(train.X, train.y)


def test_weights_are_checked(fitted, clean):
    with pytest.raises(ValueError, match="three non-negative"):
        copy.copy(fitted["hybrid"]).set_params(weights=(1, 1)).predict(clean.X)
