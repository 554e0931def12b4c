import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skprim._utils.resampling import resample
from skprim.io import Signal


def tone(hertz, times):
    return np.sin(2 * np.pi * hertz * times)[:, None]


@pytest.mark.parametrize("rate", [500, 250, 145.65])
def test_slow_movement_passes_and_fast_movement_does_not_alias(rate):
    times = np.arange(int(4 * rate)) / rate
    signal = Signal(tone(7, times) + tone(55, times) + tone(70, times), rate, ("a",))
    assert_allclose(
        signal.interpolate(100).data[20:380], tone(7, np.arange(20, 380) / 100), atol=0.01
    )


def test_uneven_frames_do_not_alias():
    times = np.cumsum(np.random.default_rng(0).uniform(0.0005, 0.0015, 2000))
    signal = Signal(tone(95, times), None, ("a",), times[0], times)
    assert np.abs(signal.interpolate(100).data[20:-20]).max() < 0.05


@pytest.mark.parametrize("rates", [(500, 100), (100, 250), (60, 100)])
@pytest.mark.parametrize("n_frames", [1, 2, 7, 300])
def test_offsets_and_slopes_pass_to_the_very_ends(rates, n_frames):
    x = np.c_[np.full(n_frames, 0.1), 1000 + np.arange(n_frames) / rates[0]]
    y = resample(x, *rates)
    assert len(y) == np.ceil(n_frames * rates[1] / rates[0])
    assert_array_equal(y[:, 0], 0.1)
    assert_allclose(y[:, 1], 1000 + np.arange(len(y)) / rates[1] * (n_frames > 1), atol=1e-4)


def test_gaps_neither_spread_nor_ring():
    x = np.c_[50 + tone(1, np.arange(1000) / 500), np.full(1000, np.nan)].astype(np.float32)
    x[200:250, 0] = np.nan
    y = resample(x, 500, 100)
    expected = 50 + tone(1, np.arange(200) / 100)[:, 0]
    expected[40:50] = np.nan
    assert_allclose(y[:, 0], expected, atol=0.01)
    assert y.dtype == np.float32
    assert np.isnan(y[:, 1]).all()


@pytest.mark.parametrize("rate", [60, 500])
@pytest.mark.parametrize("is_even", [True, False])
def test_a_marker_does_not_ring(rate, is_even):
    times = np.arange(400) / 200
    clean = Signal(tone(1, times), 200 if is_even else None, ("a",), 0, None if is_even else times)
    expected = clean.interpolate(rate).data
    clean.data[200] = -9999
    result = clean.interpolate(rate).data
    marked = result == -9999
    assert 1 <= marked.sum() <= 3
    assert marked[rate]
    assert_allclose(result[~marked], expected[~marked], atol=1e-3)
