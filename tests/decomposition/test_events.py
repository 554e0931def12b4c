import numpy as np
import pytest
from numpy.testing import assert_allclose

from skprim import ConvolutiveCoder
from skprim.decomposition import find_events


def test_activations_shared_among_frames_and_speeds_are_one_event():
    first, second = np.zeros((50, 4)), np.zeros((30, 4))
    first[[10, 11], [2, 3]], first[0, 0], first[30, 0], second[29, 1] = [1, 3], 2, 0.1, 2
    events = find_events(
        [first, second], 8, rate=10, speeds=(0.7, 1.4), recordings=["a", "b"], starts=[5, 0]
    )
    assert events.tolist() == [("a", 5, 0, 2, 0.7), ("a", 6.075, 1, 4, 1.4), ("b", 2.9, 0, 2, 1.4)]


def test_planted_events_are_found_in_noise():
    rng = np.random.default_rng(0)
    coder, planted = ConvolutiveCoder(rng.random((2, 12, 10)) ** 4), np.zeros((600, 2))
    frames, atoms = np.arange(20, 590, 19), rng.integers(2, size=30)
    planted[frames, atoms] = rng.uniform(0.5, 1.5, 30)
    X = abs(coder.inverse_transform(planted) + rng.normal(0, 0.03, (600, 10)))
    events = find_events(coder.transform(X), 12)
    assert events["atom"].tolist() == atoms.tolist()
    assert_allclose(events["time"], frames, atol=0.5)
    assert_allclose(events["amplitude"], planted[frames, atoms], atol=0.15)


def test_silence_has_no_events_and_shapes_must_agree():
    assert len(find_events(np.zeros((9, 2)), 3)) == 0
    with pytest.raises(ValueError, match="each atom and speed"):
        find_events(np.zeros((9, 2)), 3, speeds=(0.5, 1, 2))
