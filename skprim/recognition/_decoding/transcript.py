"""Sentences as lists of words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

Words = str | Sequence[str]


def as_words(words: Words) -> list[str]:
    """Return a list of words, given one or a string with spaces between them."""
    return words.split() if isinstance(words, str) else [str(word) for word in words]


class Transcript(list[str]):
    """A list of words that also knows when each was spoken, for training.

    Parameters
    ----------
    words : str or list of str
        The sentence.
    bounds : integer array of shape (n_words, 2)
        Each word's ``[start, stop)`` frames in its recording.

    See Also
    --------
    Decoding : The words and times that a recogniser finds.

    Examples
    --------
    >>> from skprim.recognition import Transcript
    >>> Transcript("go left", [[10, 30], [30, 65]]) == ["go", "left"]
    True
    """

    def __init__(self, words: Words, bounds: ArrayLike) -> None:
        super().__init__(as_words(words))
        self.bounds = np.asarray(bounds)
        if (
            self.bounds.shape != (len(self), 2)
            or self.bounds.dtype.kind not in "iu"
            or np.any(self.bounds[1:] < self.bounds[:-1])
        ):
            raise ValueError(
                f"bounds must hold [start, stop) in whole frames for each of the {len(self)} "
                "words, in order of time."
            )
