import csv
import json
from pathlib import Path

import numpy as np
import pytest
import recordings as make
from numpy.testing import assert_allclose

from skprim.cli import main
from skprim.io import read_factorization

ONSETS = np.arange(15, 380, 40)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(*arguments):
        assert main(["factorize", *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def waves(speeds=(1,)):
    """A wave runs over four channels, about each of ONSETS."""
    lags = (np.arange(400)[:, None] - ONSETS) * np.resize(speeds, len(ONSETS))
    return np.exp(-((lags[..., None] - [-4.5, -1.5, 1.5, 4.5]) ** 2) / 6).sum(axis=1)


def events(folder):
    with Path(folder, "events.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_folder_gives_one_factorisation_and_a_table_of_events(run):
    for name, order in (("anna", [0, 1, 2, 3]), ("ben", [3, 2, 1, 0])):
        Path("trials", name).mkdir(parents=True)
        text = make.table_text(waves()[:, order] - 50, np.array([*"abcd"])[order], rate=200)
        Path("trials", name, "s01.csv").write_text(text)
    for _ in range(2):  # the first run's results are not recordings
        report = run("trials", "-k", "1", "--n-lags", "21", "-o", "trials/out")
    assert report["recordings"] == {"anna/s01": 400, "ben/s01": 400}
    assert report["variance_explained"] > 0.99
    rows = events("trials/out")
    assert [row["recording"] for row in rows] == ["anna/s01"] * 10 + ["ben/s01"] * 10
    assert_allclose([float(row["time"]) for row in rows], [*ONSETS / 200] * 2, atol=0.015)
    result = read_factorization("trials/out/factorization.npz")
    assert_allclose(result.transform("trials/ben/s01.csv"), result.activations[400:], atol=1e-5)


def test_results_never_replace_the_users_files(run, capsys):
    np.save("trials.npy", [waves(), waves()])
    Path("factorization").mkdir(), Path("factorization/events.csv").write_text("mine")
    report = run("trials.npy", "-k", "1")
    assert list(report["recordings"]) == ["trials/1", "trials/2"]
    assert Path(report["files"][1]) == Path("factorization-2/events.csv")
    assert main(["factorize", "trials.npy", "-o", "factorization"]) == 1
    assert "would be replaced" in capsys.readouterr().err
    assert Path("factorization/events.csv").read_text() == "mine"


def test_gestures_away_from_a_posture_are_signed_and_in_the_files_units(run):
    data = waves() * [8, -3, 5, -20] + [100, -40, 0, 7]
    np.save("a.npy", data), np.save("b.npy", data + 500)
    report = run("a.npy", "b.npy", "-k", "auto", "--n-lags", "21", "-o", "out")
    assert (report["scale"], report["n_components"], report["n_events"]) == ("split", 1, 20)
    result = read_factorization("out/factorization.npz")
    gesture = result.atoms[0] * result.scale * result.events()["amplitude"].mean()
    assert_allclose(gesture.max(axis=0) + gesture.min(axis=0), [8, -3, 5, -20], rtol=0.1)
    assert_allclose(result.transform("a.npy"), result.activations[:400], atol=1e-5)
    restored = result.coder().inverse_transform(result.activations[:400])
    assert_allclose(restored * result.scale + result.offset, data, atol=0.5)


def test_one_pattern_at_three_speeds(run):
    np.save("a.npy", [waves((0.6, 1, 1.6))] * 2)
    report = run("--speeds", "0.6,1", "1.6", "a.npy", "-k", "auto", "--n-lags", "25", "-o", "out")
    assert report["n_components"] == 1
    assert [float(row["speed"]) for row in events("out")[:10]] == [0.6, 1, 1.6] * 3 + [0.6]
    result = read_factorization("out/factorization.npz")
    assert_allclose(np.concatenate(result.transform("a.npy")), result.activations, atol=1e-4)


def test_positions_are_drawn_as_paths_too(run):
    Path("a.csv").write_text(make.table_text(waves() * [8, -3, 5, -20], ["tt_x", "tt_z", "a", "b"]))
    report = run("a.csv", "-k", "1", "--plot", "figures", "--unit", "mm")
    assert [Path(x).stem for x in report["files"]] == ["a", "atoms", "factorization", "paths"]
    assert all(Path(x).stat().st_size > 5000 for x in report["files"][1:])


def test_raw_emg(run):
    raw = np.repeat(waves(), 20, axis=0) * np.random.default_rng(0).normal(size=(8000, 4))
    np.save("emg.npy", raw * [1e-5, 1e-4, 1e-4, 2e-4] + 0.01)
    report = run("emg.npy", "--emg", "--rate", "1000", "-k", "1", "--n-lags", "40")
    assert (report["rate"], report["n_events"]) == (100, 10)
    assert min(report["variance_explained_per_channel"].values()) > 0.85
    assert report["uncentred_vaf"] > report["variance_explained"]
    result = read_factorization("emg.npz")
    assert_allclose(result.transform("emg.npy"), result.activations, atol=1e-5)


def test_spike_sequences_are_counted_though_a_unit_is_silent_in_one_file(run):
    rng = np.random.default_rng(0)
    for name, n_units in (("a", 19), ("b", 20)):
        rows = [(rng.integers(n_units), rng.uniform(0, 16)) for _ in range(60)]
        for i, onset in enumerate(np.arange(0.2, 15.5, 0.8)):
            units = range(i % 2, n_units, 2)
            rows += [(unit, onset + 0.008 * unit + rng.normal(0, 0.003)) for unit in units]
        Path(f"{name}.csv").write_text(make.table_text(np.array(rows), ["neuron", "time"]))
    report = run("a.csv", "b.csv", "--spikes", "-k", "auto", "--n-lags", "30", "-o", "out")
    assert (report["n_components"], report["n_events"]) == (2, pytest.approx(40, abs=2))
    result = read_factorization("out/factorization.npz")
    assert_allclose(result.transform("a.csv"), result.activations[: result.lengths[0]], atol=1e-5)


def test_each_trial_of_a_table_of_spikes_keeps_its_clock(run):
    rows = [
        (trial, unit, at + unit / 50) for trial, at in ((4, -0.5), (9, 70)) for unit in range(5)
    ]
    Path("a.csv").write_text(make.table_text(np.array(rows), ["trial", "unit", "time"]))
    run("a.csv", "--spikes", "-k", "1", "--n-lags", "9", "-o", "out")
    result = read_factorization("out/factorization.npz")
    assert (result.recordings, result.lengths, result.starts) == (
        ("a/1", "a/2"),
        (9, 9),
        (-0.5, 70),
    )


def test_noise_has_no_patterns(capsys):
    np.save("noise.npy", np.random.default_rng(0).poisson(0.3, (300, 8)))
    assert main(["factorize", "noise.npy", "-k", "auto", "--json"]) == 0
    out, err = capsys.readouterr()
    assert "No pattern recurs more than by chance, so nothing was written" in err
    report = json.loads(out)
    assert (report["n_components"], report["variance_explained"], report["files"]) == (0, 0, [])
