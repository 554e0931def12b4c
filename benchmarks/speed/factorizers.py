"""The factorisers' main paths: time to reach a peer's loss, on real recordings."""

import time
from functools import cache, partial

import numpy as np
from sklearn.decomposition import NMF

from benchmarks.harness import Row, race, timed
from benchmarks.speed import corpora, peers
from benchmarks.speed.labels import aligned_speech
from skprim import ConvolutiveCoder, ConvolutiveNMF, ConvolutiveNMFSC
from skprim.datasets import load_noise
from skprim.decomposition import ClassDictionary, ExemplarDictionary, context_atoms

N_ATOMS, N_LAGS, SPARSENESS = 40, 10, 0.65


def recordings(setting, *names):
    for name in names:
        X = getattr(corpora, name)(setting.data)[: 3000 if setting.quick else None]
        yield corpora.describe({"ema": "EMA"}.get(name, name), X), X


def options(setting):
    return {"anchor": "onset", "tol": 0, "n_jobs": setting.threads}


def race_fit(model, X, target, beta=2):
    """Time `fit` to the target, and confirm with an independent loss that its atoms reach it."""

    def fit(n_iter):
        return model.set_params(max_iter=n_iter, random_state=0).fit(X)

    seconds, curve = race(fit, lambda fitted: fitted.reconstruction_err_**2 / 2, target)
    flat = np.vstack(X) if isinstance(X, list) else X
    for n_iter in (4, 20, 200):
        H = model.set_params(max_iter=n_iter).transform(X)
        if isinstance(X, list):
            loss = sum(peers.objective(x, model.components_, h) for x, h in zip(X, H, strict=True))
        else:
            loss = peers.objective(flat, model.components_, H, beta)
        if loss <= 1.01 * target:
            return seconds, curve
    raise AssertionError(f"The atoms give a loss of {loss:.6g}, not {target:.6g}.")


def _fits(setting, path, beta):
    for name, X in recordings(setting, "ema", "cepstra", "mel"):
        theirs = []
        peers.torchnmf(X, (N_ATOMS, N_LAGS, X.shape[1]), 200, beta=beta, curve=theirs)
        model = ConvolutiveNMF(N_ATOMS, N_LAGS, beta, **options(setting))
        seconds, ours = race_fit(model, X, theirs[-1][1], beta)
        curves = {"skprim": ours, "torchnmf": theirs}
        yield Row(path, name, seconds, "torchnmf, 200 iterations", theirs[-1][0], curves=curves)


def frobenius_fit(setting):
    return _fits(setting, "Frobenius fit", 2)


def kl_fit(setting):
    return _fits(setting, "KL fit", 1)


def hoyer(setting):
    peer = "torchnmf sparse_fit, 100 iterations"
    for name, X in recordings(setting, "ema", "cepstra"):
        shape = (N_ATOMS, N_LAGS, X.shape[1])
        peer_seconds, atoms, H = peers.torchnmf(X, shape, 100, sparseness=SPARSENESS)
        model = ConvolutiveNMFSC(N_ATOMS, N_LAGS, SPARSENESS, **options(setting))
        seconds, _ = race_fit(model, X, peers.objective(X, atoms, H))
        yield Row("Hoyer fit", name, seconds, peer, peer_seconds)

        atoms = model.components_
        peer_seconds, *theirs = peers.torchnmf(X, atoms, 100, sparseness=SPARSENESS, learn=False)

        def transform(n_iter, X=X, model=model):
            return model.set_params(max_iter=n_iter).transform(X)

        loss = partial(peers.objective, X, atoms)
        seconds, _ = race(transform, loss, peers.objective(X, *theirs))
        H, root = transform(1).astype(float), np.sqrt(len(X))
        found = (root - H.sum(axis=0) / np.linalg.norm(H, axis=0)) / (root - 1)
        assert np.allclose(found, SPARSENESS, atol=1e-3), "The constraint is not met."
        yield Row("Hoyer transform", name, seconds, peer, peer_seconds)


@cache
def noisy_speech(setting):
    """Return 20 utterances with noise added, 250 noise atoms, and the other speech, aligned."""
    spectra, states = aligned_speech(setting)
    rng, clips = np.random.default_rng(0), load_noise(setting.data / "noise" / "train")
    noise = np.vstack([clips[i] / clips[i].mean() for i in rng.permutation(len(clips))[:12]])
    noise = (noise / noise.mean(axis=0) + 1e-3).astype(np.float32)
    n_test = 2 if setting.quick else 20
    starts = rng.integers(len(noise) - 400, size=n_test)
    noisy = [X + noise[at : at + len(X)] for X, at in zip(spectra, starts, strict=False)]
    return noisy, context_atoms([noise], 250, 25), spectra[n_test:], states[n_test:]


