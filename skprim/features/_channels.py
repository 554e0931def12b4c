"""Transformers that derive new channels from signed trajectories."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skprim._core.base import FrameTransformer
from skprim._core.batch import Batch, check_batch
from skprim._core.typing import Frames, Targets
from skprim.features._intervals import channel_names


def frame_tags(tags: Tags) -> Tags:
    """Mark a transformer as taking NaN and keeping the type of its floats."""
    tags.input_tags.allow_nan = True
    tags.transformer_tags.preserves_dtype = ["float64", "float32"]
    return tags


def check_output(X: Frames, n_channels: int) -> Batch:
    """Validate what `inverse_transform` is given."""
    batch = check_batch(None, X, allow_nan=True)
    if batch.frames.shape[1] != n_channels:
        raise ValueError(
            f"X has {batch.frames.shape[1]} channels. Pass the {n_channels} that transform gives."
        )
    return batch


class _ChannelMap(FrameTransformer):
    """A fixed map of the channels, which learns only their number."""

    def fit(self, X: Frames, y: Targets | None = None) -> Self:
        """Note the number of channels."""
        check_batch(self, X, reset=True, allow_nan=True)
        return self

    def __sklearn_tags__(self) -> Tags:
        return frame_tags(super().__sklearn_tags__())


class SignSplitter(_ChannelMap):
    """Make signed channels non-negative: the positive parts, then the negative parts.

    Unlike a shift to [0, 1], this leaves no constant offset for every atom to carry. Centre the
    channels first. NaN stays NaN in both parts.

    See Also
    --------
    TrajectoryPreprocessor : Makes channels non-negative by a shift.

    Examples
    --------
    >>> from skprim.features import SignSplitter
    >>> SignSplitter().fit_transform([[2.0], [-3.0]])
    array([[2., 0.],
           [0., 3.]])
    """

    def _transform(self, X: Frames) -> Any:
        check_is_fitted(self)
        batch = check_batch(self, X, allow_nan=True)
        return batch.wrap(np.maximum(np.hstack([batch.frames, -batch.frames]), 0))

    def inverse_transform(self, X: Frames) -> Any:
        """Subtract the negative parts from the positive, and return the same kind as `X`."""
        check_is_fitted(self)
        batch = check_output(X, 2 * self.n_features_in_)
        return batch.wrap(np.subtract(*np.hsplit(batch.frames, 2)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return each channel's name with ``+``, then with ``-``."""
        names = channel_names(self, input_features)
        return np.array([name + sign for sign in "+-" for name in names], dtype=object)


class VelocityAppender(_ChannelMap):
    """Add each channel's change per frame as a further channel.

    The change is the mean of the steps from the frame before and to the frame after. At the end of
    a sequence or the edge of a gap it is the one step there is, and 0 if there is none, so NaN
    does not spread.

    See Also
    --------
    SignSplitter : Makes the signed velocities fit for a factoriser.

    Examples
    --------
    >>> from skprim.features import VelocityAppender
    >>> VelocityAppender().fit_transform([[0.0], [1.0], [4.0]]).T
    array([[0., 1., 4.],
           [1., 2., 3.]])
    """

    def _transform(self, X: Frames) -> Any:
        check_is_fitted(self)
        batch = check_batch(self, X, allow_nan=True)
        frames = batch.frames
        steps = np.diff(frames, axis=0, prepend=frames[:1], append=frames[-1:])
        steps[batch.offsets] = np.nan
        known = (~np.isnan(steps)).astype(frames.dtype)
        steps[known == 0] = 0
        velocities = (steps[:-1] + steps[1:]) / np.maximum(known[:-1] + known[1:], 1)
        velocities[np.isnan(frames)] = np.nan
        return batch.wrap(np.hstack([frames, velocities]))

    def inverse_transform(self, X: Frames) -> Any:
        """Drop the velocities, and return the same kind as `X`."""
        check_is_fitted(self)
        batch = check_output(X, 2 * self.n_features_in_)
        return batch.wrap(batch.frames[:, : self.n_features_in_].copy())

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the channels' names, then each with ``_velocity``."""
        names = channel_names(self, input_features)
        return np.array([*names, *(f"{name}_velocity" for name in names)], dtype=object)
