import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skprim.datasets import make_articulatory_corpus, make_planted_sequences


@pytest.fixture(scope="module")
def corpus():
    return make_articulatory_corpus(80, random_state=0)


def middles(corpus, phone, X):
    return X.frames[X.flat_bounds[corpus.y == phone].sum(axis=1) // 2]


def channel(corpus, phone, name):
    return middles(corpus, phone, corpus.segments())[:, corpus.channels.index(name)]


def test_corpus_has_the_shape_of_mocha(corpus):
    assert (corpus.rate, len(corpus.channels), len(set(corpus.y))) == (500, 14, 40)
    assert [len(x[::5]) for x in corpus.trajectories] == [len(x) for x in corpus.mfcc]
    assert_array_equal(corpus.segments().bounds, 5 * corpus.mfcc_segments().bounds)
    assert corpus.report.startswith("simulated")


@pytest.mark.parametrize(
    ("name", "high", "low"),
    [("ll_y", "p", "t"), ("tt_y", "t", "k"), ("td_y", "k", "t"), ("v_y", "d", "n")],
)
def test_articulators_do_what_the_phones_require(corpus, name, high, low):
    assert np.median(channel(corpus, high, name)) > np.quantile(channel(corpus, low, name), 0.9)


def test_short_vowels_are_reduced(corpus):
    durations = corpus.segments().durations[corpus.y == "a"]
    assert np.corrcoef(durations, channel(corpus, "a", "li_y"))[0, 1] < -0.3


def test_voicing_shows_in_the_cepstra(corpus):
    s, z = (middles(corpus, phone, corpus.mfcc_segments())[:, 1] for phone in "sz")
    assert np.median(z) > np.quantile(s, 0.9)


def test_dropouts_hide_parts_of_the_same_speech(corpus):
    gappy = make_articulatory_corpus(80, dropout=0.1, random_state=0).segments().frames
    seen = ~np.isnan(gappy)
    assert seen.mean() == pytest.approx(0.9, abs=0.01)
    assert_array_equal(gappy[seen], corpus.segments().frames[seen])


@pytest.mark.parametrize(("anchor", "lag"), [("onset", 0), ("center", 5)])
def test_planted_sequences_follow_the_model(anchor, lag):
    X, atoms, activations = make_planted_sequences(3, 60, anchor=anchor, random_state=0)
    expected = np.zeros((3, 70, 8))
    for sequence, frame, atom in np.argwhere(activations):
        expected[sequence, frame : frame + 10] += activations[sequence, frame, atom] * atoms[atom]
    assert_allclose(X, expected[:, lag : lag + 60], atol=1e-12)
    assert_allclose(np.linalg.norm(atoms, axis=(1, 2)), 1)


def test_planted_noise_and_gaps():
    clean = make_planted_sequences(density=0.5, random_state=0)[0]
    X = make_planted_sequences(density=0.5, noise=0.05, missing=0.2, random_state=0)[0]
    assert np.isnan(X).mean() == pytest.approx(0.2, abs=0.02)
    assert np.nanstd(X - clean) == pytest.approx(0.05 * np.sqrt(np.mean(clean**2)), rel=0.1)
    assert np.nanmin(X) >= 0
