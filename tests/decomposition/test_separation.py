import numpy as np
import pytest
from numpy.testing import assert_allclose

from skprim.decomposition import separate, soft_masks

ATOMS = [np.array([[1.0, 0], [1, 0], [1, 0]]), np.array([[1.0, 1]]), np.array([[0.0, 1]])]
GROUPS = ["speech", "noise", "noise"]


@pytest.mark.parametrize(
    ("anchor", "power", "expected"),
    [
        ("onset", 1, [0.5, 0.75, 1, 1]),
        ("center", 1, [1, 0.75, 1, 0.5]),
        ("center", 2, [1, 0.9, 1, 0.5]),
    ],
)
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_masks_by_hand(anchor, power, expected, scale):
    H = np.zeros((4, 3), np.float32)
    H[1] = 3 * scale, scale, 0
    masks = soft_masks(H, ATOMS, GROUPS, anchor=anchor, power=power)
    assert_allclose(masks["speech"][:, 0], expected, rtol=1e-6)


def test_parts_add_up_to_a_complex_mixture():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 2)) + 1j * rng.normal(size=(20, 2))
    parts = separate(X, rng.random((20, 3)) > 0.7, ATOMS, GROUPS)
    assert list(parts) == ["speech", "noise"]
    assert_allclose(sum(parts.values()), X)


def test_mismatches_are_named():
    with pytest.raises(ValueError, match="one column and one label"):
        soft_masks(np.ones((4, 3)), ATOMS, GROUPS[:2])
    with pytest.raises(ValueError, match="time first"):
        separate(np.ones((2, 4)), np.ones((4, 3)), ATOMS, GROUPS)
