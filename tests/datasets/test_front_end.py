"""From a path to frames: rates, bands, stereo, WAV headers and memory."""

import struct
import tracemalloc

import numpy as np
import pytest
import recordings as make
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from skprim import SegmentPooler, Segments
from skprim._utils.resampling import resample
from skprim.datasets import FrontEnd, load_corpus, load_word_corpus
from skprim.features.audio import mel_spectrogram, mfcc
from skprim.io import read_audio

NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, (16000, 3))


def folder_of(folder, **sounds):
    folder.mkdir(exist_ok=True)
    for name, (audio, rate) in sounds.items():
        soundfile.write(folder / f"{name}.wav", audio, rate)
        (folder / f"{name}.lab").write_text("0.1 0.3 a\n")
    return folder


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100])
def test_loaders_and_functions_agree(tmp_path, rate):
    path = folder_of(tmp_path, a=(NOISE[:, 0], rate)) / "a.wav"
    phones, words = load_corpus(tmp_path), load_word_corpus(tmp_path)
    for frames in (phones.trajectories[0], phones.front_end.read(path).data):
        assert_array_equal(frames, mfcc(*read_audio(path)))
    bands = load_corpus(tmp_path, features="mel")
    assert_array_equal(bands.mfcc, phones.mfcc)
    again = load_corpus(tmp_path, front_end=bands.front_end)
    for frames in (*again.trajectories, words.X.frames, words.front_end.read(path).data):
        assert_array_equal(frames, mel_spectrogram(*read_audio(path)))


def test_wider_audio_is_converted_and_narrower_refused(tmp_path):
    wide = folder_of(tmp_path / "wide", a=(NOISE[:, 0], 16000))
    narrow = folder_of(tmp_path / "narrow", b=(resample(NOISE[:, 0], 16000, 8000), 8000))
    train = load_corpus(narrow)
    test = load_corpus(wide, front_end=train.front_end)
    assert_allclose(test.trajectories[0], train.trajectories[0], atol=0.6)
    for load in (load_corpus, load_word_corpus):
        with pytest.raises(ValueError, match=r"b\.wav: .*8000 Hz has too narrow a band"):
            load(narrow, front_end=load(wide).front_end)
    mixed = load_corpus(tmp_path)
    assert_array_equal(mixed.trajectories, [test.trajectories[0], train.trajectories[0]])
    assert "up to 4000 Hz only, the limit of: b" in mixed.report


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rates", [(8000, 16000), (16000, 8000)])
@pytest.mark.parametrize("method", ["segments", "mfcc_segments"])
def test_a_fitted_step_refuses_cepstra_of_another_band(tmp_path, rates, method):
    corpora = [load_corpus(folder_of(tmp_path / str(x), a=(NOISE[:, 0], x))) for x in rates]
    train, test = (getattr(corpus, method)() for corpus in corpora)
    pooler = SegmentPooler().fit(train)
    assert pooler.transform(Segments([mfcc(NOISE[:, 1], rates[0])])).shape[0] == 1
    with pytest.raises(ValueError, match="up to 4000 Hz"):
        pooler.transform(test)


def test_a_fitted_step_refuses_channels_in_another_order(tmp_path):
    (tmp_path / "a.csv").write_text(make.table_text(NOISE[:50], ["jaw", "lip", "tip"], rate=100))
    (tmp_path / "a.lab").write_text("0.1 0.3 a\n")
    pooler = SegmentPooler().fit(load_corpus(tmp_path).segments())
    with pytest.raises(ValueError, match="Pass those, in that order"):
        pooler.transform(load_corpus(tmp_path, channels=["tip", "jaw", "lip"]).segments())


