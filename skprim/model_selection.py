"""Cross-validation that never splits a sequence."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, KFold

from skprim._core.batch import is_one_sequence
from skprim._core.segments import Segments
from skprim._core.typing import Frames, Seed


class SequenceKFold(BaseCrossValidator):
    """K folds that keep all intervals of a sequence on the same side.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds. Each holds nearly the same number of sequences.
    shuffle : bool, default=False
        Whether to deal the sequences at random, and not in consecutive runs.
    random_state : int, RandomState or None, default=None
        Seeds the shuffle.

    See Also
    --------
    sklearn.model_selection.GroupKFold : The same for rows whose groups you pass yourself.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim import Segments, SequenceKFold
    >>> X = Segments([np.ones((5, 2)), np.ones((3, 2))], [[[0, 2], [2, 5]], [[0, 3]]])
    >>> [test.tolist() for train, test in SequenceKFold(2).split(X)]
    [[0, 1], [2]]
    """

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Seed = None
    ) -> None:
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state
        self._folds()

    def _folds(self) -> KFold:
        return KFold(self.n_splits, shuffle=self.shuffle, random_state=self.random_state)

    def split(
        self, X: Frames, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the training and test indices of each fold.

        Parameters
        ----------
        X : Segments, list of sequences, or 3-D array
            What to split. Rows of features can be split too, given `groups`.
        y : ignored
        groups : array of shape (n_samples,), default=None
            Units to keep whole in place of the sequences, such as speakers.
        """
        if groups is None:
            if is_one_sequence(X):
                raise ValueError(
                    "SequenceKFold cannot tell which rows of a 2-D array share a sequence. "
                    "Pass Segments or a list of sequences, or give groups."
                )
            groups = X.groups if isinstance(X, Segments) else np.arange(len(X))  # type: ignore[arg-type]
        elif isinstance(X, Segments):
            _check_nested(X.groups, groups)
        units, unit_of = np.unique(groups, return_inverse=True)
        if len(units) < self.n_splits:
            raise ValueError(
                f"Cannot make {self.n_splits} folds from {len(units)} sequences or groups. "
                "Lower n_splits or add sequences."
            )
        for _, held_out in self._folds().split(units):
            is_test = np.isin(unit_of, held_out)
            yield np.flatnonzero(~is_test), np.flatnonzero(is_test)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits


def _check_nested(sequences: np.ndarray, groups: Any) -> None:
    if len(set(zip(sequences, groups, strict=True))) > len(set(sequences)):
        raise ValueError(
            "groups puts intervals of one sequence in different groups, so a fold would split it. "
            "Give all intervals of a sequence the same group."
        )
