"""What every reader of trajectories returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from skprim._utils.limits import check_memory
from skprim._utils.resampling import resample

Channels = str | Sequence[str | int]


@dataclass(frozen=True, eq=False)
class Signal:
    """A multichannel recording.

    Attributes
    ----------
    data : ndarray of shape (n_frames, n_channels)
        The values, in the file's units. NaN is a missing value.
    rate : float or None
        Frames per second. None if the file does not say, or if its frames are unevenly spaced.
    channels : tuple of str
        The names. Unnamed channels are called ``"0"``, ``"1"`` and so on.
    start : float
        The time of the first frame, in seconds.
    times : ndarray of shape (n_frames,) or None
        The time of each frame, if they are unevenly spaced.
    positions : tuple of str
        The channels that are articulator positions, if the format tells them from angles,
        reference coils and diagnostics.
    is_sound : bool
        Whether the frames are the samples of a sound file.

    See Also
    --------
    read_signal : Reads one from a file.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.io import Signal
    >>> Signal(np.ones((5, 3)), 100, ("tt_x", "tt_y", "ll_y")).select("tt_*").channels
    ('tt_x', 'tt_y')
    """

    data: np.ndarray
    rate: float | None
    channels: tuple[str, ...]
    start: float = 0.0
    times: np.ndarray | None = None
    positions: tuple[str, ...] = ()
    is_sound: bool = False

    def select(self, channels: Channels | None = None) -> Signal:
        """Keep some channels: names, patterns such as ``"tt_*"``, or positions from 0.

        None keeps `positions`, or everything if the format does not mark any.
        """
        if channels is None and not self.positions:
            return self
        columns = channel_indices(self.channels, self.positions if channels is None else channels)
        names = tuple(self.channels[column] for column in columns)
        return replace(self, data=self.data[:, columns], channels=names, positions=())

    def interpolate(self, rate: float) -> Signal:
        """Resample to evenly spaced frames, without what is too fast for `rate` to hold.

        A wild value, such as -9999, is not filtered: the frames nearest to it keep it.
        """
        if self.times is None and self.rate == rate:
            return self
        data, wild = (self.data, None) if self.is_sound else _bridged(self.data)
        if self.times is not None:
            times = self.times - self.start
            # Lines between the frames, on a grid as fine as they are, which can then be filtered.
            own_rate = rate * np.ceil(1 / (rate * np.median(np.diff(times))))
            check_frames(times[-1] * own_rate, len(self.channels))
            grid = np.arange(int(times[-1] * own_rate + 1 + 1e-6)) / own_rate
            data = np.stack([np.interp(grid, times, column) for column in data.T], axis=1)
        elif self.rate is None:
            raise ValueError("The frame rate is unknown. Pass rate= (--rate) when reading.")
        else:
            times, own_rate = None, self.rate
        data = resample(data, own_rate, rate)[: int((len(data) - 1) * rate / own_rate + 1 + 1e-6)]
        if wild is not None:
            times = np.arange(len(wild)) / own_rate if times is None else times
            nearest = np.searchsorted((times[1:] + times[:-1]) / 2, np.arange(len(data)) / rate)
            data = np.where(wild[nearest], self.data[nearest], data)
        return replace(self, data=data.astype(self.data.dtype), rate=rate, times=None)

    def matched(self, channels: tuple[str, ...], rate: float | None) -> Signal:
        """Take another recording's channels and rate. Unnamed channels are matched by position."""
        signal, has_all = self, set(channels) < set(self.channels)
        is_unnamed = numbered(len(channels)) == channels
        if not is_unnamed and (has_all or numbered(len(self.channels)) != self.channels):
            signal = self.select(channels) if channels != self.channels else self
        if len(signal.channels) != len(channels):
            raise ValueError(
                f"It has {len(signal.channels)} channels, not these {len(channels)}: "
                f"{', '.join(channels)}. Pass recordings with the same channels."
            )
        return replace(signal if rate is None else signal.interpolate(rate), channels=channels)


def _bridged(data: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the data with lines in place of wild values, and where those were if there are any."""
    jumps = np.fmax.reduce(abs(np.diff(data, axis=0)), initial=0)
    if not np.any(jumps > (np.fmax.reduce(data) - np.fmin.reduce(data)) / 3):  # saves the sorting
        return data, None
    from skprim.features._sensors import usual_range, without_wild

    bridged, n_wild = without_wild(data, *usual_range(data))
    return bridged, abs(bridged - data) > 0 if n_wild else None


def numbered(n_channels: int) -> tuple[str, ...]:
    """Return the names of channels that have none."""
    return tuple(map(str, range(n_channels)))


def channel_indices(names: Sequence[str], wanted: Channels) -> list[int]:
    """Return the columns that the names, patterns or positions in `wanted` stand for."""
    columns: list[int] = []
    for key in map(str, [wanted] if isinstance(wanted, str) else wanted):
        found = [i for i, name in enumerate(names) if name == key]
        if not found and key.isdecimal() and int(key) < len(names):
            found = [int(key)]
        found = found or [i for i, name in enumerate(names) if fnmatchcase(name, key)]
        if not found:
            raise ValueError(f"There is no channel {key!r}. Choose from {', '.join(names)}.")
        columns += found
    if not columns:
        raise ValueError(f"No channel was chosen. Choose from {', '.join(names)}.")
    return list(dict.fromkeys(columns))


def check_rate(rate: float) -> float:
    """Return `rate` if it can be a number of frames per second."""
    if not 1e-9 < rate < 1e9:
        raise ValueError(f"The rate is {rate:g}. It must be a positive number of frames a second.")
    return float(rate)


def check_values(signal: Signal) -> None:
    """Refuse a signal without values, or with some that are infinite, if only as float32."""
    if np.isnan(signal.data).all():
        raise ValueError("It holds no values in these channels. Choose another file or channel.")
    wrong = np.abs(signal.data) > np.finfo(np.float32).max
    if wrong.any():
        frame, channel = np.argwhere(wrong)[0]
        raise ValueError(
            f"Frame {frame + 1} of channel {signal.channels[channel]!r} is "
            f"{signal.data[frame, channel]:g}. Write NaN for a value that is missing."
        )


def check_frames(n_frames: float, n_channels: int) -> None:
    """Refuse a size that a header or a time stamp claims, if it is beyond the memory limit."""
    check_memory(
        8.0 * n_frames * max(n_channels, 1),
        f"{n_frames:,.0f} frames of {n_channels} channels",
        "Check the file's header and times, split the recording",
    )
