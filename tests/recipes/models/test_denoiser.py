import numpy as np
import pytest
from scipy import signal
from whistles import RATE, hum, small_denoiser, soundfile, speak, write_task

import skprim
from skprim.recognition import _denoising

VOICE = speak(["down", "high"], np.random.default_rng(1), margin=1.5)[0]
NOISE = 0.3 * hum(len(VOICE), 1900) + np.random.default_rng(2).normal(0, 0.03, len(VOICE))


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    root = write_task(tmp_path_factory.mktemp("denoiser"), margin=0)
    for labels in root.glob("*/*.align"):
        labels.unlink()
    hiss = np.random.default_rng(3).normal(0, 0.03, RATE)
    soundfile.write(root / "noise" / "hum.flac", 0.3 * hum(RATE, 1800) + hiss, RATE)
    return root


@pytest.fixture(scope="module")
def model(task):
    small_denoiser(task, noise=task / "noise").save(task / "denoiser.skprim")
    return skprim.load_model(task / "denoiser.skprim")


@pytest.fixture
def clean(model, tmp_path):
    def clean(audio, rate=RATE):
        soundfile.write(tmp_path / "take.wav", audio, rate, "FLOAT")
        result, found = soundfile.read(
            model.denoise(tmp_path / "take.wav", tmp_path / "out")["take"]
        )
        assert (result.shape, found) == (audio.shape, rate)
        return result

    return clean


def ratio(estimate, truth):
    return 10 * np.log10(np.sum(truth**2) / np.sum((estimate - truth) ** 2))


def test_noise_goes_and_clean_speech_stays(clean):
    assert ratio(VOICE + NOISE, VOICE) < 1
    assert ratio(clean(VOICE + NOISE), VOICE) > 12
    assert ratio(clean(VOICE), VOICE) > 15


def test_the_rate_length_and_channels_are_kept(clean):
    voice, noise = (signal.resample_poly(each, 441, 160)[:-7] for each in (VOICE, NOISE))
    left, right = clean(np.outer(voice + noise, [1, -0.5]), 44100).T
    np.testing.assert_allclose(right, -0.5 * left, atol=1e-6)
    assert ratio(left, voice) > 12


def test_neither_the_level_nor_the_blocks_matter(clean, monkeypatch):
    audio = np.tile(VOICE + NOISE, 4)
    expected = clean(audio)
    monkeypatch.setattr(_denoising, "_BLOCK", 50)
    assert ratio(clean(audio / 1024) * 1024, expected) > 40


def test_missing_samples_stay_missing_and_do_not_spread(clean):
    audio = VOICE + NOISE
    audio[26000:26050] = np.nan
    np.testing.assert_array_equal(np.isnan(clean(audio)), np.isnan(audio))


@pytest.mark.parametrize("audio", [NOISE, 0 * NOISE, NOISE[:20]])
def test_a_recording_without_speech_is_reported(clean, audio):
    with pytest.warns(UserWarning, match=r"take\.wav holds no speech"):
        assert np.abs(clean(audio)).max() < 0.01


def test_too_narrow_a_band_and_silent_training_are_refused(clean, tmp_path):
    with pytest.raises(ValueError, match=r"take\.wav: .* 8000 Hz has too narrow a band"):
        clean(0 * VOICE, 8000)
    with pytest.raises(ValueError, match="recordings are silent"):
        skprim.train_model("denoiser", tmp_path)
