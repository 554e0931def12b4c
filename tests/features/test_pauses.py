import numpy as np
import pytest

from skprim.features import CepstralTransformer
from skprim.features._cepstra import LOCAL_REACH, local_log_spectra
from skprim.features._pauses import find_pauses

RNG = np.random.default_rng(0)


def sound(levels, lengths):
    return np.repeat(levels, lengths)[:, None] * RNG.uniform(0.8, 1.2, (sum(lengths), 8))


@pytest.mark.parametrize("floor", [0, 1e-5, 1e-2, 0.05])
def test_long_quiet_stretches_are_pauses_and_closures_are_not(floor):
    x = sound([floor, 1, floor, 1, floor, 1, floor], [100, 30, 12, 30, 40, 30, 100])
    x[50] = 1  # a click
    is_pause = find_pauses(x, may_be_empty=True)
    assert is_pause[:95].all() and is_pause[177:207].all() and is_pause[247:].all()
    assert not is_pause[100:172].any() and not is_pause[212:242].any()


@pytest.mark.parametrize("level", [0, 1])
def test_a_steady_sound_is_a_pause_unless_it_is_said_to_be_speech(level):
    x = sound([level], [80])
    assert find_pauses(x, may_be_empty=True).all()
    assert not find_pauses(x, may_be_empty=False).any()


def test_padding_does_not_move_the_cepstra_of_the_speech():
    x = sound([1, 0.3, 2], [20, 20, 20])
    padded, tight = CepstralTransformer(mask_pauses=True).fit_transform(
        [np.pad(x, [(200, 50), (0, 0)]), x]
    )
    assert np.isnan(padded[:200]).all() and np.isnan(padded[260:]).all()
    np.testing.assert_allclose(padded[205:255], tight[5:55], atol=1e-9)


def test_local_spectra_ignore_the_level_and_distant_frames():
    x = RNG.random((700, 8))
    part = local_log_spectra(1e9 * x[300 - LOCAL_REACH : 400 + LOCAL_REACH])
    expected = local_log_spectra(x)[300:400]
    np.testing.assert_allclose(part[LOCAL_REACH:-LOCAL_REACH], expected, atol=1e-5)
