"""The model file and the commands around it, on a model whose right answers are plain."""

import csv
import json
import zipfile
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import skprim
from skprim.cli import main
from skprim.datasets import FrontEnd
from skprim.io import read_labels
from skprim.recipes.models import Model, _file, _kinds


@dataclass(frozen=True)
class Part:
    weights: np.ndarray
    pair: tuple[int, str]


@dataclass(frozen=True, eq=False, repr=False)
class Threshold(Model):
    """Says "=high" wherever the first channel is above 0.5."""

    kind: ClassVar[str] = "phones"
    parts: tuple[Part, ...]
    spare: Part | None
    settings: dict[str, Any]

    def _recognize(self, frames):
        edges = np.flatnonzero(np.diff(frames[:, 0] > 0.5, prepend=False, append=False))
        return [(start, stop, "=high") for start, stop in edges.reshape(-1, 2)]

    def _classify(self, frames, bounds, pauses):
        low = None if pauses else "low"
        return ["=high" if frames[a:b, 0].mean() > 0.5 else low for a, b in bounds]

    def _align(self, frames, transcript, lexicon):
        spans = zip(self._recognize(frames), transcript.split(), strict=True)
        return {"phones": [(start, stop, word) for (start, stop, _), word in spans]}


ROW = [0.2, 0.5, "=high"]


def record(path, rate=100, names="a,b"):
    path.parent.mkdir(exist_ok=True, parents=True)
    time = np.arange(rate) / rate
    table = np.c_[time, (time > 0.195) & (time < 0.495), np.sin(9 * time)]
    np.savetxt(path, table, delimiter=",", header=f"time,{names}", comments="")
    return path


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setitem(_kinds.KINDS, "phones", Threshold)
    monkeypatch.chdir(tmp_path)
    parts = (Part(np.arange(600, dtype=np.float32), (1, "ə")), Part(np.array(["x"]), (2, "")))
    stored = Threshold(FrontEnd(channels=("a", "b")), parts, None, {"k": [1, {"x": None}]})
    stored.save("model")
    record(tmp_path / "new/one.csv")
    return stored


def run(capsys, *argv):
    status = main(list(argv))
    out, err = capsys.readouterr()
    return status, json.loads(out)["predictions"] if "--json" in argv and out else out, err


