"""Missing values: what the factorisers put in their place."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d
from sklearn import clone

from skprim import ConvolutiveCoder, ConvolutiveNMF, ConvolutiveNMFSC
from skprim.datasets import make_planted_sequences
from skprim.features.audio import mel_spectrogram
from skprim.io import read_audio, read_ts

MODELS = {
    "frobenius": ConvolutiveNMF(8, random_state=0, n_init=1),
    "kl": ConvolutiveNMF(8, beta_loss=1, random_state=0, n_init=1),
    "hoyer": ConvolutiveNMFSC(8, random_state=0, n_init=1, tol=1e-2),
}


def hide(X, kind):
    hidden = np.zeros(X.shape, bool)
    if kind == "scattered":
        hidden = np.random.default_rng(5).random(X.shape) < 0.1
    elif kind == "coil":
        hidden[:, 50:80, 3:6] = True
    else:
        hidden[:, 40:46] = hidden[:, 100:106] = True
    return hidden


def interpolated(X):
    X = X.copy()
    for channel in (channel for sequence in X for channel in sequence.T):
        gaps = np.isnan(channel)
        channel[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(~gaps), channel[~gaps])
    return X


def check_filling(model, X, kind):
    hidden = hide(X, kind)
    gappy = np.where(hidden, np.nan, X)

    def error(estimate):
        return np.linalg.norm((estimate - X)[hidden])

    rebuilt, filled = model.inverse_transform(model.fit_transform(gappy)), model.fill_gaps(gappy)
    assert_array_equal(filled[~hidden], X[~hidden])
    assert max(error(rebuilt), error(filled)) < error(np.nanmean(gappy, axis=(0, 1)))
    assert error(filled) < 1.1 * error(interpolated(gappy))
    assert rebuilt[hidden].max() < 1.2 * X.max()


@pytest.mark.parametrize("kind", ["scattered", "coil", "frames"])
@pytest.mark.parametrize("name", [*MODELS, "coder"])
def test_smooth_channels_are_filled_as_well_as_by_interpolation(name, kind):
    X = gaussian_filter1d(np.random.default_rng(0).normal(size=(4, 150, 9)), 12, axis=1)
    X = (X - X.min()).astype(np.float32)
    model = MODELS.get(name) or ConvolutiveCoder(clone(MODELS["frobenius"]).fit(X).components_)
    check_filling(clone(model), X, kind)


@pytest.mark.parametrize(
    ("source", "name", "kind"),
    [
        ("ema", "frobenius", "coil"),
        ("ema", "hoyer", "coil"),
        ("ema", "kl", "scattered"),
        ("mel", "kl", "frames"),
        ("mel", "frobenius", "scattered"),
    ],
)
def test_recordings_are_filled_as_well_as_by_interpolation(source, name, kind, data_dir):
    if source == "ema":
        X = np.array(read_ts(data_dir / "ema-words/ArticularyWordRecognition_TRAIN.ts")[0][::25])
    else:
        paths = sorted((data_dir / "arctic-slt/wav").iterdir())[:3]
        X = np.array([mel_spectrogram(*read_audio(path))[:150] for path in paths])
    check_filling(clone(MODELS[name]), (X - X.min()).astype(np.float32), kind)


@pytest.mark.parametrize("beta", [1, 2])
def test_guesses_do_not_disturb_a_model_that_is_exact(beta):
    X, atoms, _ = make_planted_sequences(2, n_features=20, density=0.1, random_state=0)
    gappy = np.where(hide(X, "scattered"), np.nan, X)
    gappy[0, :, 4] = np.nan
    coder = ConvolutiveCoder(atoms, beta, tol=1e-7)
    assert_allclose(coder.inverse_transform(coder.transform(gappy)), X, atol=0.01 * X.max())


def test_one_lag_still_sees_the_neighbouring_frames():
    X = np.linspace(1, 2, 50)[:, None] * [1.0, 2.0]
    gappy = X.copy()
    gappy[20:23] = np.nan
    coder = ConvolutiveCoder([[[1.0, 2.0]]])
    assert_allclose(coder.inverse_transform(coder.transform(gappy)), X, rtol=0.02)
    assert_array_equal(coder.transform([X, gappy])[0], coder.transform(X))
