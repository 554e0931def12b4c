"""A file of each format version, from the simulated recording below. Never write them again."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skprim.io import Signal, read_factorization, write_factorization

STORED = Path(__file__).with_name("stored")
FRAME = np.arange(40)
DATA = np.c_[
    10 * np.sin(FRAME * np.pi / 5) ** 2 - 3, 50 + np.cos(FRAME * np.pi / 5), 2.0 * (FRAME % 10 == 2)
]
SIGNAL = Signal(DATA, 50, ("jaw", "lip", "tip"))


@pytest.mark.parametrize("version", [1, 2])
def test_every_version_opens_whole_and_is_written_back_alike(tmp_path, version):
    path = STORED / f"version{version}.npz"
    write_factorization(tmp_path / "a.npz", read_factorization(path))
    with np.load(path) as old, np.load(tmp_path / "a.npz") as new:
        assert old["format_version"] == version
        for key in old:
            assert_array_equal(new[key], old[key])


def test_version_1_describes_its_recording():
    result = read_factorization(STORED / "version1.npz")
    assert (result.channels, result.rate, result.settings["n_lags"]) == (SIGNAL.channels, 50, 5)
    assert_allclose(result.transform(SIGNAL), result.activations, atol=0.02)
    restored = result.coder().inverse_transform(result.activations) * result.scale + result.offset
    assert np.abs(restored - DATA).mean() < 0.1
    assert result.events()["atom"].tolist() == [0, 1] * 4


def test_version_2_describes_its_recordings():
    result = read_factorization(STORED / "version2.npz")
    assert (result.recordings, result.lengths) == (("first", "second"), (40, 30))
    assert (result.activations.shape, result.parts.shape) == ((70, 4), (2, 5, 6))
    for activations in (result.activations[:40], result.transform(SIGNAL)):
        restored = result.coder().inverse_transform(activations) * result.scale + result.offset
        assert np.abs(restored - DATA).mean() < 0.2
    assert set(result.events()["speed"]) <= {0.8, 1}
