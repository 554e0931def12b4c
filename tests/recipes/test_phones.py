"""The whole pipelines under scikit-learn's tools, and the command."""

import gc
import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import LinearSVC

from skprim import (
    AIBQuantizer,
    ConvolutiveNMFSC,
    Framewise,
    HACTransformer,
    Segments,
    SequenceKFold,
)
from skprim.cli import main
from skprim.datasets import make_articulatory_corpus
from skprim.io import Labels, read_ts
from skprim.recipes.phones import baseline_pipeline, best_pipeline, joint_pipeline, paper_pipeline
from skprim.recipes.phones._table import compare_systems

RECIPES = [paper_pipeline, joint_pipeline, best_pipeline, baseline_pipeline]
GRID = {"linearsvc__C": [0.1, 1]}


@pytest.fixture(autouse=True)
def few_atoms(monkeypatch):
    monkeypatch.setattr("skprim.recipes.phones._pipelines._N_ATOMS", 30)


@pytest.fixture(scope="module")
def task():
    """Twelve sequences of eight intervals; each of three classes raises its own channel."""
    rng = np.random.default_rng(0)
    codes = np.array([rng.permutation(np.arange(8) % 3) for _ in range(12)])
    frames = np.eye(3)[codes.repeat(12, axis=1)] + rng.normal(0, 0.1, (12, 96, 3))
    X = Segments(frames, [np.arange(0, 96, 12)[:, None] + np.array([0, 12])] * 12)
    return X, np.array(list("abc"))[codes.ravel()], X.with_frames(np.tanh(X.frames))


def plain_pipeline(**options):
    return make_pipeline(
        Framewise(MinMaxScaler(clip=True)),
        ConvolutiveNMFSC(n_lags=10, sparseness=0.65, tol=0.02, random_state=0),
        AIBQuantizer(n_clusters=32),
        HACTransformer(lags=(2, 3, 4, 5)),
        LinearSVC(random_state=0),
        **options,
    )


def test_every_way_to_search_gives_the_same_scores(task, tmp_path):
    X, y, relevance = task

    def scores(pipeline, n_jobs=None, name="aibquantizer__relevance"):
        search = GridSearchCV(pipeline, GRID, cv=SequenceKFold(3), n_jobs=n_jobs)
        return search.fit(X, y, **{name: relevance}).cv_results_["mean_test_score"]

    expected = scores(plain_pipeline())
    assert expected.min() > 0.9
    assert_allclose(scores(plain_pipeline(), n_jobs=2), expected)
    assert_allclose(scores(plain_pipeline(memory=str(tmp_path))), expected)
    with config_context(enable_metadata_routing=True):
        assert_allclose(scores(plain_pipeline(), name="relevance"), expected)
    with config_context(transform_output="pandas"):
        assert_allclose(scores(plain_pipeline()), expected)


def test_nested_cross_validation_and_prediction(task):
    X, y, relevance = task
    options = {"cv": SequenceKFold(2), "params": {"aibquantizer__relevance": relevance}}
    search = GridSearchCV(plain_pipeline(), GRID, cv=SequenceKFold(2))
    assert cross_val_score(search, X, y, **options).min() > 0.85
    assert np.mean(cross_val_predict(plain_pipeline(), X, y, **options) == y) > 0.85


@pytest.mark.parametrize("make", [plain_pipeline, *RECIPES])
def test_pickling_batching_and_data_frames_change_nothing(task, make):
    X, y, _ = task
    train, test = (X.groups < 8) & (np.arange(len(y)) > 0), X[X.groups >= 8]
    pipeline = make().fit(X[train], y[train])
    expected = pipeline.decision_function(test)
    assert pipeline.score(test, y[X.groups >= 8]) > 0.85
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).decision_function(test), expected)
    assert_allclose(pipeline.decision_function(test[[9, 8]]), expected[[9, 8]])
    with pytest.warns(UserWarning, match="SequenceKFold") as caught:
        pipeline.predict(X[:1])
    assert len(caught) == 1
    with config_context(transform_output="pandas"):
        refitted = clone(pipeline).fit(X[train], y[train])
        assert_allclose(refitted.decision_function(test), expected)


