import numpy as np
import pytest
from scipy import signal
from whistles import RATE, hum, small_word_model, soundfile, speak, write_task

import skprim
from skprim.recognition._hybrid import scorer

SENTENCES = [["up", "low"], ["down", "high"], ["down", "low"]]


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """The training clips are of 8 kHz, and trimmed tight."""
    return write_task(tmp_path_factory.mktemp("words"), margin=0, step=2)


@pytest.fixture(scope="module")
def model(task):
    small_word_model(task, noise=task / "noise", n_jobs=1).save(task / "words.skprim")
    return skprim.load_model(task / "words.skprim")


@pytest.fixture
def session(tmp_path):
    """Three sentences in a hum, one with a pause between its words, and the words' times."""
    rng, parts, times = np.random.default_rng(1), [], []
    for words in (SENTENCES[0], SENTENCES[1][:1], SENTENCES[1][1:], SENTENCES[2]):
        audio, edges = speak(words, rng, margin=1.5 if len(words) > 1 else 0.25)
        times += (np.c_[edges[:-1], edges[1:]] + sum(map(len, parts)) / RATE).tolist()
        parts.append(audio)
    audio = np.concatenate(parts)
    soundfile.write(tmp_path / "take.wav", audio + 0.3 * hum(len(audio), 1900), RATE)
    return tmp_path / "take.wav", np.array(times)


def test_every_sentence_of_a_recording_is_found_and_timed(model, session):
    rows = model.predict(session[0])["take"]
    assert [row.label for row in rows] == np.ravel(SENTENCES).tolist()
    np.testing.assert_allclose([row[:2] for row in rows], session[1], atol=0.06)


def test_blocks_and_the_sample_rate_change_no_word(model, session, monkeypatch):
    monkeypatch.setattr(scorer, "_BLOCK", 130)
    audio = signal.resample_poly(soundfile.read(session[0])[0], 3, 1)
    soundfile.write(session[0], np.c_[audio, audio], 3 * RATE)
    assert [row.label for row in model.predict(session[0])["take"]] == np.ravel(SENTENCES).tolist()


def test_a_transcript_is_aligned_whatever_its_case_and_stops(model, session):
    session[0].with_suffix(".txt").write_text("Up low.\nDOWN, high! down low")
    rows = model.align(session[0])["take"]
    assert [row.label for row in rows] == np.ravel(SENTENCES).tolist()
    np.testing.assert_allclose([row[:2] for row in rows], session[1], atol=0.06)
    session[0].with_suffix(".txt").write_text("up zebra")
    with pytest.raises(ValueError, match=r"take\.wav: The word 'zebra' is not in the grammar"):
        model.align(session[0])


def test_noise_and_silence_have_no_words(model, tmp_path):
    hiss = np.random.default_rng(0).normal(0, 0.1, 3 * RATE)
    sounds = {"hiss": hiss, "hum": hum(RATE, 1900), "zeros": 0 * hiss, "click": hiss[:100]}
    for name, audio in sounds.items():
        soundfile.write(tmp_path / f"{name}.wav", audio, RATE)
    assert model.predict(tmp_path) == {name: [] for name in sounds}


def test_training_refuses_what_it_cannot_use(task):
    with pytest.raises(ValueError, match="does not take time_axis"):
        skprim.train_model("words", task / "train", time_axis=0)
    with pytest.raises(ValueError, match="train/u0: The word 'up' is not in the grammar"):
        skprim.train_model("words", task / "train")
