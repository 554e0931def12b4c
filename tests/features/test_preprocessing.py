"""Filtering, centring and scaling of trajectories, and the channel maps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from skprim import Framewise, Segments
from skprim.features import (
    CepstralTransformer,
    SignSplitter,
    TrajectoryPreprocessor,
    VelocityAppender,
)

ORDER_MATTERS = dict.fromkeys(
    ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
    "neighbouring frames take part",
)


@pytest.mark.parametrize(
    ("estimator", "failures"),
    [
        (SignSplitter(), {}),
        (VelocityAppender(), ORDER_MATTERS),
        (TrajectoryPreprocessor(), ORDER_MATTERS),
        (CepstralTransformer(), ORDER_MATTERS),
    ],
    ids=repr,
)
def test_estimator_checks(estimator, failures):
    check_estimator(estimator, expected_failed_checks=failures, on_skip=None)


def test_sign_split_is_undone():
    x = np.array([[1.0, -2], [np.nan, 0]])
    splitter = SignSplitter().fit(x)
    assert_array_equal(splitter.transform(x), [[1, 0, 0, 2], [np.nan, 0, np.nan, 0]])
    assert_array_equal(splitter.inverse_transform(splitter.transform(x)), x)


def test_velocity_stops_at_gaps_and_at_the_ends_of_sequences():
    sequences = [np.array(x)[:, None] for x in ([0.0, 1, 4, np.nan, 9], [100.0, 102], [7.0])]
    velocities = np.concatenate(VelocityAppender().fit_transform(sequences))[:, 1]
    assert_array_equal(velocities, [1, 2, 3, np.nan, 0, 2, 2, 0])


def tone(hertz, n=1000, rate=500):
    return np.sin(2 * np.pi * hertz * np.arange(n) / rate)[:, None]


def test_the_filter_keeps_slow_movement_in_place_and_removes_fast():
    out = TrajectoryPreprocessor(500).fit_transform(tone(5) + 0.1 * tone(90))
    assert_allclose(out[5:-5], (tone(5)[::5][5:-5] + 1) / 2, atol=2e-3)


def test_preprocessing_uses_training_statistics():
    fitted = TrajectoryPreprocessor(500, center=True).fit([tone(5) + 1, tone(5) + 3])
    assert fitted.mean_ == pytest.approx(2)
    assert_allclose(fitted.transform(tone(5) / 2 - 40), tone(5)[::5] / 4 + 0.5, atol=2e-3)
    loud = fitted.transform(tone(5) * 9)
    assert (loud.min(), loud.max()) == (0, 1)


def test_a_dropout_is_not_smeared():
    clean = np.hstack([tone(5), tone(3), np.full((1000, 2), 0.1)])
    fitted, broken = TrajectoryPreprocessor(500, center=True).fit(clean), clean.copy()
    broken[400:500, 0] = broken[:, 3] = np.nan
    expected = fitted.transform(clean)
    assert not expected[:, 2:].any()
    expected[80:100, 0] = expected[:, 3] = np.nan
    out, far = fitted.transform(broken), np.r_[:75, 105:200]
    assert_allclose(out, expected, atol=0.035)
    assert_allclose(out[far], expected[far], atol=1e-3)


@pytest.mark.parametrize(("rate", "lengths"), [(500, [21, 1]), (250, [41, 1]), (80, [127, 2])])
def test_intervals_move_to_the_new_rate(rate, lengths):
    X = Segments([tone(5, 101), tone(5, 1)], [[[0, 40], [40, 41], [100, 101]], [[0, 1]]])
    out = TrajectoryPreprocessor(rate).fit_transform(X)
    assert np.diff(out.offsets).tolist() == lengths
    assert out.bounds[0].tolist() == [0, 4000 // rate]
    assert np.all(out.durations > 0) and np.all(out.bounds[:3, 1] <= lengths[0])
    assert_array_equal(out.frames, TrajectoryPreprocessor(rate).fit(X).transform(X).frames)


def test_a_cutoff_that_would_alias_is_refused():
    with pytest.raises(ValueError, match="under 50"):
        TrajectoryPreprocessor(500, cutoff=60).fit(tone(5))


def sentences(n=6, n_frames=300, seed=0):
    """Four sensors that move by about 3 mm, 50 mm from the origin."""
    noise = np.random.default_rng(seed).standard_normal((n, n_frames, 4))
    return 50 + 11 * gaussian_filter1d(noise, 4, axis=1)


def standardizer():
    return make_pipeline(TrajectoryPreprocessor(), VelocityAppender(), Framewise(StandardScaler()))


@pytest.mark.parametrize(
    ("where", "value"),
    [
        (np.s_[0, 100], -9999),
        (np.s_[0, 100:103, 1], [1e6, -999, 3e38]),
        (np.s_[0, 0], 999),
        (np.s_[0, 100:200, 2], -9999),
        (np.s_[0, :, 2], -9999),
    ],
)
def test_wild_values_change_nothing_else(where, value):
    clean = sentences(10)
    broken = clean.copy()
    broken[where] = value
    expected = standardizer().fit_transform(clean)
    with pytest.warns(UserWarning, match="far outside"):
        found = standardizer().fit_transform(broken)
    assert_allclose(found[1:], expected[1:], atol=0.2, rtol=0.1)
    with pytest.warns(UserWarning, match="far outside"):
        found = standardizer().fit(clean).transform(broken)
    if np.sum(broken != clean) < 10:
        assert_allclose(found[0, 110:], expected[0, 110:], atol=0.05)
    assert abs(found).max() < 5


@pytest.mark.filterwarnings("error")
def test_rare_movement_and_other_origins_are_not_wild():
    x = 50 + 0.01 * np.random.default_rng(0).standard_normal((6000, 4))
    x[:100] = sentences(1, 100)[0]
    fitted = TrajectoryPreprocessor(cutoff=None, center=False).fit(x)
    assert_allclose(fitted.inverse_transform(fitted.transform(x)), x)
    fitted = TrajectoryPreprocessor().fit(sentences())
    assert_allclose(fitted.transform(sentences() + 500), fitted.transform(sentences()), atol=1e-9)


def test_a_dead_sensor_stays_still_and_one_in_other_units_moves():
    X = sentences()
    X[..., 0] = 20 + 0.01 * np.random.default_rng(1).standard_normal(X.shape[:2])
    X[..., 1] /= 1000
    with pytest.warns(UserWarning, match=r"Channels \[0\] .* dead sensor"):
        out = standardizer().fit_transform(X)
    assert_allclose(out.std(axis=(0, 1)), [0, 1, 1, 1] * 2, atol=1e-6)


@pytest.mark.parametrize("n_frames", [12, 300])
def test_a_file_of_one_phone_keeps_it(n_frames):
    rng = np.random.default_rng(0)
    y, targets = np.arange(12) % 3, rng.normal(0, 3, (3, 1, 4))
    X = targets[y] + 0.1 * sentences(12, n_frames)
    for data in (X, Segments(X)):
        fitted = TrajectoryPreprocessor().fit(data, y)
        assert_allclose(fitted.inverse_transform(fitted.transform(X)), X, atol=0.1)
    paper = TrajectoryPreprocessor(center=True).fit_transform(X, y)
    assert np.ptp(paper.mean(axis=1), axis=0).max() < 0.01


def test_rest_around_a_sentence_does_not_move_it():
    X = sentences()
    rest = 55 + 0.1 * np.random.default_rng(0).standard_normal((500, 4))
    fitted = TrajectoryPreprocessor().fit(X)
    padded = fitted.transform(np.vstack([rest, X[0], rest]) + 2)[500:-500]
    assert_allclose(padded[10:-10], fitted.transform(X[0])[10:-10], atol=0.02)


def test_the_stored_scaling_is_the_transform():
    X = np.float32(sentences())
    fitted = TrajectoryPreprocessor(250).fit(X)
    assert_array_equal(fitted.scaling_.apply(X[1]), fitted.transform(X)[1])


def test_every_step_is_undone():
    x = sentences(1)[0]
    pipeline = make_pipeline(*standardizer(), SignSplitter())
    back = pipeline.inverse_transform(pipeline.fit_transform(Segments([x])))
    assert_allclose(back.frames, x, atol=0.05)
    cepstra = CepstralTransformer().fit(x)
    shape = cepstra.inverse_transform(cepstra.transform(x))
    assert_allclose(shape * np.exp(np.log(x).mean(axis=0)), x, rtol=1e-3)
    with pytest.raises(ValueError, match="Pass the 4 that transform gives"):
        pipeline[0].inverse_transform(x[:, :3])


def test_cepstra_of_a_subset_are_those_of_the_whole():
    x = sentences(1)[0] * np.linspace(1, 9, 300)[:, None]
    X = Segments([x], [[[10, 100], [200, 290]]])
    fitted = CepstralTransformer().fit(X)
    assert_array_equal(fitted.transform(X[[1]]).frames, fitted.transform(X).frames)


def test_resampling_without_the_filter_does_not_alias():
    out = TrajectoryPreprocessor(500, cutoff=None).fit_transform(tone(5) + tone(95))
    assert_allclose(np.corrcoef(out[20:-20, 0], tone(5)[::5][20:-20, 0]), 1, atol=1e-4)
