"""Threads, large corpora, and the kernels beside the machine's matrix product."""

import subprocess
import sys
from functools import partial

import numpy as np

from benchmarks.harness import Row, timed
from benchmarks.speed import corpora
from skprim import ConvolutiveNMF, ConvolutiveNMFSC
from skprim._solvers.blocks import frame_buffer
from skprim._solvers.convolution import Convolution, add_window_sums

SPEAKERS = """
import re, sys, time
import numpy as np
from skprim import ConvolutiveNMFSC
from skprim.datasets import make_articulatory_corpus

n_sequences, n_jobs = map(int, sys.argv[1:])
frames = np.vstack(make_articulatory_corpus(100, random_state=0).trajectories)[::5]
frames = (frames - frames.min(axis=0)) / np.ptp(frames, axis=0)
X = np.resize(frames, (n_sequences, 290, 14)).astype(np.float32)
model = ConvolutiveNMFSC(40, 10, max_iter=5, tol=0, n_jobs=n_jobs, random_state=0)
model.fit_transform(X[:20])
began = time.perf_counter()
model.fit_transform(X)
seconds = time.perf_counter() - began
# Not ru_maxrss, which a process inherits from the one that started it.
print(seconds, int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]) / 2**20)
"""


def threads(setting):
    if setting.threads == 1:
        return
    X = np.tile(corpora.ema(setting.data), (1 if setting.quick else 3, 1))
    for kind, data in (("one sequence", X), ("many", X.reshape(-1, 144, 9)), ("small", X[:500])):
        for model in (ConvolutiveNMF(40), ConvolutiveNMF(40, beta_loss=1), ConvolutiveNMFSC(40)):
            model.set_params(max_iter=4, tol=0, random_state=0).fit(X[:5000])
            runs = [
                timed(lambda m=model, n=n, d=data: m.set_params(n_jobs=n).fit(d).components_, 2)
                for n in (setting.threads, 1)
            ]
            assert np.array_equal(runs[0][1], runs[1][1]), "Threads changed the result."
            loss = {"frobenius": "Frobenius", 1: "KL"}.get(getattr(model, "beta_loss", 0), "Hoyer")
            described = f"{data.size // 9:,} x 9, {kind}"
            yield Row(f"{loss} fit", described, runs[0][0], "one thread", runs[1][0])


def ten_speakers(setting):
    if setting.threads == 1:
        return
    first = None
    for n_sequences in (46, 460) if setting.quick else (460, 4600):
        command = [sys.executable, "-c", SPEAKERS, str(n_sequences), str(setting.threads)]
        seconds, peak = map(float, subprocess.check_output(command).split())
        first = first or seconds
        data = f"{n_sequences:,} simulated sequences of 290 x 14"
        note = f"{seconds / first:.1f} times one speaker's time, {peak:.2f} GiB at the peak"
        yield Row("Hoyer fit_transform, 5 iterations", data, seconds, note=note)


def kernels(setting):
    if setting.threads > 1:
        return
    rng = np.random.default_rng(0)
    square = rng.random((1500, 1500), np.float32)
    blas_rate = 2 * 1500**3 / timed(lambda: square @ square)[0]
    for n_rows, n_atoms, n_lags, n_features in ((2400, 40, 10, 14), (164, 500, 25, 40)):
        operator = Convolution(rng.random((n_atoms, n_lags, n_features), np.float32))
        H, sums = rng.random((n_rows, n_atoms), np.float32), np.zeros_like(operator.flat)
        frames = operator.synthesize(H)
        denormal = frame_buffer(*frames.shape, np.float32, 1e-40)
        products = {
            "Synthesis": partial(operator.synthesize, H),
            "Correlation": partial(operator.correlate, frames),
            "Correlation of denormals": partial(operator.correlate, denormal),
            "Atom gradient": partial(add_window_sums, H, frames, n_lags, sums),
        }
        for name, product in products.items():
            seconds = min(timed(product)[0] for _ in range(10))
            rate = 2 * n_rows * operator.atoms.size / seconds
            data = f"{n_rows:,} x {n_features}, {n_atoms} atoms x {n_lags} lags"
            note = f"{rate / 1e9:.0f} GFLOP/s, {rate / blas_rate:.0%} of numpy's matrix product"
            yield Row(f"{name} kernel", data, seconds, note=note)


CASES = [threads, ten_speakers, kernels]
