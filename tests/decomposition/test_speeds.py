"""Atoms shared by copies at several speeds."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from skprim import ConvolutiveCoder, ConvolutiveNMF
from skprim._solvers.speeds import stretch
from skprim.datasets import make_planted_sequences
from skprim.metrics import variance_explained

SPEEDS = (0.7, 1, 1.4)
PATTERNS = make_planted_sequences(n_components=2, n_lags=20, n_features=12, random_state=0)[1]


def played(n_sequences, seed):
    """The patterns at random times and speeds, resampled by other code than skprim's."""
    rng, X = np.random.default_rng(seed), np.zeros((n_sequences, 300, 12))
    for x in X:
        for start in np.arange(0, 250, 25) + rng.integers(15, size=10):
            places = np.linspace(0, 19, round(20 / rng.choice(SPEEDS)))
            copy = [np.interp(places, range(20), channel) for channel in rng.choice(PATTERNS).T]
            x[start : start + len(places)] += rng.uniform(0.5, 1.5) * np.transpose(copy)
    return np.maximum(X + 0.05 * X.std() * rng.normal(size=X.shape), 0).astype(np.float32)


@pytest.mark.parametrize(("beta", "anchor"), [(2, "center"), (2, "onset"), (1, "center")])
def test_two_patterns_at_three_speeds_need_two_atoms(beta, anchor):
    model = ConvolutiveNMF(2, 20, beta, speeds=SPEEDS, anchor=anchor, random_state=0)
    H, held_out = model.fit_transform(played(6, 0)), played(3, 1)
    assert (H.shape, model.components_.shape) == ((6, 300, 6), (2, 20, 12))
    assert_array_equal(H, model.transform(played(6, 0)))
    assert variance_explained(held_out, model.inverse_transform(model.transform(held_out))) > 0.95
    if beta == 2:  # only that loss looks for event-like atoms
        assert reference.best_cosines(PATTERNS, model.components_).min() > 0.95
    explained = variance_explained(played(6, 0), model.inverse_transform(H))
    assert model.explained_variance_ratio_.sum() == pytest.approx(explained, abs=1e-4)


def test_columns_run_through_the_speeds_of_each_atom():
    model = ConvolutiveNMF(2, 20, fixed_components=PATTERNS, speeds=SPEEDS).fit(played(1, 0))
    assert_array_equal(model.components_, PATTERNS)
    X = np.zeros((60, 12))
    X[23:37] = np.transpose(
        [np.interp(np.linspace(0, 19, 14), range(20), c) for c in PATTERNS[1].T]
    )
    H = model.transform(X)
    assert H.sum(axis=0).argmax() == 5
    assert H[:, 5].sum() == pytest.approx(1, rel=0.15)
    assert_array_equal(ConvolutiveCoder(model.dictionary_, tol=model.tol).transform(X), H)


@pytest.mark.parametrize(("anchor", "lag"), [("onset", 0), ("center", 4)])
def test_a_copy_is_the_atom_read_faster_around_its_anchor(anchor, lag):
    ramp = np.arange(1.0, 10)[None, :, None]
    slow, same, fast = stretch(ramp, (0.5, 1, 2), anchor)[..., 0]
    assert_allclose(slow, np.arange(1, 9.5, 0.5))
    assert_allclose(same[lag : lag + 9], ramp.ravel())
    assert_allclose(fast[lag * 3 // 2 :][1:4], [3, 5, 7])


@pytest.mark.parametrize("options", [{}, {"alpha": 0.1}, {"beta_loss": 1}, {"solver": "mu"}])
def test_steps_of_the_shared_atoms_lower_the_loss(options):
    X, errors = played(1, 0)[0, :100].astype(float) + 0.01, []
    model = ConvolutiveNMF(2, 8, speeds=(0.5, 1.3), max_iter=40, tol=0, random_state=0, **options)
    model.set_params(callback=lambda m: errors.append(m.reconstruction_err_)).fit(X)
    assert errors[-1] < 0.9 * errors[0]
    if "alpha" not in options:
        assert np.all(np.diff(errors) <= 1e-9)
    assert model.partial_fit(X).components_.shape == (2, 8, 12)


@pytest.mark.parametrize("speeds", [(), (0, 1), 1.5, (1, np.nan), (1, 1000)])
def test_bad_speeds(speeds):
    with pytest.raises(ValueError, match="speeds must be"):
        ConvolutiveNMF(2, speeds=speeds).fit(np.ones((30, 2)))
