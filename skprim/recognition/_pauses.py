"""Pauses in training speech, and their score for recognisers that learn none."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from skprim._core.segments import Segments
from skprim._utils.arrays import offsets_of
from skprim.recognition._decoding.transcript import Transcript, Words
from skprim.recognition._grammar import Grammar

_CERTAIN = 10  # a log score, for each frame


def with_pause_column(scores: np.ndarray, is_pause: np.ndarray) -> np.ndarray:
    """Add a column that wins in the pauses, and that can take a breath or a click between them."""
    column = np.full(len(scores), -np.inf)
    if is_pause.any():
        heard = scores[:, np.isfinite(scores[0])]
        column = np.where(is_pause, heard.max(axis=1) + _CERTAIN, np.median(heard, axis=1))
    return np.column_stack([scores, column])


def cut_pauses(
    X: Segments, y: Sequence[Words], pauses: Sequence[np.ndarray], grammar: Grammar
) -> tuple[Segments, list[Words]]:
    """Narrow each interval to its speech, and delete the pauses between its words.

    Beside the `pauses` found in each interval, any gap between a `Transcript`'s words is one.
    """
    is_kept, spans = np.ones(len(X.frames), bool), X.flat_bounds
    for span, first, words, is_pause in zip(spans, X.bounds[:, 0], y, pauses, strict=True):
        is_speech = ~is_pause
        if isinstance(words, Transcript):
            for start, stop in np.r_[first, words.bounds.ravel(), 2**62].reshape(-1, 2) - first:
                is_speech[start:stop] = False
        rows = np.flatnonzero(is_speech)
        if len(rows) >= len(grammar.check_transcript(words, len(is_pause))):
            span[:] = span[0] + rows[0], span[0] + rows[-1] + 1
            is_kept[span[0] : span[1]] = is_speech[rows[0] : rows[-1] + 1]
    if is_kept.all() and np.array_equal(spans, X.flat_bounds):
        return X, list(y)
    moved = offsets_of(is_kept)  # each row's new number
    offsets, origins = moved[X.offsets], X.offsets[X.sequence_index]
    cut = Segments(np.split(X.frames[is_kept], offsets[1:-1]))
    cut.sequence_index, cut.bounds = X.sequence_index, moved[spans] - moved[origins, None]
    cut.covered = ((X.covered & (X.frame_intervals() < 0))[is_kept]) | (cut.frame_intervals() >= 0)
    return cut, [
        Transcript(words, moved[np.clip(origin + words.bounds, *span)] - moved[origin])
        if isinstance(words, Transcript)
        else words
        for words, origin, span in zip(y, origins, spans, strict=True)
    ]
