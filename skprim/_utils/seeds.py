"""From a `random_state` to a stream of random numbers."""

import numpy as np
from sklearn.utils import check_random_state


def generator(random_state: int | np.random.RandomState | None) -> np.random.Generator:
    """Return a stream unrelated to that of data simulated from the same seed."""
    if random_state is None:
        return np.random.default_rng()  # leaves numpy's global state alone
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