@pytest.mark.parametrize("load", [load_corpus, load_word_corpus])
def test_upsampled_audio_is_remarked_on(tmp_path, load):
    front_end = load(folder_of(tmp_path / "wide", a=(NOISE[:, 0], 16000))).front_end
    narrow = folder_of(tmp_path / "narrow", b=(resample(NOISE[:, 1], 8000, 16000), 16000))
    with pytest.warns(UserWarning, match=r"no sound above about 4\d\d\d Hz"):
        load(narrow, front_end=front_end)
    with pytest.warns(UserWarning, match=r"b\.wav holds no sound above"):
        front_end.read(narrow / "b.wav")


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (1.5, -0.5), (1, -1, 1)])
def test_no_side_cancels_another(tmp_path, gains):
    path = folder_of(tmp_path, a=(NOISE[:, :1] * gains, 16000)) / "a.wav"
    assert_allclose(read_audio(path)[0], NOISE[:, 0], atol=1e-4)
    assert_allclose(load_corpus(tmp_path).trajectories[0], mfcc(NOISE[:, 0], 16000), atol=1e-2)


def test_positions_choose_a_side_and_names_choose_cepstra(tmp_path):
    path = folder_of(tmp_path, a=(NOISE[:, :2], 16000)) / "a.wav"
    assert_allclose(read_audio(path)[0], NOISE[:, :2].mean(axis=1), atol=1e-4)
    corpus = load_corpus(tmp_path, channels=[1])
    assert_allclose(corpus.trajectories[0], mfcc(NOISE[:, 1], 16000), atol=1e-2)
    assert_array_equal(corpus.front_end.read(path).data, corpus.trajectories[0])
    assert load_corpus(tmp_path, channels="mfcc1*").trajectories[0].shape == (100, 4)
    with pytest.raises(ValueError, match="no channel '2'"):
        load_corpus(tmp_path, channels=[2])


def test_sizes_in_wav_headers(tmp_path):
    path = folder_of(tmp_path, a=(NOISE[:, 0], 16000)) / "a.wav"
    whole = path.read_bytes()

    def claiming(size):
        path.write_bytes(whole[:40] + struct.pack("<I", size) + whole[44:])
        return read_audio(path)[0]

    assert [len(claiming(32000 + extra)) for extra in (8, 16, 36, 44)] == [16000] * 4
    with pytest.raises(ValueError, match="truncated"):
        claiming(33000)
    with pytest.raises(ValueError, match="size of the samples is 0 in its header"):
        claiming(0)


def test_long_audio_is_never_held_whole(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 48000, 1) as file:
        for _ in range(360):
            file.write(NOISE[:, 0])
    tracemalloc.start()
    signal = FrontEnd("cepstra").read(tmp_path / "a.wav")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert signal.data.shape == (12000, 13)
    assert peak < (tmp_path / "a.wav").stat().st_size


def test_trajectories_get_the_rate_and_channels_of_the_corpus(tmp_path):
    wave = np.sin(np.arange(500)[:, None] / [20, 30, 40])
    (tmp_path / "a.csv").write_text(make.table_text(wave[::2, :2], ["x", "y"], rate=250))
    (tmp_path / "a.lab").write_text("0.1 0.3 a\n")
    front_end = load_corpus(tmp_path).front_end
    (tmp_path / "a.csv").write_text(make.table_text(wave[:, ::-1], ["z", "y", "x"], rate=500))
    test = load_corpus(tmp_path, front_end=front_end)
    assert (test.rate, test.channels) == (250, ("x", "y"))
    assert_allclose(test.trajectories[0], wave[::2, :2], atol=1e-3)
    (tmp_path / "b.csv").write_text(make.table_text(wave[:, :2], ["x", "z"], rate=250))
    np.save(tmp_path / "c.npy", wave)
    np.save(tmp_path / "d.npy", wave[:, :2])
    for name, message in [("b.csv", "no channel 'y'"), ("c.npy", "3 channels"), ("d.npy", "rate")]:
        with pytest.raises(ValueError, match=rf"{name}: .*{message}"):
            front_end.read(tmp_path / name)


@pytest.mark.parametrize("rate", [8000, 16000, 22050])
def test_audio_is_resampled_in_blocks_without_seams(tmp_path, rate, monkeypatch):
    path = folder_of(tmp_path, a=(NOISE[:, 0], 16000)) / "a.wav"
    expected = resample(read_audio(path)[0], 16000, rate)
    monkeypatch.setattr("skprim.io._signals.audio._BLOCK", 777)
    assert_allclose(read_audio(path, rate=rate)[0], expected, atol=1e-5)
