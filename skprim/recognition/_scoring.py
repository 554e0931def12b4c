"""Keyword scores, their uncertainty, and the comparison of two recognisers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skprim.recognition._decoding.transcript import Words, as_words
from skprim.recognition._grammar import Grammar


def _edit_distance(first: list[str], second: list[str]) -> int:
    row = list(range(len(second) + 1))
    for i, word in enumerate(first, 1):
        above, row = row, [i]
        for j, other in enumerate(second):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def keyword_counts(
    y_true: Sequence[Words], y_pred: Sequence[Words], grammar: Grammar
) -> np.ndarray:
    """Count the keywords of each utterance, and how many of them were recognised.

    Each substituted, deleted or inserted keyword cancels one, down to none. A spoken word that
    the grammar lacks counts as a missed keyword.

    Parameters
    ----------
    y_true, y_pred : list of transcripts
        Each is a list of words, or a string with spaces between them.
    grammar : Grammar
        Says which words are keywords.

    Returns
    -------
    ndarray of shape (n_utterances, 2)
        The number right and the number spoken.

    Examples
    --------
    >>> from skprim.recognition import grid_grammar, keyword_counts
    >>> keyword_counts(["bin red at b two now"], ["lay red at v two now"], grid_grammar())
    array([[1, 2]])
    """
    if len(y_true) != len(y_pred):
        raise ValueError(
            f"There are {len(y_true)} transcripts but {len(y_pred)} predictions. Pass one of "
            "each for every utterance."
        )
    unscored = grammar.word_states.keys() - grammar.keywords
    counts = np.empty((len(y_true), 2), dtype=np.int64)
    for i, pair in enumerate(zip(y_true, y_pred, strict=True)):
        spoken, heard = ([w for w in as_words(words) if w not in unscored] for words in pair)
        counts[i] = max(0, len(spoken) - _edit_distance(spoken, heard)), len(spoken)
    return counts


def keyword_accuracy(y_true: Sequence[Words], y_pred: Sequence[Words], grammar: Grammar) -> float:
    """Return the share of keywords recognised, as `keyword_counts` counts them.

    Examples
    --------
    >>> from skprim.recognition import grid_grammar, keyword_accuracy
    >>> keyword_accuracy(["bin red at b two now"], ["lay red at v two now"], grid_grammar())
    0.5
    """
    right, spoken = keyword_counts(y_true, y_pred, grammar).sum(axis=0)
    if spoken == 0:
        raise ValueError("The transcripts hold no keyword to score. Check the grammar's keywords.")
    return float(right / spoken)
