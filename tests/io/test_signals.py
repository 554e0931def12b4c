import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import recordings as make
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat
from scipy.sparse import csc_array, eye

from skprim.io import read_audio, read_labels, read_signal, read_ts

DATA = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)


@pytest.fixture
def write(tmp_path):
    def write(name, contents):
        (tmp_path / name).write_bytes(contents)
        return tmp_path / name

    return write


@pytest.mark.parametrize("kind", ["01", "10", "ascii"])
@pytest.mark.parametrize("breaks", [False, True])
def test_est_track(write, kind, breaks):
    present = np.arange(40) % 7 != 3 if breaks else None
    signal = read_signal(write("a.f0", make.est_bytes(DATA, 500, ["a ", "b", "c"], kind, present)))
    assert (signal.rate, signal.channels) == (500, ("a", "b", "c"))
    assert_array_equal(signal.data, np.where(present[:, None], DATA, np.nan) if breaks else DATA)


def test_est_flags_exist_whatever_the_value_of_breaks_present(write):
    raw = make.est_bytes(DATA, present=np.ones(40)).replace(b"Present true", b"Present false")
    assert_array_equal(read_signal(write("a.ema", raw + b"\n")).data, DATA)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (make.est_bytes(DATA)[:-5], "40 frames, but there are 39.*truncated"),
        (make.est_bytes(DATA)[:40], "truncated"),
        (make.est_bytes(DATA, kind="ascii")[:-30], "Line 46 has 3 values"),
        (make.est_bytes(DATA).replace(b"Channels 3", b"Channels 2"), "more data"),
        (make.est_bytes(DATA).replace(b"Frames 40", b"Frames 1000000000"), r"22\.4 GiB"),
    ],
)
def test_damaged_est_track(write, raw, message):
    with pytest.raises(ValueError, match=f"a.ema: .*{message}"):
        read_signal(write("a.ema", raw))


@pytest.mark.parametrize(("n_sensors", "rate"), [(12, None), (16, 250), (8, 1250)])
def test_carstens(write, n_sensors, rate):
    values = np.arange(5 * n_sensors * 7).reshape(5, n_sensors, 7)
    raw = make.pos_bytes(values, rate)
    signal = read_signal(write("a.POS", raw))
    assert signal.rate == (rate or 200)
    assert_array_equal(signal.select(["ch2_z", "ch1_rms"]).data, values[:, [1, 0], [2, 5]])
    assert_array_equal(signal.select().data, values[:, :, :3].reshape(5, -1))
    with pytest.raises(ValueError, match="truncated"):
        read_signal(write("a.pos", raw[:-4]))


def test_mview(write):
    audio = np.sin(np.arange(16000.0))
    variables = make.mview_variables({"TT": DATA, "F0": DATA[:39, 0]}, 100, audio)
    path = write("a.mat", make.saved(savemat, variables))
    signal = read_signal(path)
    assert (signal.rate, signal.channels) == (100, ("TT_x", "TT_y", "TT_z", "F0"))
    assert_array_equal(signal.data, np.c_[DATA, [*DATA[:39, 0], np.nan]])
    assert_allclose(read_audio(path)[0], audio, atol=1e-7)
    assert read_labels(path).names.tolist() == [name for *_, name in make.ROWS]


def test_plain_mat(write):
    signal = read_signal(write("a.mat", make.saved(savemat, {"ema": DATA, "Fs": 250})))
    assert signal.rate == 250
    assert_array_equal(signal.data, DATA)
    path = write("b.mat", make.saved(savemat, {"a": DATA, "b": DATA.T, "bfs": 30}))
    with pytest.raises(ValueError, match=r"variable=.*a \(40, 3\), b \(3, 40\)"):
        read_signal(path)
    with pytest.raises(ValueError, match="time_axis=1"):
        read_signal(path, variable="b")
    signal = read_signal(path, variable="b", time_axis=1)
    assert signal.rate == 30
    assert_array_equal(signal.data, DATA)


@pytest.mark.parametrize("options", [{}, {"format": "4"}, {"do_compression": True}])
def test_mat_with_other_variables(write, options):
    variables = {"x": DATA, "note": "text", "none": [], "z": DATA * 1j, "sparse": eye(3)}
    assert_array_equal(
        read_signal(write("a.mat", make.saved(savemat, variables, **options))).data, DATA
    )


def test_mat_with_a_sparse_matrix_or_a_struct(write):
    for variables in ({"x": csc_array(DATA), "fs": 50}, {"trial": {"emg": DATA, "Fs": 50}}):
        signal = read_signal(write("a.mat", make.saved(savemat, variables)))
        assert signal.rate == 50
        assert_array_equal(signal.data, DATA)


@pytest.mark.parametrize("compressed", [False, True])
def test_mat_with_an_object(write, compressed):
    def element(kind, body):
        return struct.pack("<II", kind, len(body)) + body + bytes(-len(body) % 8)

    # MATLAB's strings, tables and dates have class 17, and three names in place of a shape.
    names = b"".join(element(1, name) for name in (b"note", b"MCOS", b"string"))
    contents = make.saved(savemat, {"x": np.zeros((6, 1), np.uint32)})[128:]
    note = element(14, element(6, struct.pack("<II", 17, 0)) + names + contents)
    if compressed:
        note = struct.pack("<II", 15, len(packed := zlib.compress(note))) + packed
    signal = read_signal(write("a.mat", make.saved(savemat, {"ema": DATA}) + note))
    assert_array_equal(signal.data, DATA)


