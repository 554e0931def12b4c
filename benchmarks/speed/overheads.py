"""What users wait for besides the solvers: imports, compilation, loading and slicing."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import joblib

from benchmarks.harness import Row, timed
from skprim import SequenceKFold
from skprim.datasets import load_corpus

FIRST_FIT = "import numpy, skprim; skprim.ConvolutiveNMF(3).fit_transform(numpy.eye(50))"


def _python(*arguments, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    return timed(partial(subprocess.run, command, env=environment, check=True, capture_output=True))


def start_up(setting):
    if setting.threads == 1:
        return
    for statement in ("import skprim", "from skprim import ConvolutiveNMF"):
        yield Row(f"`{statement}`", "a new process", _python("-c", statement)[0])
    recording = setting.data / "formats" / "ag501" / "0023.pos"
    with tempfile.TemporaryDirectory() as folder:
        commands = {
            "First `ConvolutiveNMF` fit": ("50 x 50", "-c", FIRST_FIT),
            "`skprim factorize`": (
                "AG501",
                "-m",
                "skprim",
                "factorize",
                recording,
                "-o",
                f"{folder}/out.npz",
            ),
            "`skprim phones`": ("simulated", "-m", "skprim", "phones"),
            "`skprim words`": ("simulated", "-m", "skprim", "words"),
        }
        for number, (name, (data, *arguments)) in enumerate(commands.items()):
            for state in ("cold", "warm"):
                seconds, _ = _python(*arguments, NUMBA_CACHE_DIR=f"{folder}/{number}")
                yield Row(name, f"{data}, {state} cache", seconds)
            if setting.quick:
                break


def data_model(setting):
    load = partial(load_corpus, setting.data / "arctic-slt", n_jobs=setting.threads)
    load()
    seconds, corpus = timed(load)
    yield Row("`load_corpus`", f"{len(corpus.names)} FLAC files", seconds)
    X = corpus.segments()
    train, _ = next(SequenceKFold().split(X))
    yield Row("`Segments`, one fold", f"{len(X):,} intervals", timed(lambda: X[train])[0])
    yield Row(
        "`Segments`, `joblib.hash`", f"{len(X):,} intervals", timed(lambda: joblib.hash(X))[0]
    )


CASES = [start_up, data_model]