def test_a_model_comes_back_whole_from_arrays_and_json(model, tmp_path):
    loaded = skprim.load_model("model")
    assert (loaded.front_end, loaded.settings, loaded.spare) == (
        model.front_end,
        model.settings,
        None,
    )
    for own, given in zip(loaded.parts, model.parts, strict=True):
        assert_array_equal(own.weights, given.weights, strict=True)
        assert own.pair == given.pair
    loaded.save("again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()
    with zipfile.ZipFile("model") as archive:
        assert "skprim." not in archive.read("model.json").decode()


def test_damage_is_told_or_harmless(model, tmp_path):
    whole, rng = (tmp_path / "model").read_bytes(), np.random.default_rng(0)
    n_told = 0
    for place in rng.integers(len(whole), size=300):
        flipped = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            (tmp_path / "bad").write_bytes(content)
            try:
                loaded = skprim.load_model("bad")
            except ValueError as error:
                assert str(error).startswith("bad: ")
                n_told += 1
            else:
                assert_array_equal(loaded.parts[0].weights, model.parts[0].weights)
    assert n_told > 500


def test_a_newer_file_asks_for_an_upgrade(model, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(_file, "VERSION", _file.VERSION + 1)
        model.save("newer")
    with pytest.raises(ValueError, match="newer skprim"):
        skprim.load_model("newer")


def test_a_pickled_array_is_never_loaded(model):
    with zipfile.ZipFile("model") as source, zipfile.ZipFile("pickled", "w") as target:
        for name in source.namelist():
            with target.open(name, "w") as file:
                if name.endswith(".npy"):
                    np.save(file, np.array([{}]))
                else:
                    file.write(source.read(name))
    with pytest.raises(ValueError, match="allow_pickle"):
        skprim.load_model("pickled")


def test_a_failed_write_leaves_the_earlier_model(model):
    with pytest.raises(TypeError):
        Threshold(model.front_end, (), None, {"k": object()}).save("model")
    assert skprim.load_model("model").settings == model.settings


def test_rows_go_to_json_textgrids_and_one_table(model, tmp_path, capsys):
    record(tmp_path / "new/anna/s01.csv", rate=400)
    record(tmp_path / "new/ben/s01.csv")
    expected = {"one": [ROW], "anna/s01": [ROW], "ben/s01": [ROW]}
    assert run(capsys, "predict", "model", "new", "-o", "out", "--json")[:2] == (0, expected)
    labels = read_labels("out/anna/s01.TextGrid")
    assert [[*labels.times[0], *labels.names]] == [ROW]
    with open("out/predictions.csv", newline="") as file:
        assert ["ben/s01", "0.2", "0.5", "'=high"] in list(csv.reader(file))
    assert model.predict("new/one.csv") == {"one": [tuple(ROW)]}
    assert run(capsys, "predict", "model", "new/one.csv")[1] == "one\t0.200\t0.500\t=high\n"


def test_a_bad_file_is_told_and_the_rest_are_done(model, tmp_path, capsys):
    record(tmp_path / "new/other.csv", names="a,c")
    status, rows, err = run(capsys, "predict", "model", "absent.csv", "new", "--json")
    assert (status, rows) == (1, {"one": [ROW]})
    assert "absent.csv" in err and "other.csv" in err and "2 of 3 recordings failed" in err


def test_only_unchanged_results_are_replaced(model, tmp_path, capsys):
    for folder in ("out", "out", "new", "new"):
        assert run(capsys, "predict", "model", "new", "-o", folder, "--json")[:2] == (
            0,
            {"one": [ROW]},
        )
    for folder, cause in (("out", "no unchanged result"), ("new", "an input")):
        grid = tmp_path / folder / "one.TextGrid"
        grid.write_text(corrected := grid.read_text().replace("=high", "corrected"))
        status, _, err = run(capsys, "predict", "model", "new", "-o", folder)
        assert (status, cause in err, grid.read_text()) == (1, True, corrected)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("0 0.21 sil\n0.21 0.47 x\n0.47 1 x", [[0.21, 0.47, "=high"], [0.47, 1, "low"]]),
        ("0 0.21 x\n0.21 0.47 x\n0.47 1 x", [[0.21, 0.47, "=high"]]),
        ("0.6 0.7 x", [[0.6, 0.7, "low"]]),
        ("only words", [ROW]),
    ],
)
def test_given_intervals_are_classified(model, tmp_path, capsys, labels, expected):
    (tmp_path / "new/one.lab").write_text(labels)
    for path in ("new", "new/one.csv"):
        assert run(capsys, "predict", "model", path, "--json")[1] == {"one": expected}
    assert run(capsys, "predict", "model", "new", "--json", "--ignore-intervals")[1] == {
        "one": [ROW]
    }


def test_align_reads_the_transcript_beside_the_recording(model, tmp_path, capsys):
    assert "has no transcript" in run(capsys, "align", "model", "new")[2]
    (tmp_path / "new/one.txt").write_text("ə\r\n", encoding="utf-8-sig")
    assert run(capsys, "align", "model", "new", "--json")[:2] == (0, {"one": [[0.2, 0.5, "ə"]]})


def test_a_model_of_another_kind_is_refused(model, capsys):
    assert "cannot denoise" in run(capsys, "denoise", "model", "new", "-o", "out")[2]


def test_the_model_never_replaces_an_input(model, capsys):
    assert "one of the inputs" in run(capsys, "train", "phones", "new", "-o", "new/one.csv")[2]
