"""Files of each version of the model format still open and work. They are never written again.

They are tiny models of the simulated recordings of the tests beside this one.
"""

from pathlib import Path

import numpy as np
import pytest
import soundfile
import whistles

import skprim

STORED = Path(__file__).with_name("stored")
RNG = np.random.default_rng(5)


def labels(name, path):
    return [row.label for row in skprim.load_model(STORED / name).predict(path)[path.stem]]


def test_phones_of_audio(tmp_path):
    pitch = np.repeat([0, 400, 1100, 2600, 400, 0], 1200)
    tones = 0.3 * np.sin(2 * np.pi * pitch * np.arange(len(pitch)) / 8000)
    soundfile.write(tmp_path / "a.wav", tones + RNG.normal(0, 1e-3, len(pitch)), 8000)
    assert labels("phones-audio-1.skprim", tmp_path / "a.wav") == list("aisa")


def test_phones_of_trajectories(tmp_path):
    x = np.eye(4)[np.repeat([3, 0, 1, 2, 3, 1, 0, 3], 38), :3]
    table = np.c_[np.arange(len(x)) / 250, x + RNG.normal(0, 0.05, x.shape)]
    np.savetxt(tmp_path / "a.csv", table, delimiter=",", header="time,x,y,z", comments="")
    assert labels("phones-trajectories-1.skprim", tmp_path / "a.csv") == list("aisia")


def test_words(tmp_path):
    soundfile.write(tmp_path / "a.wav", whistles.speak(["down", "high"], RNG)[0], whistles.RATE)
    assert labels("words-1.skprim", tmp_path / "a.wav") == ["down", "high"]


@pytest.mark.parametrize("word", ["up", "down"])
def test_clips(tmp_path, word):
    soundfile.write(tmp_path / "a.wav", whistles.speak([word], RNG, 0)[0], whistles.RATE)
    assert labels("clips-1.skprim", tmp_path / "a.wav") == [word]


def test_denoiser(tmp_path):
    clean = whistles.speak(["up", "low"], RNG)[0]
    noise = whistles.hum(len(clean))
    soundfile.write(tmp_path / "a.wav", clean + noise, whistles.RATE)
    model = skprim.load_model(STORED / "denoiser-1.skprim")
    cleaned = soundfile.read(model.denoise(tmp_path / "a.wav", tmp_path / "out")["a"])[0]
    assert np.sum((cleaned - clean) ** 2) < 0.1 * np.sum(clean**2) < np.sum(noise**2)
