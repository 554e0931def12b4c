"""Real files, each checked against something other than its reader."""

import re
import wave

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from praatio import textgrid
from scipy.io import loadmat

from skprim.datasets import load_corpus
from skprim.io import read_audio, read_labels, read_signal, read_ts


@pytest.fixture
def formats(data_dir):
    return data_dir / "formats"


def test_ag501_agrees_with_the_export_of_ema2wav(formats):
    signal, export = (read_signal(formats / f"ag501/0023.{kind}") for kind in ("pos", "csv"))
    table = pd.read_csv(formats / "ag501/0023.csv", index_col="Time")
    assert_allclose(export.data, table)
    assert signal.rate == export.rate == 250
    # The export is low-pass filtered, and calls the vertical axis y.
    chosen = signal.select(["ch7_z", "ch8_z", "ch9_z"]).data
    assert_allclose(chosen, table[["ttip_y", "ulip_y", "llip_y"]], atol=0.3)


@pytest.mark.parametrize(("suffix", "shape"), [("coef", (41, 14)), ("lpc", (461, 17))])
def test_binary_tracks(formats, suffix, shape):
    path = formats / f"est-track/arctic_a0001.{suffix}"
    signal = read_signal(path)
    size = shape[0] * (shape[1] + 2)
    rows = np.fromfile(path, "<f4", offset=path.stat().st_size - 4 * size).reshape(shape[0], -1)
    assert_array_equal(signal.data, rows[:, 2:])
    assert_array_equal(signal.times, rows[:, 0])


def test_text_tracks(formats):
    rows = np.loadtxt(formats / "est-track/arctic_a0001.f0", skiprows=11)
    signal = read_signal(formats / "est-track/arctic_a0001.f0")
    assert (signal.rate, signal.channels) == (500, ("F0",))
    assert_array_equal(signal.data[:, 0], np.where(rows[:, 1] == 0, np.nan, rows[:, 2]))
    assert 80 < np.nanmedian(signal.data) < 250
    marks = formats / "speech-tools/kdt_001.pm"
    assert_array_equal(read_signal(marks).times, np.loadtxt(marks, skiprows=5))


def test_mocha_coils_lie_where_the_articulators_are(formats):
    corpus = load_corpus(formats / "mocha", exclude="msak0*")
    (coils,) = corpus.trajectories
    assert_allclose(coils[:, 6], np.loadtxt(formats / "mocha/fsew0_001.ema")[:, 6], rtol=1e-6)
    mean = dict(zip(corpus.channels, coils.mean(axis=0), strict=True))
    assert mean["ll_x"] < mean["li_x"] < mean["tt_x"] < mean["tb_x"] < mean["td_x"] < mean["v_x"]
    assert mean["ll_y"] < mean["ul_y"]
    assert corpus.segments().bounds[-1].tolist() == [835, 966]


def test_mview(formats):
    path = formats / "mview/F01_B01_S01_R01_N.mat"
    entries = loadmat(path)[path.stem][0]
    assert_array_equal(read_signal(path, channels="TT_*").data, entries[3]["SIGNAL"])
    assert_array_equal(read_audio(path)[0], entries[0]["SIGNAL"][:, 0])
    words = read_labels(path, tier="words")
    assert " ".join(words.names[~words.is_pause]) == entries[0]["SENTENCE"][0].upper().rstrip(".")
    assert read_labels(path).names[1:4].tolist() == ["DH", "AH0", "B"]


@pytest.mark.parametrize("name", ["mocha/fsew0_001", "htk-lab/arctic_a0009", "textgrid/mary"])
def test_riff_audio(formats, name):
    audio, rate = read_audio(formats / f"{name}.wav")
    with wave.open(str(formats / f"{name}.wav")) as file:
        assert rate == file.getframerate()
        assert_array_equal(audio * 2**15, np.frombuffer(file.readframes(10**6), "<i2"))


@pytest.mark.parametrize(("name", "rate"), [("ch_wave", 8000), ("kdt_001", 16000)])
def test_sphere_audio(formats, name, rate):
    path = formats / f"speech-tools/{name}.wav"
    assert read_audio(path)[1] == rate
    assert_array_equal(read_audio(path)[0] * 2**15, np.fromfile(path, ">i2", offset=1024))


def test_label_files(formats):
    for name in ("fsew0_001", "msak0_002"):
        rows = np.loadtxt(formats / f"mocha/{name}.lab", dtype=str)
        labels = read_labels(formats / f"mocha/{name}.lab")
        assert_array_equal(labels.times, rows[:, :2].astype(float))
        assert_array_equal(labels.names, rows[:, 2])
    path = formats / "htk-lab/arctic_a0009_phone.lab"
    hts, following = read_labels(path), re.findall(r" \S+?\+(\w+)=", path.read_text())
    assert hts.names[1:].tolist() == following[:-1]
    audio, rate = read_audio(formats / "htk-lab/arctic_a0009.wav")
    assert hts.times[-1, 1] == pytest.approx(len(audio) / rate, abs=0.03)
    esps = read_labels(formats / "speech-tools/key.lab")
    assert esps.names.tolist() == ["x"] * 6
    assert esps.times[:2].tolist() == [[0, 0.173428], [0.173428, 0.245849]]


def test_textgrids(formats):
    paths = sorted(formats.glob("textgrid/*.TextGrid"))
    assert len(paths) == 5
    for path in paths:
        tiers = textgrid.openTextgrid(str(path), False, "silence", "rename").tiers
        for number, tier in enumerate(tiers, 1):
            if tier.tierType == "IntervalTier" and tier.entries:
                labels = read_labels(path, tier=number)
                assert labels.names.tolist() == [entry.label for entry in tier.entries]
                assert_allclose(labels.times, [entry[:2] for entry in tier.entries])
    short, wide = (read_labels(formats / f"textgrid/mary{x}.TextGrid") for x in ("", "_longfile"))
    assert "".join(short.names) == "".join(wide.names)
    assert "".join(short.names).startswith("məri")


def test_ema_words(data_dir):
    sequences, y = read_ts(data_dir / "ema-words/ArticularyWordRecognition_TRAIN.ts")
    assert np.shape(sequences) == (275, 144, 9)
    assert np.unique(y, return_counts=True)[1].tolist() == [11] * 25


def test_arctic_has_an_interval_for_every_row(data_dir):
    corpus = load_corpus(data_dir / "arctic-slt")
    n_rows = sum(path.read_text().count("\n") - 1 for path in data_dir.glob("arctic-slt/lab/*"))
    assert (len(corpus), len(corpus.segments()), len(set(corpus.y))) == (460, n_rows, 41)