@pytest.mark.parametrize("make", RECIPES)
@pytest.mark.parametrize("scale", [1, 1e-20, 1e20])
@pytest.mark.filterwarnings("error")
def test_recipes_bear_dropouts_dead_channels_and_a_class_unseen_in_training(task, make, scale):
    X, y, _ = task
    frames = np.hstack([X.frames, np.full((len(X.frames), 2), [0.1, np.nan])]) * scale
    frames[100:115] = frames[400:430, 1] = frames[1000:1005, 0] = frames[1100:1104] = np.nan
    X, y = X.with_frames(frames.astype(np.float32)), np.append(y[:-1], "z")
    train = X.groups < 8
    assert make().fit(X[train], y[train]).score(X[~train], y[~train]) > 0.8


@pytest.mark.parametrize("make", RECIPES[1:])
def test_recipes_bear_a_marker_value_and_dead_sensors(task, make):
    X, y, _ = task
    dead = np.random.default_rng(1).normal(5, 0.001, (len(X.frames), 2))
    frames, train = np.hstack([X.frames, dead]), X.groups < 8
    frames[200] = frames[1000] = -9999
    X, pipeline = X.with_frames(frames), make()
    with pytest.warns(UserWarning, match="-9999|dead sensor"):
        assert pipeline.fit(X[train], y[train]).score(X[~train], y[~train]) == 1
        assert not pipeline[0].transform(X).frames[:, 3:].any()


def test_a_grid_over_later_steps_runs_the_factorisation_once_per_fold(task, tmp_path, monkeypatch):
    X, y, _ = task
    calls = []
    for name in ("fit", "_transform"):

        def counted(*args, name=name, method=getattr(ConvolutiveNMFSC, name)):  # noqa: B008
            calls.append(name)
            return method(*args)

        monkeypatch.setattr(ConvolutiveNMFSC, name, counted)
    grid = GRID | {"aibquantizer__n_clusters": [8, 16], "hactransformer__lags": [(2,), (2, 3)]}
    GridSearchCV(paper_pipeline(memory=str(tmp_path)), grid, cv=SequenceKFold(2), refit=False).fit(
        X, y
    )
    assert (calls.count("fit"), calls.count("_transform")) == (2, 4)


def test_the_joint_recipe_reuses_its_factorisation_unasked(task, tmp_path, monkeypatch):
    X, y, _ = task
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    grid = {"nmdlabellearner__alpha": [0.1, 10], "convolutivenmfsc__n_components": [6, 9]}

    def scores(pipeline, n_jobs=None):
        search = GridSearchCV(
            pipeline, grid, scoring=margin, cv=SequenceKFold(2), refit=False, n_jobs=n_jobs
        )
        return search.fit(X, y).cv_results_["mean_test_score"]

    def margin(pipeline, X, y):
        return pipeline.decision_function(X).std()

    expected = scores(joint_pipeline().set_params(convolutivenmfsc__memory=None))
    pipeline = joint_pipeline()
    assert_allclose(scores(pipeline, n_jobs=2), expected)
    # What the other processes found is all there, so this one need not solve anything.
    monkeypatch.setattr(ConvolutiveNMFSC, "_problem", None)
    assert_allclose(scores(pipeline), expected)
    assert len(set(expected)) == 4 and any(tmp_path.glob("skprim-*"))
    del pipeline
    gc.collect()
    assert not any(tmp_path.glob("skprim-*"))


def test_the_joint_recipe_scores_shuffled_labels_at_chance(task):
    X, y, _ = task
    y = np.random.default_rng(0).permutation(y)
    assert cross_val_score(joint_pipeline(), X, y, cv=SequenceKFold(2)).mean() < 0.5


@pytest.mark.filterwarnings("ignore:n_components=30", "ignore:The number of unique classes")
def test_only_the_diagnostics_see_test_labels():
    corpus = make_articulatory_corpus(2, dropout=0.02, random_state=0)
    test = make_articulatory_corpus(1, dropout=0.02, random_state=1)
    reversed_labels = [Labels(labels.times, labels.names[::-1]) for labels in test.labels]
    rows = compare_systems(corpus, test, n_jobs=1)
    others = compare_systems(corpus, replace(test, labels=reversed_labels), n_jobs=1)
    assert len(rows) == 10
    for row, other in zip(rows, others, strict=True):
        leaks = row.name.startswith("test labels")
        assert np.array_equal(row.predictions, other.predictions) != leaks
        assert row.diagnostic or not leaks


