"""Loading a training and a test folder so that a score on them is honest."""

from __future__ import annotations

import warnings
from collections.abc import Callable

from skprim.datasets._corpus import Corpus


def load_apart(
    load_train: Callable[..., Corpus], load_test: Callable[..., Corpus]
) -> tuple[Corpus, Corpus]:
    """Load both in the band that both reach, with no test recording among the training ones."""
    train, test = load_train(), load_test()
    top, test_top = train.front_end.max_frequency, test.front_end.max_frequency
    if train.mfcc and test_top < top:
        warnings.warn(
            f"The test audio's sample rate of {2 * test_top:g} Hz gives a narrower band than the "
            f"training audio's, so both are used up to {test_top:g} Hz only.",
            stacklevel=2,
        )
        train = load_train(max_frequency=test_top)
    elif test.mfcc and top < test_top:
        test = load_test(max_frequency=top)
    if test.mfcc:
        train.front_end._check_bandwidth(test.front_end.bandwidth, test.source)
    return train.without(test), test
