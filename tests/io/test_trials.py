import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from skprim.io import read_signal, read_spikes, read_trials

RNG = np.random.default_rng(0)
TRIALS = RNG.normal(size=(3, 20, 2))
TIMES, UNITS = np.sort(RNG.uniform(0, 5, 40)), RNG.integers(3, size=40)


def cell(arrays):
    result = np.empty(len(arrays), object)
    for i, array in enumerate(arrays):
        result[i] = array
    return result


def test_trials_of_a_3d_array(tmp_path):
    np.save(tmp_path / "a.npy", TRIALS), np.save(tmp_path / "b.npy", TRIALS.transpose(0, 2, 1))
    for trials in (read_trials(tmp_path / "a.npy"), read_trials(tmp_path / "b.npy", time_axis=1)):
        assert_array_equal([trial.data for trial in trials], TRIALS)
    with pytest.raises(ValueError, match=r"3 trials.*read_trials"):
        read_signal(tmp_path / "a.npy")


@pytest.mark.parametrize("lengths", [(20, 20, 20), (20, 11, 15)])
def test_trials_of_a_cell_array(tmp_path, lengths):
    expected = [trial[:n] for trial, n in zip(TRIALS, lengths, strict=True)]
    savemat(tmp_path / "a.mat", {"emg": cell(expected), "names": cell(["TA", "SO"]), "fs": 50})
    for trial, data in zip(read_trials(tmp_path / "a.mat"), expected, strict=True):
        assert_array_equal(trial.data, data)
        assert trial.rate == 50


@pytest.mark.parametrize("form", ["named", "ms", "bare", "wide", "matrix", "cell"])
def test_spike_times_in_every_form(tmp_path, form):
    path = tmp_path / ("a.mat" if form in ("matrix", "cell") else "a.csv")
    trains = [TIMES[unit == UNITS] for unit in range(3)]
    if form == "named":
        pd.DataFrame({"depth": UNITS + 5, "cluster_id": UNITS, "spike_time": TIMES}).to_csv(path)
    elif form == "wide":
        pd.DataFrame(map(pd.Series, trains)).T.to_csv(path, index=False, header=False)
    elif path.suffix == ".csv":
        table = pd.DataFrame({"time_ms": TIMES * (1000 if form == "ms" else 1), "neuron": UNITS})
        table.to_csv(path, index=False, header=form == "ms")
    else:
        savemat(path, {"spikes": cell(trains) if form == "cell" else np.c_[UNITS, TIMES]})
    times, units, trials = read_spikes(path)
    assert_allclose(np.sort(times), TIMES)
    assert_array_equal(units[times.argsort()], UNITS)
    assert not trials.any()


def test_spike_times_in_an_unknown_unit_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("unit,time\n1,30000\n2,45011\n")
    with pytest.raises(ValueError, match="samples or milliseconds"):
        read_spikes(tmp_path / "a.csv")


def test_unnamed_spikes_in_any_order(tmp_path):
    rng = np.random.default_rng(0)
    table = np.c_[rng.integers(4, size=50), rng.uniform(0, 9, 50)]
    np.save(tmp_path / "a.npy", table), np.savetxt(tmp_path / "a.txt", table)
    for name in ("a.npy", "a.txt"):
        times, units, _ = read_spikes(tmp_path / name)
        assert_array_equal(np.c_[units, times], table)
    np.save(tmp_path / "a.npy", np.c_[table[:, 0], np.sort(table[:, 1]), np.ones(50)])
    with pytest.raises(ValueError, match="Several columns may hold the units"):
        read_spikes(tmp_path / "a.npy")
