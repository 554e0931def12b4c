"""Where a factorisation misses the data."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from skprim._core.typing import Frames, Targets
from skprim.decomposition._units import Chain
from skprim.metrics import fraction_of_variance_unexplained, rmse_per_channel, rmse_per_class
from skprim.plot._display import PLAIN, Display, Names, check_names, name_ticks


class ReconstructionErrorDisplay(Display):
    """Root mean squared error per channel and class (Ramanarayanan et al., 2013, Fig. 2).

    Parameters
    ----------
    rmse : array of shape (n_classes, n_features) or (n_features,)
        Errors per class, drawn as an image; or over all frames, drawn as bars.
    classes, feature_names : list of str, default=None
        Names for the classes and the channels.
    unit : str, default=None
        The data's unit, such as "mm".

    See Also
    --------
    skprim.metrics.rmse_per_class : The numbers.

    Examples
    --------
    >>> from skprim.plot import ReconstructionErrorDisplay
    >>> ReconstructionErrorDisplay.from_predictions([[1], [1]], [[1], [4]], ["a", "b"]).rmse
    array([[0.],
           [3.]])
    """

    def __init__(
        self,
        rmse: Any,
        *,
        classes: Names = None,
        feature_names: Names = None,
        unit: str | None = None,
    ) -> None:
        self.rmse, self.unit = np.asarray(rmse), unit
        self.classes = check_names(classes, len(self.rmse), "classes")
        self.feature_names = check_names(feature_names, self.rmse.shape[-1], "feature_names")

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Frames, y: Targets | None = None, **options: Any
    ) -> Self:
        """Rebuild `X` with a fitted factoriser or `Pipeline`, and go on as `from_predictions`."""
        return cls.from_predictions(*Chain(estimator).rebuild(X), y, **options)

    @classmethod
    def from_predictions(
        cls,
        X: Frames,
        reconstruction: Frames,
        y: Targets | None = None,
        *,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Draw the errors of a given reconstruction, per class of `y` if given."""
        if y is None:
            return cls(rmse_per_channel(X, reconstruction), **options).plot(ax)
        classes, rmse = rmse_per_class(X, reconstruction, y)
        return cls(rmse, classes=classes, **options).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the errors."""
        label = "RMSE" if self.unit is None else f"RMSE ({self.unit})"
        if self.rmse.ndim == 1:
            ax = self._open(ax)
            ax.bar(np.arange(len(self.rmse)), self.rmse)
            name_ticks(ax.xaxis, self.feature_names, rotation=90)
            ax.set_xlabel("Channel")
            ax.set_ylabel(label, **PLAIN)
            return self
        width, height = np.minimum(self.rmse.shape, 50)
        ax = self._open(ax, (4 + 0.14 * width, 2.5 + 0.08 * height))
        image = ax.imshow(self.rmse.T, origin="lower", aspect="auto", interpolation="nearest")
        ax.figure.colorbar(image, ax=ax).set_label(label, **PLAIN)
        name_ticks(ax.xaxis, self.classes, rotation=90)
        name_ticks(ax.yaxis, self.feature_names)
        ax.set(xlabel="Class", ylabel="Channel")
        return self


class UnexplainedVarianceDisplay(Display):
    """A histogram of the variance left in each sequence (Ramanarayanan et al., 2013, Fig. 3).

    Parameters
    ----------
    fractions : array of shape (n_sequences,)
        Each sequence's fraction of variance unexplained; NaN where it has no variance.

    See Also
    --------
    skprim.metrics.fraction_of_variance_unexplained : The numbers.

    Examples
    --------
    >>> from skprim.plot import UnexplainedVarianceDisplay
    >>> UnexplainedVarianceDisplay([0.1, 0.3]).plot().ax_.get_title()
    '0.2 ± 0.1 over 2 sequences'
    """

    def __init__(self, fractions: Any) -> None:
        self.fractions = np.asarray(fractions)

    @classmethod
    def from_estimator(cls, estimator: Any, X: Frames, *, ax: Any = None) -> Self:
        """Reconstruct `X` with a fitted factoriser or `Pipeline` and draw the histogram."""
        return cls.from_predictions(*Chain(estimator).rebuild(X), ax=ax)

    @classmethod
    def from_predictions(cls, X: Frames, reconstruction: Frames, *, ax: Any = None) -> Self:
        """Draw the histogram for a given reconstruction."""
        return cls(fraction_of_variance_unexplained(X, reconstruction)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the histogram, with the mean and standard deviation above it."""
        values = self.fractions[np.isfinite(self.fractions)]
        if len(values) == 0:
            raise ValueError("No sequence has any variance to explain. Pass data that vary.")
        ax = self._open(ax)
        ax.hist(values, bins="rice", edgecolor="white")
        name_ticks(ax.yaxis, None)
        ax.set(xlabel="Fraction of variance unexplained", ylabel="Sequences")
        ax.set_title(f"{values.mean():.3g} ± {values.std():.2g} over {len(values)} sequences")
        return self
