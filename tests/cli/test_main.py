"""What all commands share."""

import io
import sys

import numpy as np

from skprim.cli import main


def test_a_folder_named_like_a_negative_number_is_no_option(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["words", "absent", "--test", "-3dB", "-6dB"]) == 1
    assert "is not a folder" in capsys.readouterr().err


def test_a_name_that_the_console_cannot_show(tmp_path, monkeypatch):
    path, console = tmp_path / "舌.npy", io.TextIOWrapper(io.BytesIO(), "cp1252")
    np.save(path, np.random.default_rng(0).random((50, 3)))
    monkeypatch.setattr(sys, "stdout", console)
    assert main(["factorize", str(path), "-k", "1", "-o", str(tmp_path / "舌.npz")]) == 0
    assert rb"\u820c" in console.buffer.getvalue()
