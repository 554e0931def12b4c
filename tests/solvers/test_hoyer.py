"""The Hoyer solvers against their definitions."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize

from skprim import ConvolutiveNMFSC
from skprim._kernels.hoyer.dense import project_sequences
from skprim._kernels.hoyer.working_set import sweep
from skprim._solvers import blocks, methods
from skprim._solvers.convolution import Convolution
from skprim._solvers.hoyer import HoyerFit, classes, dense, rules, working_set
from skprim._solvers.problem import Objective, Problem
from skprim._utils.threads import Threads


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """Cut sequences at 512 frames, so that modest inputs cross the cuts."""
    monkeypatch.setattr(blocks, "_BLOCK_VALUES", 1)
    monkeypatch.setattr(working_set, "_CHUNK_VALUES", 1)


@pytest.fixture(params=["dense", "working set"])
def coder(request, monkeypatch):
    if request.param == "working set":
        monkeypatch.setattr(methods, "_HOYER_ATOMS", 0)
        monkeypatch.setattr(methods, "_HOYER_SPARSENESS", 0)


def make_data(seed, n_frames=60, shape=(4, 5, 6)):
    rng = np.random.default_rng(seed)
    atoms = rng.random(shape) ** 2 + 0.01
    H = rng.random((n_frames, shape[0])) * (rng.random((n_frames, shape[0])) < 0.2)
    X = reference.reconstruct(H, atoms, 0) + rng.uniform(0.05, 0.5, (n_frames, shape[2]))
    return X, atoms, rng


def with_atoms(atoms, **settings):
    model = ConvolutiveNMFSC(len(atoms), atoms.shape[1], **settings)
    model.components_, model.n_features_in_ = atoms, atoms.shape[2]
    return model


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sparseness", [0, 0.3, 0.65, 0.95, 1])
def test_sparseness_is_exact_in_each_sequence(coder, sparseness, dtype):
    X = make_data(5, 1400)[0].astype(dtype)
    model = ConvolutiveNMFSC(5, 4, sparseness, max_iter=3, tol=0, random_state=0)
    for H in model.fit_transform([X[:3], X[3:60], X[60:]]):
        assert H.min() >= 0
        assert H.dtype == dtype
        assert_allclose(reference.hoyer_sparseness(H.astype(float)), sparseness, atol=2e-4)


@pytest.mark.parametrize("alpha", [0, 0.3])
@pytest.mark.parametrize(("anchor", "lag", "n_frames"), [("onset", 0, 50), ("center", 2, 600)])
def test_activations_are_a_stationary_point(coder, alpha, anchor, lag, n_frames):
    X, atoms, _ = make_data(1, n_frames)
    H = with_atoms(atoms, alpha=alpha, anchor=anchor, max_iter=150, tol=0).transform(X)
    descent = reference.correlate(X - reference.reconstruct(H, atoms, lag), atoms, lag) - alpha
    for h, d in zip(H.T, descent.T[:, 2:-4], strict=True):  # the ends may be held back
        normal, used = (1 - h * h.sum() / (h @ h))[2:-4], h[2:-4] > 0  # of the constraint
        multiplier = d[used] @ normal[used] / (normal[used] @ normal[used])
        assert_allclose(d[used], multiplier * normal[used], atol=0.05)
        assert d[~used].max() < multiplier + 0.05


@pytest.mark.parametrize("seed", range(3))
def test_both_projections_give_the_nearest_point(seed):
    x, H, zero = np.random.default_rng(seed).normal(0.3, 1, 12), np.zeros((12, 1)), np.zeros(1)
    ratio, bounds, active = 12**0.5 / 2 + 0.5, np.array([[0, 12]]), np.array([True])
    project_sequences(
        x[:, None].copy(),
        bounds,
        active,
        np.zeros((1, 4, 1)),
        zero + ratio,
        zero,
        zero,
        H,
        H.copy(),
    )
    # With an atom of one value, a full step from zero is the projection.
    atom, values = Convolution(np.ones((1, 1, 1))), np.zeros(12)
    residual = blocks.frame_buffer(12, 1, float)
    residual[:, 0] = x
    entries = bounds[0], np.arange(12), values, values.copy()
    sweep(residual, 0, atom.flat, np.ones((1, 1)), *entries, ratio, 0.0, np.ones(1))
    nearest = minimize(
        lambda h: np.sum((h - x) ** 2),
        np.abs(x),
        bounds=[(0, None)] * 12,
        constraints={"type": "eq", "fun": lambda h: reference.hoyer_sparseness(h) - 0.5},
        tol=1e-12,
    )
    assert_allclose([H[:, 0], values], [nearest.x] * 2, atol=1e-4)


@pytest.mark.parametrize("lag", [0, 2])
def test_label_rows_are_an_identity_basis_at_every_lag(lag):
    X, atoms, rng = make_data(6, 700)
    codes, objective = rng.integers(-1, 3, 700), Objective(sparseness=0.5)
    problem = Problem(X, np.array([0, 700]), atoms.shape, lag, objective, Threads(1), 1.0)
    fit = HoyerFit(problem, atoms, dense.LabelRows(codes, 3, 2.0))
    basis = np.broadcast_to(np.eye(3)[[0, 1, 2, 0], None], (4, 5, 3))
    rows = np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(3))
    stacked, all_atoms = np.hstack([X, 2 * rows]), np.concatenate([atoms, 2 * basis], axis=2)
    residual = np.nan_to_num(stacked - reference.reconstruct(fit.H, all_atoms, lag))
    assert fit.objective == pytest.approx(np.sum(residual**2) / 2)

    descent, block = dense.Descent(problem, atoms, fit.labels), problem.layout.blocks[0]
    move, _ = descent.move(block, block.rows(fit.H), problem.data(block))
    expected = descent.sizes * reference.correlate(residual, all_atoms, lag)
    assert_allclose(move[block.owned], expected[block.owned], atol=1e-9)


@pytest.mark.parametrize("lag", [0, 2])
def test_overhangs_are_where_little_of_an_atom_is_seen(lag):
    atoms = np.random.default_rng(0).random((9, 5, 2)) ** 6
    seen = reference.correlate(np.ones((12, 2)), atoms**2, lag) / np.sum(atoms**2, axis=(1, 2))
    rows, columns = rules.Overhangs(atoms, lag).within(np.array([[0, 12], [20, 23]]))
    assert len(rows)
    assert sorted(np.c_[rows, columns].tolist()) == np.argwhere(seen < 0.2).tolist()


def test_no_spike_hides_beyond_the_end():
    """Flat data want flat activations, which one huge, unseen activation makes sparse."""
    atoms, X, H = np.array([[[0.0], [0], [1], [1]]]), np.ones((30, 1)), np.full((30, 1), 0.5)
    H[-1] = 14
    problem = Problem(X, np.array([0, 30]), atoms.shape, 0, Objective(sparseness=0.8), Threads(1))
    dense.Descent(problem, atoms, None).run(H, 100)
    assert H[-1] < 0.01 * H.max()


def test_sequences_that_converge_early_leave_the_others_as_they_would_be():
    X, atoms, rng = make_data(2, 400)
    sequences = np.split(X, np.sort(rng.choice(np.arange(1, 400), 15, replace=False)))
    model = with_atoms(atoms, tol=1e-4)
    for x, H in zip(sequences, model.transform(sequences), strict=True):
        assert_array_equal(model.transform(x), H)


def test_a_penalty_silences_the_atoms_that_a_sequence_does_not_need(coder):
    atoms = np.eye(3)[:, None] * np.ones((4, 1))
    X = np.random.default_rng(0).random((80, 3)) * [1, 1, 0.01]
    assert with_atoms(atoms).transform(X).any(axis=0).all()
    H = with_atoms(atoms, alpha=0.1, sparse_output=True).transform(X)
    assert sparse.issparse(H)
    assert set(H.indices) == {0, 1}
    assert_allclose(reference.hoyer_sparseness(H.toarray()[:, :2]), 0.65, atol=1e-6)


@pytest.mark.parametrize("X", [np.ones((40, 6)), np.ones((1, 6))], ids=["constant", "one frame"])
def test_ties_are_broken(coder, X):
    model = with_atoms(np.ones((4, 1, 6)), sparseness=0.3)
    assert_allclose(model.inverse_transform(model.transform(X)).mean(), 1, atol=0.2)


def make_classes(seed, n_sequences=30):
    """Runs of six frames. Each of three classes has two patterns, all on a common background."""
    patterns = np.random.default_rng(0).random((3, 2, 6, 8)) ** 3
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=(n_sequences, 10))
    X = patterns[y, rng.integers(2, size=y.shape)].reshape(n_sequences, 60, 8)
    return X + 0.4 * rng.random(X.shape), np.repeat(y, 6, axis=1)


def test_class_atoms_explain_more_than_their_clusters_and_stay_with_their_class(monkeypatch):
    (X, y), (X_new, y_new) = make_classes(1), make_classes(2)

    def measure(label_weight):
        model = ConvolutiveNMFSC(12, 5, 0.8, label_weight, alpha=0.1, random_state=0).fit(X, y)
        assert model.n_iter_ == 12
        assert_allclose(np.linalg.norm(model.components_, axis=(1, 2)), 1)
        H = model.transform(X_new)
        own = H * (y_new[..., None] == np.arange(12) % 3)
        return np.sum((model.inverse_transform(H) - X_new) ** 2), own.sum() / H.sum()

    (error, purity), (_, untied_purity) = measure(1), measure(1e-9)
    monkeypatch.setattr(classes, "_RATE", 0)
    assert error < 0.95 * measure(1)[0]
    assert purity > untied_purity


def test_many_atoms_on_little_data_in_any_batch_and_threads():
    X, y = make_classes(1, 4)
    y[0, 7] = 9  # a class of one frame
    model = ConvolutiveNMFSC(1000, 3, 0.97, alpha=0.1, tol=0.02, random_state=0)
    one, three = (model.set_params(n_jobs=n).fit_transform(X, y) for n in (1, 3))
    assert_array_equal(one, three)
    assert_array_equal(model.transform(X[2]), one[2])
    assert np.mean(one > 0) < 0.05


def test_class_atoms_learn_from_a_stream():
    X, y = make_classes(1, 8)
    model = ConvolutiveNMFSC(12, 5, 0.8, random_state=0)
    model.partial_fit(X[:4], y[:4], classes=[0, 1, 2, 3])
    before = model.score(X)
    assert model.partial_fit(X[4:], y[4:]).score(X) > before
