import json
import re
import subprocess
import sys

import numpy as np
import pytest
import recordings as make
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d

from skprim import ConvolutiveCoder
from skprim.cli import main
from skprim.datasets import make_planted_sequences
from skprim.io import Signal, read_factorization

X = make_planted_sequences(1, 300, 4, n_components=2, n_lags=5, random_state=0)[0][0]
SMALL = ["-k", "2", "--n-lags", "7"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my take.csv").write_text(make.table_text(X, list("abcd"), rate=250))
    return tmp_path


def test_output_opens_with_numpy_alone_and_its_atoms_explain_the_data():
    assert main(["factorize", "my take.csv", *SMALL]) == 0
    with np.load("my take.npz", allow_pickle=False) as file:
        assert (file["format_version"], file["rate"]) == (1, 250)
        assert file["channels"].tolist() == list("abcd")
        assert json.loads(str(file["settings"]))["n_lags"] == 7
        coder = ConvolutiveCoder(file["atoms"])
        for activations in (file["activations"], coder.transform(X)):
            restored = coder.inverse_transform(activations) * file["scale"] + file["offset"]
            assert np.linalg.norm(restored - X) < 0.1 * np.linalg.norm(X)


@pytest.mark.parametrize("model", [[], ["--sparseness", "0.7"], ["--loss", "kullback-leibler"]])
def test_signed_data_with_gaps_and_dead_channels_come_back_in_their_own_units(folder, model):
    data = np.c_[30 * X - 100, np.full(300, -7), np.full(300, np.nan)]
    data[50:53, 0] = np.nan
    (folder / "a.ema").write_bytes(make.est_bytes(data))
    assert main(["factorize", "a.ema", "-o", "out/a.npz", *SMALL, *model]) == 0
    result = read_factorization("out/a.npz")
    restored = result.coder().inverse_transform(result.activations) * result.scale + result.offset
    assert np.isfinite(restored).all()
    assert np.nanstd((restored - data)[:, :5]) < 0.4 * np.nanstd(data[:, :4])


def test_sound_is_factorised_as_a_mel_spectrogram_and_drawn(folder):
    time = np.arange(22050) / 22050
    soundfile.write("a.wav", np.outer(np.sin(3000 * time) * (time % 0.2 < 0.05), [0.1, 0.2]), 22050)
    assert main(["factorize", "a.wav", *SMALL, "--plot", "figures"]) == 0
    result = read_factorization("a.npz")
    assert (result.atoms.shape, len(result.activations), result.rate) == ((2, 7, 40), 100, 100)
    assert result.coder().beta_loss == "kullback-leibler"
    assert_allclose(result.transform("a.wav"), result.activations, atol=1e-4)
    with pytest.raises(ValueError, match="describe sound"):
        result.transform("my take.csv")
    assert {path.name for path in folder.glob("figures/*.png")} == {
        "atoms.png",
        "factorization.png",
    }


def test_without_a_file_the_data_are_simulated_and_nothing_is_written(folder, capsys):
    assert main(["factorize", *SMALL]) == 0
    assert "simulated" in capsys.readouterr().out
    assert not list(folder.glob("*.npz"))


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError("No space left on device")])
def test_a_failed_write_leaves_the_earlier_output_whole(folder, monkeypatch, error):
    def fail(file, **_):
        file.write(b"half")
        raise error

    (folder / "my take.npz").write_bytes(b"earlier")
    monkeypatch.setattr(np, "savez_compressed", fail)
    assert main(["factorize", "my take.csv", "-o", "my take.npz", *SMALL]) != 0
    assert main(["factorize", "my take.csv", *SMALL]) != 0
    assert (folder / "my take.npz").read_bytes() == b"earlier"
    assert len(list(folder.iterdir())) == 2


def explained(capsys, *arguments):
    assert main(["factorize", *arguments, *SMALL]) == 0
    return float(re.search(r"([\d.]+)% of the variance", capsys.readouterr().out)[1]) / 100


def movement(seed, n_frames=300):
    noise = np.random.default_rng(seed).normal(size=(n_frames, 4))
    return gaussian_filter1d(noise, 4, axis=0) * [30, 10, 3, 10]


def test_no_file_is_replaced_unless_it_is_named(folder):
    (folder / "s01.npz").write_bytes(b"the user's own")
    for name, data in (("anna", X), ("ben", X[:200])):
        (folder / name).mkdir()
        np.save(f"{name}/s01.npy", data)
        assert main(["factorize", f"{name}/s01.npy", *SMALL]) == 0
    assert (folder / "s01.npz").read_bytes() == b"the user's own"
    assert [len(read_factorization(f"s01-{n}.npz").activations) for n in (2, 3)] == [300, 200]


@pytest.mark.parametrize("data", [movement(0), X], ids=["positions", "bursts"])
def test_nothing_depends_on_the_origin(capsys, data):
    np.save("a.npy", data), np.save("b.npy", data + np.array([200, -200, 200, 500.0]))
    assert explained(capsys, "a.npy") == explained(capsys, "b.npy")
    assert_allclose(read_factorization("a.npz").atoms, read_factorization("b.npz").atoms, atol=1e-3)


