"""The ways out of local minima, and the penalty that lets atoms compete."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_array_equal

from skprim import ConvolutiveNMF
from skprim._solvers.fitting import Fit
from skprim._solvers.moves import gathered, recentred
from skprim._solvers.problem import Objective, Problem
from skprim._utils.threads import Threads
from skprim.datasets import make_planted_sequences


def problem_of(X, atoms, objective):
    offsets, lag = np.array([0, len(X)]), atoms.shape[1] // 2
    return Problem(X, offsets, atoms.shape, lag, objective, Threads(1), 1)


def settled(X, atoms):
    fit = Fit(problem_of(X, atoms, Objective()), atoms)
    fit.catch_up()
    return fit


@pytest.mark.parametrize("shift", [-2, 2])
def test_an_atom_that_cuts_its_pattern_off_slides_onto_it(shift):
    pattern, H = np.eye(6)[None], np.zeros((200, 1))
    H[10:190:17] = 1
    X = reference.reconstruct(H, pattern, 3)
    stuck = settled(X, reference.shifted(pattern[0], shift)[None] / 2)
    moved = recentred(stuck)
    assert stuck.objective > 0.3 * np.sum(X**2) / 2
    assert moved.objective < 0.01 * stuck.objective
    assert recentred(moved) is None


def test_the_orthogonality_penalty_is_that_of_mackevicius_et_al():
    rng = np.random.default_rng(0)
    X, atoms = rng.random((50, 4)), rng.random((3, 5, 4))
    fit = settled(X, atoms)
    fit = Fit(problem_of(X, atoms, Objective(orthogonality=0.01)), atoms, H=fit.H)
    fit.measure()  # with the norms of these very activations
    norms, near = np.linalg.norm(fit.H, axis=0), abs(np.subtract.outer(*[range(50)] * 2)) < 5
    products = (reference.correlate(X, atoms, 2) * norms).T @ near @ (fit.H / norms)
    expected = 0.01 * (products.sum() - products.trace())
    assert fit.objective - fit.survey.loss == pytest.approx(expected)


def test_orthogonality_leaves_spare_atoms_empty():
    X = make_planted_sequences(4, n_features=20, n_components=2, noise=0.1, random_state=0)[0]
    fits = [ConvolutiveNMF(5, orthogonality=w, random_state=0).fit(X) for w in (0, 0.005)]
    plain, competing = (np.sum(fit.explained_variance_ratio_ > 0.01) for fit in fits)
    assert competing == 2 < plain


def with_and_without_events(X, n_atoms):
    return [ConvolutiveNMF(n_atoms, prefer_events=p, random_state=0).fit(X) for p in (True, False)]


def test_events_are_preferred_where_they_fit():
    X, planted, _ = make_planted_sequences(noise=0.2, n_components=1, random_state=2)
    events, plain = (
        reference.best_cosines(planted, fit.components_)[0] for fit in with_and_without_events(X, 1)
    )
    assert events > 0.995 > plain


def test_events_are_rejected_where_they_fit_worse():
    """A smooth pattern, sometimes held for a while: sparse enough, but a sharp atom fits better."""
    rng, H = np.random.default_rng(0), np.zeros((600, 1))
    for start in range(10, 580, 30):
        H[start : start + 6, 0] = np.exp(-0.5 * ((np.arange(6) - 2.5) / rng.uniform(0.3, 2)) ** 2)
    X = reference.reconstruct(H, np.eye(10)[None], 5)
    assert_array_equal(*(fit.components_ for fit in with_and_without_events(X, 1)))


def test_hills_are_gathered_at_their_middles():
    H = np.array([[0, 1, 2, 1, 0, 0, 3, 3, 0, 0], [0, 0, 0, 0, 0, 0, 0, 0, 0, 5.0]]).T
    assert gathered(H).T.tolist() == [[0, 0, 4, 0, 0, 0, 6, 0, 0, 0], [0] * 9 + [5]]


def test_the_history_holds_every_iteration_and_the_line_of_the_winner():
    X, calls = make_planted_sequences(60, noise=0.1, random_state=0)[0], []
    model = ConvolutiveNMF(3, random_state=0, callback=calls.append).fit(X)
    assert model.n_iter_ == len(calls) == sum(each["n_iter"] for each in model.history_)
    starts = [each for each in model.history_ if each["name"] == "start"]
    assert len(starts) == 4
    assert sum(each["n_iter"] == 3 for each in starts) == 2
    assert sum(each["kept"] for each in starts) <= 1
    assert model.history_[-1]["kept"]
    assert starts[0]["n_frames"] < 2500 < model.history_[-1]["n_frames"]


def test_an_excerpt_meets_rare_events():
    X, atoms, _ = make_planted_sequences(1, 300, n_components=2, density=0.05, random_state=0)
    long = np.zeros((60_000, 8))
    long[31_700:32_000] = X[0]
    model = ConvolutiveNMF(2, random_state=0).fit(long)
    assert model.history_[0]["n_frames"] < 3000
    assert reference.best_cosines(atoms, model.components_).min() > 0.95


def test_a_fit_that_explains_nearly_everything_is_not_polished():
    X = np.random.default_rng(0).random((400, 5))
    model = ConvolutiveNMF(20, 4, random_state=0).fit(X)
    assert model.explained_variance_ratio_.sum() > 0.99
    assert model.n_iter_ < 15
