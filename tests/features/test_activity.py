import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skprim.features import bin_spikes, emg_envelope

TIME = np.arange(4000) / 2000
BURSTS = np.exp(-((TIME[:, None] - [0.6, 1.3]) ** 2) / 0.02)
RAW = BURSTS * np.sin(2 * np.pi * 143 * TIME)[:, None] * [1, 5]


def test_the_envelope_follows_the_amplitude_without_delay_drift_or_offset():
    envelope = emg_envelope(RAW + 40 + 3 * np.sin(4 * TIME)[:, None], 2000, normalize=False)
    assert_allclose(envelope, BURSTS[::20] * [1, 5] * 2 / np.pi, rtol=0.01, atol=0.01)


def test_trials_share_each_muscles_peak_and_keep_their_gaps():
    weak = RAW / 2
    weak[200:300, 0] = np.nan
    first, second = emg_envelope([RAW, weak], 2000)
    assert_allclose(first.max(axis=0), 1)
    first[10:15, 0] = np.nan
    assert_allclose(second, first / 2, atol=1e-3)


def test_an_envelope_is_not_filtered_again():
    with pytest.raises(ValueError, match="too slow for raw EMG"):
        emg_envelope(BURSTS, 100)


def test_bins_agree_with_a_histogram():
    rng = np.random.default_rng(0)
    times, units = rng.uniform(-1, 2, 500), rng.choice([3, 7], 500)
    counts = bin_spikes(times, units, 20, start=-1, stop=2, columns=[7, 5, 3])
    expected = [np.histogram(times[units == unit], 60, (-1, 2))[0] for unit in (7, 5, 3)]
    assert_array_equal(counts.T, expected)
    assert_allclose(bin_spikes(times, units, start=-1, smoothing=0.05).sum(), 500, rtol=1e-5)
    assert bin_spikes([0.29], [0]).argmax() == 29


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([-1, 1], {}, "Set start and stop"),
        ([0, 1], {"columns": [5]}, "not among the columns"),
        ([0, 1e12], {}, "GiB"),
        ([*range(30), 5000], {}, "stray"),
    ],
)
def test_no_spike_is_dropped(times, options, message):
    with pytest.raises(ValueError, match=message):
        bin_spikes(times, [0] * len(times), **options)


def test_a_marker_does_not_become_a_burst():
    raw = BURSTS * np.random.default_rng(0).normal(size=BURSTS.shape)
    expected = emg_envelope(raw, 2000)
    raw[3800] = -9999
    with pytest.warns(UserWarning, match="^2 values lie far outside"):
        assert_allclose(emg_envelope(raw, 2000), expected, atol=1e-3)
