"""What the transformers that emit a row per interval share."""

from __future__ import annotations

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin

from skprim._core.batch import Batch, is_one_sequence
from skprim._core.segments import Segments


def interval_rows(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Return `[start, stop)` rows of each interval, and of the sequence that holds it.

    The intervals are the samples of the input: for a plain table, its single frames.
    """
    sequences = np.column_stack([batch.offsets[:-1], batch.offsets[1:]])
    if isinstance(batch.source, Segments):
        return batch.source.flat_bounds, sequences[batch.source.sequence_index]
    if is_one_sequence(batch.source):
        bounds = np.arange(len(batch.frames))[:, None] + np.arange(2)
        return bounds, np.broadcast_to(sequences, bounds.shape)
    return sequences, sequences


def channel_names(estimator: BaseEstimator, input_features: object) -> np.ndarray:
    """Return the validated names of a fitted estimator's input channels."""
    return OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)
