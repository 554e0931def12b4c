import json
import shutil

import numpy as np
import pytest
from scipy import signal, stats
from whistles import RATE, SLOTS, hum, small_recognizer, soundfile, speak, write_labels, write_task

from skprim.cli import main
from skprim.datasets import WordCorpus, load_noise, load_word_corpus, make_word_corpus
from skprim.features.audio import mel_spectrogram
from skprim.io import Labels, read_labels, write_textgrid
from skprim.recipes.words import paper_recognizer
from skprim.recipes.words._results import WordResults
from skprim.recognition import Grammar


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return write_task(tmp_path_factory.mktemp("words"))


@pytest.fixture
def test(task, tmp_path):
    return shutil.copytree(task / "0dB", tmp_path / "0dB")


@pytest.fixture
def run(task, capsys):
    def run(*tests, train=task / "train", options=("--recipe", "paper")):
        arguments = [train, "--grammar", task / "grammar.toml", "--json", *options]
        arguments += [part for folder in tests for part in ("--test", folder)]
        status = main(["words", *map(str, arguments)])
        out, err = capsys.readouterr()
        return json.loads(out) if status == 0 else err

    return run


EXPECTED = {
    "0dB/u0": ["up", "high"],
    "0dB/u1": ["down", "high"],
    "0dB/u2": ["up", "low"],
    "0dB/u3": ["down", "low"],
}