def test_a_matrix_may_hold_a_clock_or_events(write):
    path = write("a.npy", make.saved(np.save, np.c_[np.arange(40) / 100, DATA]))
    with pytest.warns(UserWarning, match="count evenly"):
        assert_array_equal(read_signal(path).select().data, DATA)
    spikes = np.c_[np.arange(40) % 3, np.cumsum(DATA[:, 0] ** 2)]
    with pytest.raises(ValueError, match="lists events"):
        read_signal(write("a.mat", make.saved(savemat, {"spikes": spikes})))


def test_est_without_a_byte_order_or_with_auxiliary_channels(write):
    binary = make.est_bytes(DATA).replace(b"ByteOrder 01\n", b"")
    head, end, body = make.est_bytes(DATA, kind="ascii").partition(b"EST_Header_End\n")
    text = head + b"NumAuxChannels 1\n" + end + body.replace(b"\n", b" note\n", 30)
    for raw in (binary, text):
        assert_array_equal(read_signal(write("a.est", raw)).data, DATA)


def test_mat_with_a_damaged_type_does_not_crash_the_process(write):
    raw = make.saved(savemat, {"x": DATA})
    with pytest.raises(ValueError, match="impossible type"):
        read_signal(write("a.mat", raw[:176] + b"\xc8" + raw[177:]))


@pytest.mark.parametrize(
    "array", [DATA, DATA[:, 0], np.asfortranarray(DATA), DATA.astype(">f8"), DATA.astype(np.int16)]
)
def test_npy(write, array):
    signal = read_signal(write("a.npy", make.saved(np.save, array)), rate=60)
    assert signal.rate == 60
    assert_array_equal(signal.data, array.reshape(40, -1))


@pytest.mark.parametrize(
    "raw",
    [
        make.saved(np.save, DATA)[:-1],
        make.saved(np.save, DATA).replace(b"(40, 3), }        ", b"(4000000000, 3), }"),
        make.saved(np.save, np.array([{}, {}])),
        make.saved(np.save, DATA * 1j),
        make.saved(np.save, DATA[None, None]),
    ],
)
def test_unusable_npy(write, raw):
    with pytest.raises(ValueError, match=r"a\.npy: It"):
        read_signal(write("a.npy", raw))


def test_a_stated_rate_is_never_overridden(write):
    with pytest.raises(ValueError, match="500 frames per second, not 200"):
        read_signal(write("a.ema", make.est_bytes(DATA)), rate=200)


def test_channels_by_name_pattern_and_position(write):
    path = write("a.ema", make.est_bytes(DATA, names=["tt_x", "tt_y", "jaw"]))
    assert read_signal(path, channels=["jaw", "tt_*"]).channels == ("jaw", "tt_x", "tt_y")
    assert_array_equal(read_signal(path, channels=[2, 0]).data, DATA[:, [2, 0]])
    with pytest.raises(ValueError, match=r"no channel 'lip'\. Choose from tt_x, tt_y, jaw"):
        read_signal(path, channels="lip")


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_audio_at_any_rate_with_any_channels(tmp_path, rate):
    tone = np.sin(2 * np.pi * 440 * np.arange(rate) / rate)
    soundfile.write(tmp_path / "a.flac", np.outer(tone, [0.1, 0.2, 0.6]), rate)
    assert read_signal(tmp_path / "a.flac").data.shape == (rate, 3)
    audio, new_rate = read_audio(tmp_path / "a.flac", rate=16000)
    expected = 0.3 * np.sin(2 * np.pi * 440 * np.arange(16000) / 16000)
    assert new_rate == len(audio) == 16000
    assert_allclose(audio[100:-100], expected[100:-100], atol=1e-3)


@pytest.mark.parametrize("form", ["wav", "flac", "ogg", "aiff", "nist", "au", "w64", "rf64", "caf"])
def test_truncated_audio_is_named(write, form):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 32000)
    raw = make.saved(soundfile.write, noise, 16000, format=form)
    assert len(read_audio(write(f"a.{form}", raw))[0]) == 32000
    with pytest.raises(ValueError, match="truncated"):
        read_audio(write(f"a.{form}", raw[: len(raw) * 3 // 4]))


def test_streamed_wav_is_not_taken_for_truncated(write):
    raw = make.saved(soundfile.write, np.zeros(100), 8000, format="wav")
    assert len(read_audio(write("a.wav", raw[:40] + b"\xff" * 4 + raw[44:]))[0]) == 100


def test_ts(write):
    text = b"# note\n@classLabel true a b\n@data\n1,2:3,?:a\n5,6,7:8,9,0:b\n"
    sequences, y = read_ts(write("a.ts", text))
    assert_array_equal(sequences[0], [[1, 3], [2, np.nan]])
    assert sequences[1].shape == (3, 2)
    assert y.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match=r"Line 5.*truncated"):
        read_ts(write("a.ts", text[:-4]))


def test_a_missing_package_names_its_extra(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "soundfile", None)
    with pytest.raises(ImportError, match=r"skprim\[io\]"):
        read_audio(write("a.wav", b""))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on resources")
def test_fuzzed_files_raise_only_clear_value_errors():
    script = Path(__file__).parents[1] / "fuzz_readers.py"
    run = subprocess.run([sys.executable, script, "100"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
