"""joblib workers on this machine, and a Dask cluster of worker processes on loopback."""

import os
import threading
import time

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import LinearSVC

from skprim import (
    AIBQuantizer,
    ConvolutiveNMFSC,
    Framewise,
    HACTransformer,
    SequenceKFold,
)
from skprim._utils.threads import Threads, thread_count
from skprim.datasets import make_articulatory_corpus
from skprim.parallel import on_cluster


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers_share_the_cores(backend, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert thread_count(None) == joblib.cpu_count()
    counts = joblib.Parallel(2, backend)(joblib.delayed(thread_count)(None) for _ in range(2))
    assert sum(counts) <= max(2, joblib.cpu_count())


def test_parallel_config_sets_the_default(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    for n_jobs in (1, 3):
        with joblib.parallel_config(n_jobs=n_jobs):
            assert (thread_count(None), thread_count(2)) == (n_jobs, 2)
    with joblib.parallel_config(backend="threading"):
        assert thread_count(None) == joblib.cpu_count()


def test_one_task_starts_no_thread():
    with Threads(4) as threads:
        assert threads.map(lambda _: threading.active_count(), [0]) == [threading.active_count()]


def test_an_error_in_a_thread_stops_the_rest():
    done = []

    def task(number):
        if number == 3:
            raise KeyError(number)
        time.sleep(0.005)
        done.append(number)

    with pytest.raises(KeyError), Threads(2) as threads:
        threads.map(task, range(1000))
    assert len(done) < 500


@pytest.fixture
def client():
    distributed = pytest.importorskip("dask.distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, **options) as local, local.get_client() as client:
        yield client


@pytest.mark.parametrize("lose_a_worker", [False, True])
def test_a_dask_cluster_gives_the_local_results(client, lose_a_worker, tmp_path):
    corpus = make_articulatory_corpus(12, random_state=0).resample(100)
    X, y = corpus.segments(), corpus.y
    pipe = make_pipeline(
        Framewise(MinMaxScaler(clip=True)),
        ConvolutiveNMFSC(max_iter=3, tol=0, random_state=0),
        AIBQuantizer(n_clusters=8, random_state=0),
        HACTransformer(),
        LinearSVC(random_state=0),
    )
    home = os.getpid()

    def end_this_worker_once(name):
        if lose_a_worker and os.getpid() != home:
            try:
                (tmp_path / name).touch(exist_ok=False)
            except FileExistsError:
                return
            os._exit(1)

    def accuracy(estimator, X, y):
        end_this_worker_once("search")
        return estimator.score(X, y)

    def run(n_jobs):
        grid = {"linearsvc__C": [0.1, 1]}
        search = GridSearchCV(pipe, grid, scoring=accuracy, cv=SequenceKFold(3), n_jobs=n_jobs)
        coder = search.fit(X, y).best_estimator_[:2]

        def transform(sequence):
            end_this_worker_once("transform")
            return coder.transform(sequence)

        activations = joblib.Parallel(n_jobs)(map(joblib.delayed(transform), X.sequences))
        return search.cv_results_["mean_test_score"], np.vstack(activations), coder

    scores, _, coder = run(1)
    with on_cluster(client):
        remote_scores, activations, _ = run(-1)
    assert_array_equal(remote_scores, scores)
    assert_array_equal(activations, coder.transform(X).frames)
    assert len(list(tmp_path.iterdir())) == 2 * lose_a_worker
