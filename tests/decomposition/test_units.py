import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from skprim import ConvolutiveCoder, ConvolutiveNMF, Framewise
from skprim.datasets import make_planted_sequences
from skprim.decomposition import atoms_in_units
from skprim.features import CachedTransform, SegmentPooler, SignSplitter

MILLIMETRES = make_planted_sequences(1, 150, 4, random_state=0)[0][0] * [10, -3, 50, -1] + 200


def test_activations_and_atoms_in_units_give_the_pipelines_reconstruction():
    nmf = ConvolutiveNMF(2, 5, anchor="onset", max_iter=5, tol=0, random_state=0)
    model = make_pipeline(Framewise(StandardScaler()), "passthrough", SignSplitter(), nmf)
    H = model.fit_transform(MILLIMETRES)
    moves = sum(
        np.apply_along_axis(np.convolve, 0, atom, h)[: len(h)]
        for atom, h in zip(atoms_in_units(model), H.T, strict=True)
    )
    assert_allclose(MILLIMETRES.mean(axis=0) + moves, model.inverse_transform(H))


def test_typical_size_leaves_out_an_atom_that_hangs_over_the_end():
    atom, X = np.array([[0.01], [0.02], [1.0], [0.5], [0.2]]), np.zeros((40, 1))
    X[10:15], X[-3:] = 3 * atom, 50 * atom[:3]
    assert_allclose(atoms_in_units(ConvolutiveCoder([atom]), X)[0], 3 * atom, rtol=1e-3)


def test_the_factoriser_is_found_inside_a_longer_pipeline():
    cached = CachedTransform(ConvolutiveNMF(2, 3, max_iter=2, tol=0, random_state=0))
    model = make_pipeline(make_pipeline(SignSplitter()), cached, SegmentPooler())
    model[:-1].fit(MILLIMETRES)
    assert_allclose(
        atoms_in_units(model), np.subtract(*np.split(cached.transformer_.components_, 2, axis=2))
    )


def test_a_step_that_cannot_be_undone_is_named():
    model = make_pipeline(Framewise(Normalizer()), ConvolutiveNMF(1, 2, max_iter=1, tol=0))
    with pytest.raises(ValueError, match=r"Normalizer.*inverse_transform"):
        atoms_in_units(model.fit(MILLIMETRES))
    with pytest.raises(ValueError, match="no atoms"):
        atoms_in_units(model[:1])
