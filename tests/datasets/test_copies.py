"""No recording is on both sides of a score."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from scipy.ndimage import gaussian_filter1d

from skprim import SequenceKFold
from skprim._utils.resampling import resample
from skprim.cli import main
from skprim.cli.words._task import _hold_out
from skprim.datasets import load_corpus, load_word_corpus
from skprim.datasets._copies import find_originals

LABELS = "0.1 0.4 a\n0.4 0.9 b\n"


def take(seed):
    """The same two whistles every time, over noise of its own."""
    whistles = 0.2 * np.sin(np.cumsum(np.repeat([0, 0.2, 0.6, 0], [1600, 4800, 8000, 1600])))
    return whistles + np.random.default_rng(seed).normal(0, 0.02, 16000)


def write(path, audio, rate=16000, labels=LABELS):
    path.parent.mkdir(exist_ok=True, parents=True)
    soundfile.write(path, audio, rate)
    path.with_suffix(".lab").write_text(labels)


@pytest.fixture
def folders(tmp_path):
    train, test = tmp_path / "train", tmp_path / "train" / "test"
    for i in range(6):
        write(train / f"own{i}.wav", take(i))
        write(test / f"t{i}.wav", take(10 + i))
    write(train / "relabelled.flac", take(10), labels="0.2 0.8 b\n")
    write(train / "lossy.ogg", take(11))
    write(train / "faster.wav", resample(take(12), 16000, 44100) / 2, 44100)
    (train / "linked.wav").symlink_to(test / "t3.wav")
    shutil.copy(test / "t3.lab", train / "linked.lab")
    return train, test


@pytest.mark.parametrize("load", [load_corpus, load_word_corpus])
def test_copies_of_test_recordings_are_left_out(folders, load):
    train, test = map(load, folders)
    kept = train.without(test)
    assert [name.removeprefix("train/") for name in kept.names] == [f"own{i}" for i in range(6)]
    assert "also test recordings (10)" in kept.notes[-1]
    with pytest.raises(ValueError, match="nothing is left"):
        test.without(test)


def test_copies_share_a_fold(folders):
    corpus = load_corpus(folders[0])
    assert "t0 = relabelled" in corpus.report
    for X in (corpus.segments(), corpus.mfcc_segments(), load_word_corpus(folders[0]).X):
        for _, held in SequenceKFold(12).split(X):
            names = {corpus.names[i] for i in X.sequence_index[held]}
            assert ("lossy" in names, "linked" in names) == ("t1" in names, "t3" in names)


def test_the_held_out_fifth_shares_no_recording_with_training(tmp_path):
    for i in range(20):
        write(tmp_path / f"{i}.wav", take(i % 10))
    train, (test,) = _hold_out(load_word_corpus(tmp_path))
    assert (len(train), len(test), len(train.without(test))) == (16, 4, 16)


def test_rounded_trajectories_are_copies_and_repeated_movements_are_not():
    rng = np.random.default_rng(0)
    cycle = 200 + 20 * np.sin(np.linspace(0, 6, 101)[:, None] + np.arange(4))
    cycles = [cycle + 3 * gaussian_filter1d(rng.normal(size=(101, 4)), 5, axis=0) for _ in range(9)]
    cycles[2][5:9] = np.nan
    short = [cycle[:3], cycle[50:53], cycle[:3], cycle * 0, cycle * 0 + 1, cycle * 0]
    found = find_originals([*cycles, cycles[2].round(1), cycles[4][:-1], *short], "trajectories")
    assert found.tolist() == [*range(9), 2, 4, 11, 12, 11, 14, 15, 14]


def test_the_commands_say_what_they_leave_out(folders, tmp_path, capsys):
    train, test = map(str, folders)
    (tmp_path / "grammar.toml").write_text('slots = ["a", "b"]\nn_states = 2\n')
    for command in (["phones", "--jobs", "1"], ["words", f"--grammar={tmp_path}/grammar.toml"]):
        assert main([*command, train, "--test", test, "--recipe", "paper", "--json"]) == 0
        out, err = capsys.readouterr()
        assert "also test recordings (10)" in err
        assert len(json.loads(out)["predictions"]) == 6


def test_narrower_test_audio_narrows_training(tmp_path, capsys):
    for i in range(4):
        write(tmp_path / "train" / f"{i}.wav", take(i))
    write(tmp_path / "test" / "a.wav", resample(take(0), 16000, 8000), 8000)
    folders = [str(tmp_path / "train"), "--test", str(tmp_path / "test")]
    assert main(["phones", *folders, "--recipe", "best", "--jobs", "1", "--json"]) == 0
    out, err = capsys.readouterr()
    assert "both are used up to 4000 Hz" in err and "also test recordings (1): 0" in err
    assert json.loads(out)["accuracy"] == 1
