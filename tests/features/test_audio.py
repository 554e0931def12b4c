import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from skprim import Segments
from skprim.features import CepstralTransformer
from skprim.features.audio import (
    apply_mel_mask,
    masked_blocks,
    mel_of_blocks,
    mel_spectrogram,
    mfcc,
)


def tone(hertz, rate, seconds=0.5):
    return np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44100])
def test_frames_keep_time_at_any_rate(rate):
    audio = np.zeros(20 * rate)
    audio[round(19.505 * rate)] = 1
    cepstra = mfcc(audio, rate)
    assert (cepstra.shape, cepstra.dtype) == ((2000, 13), np.float32)
    assert cepstra[:, 0].argmax() == 1950


@pytest.mark.parametrize("rate", [22050, 25000, 48000])
def test_bands_do_not_depend_on_the_rate(rate):
    expected = mel_spectrogram(tone(440, 16000) + tone(5000, 16000), 16000)
    found = mel_spectrogram(tone(440, rate) + tone(5000, rate), rate)
    np.testing.assert_allclose(found[2:-2], expected[2:-2], atol=0.01 * expected.max())


def test_a_rate_too_low_for_the_bands_is_refused():
    with pytest.raises(ValueError, match="sample rate of 8000 Hz"):
        mel_spectrogram(tone(440, 8000), 8000, max_frequency=8000)


@pytest.mark.parametrize("rate", [16000, 22050])
def test_masks_pick_bands_and_add_up(rate):
    low, high = tone(300, rate), tone(4000, rate)
    mask = np.tile(np.arange(40) < 15, (50, 1))
    parts = [apply_mel_mask(low + high, rate, each) for each in (mask, ~mask)]
    np.testing.assert_allclose(parts[0][500:-500], low[500:-500], atol=1e-3)
    np.testing.assert_allclose(sum(parts), low + high, atol=1e-4)


def test_a_missing_sample_spoils_only_its_frames():
    audio = tone(440, 16000)
    audio[4080] = np.nan
    assert np.flatnonzero(np.isnan(mel_spectrogram(audio, 16000)[:, 0])).tolist() == [24, 25, 26]
    assert np.isnan(apply_mel_mask(audio, 16000, np.ones((50, 40)))).sum() == 1


def test_cepstra_ignore_level_and_distant_context():
    x = np.random.default_rng(0).random((60, 12))
    louder = 1e6 * x
    louder[:10] *= 50
    first, second = (
        CepstralTransformer().fit_transform(Segments([x, louder], [[[20, 40]]] * 2)).sequences
    )
    np.testing.assert_allclose(first[20:40], second[20:40], atol=1e-9)


def test_cepstra_do_not_spread_gaps():
    x = np.random.default_rng(0).random((30, 12))
    x[10], x[:, 3], x[20, 5] = np.nan, np.nan, np.nan
    assert np.flatnonzero(np.isnan(CepstralTransformer().fit_transform(x)).any(axis=1)) == [10]


@pytest.mark.parametrize("rate", [16000, 44100])
def test_features_do_not_depend_on_blas_threads(rate):
    audio = np.random.default_rng(0).standard_normal(5 * rate)
    for length in range(rate, 5 * rate, rate):
        with threadpool_limits(1):
            expected = mel_spectrogram(audio[:length], rate)
        with threadpool_limits(2):
            np.testing.assert_array_equal(mel_spectrogram(audio[:length], rate), expected)


def test_narrower_audio_has_fewer_of_the_same_bands():
    wide = mel_spectrogram(tone(440, 16000) + tone(3000, 16000), 16000)
    narrow = mel_spectrogram(tone(440, 8000) + tone(3000, 8000), 8000)
    np.testing.assert_allclose(narrow[2:-2], wide[2:-2, :30], atol=0.02 * wide.max())
    with pytest.raises(ValueError, match="30 features"):
        CepstralTransformer().fit(wide).transform(narrow)


@pytest.mark.parametrize("rate", [16000, 22050])
def test_pieces_and_blocks_leave_no_seams(rate, monkeypatch):
    rng = np.random.default_rng(0)
    audio, mask = rng.standard_normal(rate + 7), rng.random((101, 40))
    bands, masked = mel_spectrogram(audio, rate), apply_mel_mask(audio, rate, mask)
    monkeypatch.setattr("skprim.features._spectra._PIECE", 1500)
    blocks = np.split(audio, [1, 900, 901, 7000])
    np.testing.assert_allclose(mel_of_blocks(blocks, rate, None, None), bands, rtol=1e-5)
    pieces = list(masked_blocks(blocks, rate, mask))
    assert len(pieces) > 5
    np.testing.assert_allclose(np.concatenate(pieces), masked, atol=1e-5)
    for wrong in (mask[:-1], np.vstack([mask, mask]), mask[0]):
        with pytest.raises(ValueError, match="a row for each frame"):
            apply_mel_mask(audio, rate, wrong)


def test_bands_match_their_definition():
    audio = np.random.default_rng(0).standard_normal(800)
    window = np.hanning(402)[1:-1]
    spectrum = abs(np.fft.rfft(audio[200:600] * window / window.sum(), 512))
    hertz = np.arange(257) * 31.25
    edges = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + 8000 / 700), 42) / 2595) - 1)
    expected = [
        spectrum @ np.minimum((hertz - a) / (b - a), (c - hertz) / (c - b)).clip(0)
        for a, b, c in zip(edges, edges[1:], edges[2:], strict=False)
    ]
    np.testing.assert_allclose(mel_spectrogram(audio, 16000)[2], expected, rtol=1e-4)
