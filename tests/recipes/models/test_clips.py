"""The model that gives a file one label, on simulated sounds and movements."""

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from skprim.recipes.models._clips import ClipModel
from skprim.recipes.models._clips.sounds import Sounds
from skprim.recipes.models._clips.spans import main_span
from skprim.recipes.models._file import read_model

GLIDES = {"up": (400, 1200), "down": (1200, 400), "arch": (500, 1500, 500)}
RNG = np.random.default_rng(0)


def whistle(pitches, rate=8000, voice=1.0):
    n = int(RNG.uniform(0.25, 0.35) * rate)
    pitch = voice * np.interp(np.linspace(0, 1, n), np.linspace(0, 1, len(pitches)), pitches)
    return 0.2 * np.sin(2 * np.pi * np.cumsum(pitch) / rate) + RNG.normal(0, 1e-3, n)


def write(path, x, rate=8000):
    path.parent.mkdir(exist_ok=True, parents=True)
    np.save(path, x) if x.ndim == 2 else soundfile.write(path.with_suffix(".wav"), x, rate)
    return path.with_suffix(".npy" if x.ndim == 2 else ".wav")


def trained(folder, make, classes, **options):
    for label, shape in classes.items():
        for i in range(4):
            write(folder / "train" / label / str(i), make(shape))
    ClipModel.train(folder / "train", n_jobs=1, **options).save(folder / "model")
    return read_model(folder / "model", {"clips": ClipModel})


def labels(model, path):
    return [row.label for row in model.predict(path)[path.stem]]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("clips"), whistle, GLIDES)


@pytest.mark.parametrize(
    ("rate", "voice", "gain"), [(8000, 1, 1), (44100, 1.2, 0.05), (8000, 0.85, 4)]
)
def test_other_voices_levels_and_rates(model, tmp_path, rate, voice, gain):
    for label, pitches in GLIDES.items():
        path = write(tmp_path / label, gain * whistle(pitches, rate, voice), rate)
        assert labels(model, path) == [label]


@pytest.mark.parametrize("level", [0, 1e-3, 2e-2])
def test_the_sound_is_found_in_noise(model, tmp_path, level):
    for label, pitches in GLIDES.items():
        x = np.pad(whistle(pitches), 8000)
        path = write(tmp_path / label, x + RNG.normal(0, level, len(x)))
        path.with_suffix(".txt").write_text(f"{label}\n")
        (row,) = model.predict(path)[label]
        assert row.label == label
        assert row[:2] == pytest.approx((1, len(x) / 8000 - 1), abs=0.05)
        assert model.align(path)[label] == [row]


@pytest.mark.parametrize("seconds", [0.02, 0.4, 0.8, 5])
def test_noise_hum_and_silence_get_no_label(model, tmp_path, seconds):
    white = RNG.normal(0, 0.01, int(8000 * seconds))
    hum = 0.1 * np.sin(np.arange(len(white)) * 2 * np.pi * 100 / 8000) + white / 10
    for x in (0 * white, white, white / 100, lfilter([1], [1, -0.95], white), hum):
        assert labels(model, write(tmp_path / "a", x)) == []


def test_steady_classes_keep_their_spectrum(tmp_path):
    tones = {"low": (500, 500), "middle": (600, 600), "high": (2000, 2000)}
    model = trained(tmp_path, whistle, tones)
    for label, pitches in tones.items():
        long = np.concatenate([whistle(pitches) for _ in range(5)])
        assert labels(model, write(tmp_path / label, long)) == [label]
    assert labels(model, write(tmp_path / "noise", RNG.normal(0, 0.01, 8000))) == []


def test_movements_are_found_in_rest(tmp_path):
    def gesture(cycles):
        phase = np.linspace(0, np.pi, RNG.integers(70, 90))[:, None]
        return 40 + 5 * np.sin(phase * cycles) + RNG.normal(0, 0.05, (len(phase), 2))

    shapes = {"loop": (1, 2), "eight": (2, 1), "wave": (1, 3)}
    model = trained(tmp_path, gesture, shapes, rate=200)
    rest = RNG.normal(40, 0.05, (200, 2))
    for label, cycles in shapes.items():
        x = np.vstack([rest, gesture(cycles), rest])
        x[230:234, 0] = np.nan
        (row,) = model.predict(write(tmp_path / label, x))[label]
        assert row.label == label
        assert row[:2] == pytest.approx((1, len(x) / 200 - 1), abs=0.06)
    assert labels(model, write(tmp_path / "rest", rest)) == []


def test_a_click_is_no_part_of_the_clip_and_a_second_word_is():
    strength = np.zeros(300)
    strength[5], strength[50:80], strength[90:95], strength[200:220] = 2, 1, 0.2, 1
    assert main_span(strength, 0.1) == slice(49, 221)
    assert main_span(strength[:150], 0.1) == slice(49, 96)


def test_features_ignore_the_level():
    bands, sounds = RNG.random((50, 30)), Sounds(4000)
    np.testing.assert_allclose(sounds.features(bands / 500), sounds.features(bands), atol=1e-9)


def test_faults_are_named(model, tmp_path):
    path = write(tmp_path / "up" / "a", whistle(GLIDES["up"]))
    with pytest.raises(ValueError, match="Every clip has the label 'up'"):
        ClipModel.train(tmp_path)
    path.with_suffix(".txt").write_text("sideways")
    with pytest.raises(ValueError, match="labels are arch, down, up"):
        model.align(path)
