"""Non-negative activity from raw EMG and from spike times."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skprim._core.batch import check_batch, is_one_sequence
from skprim._core.segments import Segments
from skprim._core.typing import Frames
from skprim._utils.checks import between, real
from skprim._utils.limits import check_memory
from skprim._utils.resampling import bridge_gaps, resample
from skprim.features._sensors import WILD_WARNING, usual_range, without_wild

_FILTER_ORDER = 4
_STRAY = 10  # a silence this many times as long as all the rest of a recording


def emg_envelope(
    X: Frames,
    rate: float,
    *,
    high_pass: float = 30.0,
    low_pass: float = 10.0,
    target_rate: float = 100.0,
    normalize: bool = True,
) -> Any:
    """High-pass filter raw EMG, rectify it, low-pass filter it, and scale each muscle to 1.

    The filters are fourth-order Butterworth, run forwards and backwards, so they add no delay.

    Parameters
    ----------
    X : array of shape (n_samples, n_muscles), list of such arrays, or 3-D array
        One trial or many. NaN stays NaN, and does not spread. Values far from all others, such
        as -9999, are bridged, with a warning.
    rate : float
        Samples per second.
    high_pass, low_pass : float, default=30 and 10
        The cut-offs in Hz. The first removes drift and movement artefacts.
    target_rate : float, default=100
        Frames per second of the result.
    normalize : bool, default=True
        Whether to divide each muscle by its peak over all trials.

    Returns
    -------
    ndarray of shape (n_frames, n_muscles), or a list with one for each trial

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.features import emg_envelope
    >>> time = np.arange(2000)[:, None] / 1000
    >>> envelope = emg_envelope(np.sin(600 * time) * np.exp(-50 * (time - 1.2) ** 2), 1000)
    >>> envelope.shape, int(envelope.argmax())
    ((200, 1), 120)
    """
    from scipy.signal import butter, sosfiltfilt  # slow to import

    between().check(high_pass, "high_pass"), between().check(target_rate, "target_rate")
    if between().check(rate, "rate") < 4 * high_pass:
        raise ValueError(
            f"{rate:g} Hz is too slow for raw EMG filtered at {high_pass:g} Hz. Check the rate; "
            "an envelope needs no filtering again."
        )
    between(0, min(rate, target_rate) / 2).check(low_pass, "low_pass")
    if isinstance(X, Segments):
        raise ValueError("The rate changes, so pass the trials, and make Segments of the result.")

    def filtered(x: np.ndarray, cutoff: float, kind: str, padding: str) -> np.ndarray:
        sections = butter(_FILTER_ORDER, cutoff, kind, fs=rate, output="sos")
        return sosfiltfilt(sections, x, 0, padding, min(len(x) - 1, round(3 * rate / cutoff)))

    batch, envelopes = check_batch(None, X, allow_nan=True), []
    for trial in batch.split(batch.frames):
        x, n_wild = without_wild(trial.astype(np.float64), *usual_range(trial))
        if n_wild:
            warnings.warn(WILD_WARNING.format(n_wild), stacklevel=2)
        missing = np.isnan(trial)
        x = bridge_gaps(x, missing)
        x = np.abs(filtered(x - x[0], high_pass, "highpass", "even"))
        x = filtered(bridge_gaps(x, missing), low_pass, "lowpass", "even")
        x[missing] = np.nan
        envelopes.append(np.maximum(resample(x, rate, target_rate), 0))
    if normalize:
        peaks = np.fmax.reduce(np.concatenate(envelopes))
        envelopes = [x / np.where(peaks > 0, peaks, 1) for x in envelopes]
    return envelopes[0] if is_one_sequence(X) else envelopes


def bin_spikes(
    times: ArrayLike,
    units: ArrayLike,
    rate: float = 100.0,
    *,
    smoothing: float = 0.0,
    start: float = 0.0,
    stop: float | None = None,
    columns: ArrayLike | None = None,
) -> np.ndarray:
    """Count each unit's spikes in bins of ``1 / rate`` seconds.

    Parameters
    ----------
    times, units : array-like of shape (n_spikes,)
        Each spike's time in seconds, and the number or name of its unit, in any order.
    rate : float, default=100
        Bins per second.
    smoothing : float, default=0
        The standard deviation, in seconds, of a Gaussian that spreads each spike.
    start, stop : float, default=0 and None
        The span to count. None ends with the last spike. No spike may lie outside.
    columns : array-like, default=None
        The units in the order wanted, silent ones too. None is ``np.unique(units)``.

    Returns
    -------
    float32 ndarray of shape (n_bins, n_units)

    See Also
    --------
    skprim.io.read_spikes : Reads `times` and `units` from a file.

    Examples
    --------
    >>> from skprim.features import bin_spikes
    >>> bin_spikes([0.005, 0.021, 0.028], ["b", "a", "a"]).T
    array([[0., 0., 2.],
           [1., 0., 0.]], dtype=float32)
    """
    between().check(rate, "rate"), real().check(smoothing, "smoothing")
    seconds, (names, codes) = np.asarray(times, float), np.unique(units, return_inverse=True)
    if seconds.ndim != 1 or seconds.shape != codes.shape or not np.isfinite(seconds).all():
        raise ValueError("times and units need one entry for each spike, and finite times.")
    order = {unit: i for i, unit in enumerate(np.asarray(names if columns is None else columns))}
    if unknown := [str(unit) for unit in names if unit not in order]:
        raise ValueError(f"The units {', '.join(unknown)} are not among the columns. Add them.")
    last = seconds.max(initial=start)
    if seconds.min(initial=start) < start or (stop is not None and last > stop):
        raise ValueError(
            f"The spikes run from {seconds.min(initial=last):g} to {last:g} s. Set start and stop "
            "to hold them all, or leave the others out."
        )
    gap = np.diff(np.sort(seconds)).max(initial=0)
    if stop is None and len(seconds) > 20 and gap > _STRAY * (np.ptp(seconds) - gap) > 0:
        raise ValueError(f"No unit fires for {gap:g} s. Correct a stray time, or split the trials.")
    bins = (seconds - start) * rate + 1e-6  # 0.29 * 100 is just under 29
    n_bins = bins.max(initial=0) // 1 + 1 if stop is None else np.ceil((stop - start) * rate - 1e-6)
    check_memory(8.0 * n_bins * len(order), f"{n_bins:,.0f} bins", "Give times in seconds")
    counts = np.zeros((max(int(n_bins), 1), len(order)), np.float32)
    column = np.array([order[unit] for unit in names], dtype=np.intp)[codes]
    np.add.at(counts, (np.minimum(bins.astype(np.intp), len(counts) - 1), column), 1)
    return smooth_counts(counts, smoothing * rate)


def smooth_counts(counts: np.ndarray, width: float) -> np.ndarray:
    """Spread each count by a Gaussian of `width` bins, keeping the totals and the gaps."""
    from scipy.ndimage import gaussian_filter1d

    if width == 0:
        return counts
    missing = np.isnan(counts)
    bridged = bridge_gaps(counts.astype(np.float32), missing)
    return np.where(missing, counts, gaussian_filter1d(bridged, min(width, len(counts)), axis=0))