def kl_coding(setting):
    noisy, noise_atoms, spectra, states = noisy_speech(type(setting)(1, setting.quick))
    X = [peers.with_silence(x, 25) for x in noisy]
    builders = {
        "state-centred": ClassDictionary(25),
        "exemplar": ExemplarDictionary(250, 25, random_state=0),
    }
    for kind, builder in builders.items():
        atoms = np.vstack([builder.fit(spectra, states).components_, noise_atoms], dtype=np.float32)
        alpha = 0.1 * float(atoms.sum(axis=(1, 2)).mean())
        runs = [peers.torchnmf(x, atoms, 300, beta=1, alpha=alpha, learn=False) for x in X]

        def objectives(activations, atoms=atoms, alpha=alpha):
            pairs = zip(X, activations, strict=True)
            return np.array([peers.objective(x, atoms, H, 1, alpha) for x, H in pairs])

        targets = objectives([H for *_, H in runs])
        coder = ConvolutiveCoder(atoms, 1, alpha, **options(setting))
        seconds, _ = race(
            lambda n_iter, coder=coder: coder.set_params(max_iter=n_iter).transform(X),
            lambda H, targets=targets, objectives=objectives: np.max(objectives(H) / targets),
            1.001,
        )
        data = f"{len(X)} noisy GRID utterances, {len(atoms)} atoms ({kind})"
        peer, peer_seconds = "torchnmf, 300 iterations", sum(run[0] for run in runs)
        yield Row("KL + L1 coding", data, seconds, peer, peer_seconds)

        coder = ConvolutiveCoder(atoms, 1, alpha, anchor="onset", n_jobs=setting.threads)
        seconds, H = timed(lambda coder=coder: [coder.transform(x) for x in X])
        assert np.max(objectives(H) / targets) <= 1.001, "The default stops too early."
        yield Row(
            "KL + L1 coding, default stopping, a call each", data, seconds, peer, peer_seconds
        )


def multiplicative_iteration(setting):
    rng, n_iter = np.random.default_rng(0), 20
    for name, X in recordings(setting, "ema", "mel"):
        atoms = rng.uniform(0.1, 1, (N_ATOMS, N_LAGS, X.shape[1])).astype(np.float32)
        H = rng.uniform(0.1, 1, (len(X) - N_LAGS + 1, N_ATOMS)).astype(np.float32)
        for loss, beta in (("Frobenius", 2), ("KL", 1)):
            peer_seconds, *theirs = peers.torchnmf(X, atoms, n_iter, beta=beta, H=H)
            model = ConvolutiveNMF(N_ATOMS, N_LAGS, beta, solver="mu", init=atoms, max_iter=n_iter)
            model.set_params(**options(setting))
            fit = partial(model.fit, X, initial_activations=peers.with_silence(H, N_LAGS))
            fit()
            seconds, _ = timed(fit)
            unit = theirs[0] / np.linalg.norm(theirs[0], axis=(1, 2), keepdims=True)
            assert np.allclose(model.components_, unit, rtol=0.01, atol=1e-5), "The atoms differ."
            path = f'One solver="mu" iteration, {loss}'
            yield Row(path, name, seconds / n_iter, "torchnmf", peer_seconds / n_iter)


def frobenius_coding(setting):
    for name, X in recordings(setting, "ema", "mel"):
        alpha = 0.03 * float(np.sqrt(np.mean(X**2) * N_LAGS * X.shape[1]))
        learner = ConvolutiveNMF(N_ATOMS, N_LAGS, alpha=alpha, max_iter=10, random_state=0)
        atoms = (
            learner.set_params(**options(setting)).fit(X[3000:] if len(X) > 6000 else X).components_
        )
        X = peers.with_silence(X[: 500 if setting.quick else 3000], N_LAGS)
        coder = ConvolutiveCoder(atoms, alpha=alpha, **options(setting))
        loss = partial(peers.objective, X, atoms, alpha=alpha)
        target = 1.01 * loss(coder.set_params(max_iter=300).transform(X))
        seconds, _ = race(
            lambda n, c=coder, X=X: c.set_params(max_iter=n).transform(X), loss, target
        )
        rivals = {
            "alphacsc": partial(peers.alphacsc, X, atoms, alpha),
            "sporco": partial(peers.sporco, X, atoms, alpha, threads=setting.threads),
        }
        times = {peer: _time_or_bound(run, loss, target) for peer, run in rivals.items()}
        peer = min(times, key=times.get)
        data = f"{name.split(',')[0]}, {len(X):,} x {X.shape[1]}"
        yield Row("Frobenius + L1 coding, to 1% of the optimum", data, seconds, peer, times[peer])


def _time_or_bound(run, loss, target):
    """A peer's time to the target; or, once a run has failed in 3 s, that run's time."""
    run(1)
    effort = 1
    while True:
        began = time.perf_counter()
        result = run(effort)
        seconds = time.perf_counter() - began
        if loss(result) <= target or seconds > 3 or effort > 1000:
            return seconds
        effort += 1 + effort // 4


def one_lag(setting):
    for (name, X), n_atoms in zip(recordings(setting, "mel", "spectra"), (10, 40), strict=True):
        peer = NMF(n_atoms, random_state=0)
        peer_seconds, H = timed(partial(peer.fit_transform, X))
        model = ConvolutiveNMF(n_atoms, 1, **options(setting))
        # Both may be in different minima of nearly the same depth.
        seconds, _ = race_fit(model, X, 1.01 * peers.objective(X, peer.components_[:, None], H))
        yield Row("One lag, to 1% of the loss", name, seconds, "scikit-learn NMF", peer_seconds)


CASES = [
    frobenius_fit,
    hoyer,
    kl_fit,
    kl_coding,
    multiplicative_iteration,
    frobenius_coding,
    one_lag,
]
