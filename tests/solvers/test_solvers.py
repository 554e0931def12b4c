"""The factorisers' mathematics: updates, descent, optimality and constraints."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from skprim import ConvolutiveCoder, ConvolutiveNMF, ConvolutiveNMFSC
from skprim._solvers import blocks
from skprim._solvers.convolution import anchor_lag
from skprim._solvers.fitting import Fit
from skprim._solvers.methods import choose_method
from skprim._solvers.problem import Objective


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """Cut sequences at 512 frames, so that modest inputs cross the cuts."""
    monkeypatch.setattr(blocks, "_BLOCK_VALUES", 1)


def make_problem(seed, n_frames=60, shape=(4, 5, 6)):
    rng = np.random.default_rng(seed)
    atoms = rng.random(shape) ** 2 + 0.01
    H = rng.random((n_frames, shape[0])) * (rng.random((n_frames, shape[0])) < 0.2)
    X = reference.reconstruct(H, atoms, 0) + rng.uniform(0.05, 0.5, (n_frames, shape[2]))
    return X, atoms, rng


def gradient(X, H, atoms, lag, beta):
    model = reference.reconstruct(H, atoms, lag)
    return reference.correlate((model - X) * model ** (beta - 2.0), atoms, lag)


@pytest.mark.parametrize("beta", [0, 0.5, 1, 1.5, 2, 3])
@pytest.mark.parametrize(("anchor", "n_frames"), [("onset", 40), ("center", 1100)])
def test_multiplicative_iteration_is_the_textbook_one(beta, anchor, n_frames):
    X, atoms, rng = make_problem(0, n_frames)
    H, lag = rng.random((n_frames, 4)), anchor_lag(anchor, 5)
    model = ConvolutiveNMF(4, 5, beta, solver="mu", init=atoms, anchor=anchor, max_iter=1, tol=0)
    model.fit(X, initial_activations=H)

    def parts():
        current = reference.reconstruct(H, atoms, lag)
        return X * current ** (beta - 2.0), current ** (beta - 1.0)

    power = 1 / (2 - beta) if beta < 1 else 1 / (beta - 1) if beta > 2 else 1
    up, down = (reference.atom_products(H, part, 5, lag) for part in parts())
    atoms = atoms * (up / down) ** power
    up, down = (reference.correlate(part, atoms, lag) for part in parts())
    H = H * (up / down) ** power
    assert_allclose(model.components_, atoms / np.linalg.norm(atoms, axis=(1, 2), keepdims=True))
    loss = reference.divergence(X, reference.reconstruct(H, atoms, lag), beta)
    assert model.reconstruction_err_ == pytest.approx(np.sqrt(2 * loss), rel=1e-8)


@pytest.mark.parametrize("beta", [1, 2])
@pytest.mark.parametrize(
    ("n_atoms", "alpha"), [(2, 0), (4, 0), (4, np.array([0.0, 0.1, 1.0, 0.5])), (7, 0.3)]
)
@pytest.mark.parametrize(("anchor", "n_frames"), [("onset", 50), ("center", 3), ("center", 1100)])
def test_coder_meets_the_optimality_conditions(beta, n_atoms, alpha, anchor, n_frames):
    X, atoms, _ = make_problem(1, n_frames, shape=(n_atoms, 5, 6))
    H = ConvolutiveCoder(atoms, beta, alpha, anchor=anchor, tol=1e-14, max_iter=5000).transform(X)
    slope = gradient(X, H, atoms, anchor_lag(anchor, 5), beta) + alpha
    assert H.min() >= 0
    assert slope.min() > -1e-4
    assert np.abs(slope[H > 0]).max() < 1e-4


@pytest.mark.parametrize("beta", [1, 2])
def test_default_stopping_is_near_the_optimum(beta):
    X, atoms, _ = make_problem(2, 200, shape=(30, 8, 10))

    def objective(**options):
        coder = ConvolutiveCoder(atoms, beta, 0.5, **options)
        H = coder.transform(X)
        return reference.divergence(X, coder.inverse_transform(H), beta) + 0.5 * H.sum()

    assert objective() < 1.001 * objective(tol=1e-12, max_iter=5000)


@pytest.mark.parametrize(("beta", "solver"), [(2, "cd"), (1, "cd"), (2, "mu")])
def test_smoothness_penalty_is_minimised(beta, solver):
    X, atoms, _ = make_problem(3, 600)
    model = ConvolutiveNMF(4, 5, beta, 0.1, atoms, smoothness=2.0, solver=solver, max_iter=1, tol=0)
    H = model.fit(X).set_params(max_iter=300 if solver == "cd" else 1500).transform(X)
    steps = np.pad(np.diff(H, axis=0), [(1, 1), (0, 0)])
    slope = gradient(X, H, atoms, 2, beta) + 0.1 - 2.0 * np.diff(steps, axis=0)
    assert np.abs(np.minimum(slope, H)).max() < (1e-5 if solver == "cd" else 0.02)


def objectives(model, X, y=None):
    """Each iteration's objective, penalties and label rows included."""
    found = []

    def record(fit, is_last, iterate):
        iterate(fit, is_last)
        found.append(fit.objective)

    with pytest.MonkeyPatch.context() as patch:
        iterate = Fit.iterate
        patch.setattr(Fit, "iterate", lambda fit, is_last: record(fit, is_last, iterate))
        model.set_params(max_iter=25, tol=0, random_state=0).fit(X, y)
    return np.array(found)