@pytest.mark.parametrize("recipe", ["paper", "best"])
def test_json_holds_accuracy_and_predictions(run, task, test, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr("skprim.cli.words._run.best_recognizer", small_recognizer)
    pytest.importorskip("matplotlib")
    extra = ["--noise", task / "noise"] if recipe == "best" else ["--plot", tmp_path / "plots"]
    result = run(test, options=["--recipe", recipe, *extra])
    assert (result["accuracy"], result["predictions"]) == (1, EXPECTED)
    assert len(list(tmp_path.glob("plots/*.png"))) == (3 if recipe == "paper" else 0)


@pytest.mark.parametrize("words", [["down", "low"], ["zebra"], ["up", "sp", "up", "x", "low"]])
def test_test_words_and_inner_boundaries_change_no_prediction(run, test, words):
    for path in test.glob("*.align"):
        end = int(path.read_text().split()[-2]) / 25000
        write_labels(path, np.linspace(0.5, end, len(words) + 1), words)
    result = run(test)
    assert result["predictions"] == EXPECTED
    assert result["accuracy"] <= 0.5


def test_a_higher_sample_rate_works_and_a_lower_is_named(run, test):
    audio, _ = soundfile.read(test / "u1.wav")
    soundfile.write(test / "u1.wav", signal.resample_poly(audio, 441, 160), 44100)
    assert run(test)["predictions"] == EXPECTED
    soundfile.write(test / "u1.wav", signal.resample_poly(audio, 1, 2), 8000)
    assert "u1.wav: Audio with a sample rate of 8000 Hz" in run(test)


def test_faulty_recordings_are_named(run, test):
    assert "Two test recordings are called 0dB/u0" in run(test, test)
    write_labels(test / "u2.align", [0.5, 0.52, 0.54], ["up", "low"])
    assert "0dB/u2: The speech lasts 4 frames, too short" in run(test)
    write_labels(test / "u2.align", [0.5, 0.7, 0.9], ["up", "zebra"])
    assert "0dB/u2: The word 'zebra' is not in the grammar" in run(train=test)
    write_labels(test / "u2.align", [0.5], [])
    assert "u2.align: It holds only pauses" in run(test)
    (test / "u2.align").unlink()
    assert "u2.wav has no labels" in run(test)


def test_a_textgrid_gives_its_words_and_not_its_phones(test):
    expected = load_word_corpus(test)
    for path in list(test.glob("*.align")):
        words = read_labels(path)
        phones = Labels(words.times, ["p"] * len(words))
        write_textgrid(path.with_suffix(".TextGrid"), {"phones": phones, "Words": words})
        path.unlink()
    found = load_word_corpus(test)
    assert (found.y, found.X.bounds.tolist()) == (expected.y, expected.X.bounds.tolist())


def test_without_test_folders_a_fifth_is_held_out(run):
    result = run()
    assert (len(result["predictions"]), result["accuracy"]) == (4, 1)


def test_the_simulated_table_says_so_and_has_every_row(capsys, monkeypatch):
    for name, value in {
        "_task._N_TRAIN": 40,
        "_task._N_TEST": 20,
        "_run._SIMULATED_COPIES": 20,
    }.items():
        monkeypatch.setattr(f"skprim.cli.words.{name}", value)
    assert main(["words"]) == 0
    out = capsys.readouterr().out
    assert out.startswith("Simulated speech")
    rows = [line.split("|")[1:-1] for line in out.splitlines() if "+-" in line]
    means = {row[0].strip(): float(row[5].split()[0]) for row in rows}
    assert len(means) == 10
    assert means["Gaussian HMM"] < means["fixed, NMD/Euclidean"] < means["best"]


def test_separated_audio_is_nearer_the_speech(task):
    train = load_word_corpus(task / "train")
    model = paper_recognizer(Grammar(SLOTS, 3)).fit(train.X, train.y)
    voice, edges = speak(["down", "high"], np.random.default_rng(1))
    mixture = voice + hum(len(voice))
    speech, noise = model.separator_.separate_audio(mixture, RATE, (edges[0], edges[-1]))
    np.testing.assert_allclose(speech + noise, mixture, atol=1e-6)
    assert np.sum((speech - voice) ** 2) < 0.05 * np.sum(voice**2)


def test_a_spectrogram_of_other_bands_is_refused(task):
    train = load_word_corpus(task / "train", max_frequency=4000)
    model = paper_recognizer(Grammar(SLOTS, 3)).fit(train.X, train.y)
    audio, edges = speak(["down", "high"], np.random.default_rng(1))
    with pytest.raises(ValueError, match="training max_frequency"):
        model.predict([mel_spectrogram(audio, RATE)])
    with pytest.raises(ValueError, match="training max_frequency"):
        model.separator_.separate_audio(audio, RATE, edges[[0, -1]])
    assert model.predict([mel_spectrogram(audio, RATE, max_frequency=4000)]) == [["down", "high"]]


def test_noise_is_read_at_any_rate(task, tmp_path):
    assert load_noise(task / "noise", max_frequency=4000)[0].shape == (37, 30)
    with pytest.raises(ValueError, match="no audio files"):
        load_noise(tmp_path)


def test_intervals_and_paired_tests_count_sentences():
    rng, grammar, X = np.random.default_rng(0), Grammar(["a b"]), make_word_corpus(30).X
    folders = ["-3dB", "clean", "6dB"]
    tests = [WordCorpus([f"{name}/{i}" for i in range(30)], X, [["a"]] * 30) for name in folders]
    results, right = WordResults(tests, grammar), rng.random((2, 3, 30)) < 0.6
    for system, hits in zip("xy", right, strict=True):
        results.predictions[system] = [["a" if hit else "b"] for hit in hits.ravel()]
    first, second = right[:, [0, 2]].mean(axis=1)
    assert results.conditions == ["clean", "6dB", "-3dB"]
    assert results.accuracy("x") == right[0].mean()
    assert results.mean("x")[0] == pytest.approx(first.mean())
    reference = stats.ttest_rel(first, second)
    low, high = reference.confidence_interval()
    expected = ((low + high) / 2, (high - low) / 2, reference.pvalue)
    assert results.paired("x", "y") == pytest.approx(expected)


def test_real_speech(data_dir):
    train = load_word_corpus(data_dir / "grid-s1" / "train")
    dev = load_word_corpus(data_dir / "grid-s1" / "dev", exclude="[lps]*")
    assert (train.names[0], train.y[0]) == (
        "train/bbaf2n",
        ["bin", "blue", "at", "f", "two", "now"],
    )
    assert train.X.bounds[0].tolist() == [95, 212]
    assert paper_recognizer().fit(train.X, train.y).score(dev.X, dev.y) >= 0.9
