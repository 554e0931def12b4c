import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose

from skprim._solvers import convolution
from skprim._solvers.blocks import frame_buffer
from skprim._utils.arrays import offsets_of


def random_problem(seed, dtype):
    rng = np.random.default_rng(seed)
    n_atoms, n_lags, n_features = (rng.choice(c) for c in ([1, 3, 17, 140], [1, 4, 25], [1, 9, 70]))
    lengths = rng.choice([1, 2, n_lags, 61, 2500], size=4)
    atoms = rng.random((n_atoms, n_lags, n_features)).astype(dtype)
    H = rng.random((lengths.sum(), n_atoms)) * (
        rng.random((lengths.sum(), n_atoms)) < seed % 2 + 0.05
    )
    X = rng.random((lengths.sum(), n_features)).astype(dtype)
    return X, H.astype(dtype), atoms, offsets_of(lengths), int(rng.choice([0, n_lags // 2]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(8))
def test_products_match_the_equations(seed, dtype):
    X, H, atoms, offsets, lag = random_problem(seed, dtype)
    rtol = 500 * np.finfo(dtype).eps
    for fast, naive, values in [
        (convolution.reconstruct, reference.reconstruct, H),
        (convolution.correlate, reference.correlate, X),
    ]:
        expected = np.concatenate([naive(v, atoms, lag) for v in np.split(values, offsets[1:-1])])
        result = fast(values, atoms, offsets, lag)
        assert result.dtype == dtype
        assert_allclose(result, expected, rtol=rtol)


@pytest.mark.parametrize("seed", range(12))
def test_dense_synthesis_gram_and_window_sums_match_the_equations(seed):
    _, H, atoms, _, _ = random_problem(seed, np.float64)
    n_atoms, n_lags, n_features = atoms.shape
    H = H[:300]
    padded = np.pad(H, [(0, n_lags - 1), (0, 0)])
    expected = reference.reconstruct(padded, atoms, 0)
    frames = frame_buffer(*expected.shape, np.float64)
    frames[:] = expected
    operator = convolution.Convolution(atoms)
    assert_allclose(operator.synthesize(H), expected)
    apart = np.pad(atoms[0], [(n_lags - 1, n_lags - 1), (0, 0)])
    gram = reference.correlate(apart, atoms, 0)[: 2 * n_lags - 1].ravel()
    assert_allclose(operator.lagged_gram[0, : gram.size], gram)
    sums = np.zeros_like(operator.flat)
    convolution.add_window_sums(H, frames, n_lags, sums)
    products = reference.atom_products(padded, expected, n_lags, 0).reshape(n_atoms, -1)
    assert_allclose(sums[:, : n_lags * n_features], products)


def test_windows_stop_at_the_sequence():
    X = np.arange(5.0)[:, None]
    found = convolution.windows(X, np.array([0, 3, 5]), np.array([0, 2, 3]), 3, 1)[..., 0]
    assert_allclose(found, [[np.nan, 0, 1], [1, 2, np.nan], [np.nan, 3, 4]])


@pytest.mark.parametrize(
    ("anchor", "short"), [("onset", [1, 1, 0, 0, 0]), ("center", [0, 1, 1, 0, 0])]
)
def test_padding_lines_up_the_anchors(anchor, short):
    assert (
        convolution.pad_atoms([np.ones((2, 1)), np.ones((5, 1))], anchor)[0, :, 0].tolist() == short
    )
