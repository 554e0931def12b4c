import numpy as np
import pytest

from skprim.features import add_noise

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("snr", [-6, 0, 15])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_the_ratio_holds_over_the_interval(snr, scale):
    speech = np.pad(scale * RNG.normal(size=300), 200).astype("f4")
    clips = [RNG.normal(size=90), 100 * RNG.normal(size=2000), RNG.normal(size=700)]
    mixture = add_noise(speech, clips, snr, interval=(200, 500), random_state=0)
    noise = (mixture - speech).astype(float)
    ratio = np.sum(speech.astype(float) ** 2) / np.sum(noise[200:500] ** 2)
    assert 10 * np.log10(ratio) == pytest.approx(snr, abs=1e-3)
    assert mixture.dtype == np.float32 and noise[:200].all()


def test_powers_add_in_a_spectrogram_and_two_clips_are_equally_loud():
    speech = np.tile([4.0, 0, 0], (5, 1))
    speech[2] = np.nan
    mixture = add_noise(speech, [np.array([[7.0, 0, 0]]), np.array([[0, 0.1, 0]] * 9)], 0)
    np.testing.assert_allclose(mixture[[0, 1, 3, 4]] ** 2, [[24, 8, 0]] * 4)
    assert np.isnan(mixture[2]).all()


def test_the_seed_chooses_the_noise():
    speech, clips = np.ones(50), [RNG.normal(size=500)]
    first, again, other = (add_noise(speech, clips, 0, random_state=seed) for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("clips", [[], [np.ones((9, 2))], [np.ones(0)], np.ones(9)])
def test_clips_must_be_like_the_speech(clips):
    with pytest.raises(ValueError, match="clips must be"):
        add_noise(np.ones(9), clips, 0)
