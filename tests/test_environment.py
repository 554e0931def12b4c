"""Fits among threads and processes, without a writable cache, and under Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import skprim
from skprim import ConvolutiveNMF
from skprim.datasets import make_planted_sequences

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
FIT = """
import numpy as np
from skprim import ConvolutiveNMF, ConvolutiveNMFSC
X = np.random.default_rng(0).random((4, 200, 6))
def fit():
    return ConvolutiveNMF(3, 5, random_state=0, n_jobs=2).fit(X).reconstruction_err_
"""
# The smallest job that needs a kernel, for the tests that must compile one.
PRODUCT = """
from skprim.datasets import make_planted_sequences
print(make_planted_sequences(random_state=0)[0].sum())
"""


def start(script, cwd=None, **variables):
    command, env = [sys.executable, "-c", script], os.environ | variables
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=cwd, env=env)


def output(process):
    with process:
        try:
            text = process.communicate(timeout=300)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    return text.strip()


def test_threads_get_the_result_of_a_lone_fit():
    X = make_planted_sequences(noise=0.1, random_state=0)[0]

    def fit(_):
        return ConvolutiveNMF(3, 5, random_state=0, n_jobs=2).fit_transform(X)

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(fit, range(4))), [fit(0)] * 4)


@posix_only
def test_a_fit_after_fork():
    script = """
import multiprocessing
before = fit()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(fit) == before)
"""
    assert output(start(FIT + script)) == "True"


def test_two_processes_fill_a_cold_cache(tmp_path):
    pair = [start(PRODUCT, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    results = {output(process) for process in pair}
    assert list(tmp_path.rglob("*.nbi"))
    assert results == {output(start(PRODUCT, NUMBA_CACHE_DIR=str(tmp_path)))}


def test_an_install_with_nowhere_to_cache(tmp_path):
    package, blocked = tmp_path / "skprim", tmp_path / "file"
    shutil.copytree(skprim.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    # Files where the folders would go, because permissions do not stop the superuser.
    for path in [
        blocked,
        *(init.with_name("__pycache__") for init in package.rglob("__init__.py")),
    ]:
        path.touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    script = PRODUCT + "import skprim; print(skprim.__path__[0])"
    total, location = output(start(script, cwd=tmp_path, **homes)).splitlines()
    assert Path(location).samefile(package)
    assert not list(tmp_path.rglob("*.nbi"))
    assert float(total) == pytest.approx(make_planted_sequences(random_state=0)[0].sum())


@posix_only
@pytest.mark.parametrize("model", ["ConvolutiveNMF", "ConvolutiveNMFSC"])
def test_ctrl_c_ends_a_fit_that_would_not_end(model):
    script = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
model = {model}(20, 10, tol=0, max_iter=2, n_jobs=2, random_state=0).fit(X)
try:
    print("fitting", flush=True)
    model.set_params(max_iter=10**9).fit(np.tile(X, (20, 1, 1)))
except KeyboardInterrupt:
    print("stopped")
"""
    process = start(FIT + script)
    assert process.stdout.readline() == "fitting\n"
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert output(process) == "stopped"


def test_no_global_state_changes():
    script = """
import os, random, warnings
import numpy as np, scipy.signal, sklearn.cluster, sklearn.svm, numba, threadpoolctl
def state():
    threads = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    seeds = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    settings = np.geterr(), dict(os.environ), sklearn.get_config()
    return list(warnings.filters), seeds, threads, settings
before = state()
"""
    assert output(start(script + FIT + "fit(); print(state() == before)")) == "True"