@pytest.mark.parametrize(
    "model",
    [
        ConvolutiveNMF(3, 4),
        ConvolutiveNMF(5, 4),
        ConvolutiveNMF(9, 1),
        ConvolutiveNMF(3, 40),
        ConvolutiveNMF(3, 4, alpha=0.2, smoothness=0.5),
        ConvolutiveNMF(3, 4, 1),
        ConvolutiveNMF(3, 4, 1, 0.2),
        ConvolutiveNMF(3, 4, 0, 0.2),
        ConvolutiveNMF(3, 4, 2, 0.2, solver="mu"),
        ConvolutiveNMFSC(3, 4, label_weight=0),
        ConvolutiveNMFSC(5, 4),
    ],
    ids=str,
)
def test_objective_never_rises(model):
    X, _, rng = make_problem(0, 700)
    found = objectives(
        model, [X[:600], X[600:698], X[698:]], [rng.integers(3, size=n) for n in (600, 98, 2)]
    )
    assert np.all(np.diff(found) <= 1e-9 * found[0])
    assert found[-1] < found[0]


def test_fitted_atoms_are_stationary():
    X, _, _ = make_problem(4, 600)
    model = ConvolutiveNMF(2, 3, prefer_events=False, n_init=1, tol=1e-11, random_state=0).fit(X)
    H = model.transform(X)
    slope = reference.atom_products(H, model.inverse_transform(H) - X, 3, 1)
    assert np.abs(np.minimum(slope, model.components_)).max() < 0.01


@pytest.mark.parametrize("model", [ConvolutiveNMF(3, 4), ConvolutiveNMFSC(3, 4)], ids=str)
def test_threads_change_nothing(model):
    X = make_problem(7, 3000)[0].astype(np.float32)
    sequences = [X[:2200], *np.split(X[2200:], 8)]
    model.set_params(max_iter=4, tol=0, random_state=0)
    one, three = (np.vstack(model.set_params(n_jobs=n).fit_transform(sequences)) for n in (1, 3))
    assert_array_equal(one, three)


@pytest.mark.parametrize(
    ("objective", "shape", "expected"),
    [
        (Objective(), (2, 5, 6), ("gram", "gram")),
        (Objective(), (4, 5, 6), ("lanes", "gram")),
        (Objective(alpha=0.1), (4, 5, 6), ("gram", "gram")),
        (Objective(alpha=0.1), (7, 5, 6), ("working set", "gram")),
        (Objective(1), (4, 5, 6), ("lanes", "multiplicative")),
        (Objective(1), (8, 8, 513), ("working set", "multiplicative")),
        (Objective(0, multiplicative=True), (4, 5, 6), ("multiplicative", "multiplicative")),
    ],
)
def test_each_method_has_its_problems(objective, shape, expected):
    assert choose_method(objective, shape, 1000) == expected