def write_corpus(folder, X, y, groups, stem="s"):
    folder.mkdir()
    for group in groups:
        np.save(folder / f"{stem}{group}.npy", X.sequences[group])
        rows = zip(X.bounds[X.groups == group] / 100, y[X.groups == group], strict=True)
        (folder / f"{stem}{group}.lab").write_text("".join(f"{a} {b} {c}\n" for (a, b), c in rows))
    return str(folder)


@pytest.fixture
def folders(task, tmp_path):
    X, y, _ = task
    return [write_corpus(tmp_path / n, X, y, g) for n, g in (("a", range(9)), ("b", (9, 10, 11)))]


OPTIONS = ["--rate", "100", "--jobs", "1"]


@pytest.mark.parametrize("recipe", ["paper", "joint", "best"])
@pytest.mark.parametrize("held_out", [True, False])
def test_json_has_a_label_for_each_row(task, folders, capsys, recipe, held_out):
    X, y, _ = task
    protocol = ["--test", folders[1]] if held_out else ["--folds", "3"]
    assert main(["phones", folders[0], *protocol, "--recipe", recipe, "--json", *OPTIONS]) == 0
    result, groups = json.loads(capsys.readouterr().out), (9, 10, 11) if held_out else range(9)
    assert set(result["predictions"]) == {f"s{group}" for group in groups}
    right = [y[X.groups == group] == result["predictions"][f"s{group}"] for group in groups]
    assert result["accuracy"] == pytest.approx(np.mean(right)) and np.mean(right) > 0.85


@pytest.mark.parametrize("stem", ["s", "msak0_00"])
def test_only_mocha_loses_its_pauses(task, tmp_path, capsys, stem):
    X, y, _ = task
    folder = write_corpus(tmp_path / "a", X, np.where(y == "c", "sil", y), range(4), stem)
    assert main(["phones", folder, "--folds", "2", "--recipe", "best", "--json", *OPTIONS]) == 0
    out, err = capsys.readouterr()
    predictions = json.loads(out)["predictions"][f"{stem}0"]
    pause = "sil" if stem == "s" else None
    assert predictions == [pause if label == "c" else label for label in y[:8]]
    assert ("pauses (sil) are left out" in err) == (pause is None)


def test_the_table_and_figures_of_a_corpus_without_audio(folders, tmp_path, capsys):
    pytest.importorskip("matplotlib")
    assert (
        main(["phones", folders[0], "--folds", "2", "--plot", str(tmp_path / "f"), *OPTIONS]) == 0
    )
    results, diagnostics = capsys.readouterr().out.split("NOT results")
    assert "best recipe" in results and "MFCC" not in results and "test labels" not in results
    assert "test labels in the factorisation, shuffled" in diagnostics
    assert len(list((tmp_path / "f").glob("*.png"))) == 5
    (tmp_path / "f" / "error.png").write_text("the user's own")
    assert main(["phones", folders[0], "--plot", str(tmp_path / "f"), *OPTIONS]) == 1
    assert (tmp_path / "f" / "error.png").read_text() == "the user's own"


def test_too_few_recordings_for_the_folds(folders, capsys):
    assert main(["phones", folders[1], *OPTIONS]) == 1
    assert "3 recordings for 5 folds" in capsys.readouterr().err


def test_the_default_run_needs_no_extra():
    script = """
import sys
class WithoutExtras:
    def find_spec(name, *_):
        if name in ("soundfile", "pandas", "praatio", "matplotlib"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, WithoutExtras)
from skprim.cli import main, phones
from skprim.recipes.phones import _pipelines
phones._SIMULATED_SENTENCES, _pipelines._N_ATOMS = 2, 40
sys.exit(main(["phones", "--folds", "2", "--jobs", "1"]))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "SIMULATED" in run.stdout and "best recipe" in run.stdout


@pytest.mark.parametrize("make", [joint_pipeline, best_pipeline])
def test_recipes_on_five_words_of_real_articulography(data_dir, make, monkeypatch):
    monkeypatch.setattr("skprim.recipes.phones._pipelines._N_ATOMS", 200)  # as many for each word
    files = [
        data_dir / "ema-words" / f"ArticularyWordRecognition_{s}.ts" for s in ("TRAIN", "TEST")
    ]
    (train, y), (test, y_test) = map(read_ts, files)
    seen, unseen = (np.isin(words, np.unique(y)[:5]) for words in (y, y_test))
    pipeline = make().fit(np.float32(train)[seen], y[seen])
    assert pipeline.score(np.float32(test)[unseen], y_test[unseen]) >= 59 / 60