def test_the_figure_is_about_the_channel_means_in_the_files_units(capsys):
    data = np.random.default_rng(0).normal(size=(300, 6)) * [1, 1, 1, 1, 1, 20]
    np.save("a.npy", data)
    printed, result = explained(capsys, "a.npy"), read_factorization("a.npz")
    restored = result.coder().inverse_transform(result.activations) * result.scale + result.offset
    assert printed == pytest.approx(
        1 - np.mean((data - restored) ** 2, 0).sum() / data.var(0).sum(), abs=1e-3
    )
    assert printed < 0.7


def test_wild_values_and_dead_sensors_do_not_set_the_scale(capsys):
    data = np.c_[movement(0), np.random.default_rng(1).normal(0, 0.001, 300)]
    data[100, 0] = -9999
    np.save("a.npy", data)
    assert explained(capsys, "a.npy") > 0.6
    scale = read_factorization("a.npz").scale
    assert scale[0] == scale[4] < 100


@pytest.mark.parametrize("marker", [-9999, 9999])
@pytest.mark.parametrize("frames", [slice(100, 101), slice(100, 130)])
def test_markers_among_resting_channels_are_missing_values(capsys, marker, frames):
    figures = []
    for value in (np.nan, marker):
        data = np.c_[X, np.zeros(300)]
        data[frames] = value
        np.save("a.npy", data)
        figures.append(explained(capsys, "a.npy"))
    assert figures[0] == figures[1]


@pytest.mark.parametrize(
    "model", [[], ["--sparseness", "0.7"], ["--alpha", "0.1", "--max-iter", "9"]]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_stored_factorisation_repeats_itself(folder, model):
    (folder / "a.csv").write_text(make.table_text(movement(0), list("abcd")))
    assert main(["factorize", "a.csv", "--rate", "250", *SMALL, *model]) == 0
    result = read_factorization("a.npz")
    for recording in ("a.csv", Signal(movement(0)[:, ::-1], 250, tuple("dcba"))):
        assert_allclose(result.transform(recording), result.activations, atol=1e-5)


def test_other_takes_are_converted_and_never_clipped(folder):
    data = movement(0, 301)
    (folder / "a.csv").write_text(make.table_text(data, list("abcd"), rate=250))
    assert main(["factorize", "a.csv", *SMALL]) == 0
    result = read_factorization("a.npz")
    for shift in (-200, 200):
        with pytest.warns(UserWarning, match="a, b, c, d: outside the factorised range"):
            moved = result.transform(Signal(data + shift, 250, tuple("abcd")))
        assert_allclose(moved, result.activations, atol=1e-3)
    slow = result.transform(Signal(data[::2], 125, tuple("abcd")))
    restored, expected = map(result.coder().inverse_transform, (slow, result.activations))
    assert np.abs(restored - expected).mean() < 0.01
    with pytest.raises(ValueError, match="rate is unknown"):
        result.transform(Signal(data, None, tuple("abcd")))


def test_version_1_written_by_hand_is_read():
    layout = {
        "format_version": 1,
        "atoms": np.array([[[0.6, 0], [0, 0.8]]]),
        "activations": np.array([[5.0], [0], [0]]),
        "channels": np.array(["jaw", "lip"]),
        "rate": np.nan,
        "offset": np.array([-1.0, 0]),
        "scale": np.array([2.0, 1]),
        "settings": '{"beta_loss": "frobenius", "alpha": 0, "anchor": "onset", "n_lags": 2}',
    }
    np.savez("a.npz", **layout)
    result = read_factorization("a.npz")
    assert (result.channels, result.rate) == (("jaw", "lip"), None)
    with pytest.warns(UserWarning, match="17% of the values lie below"):
        frames = result.normalize(np.array([[5, 0], [-1, 4], [-9, 0]]))
    assert_array_equal(frames, [[3, 0], [0, 4], [0, 0]])
    assert_allclose(result.coder().transform(frames), result.activations, atol=0.01)
    np.savez("a.npz", **layout | {"format_version": 3})
    with pytest.raises(ValueError, match=r"version 3.*Upgrade"):
        read_factorization("a.npz")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["factorize", "none.csv"], "none.csv: No such file"),
        (["factorize", "."], "cut.ema"),
        (["factorize", "cut.ema"], "cut.ema: The header says 300 frames"),
        (["factorize", "my take.csv", "--channels", "z"], "no channel 'z'"),
        (["factorize", "my take.csv", "-o", "my take.csv"], "Name a .npz"),
        (["factorize", "my take.csv", "-k", "0"], "n_components"),
        (["factorize", "my take.csv", "-k", "10000000"], "atoms"),
        (["factorize", "my take.csv", "--sparseness", "0.5", "--alpha", "1"], "--alpha"),
        (["factorize", "signed.npy", "--loss", "itakura-saito"], "true zero"),
        (["factorize", "counts.npy", "--loss", "itakura-saito"], "are zero"),
        (["words", "none"], "none"),
    ],
)
def test_faults_are_told_in_one_line(folder, capsys, arguments, message):
    (folder / "cut.ema").write_bytes(make.est_bytes(X)[:-9])
    np.save("signed.npy", X - 1), np.save("counts.npy", 0.9 * X.max() < X)
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("skprim: error: ")
    assert message in line


@pytest.mark.parametrize(
    ("arguments", "status"), [(["factorize", "none.csv"], 1), (["phones", "--nope"], 2), (["x"], 2)]
)
def test_the_process_fails_without_a_traceback(arguments, status):
    run = subprocess.run([sys.executable, "-m", "skprim", *arguments], capture_output=True)
    assert (run.returncode, run.stdout, run.stderr.count(b"\n")) == (status, b"", 1)
