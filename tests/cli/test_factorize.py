import json
import subprocess
import sys

import numpy as np
import pytest
import recordings as make
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from skprim import ConvolutiveCoder
from skprim.cli import main
from skprim.datasets import make_planted_sequences
from skprim.io import read_factorization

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
            assert np.linalg.norm(coder.inverse_transform(activations) - X) < 0.1 * np.linalg.norm(
                X
            )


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
    assert {path.name for path in folder.glob("figures/*")} == {"atoms.png", "factorization.png"}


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
    assert main(["factorize", "my take.csv", *SMALL]) != 0
    assert (folder / "my take.npz").read_bytes() == b"earlier"
    assert len(list(folder.iterdir())) == 2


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
    frames = result.normalize(np.array([[5, 0], [-1, 4], [-9, 0]]))
    assert_array_equal(frames, [[3, 0], [0, 4], [0, 0]])
    assert_allclose(result.coder().transform(frames), result.activations, atol=0.01)
    np.savez("a.npz", **layout | {"format_version": 2})
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        read_factorization("a.npz")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["factorize", "none.csv"], "none.csv: No such file"),
        (["factorize", "."], "directory"),
        (["factorize", "cut.ema"], "cut.ema: The header says 300 frames"),
        (["factorize", "my take.csv", "--channels", "z"], "no channel 'z'"),
        (["factorize", "my take.csv", "-o", "my take.csv"], "the recording itself"),
        (["factorize", "my take.csv", "-o", "."], "not a regular file"),
        (["factorize", "my take.csv", "-k", "0"], "n_components"),
        (["factorize", "my take.csv", "-k", "10000000"], "over the limit"),
        (["factorize", "my take.csv", "--sparseness", "0.5", "--alpha", "1"], "--alpha"),
        (["phones", "."], "2 recordings cannot be used"),
        (["words", "none"], "none"),
    ],
)
def test_faults_are_told_in_one_line(folder, capsys, arguments, message):
    (folder / "cut.ema").write_bytes(make.est_bytes(X)[:-9])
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
