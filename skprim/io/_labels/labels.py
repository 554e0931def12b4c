"""What every reader of labels returns."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

PAUSES = ("sil", "sp", "pau", "breath", "h#", "#", "_", "silence", "<sil>", "<p:>")
_MAX_OVERRUN = 0.5  # seconds; MOCHA's labels outlast its articulography by a few tenths
_MAX_OVERLAP = 1e-3  # seconds; what rounding the two sides of a boundary differently can give
_LATE_START = 0.05  # seconds after the signal's end at which speech may still start
# Longer than a sample of audio, so a boundary on a frame stays there in every format's unit.
_TIME_TOLERANCE = 1.1e-4
_GRID_MARGINS = 501 / 25_000


class Labels:
    """Labelled intervals of one recording, in order.

    Parameters
    ----------
    times : array-like of shape (n_rows, 2)
        Start and end, in seconds.
    names : sequence of str
        The label of each row. Accents are composed (NFC), so that equal symbols compare equal.
    places : sequence of str, default=None
        Where each row stands in its file, for messages.
    may_overlap : bool, default=False
        Whether a row may start before the last has ended, as TIMIT's words that share a phone do.

    See Also
    --------
    read_labels, write_textgrid : Read them from a file, and write them for Praat.

    Examples
    --------
    >>> from skprim.io import Labels
    >>> labels = Labels([[0, 0.25], [0.25, 0.252], [0.252, 0.62]], ["sil", "t", "a"])
    >>> labels.to_frames(100, n_frames=60).tolist()
    [[0, 25], [25, 26], [26, 60]]
    """

    def __init__(
        self,
        times: ArrayLike,
        names: Sequence[str],
        places: Sequence[str] | None = None,
        *,
        may_overlap: bool = False,
    ) -> None:
        self.times = np.asarray(times, dtype=np.float64)
        self.names = np.array([unicodedata.normalize("NFC", str(name)) for name in names])
        self.places = places or [f"row {row + 1}" for row in range(len(self))]
        if len(self) == 0:
            raise ValueError("There are no labels. Label at least one interval.")
        if self.times.shape != (len(self), 2):
            raise ValueError(
                f"The times have shape {self.times.shape}. "
                f"Give a start and an end for each of the {len(self)} labels."
            )
        starts, ends = self.times.T
        usable = (starts > -_MAX_OVERLAP) & (ends < 1e12)
        self._refuse(~usable, "has a negative or impossible time. Correct it")
        self._refuse(ends < starts, "ends before it starts. Correct its times")
        earliest = starts if may_overlap else ends
        self._refuse(
            np.concatenate([[False], starts[1:] < earliest[:-1] - _MAX_OVERLAP]),
            "overlaps the label before it. Keep one tier in a file, in order and without overlaps",
        )

    @classmethod
    def of_tier(cls, times: np.ndarray, names: Sequence[str]) -> Labels:
        """Build from a tier, in which blank intervals are the gaps between labels."""
        kept = [i for i, name in enumerate(names) if str(name).strip()]
        places = [f"interval {i + 1}" for i in kept]
        return cls(times[kept], [str(names[i]).strip() for i in kept], places)

    @property
    def is_pause(self) -> np.ndarray:
        """Whether each row has one of the usual names of silence and breath."""
        return np.isin(np.char.lower(self.names), PAUSES)

    def to_frames(self, rate: float, n_frames: int, *, start: float = 0.0) -> np.ndarray:
        """Return the ``[start, stop)`` frames of each row, as an array of shape (n_rows, 2).

        Frame ``i`` is at ``start + i / rate`` seconds, and belongs to the row that spans that
        time. Rows are clipped to the signal, and every row gets at least one frame.
        """
        frames = np.ceil((self.times - start) * rate - min(_TIME_TOLERANCE * rate, 0.5))
        first = np.clip(frames[:, 0], 0, n_frames - 1)
        stop = np.clip(frames[:, 1], first + 1, n_frames)
        return np.stack([first, stop], axis=1).astype(np.int64)

    def check_fit(self, duration: float, *, start: float = 0.0, slack: float = 0.0) -> None:
        """Raise a ValueError unless the labels can belong to a signal of `duration` seconds.

        They may outlast it by half a second plus `slack`, but no speech may lie wholly outside.
        """
        starts, ends = (self.times - start).T
        speech = ~self.is_pause
        signal = f"the signal, which runs from {start:g} to {start + duration:g} s"
        if speech.any() and ends[-1] > duration + _TIME_TOLERANCE:
            span = ends[speech][-1] - starts[speech][0]
            trimmed = abs(duration - span - _GRID_MARGINS) < 1e-3 and starts[speech][0] > 0.02
            self._refuse(
                speech & trimmed,
                f"cannot belong to {signal}: it was trimmed to the speech, as GRID's audio on "
                "Zenodo is. Use untrimmed audio, or shift the labels to start at 0.01 s",
            )
        outside = speech & ((starts > duration + _LATE_START) | (ends < -_LATE_START))
        self._refuse(
            outside | (ends > duration + _MAX_OVERRUN + slack) | (starts < -_MAX_OVERRUN),
            f"lies outside {signal}. Check that the files belong together, that the signal is "
            "not trimmed or truncated, and the rate and the unit of time",
        )

    def _refuse(self, wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            start, end = self.times[row]
            name = str(self.names[row])[:40]
            raise ValueError(f"{name!r} ({self.places[row]}, {start:g} to {end:g} s) {problem}.")

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Labels({len(self)} rows, {self.times[0, 0]:g} to {self.times[-1, 1]:g} s)"


def choose_tier(names: Sequence[str], tier: str | int | None) -> int:
    """Return the position of the tier asked for, or else of the only tier or the phone tier."""
    folded = [name.casefold() for name in names]
    if tier is None:
        found = [i for i, name in enumerate(folded) if len(names) == 1 or _is_phone_tier(name)]
    else:
        found = [i for i, name in enumerate(folded) if name == str(tier).casefold()]
        if not found and str(tier).isdecimal() and 1 <= int(tier) <= len(names):
            found = [int(tier) - 1]
    if len(found) != 1:
        subject = "of phones" if tier is None else repr(tier)
        listed = ", ".join(f"{number} {name!r}" for number, name in enumerate(names, 1))
        raise ValueError(
            f"It has {'more than one' if found else 'no'} tier {subject}. "
            f"Choose one by name or number with tier= (--tier): {listed}."
        )
    return found[0]


def _is_phone_tier(name: str) -> bool:
    return name.removesuffix("s").endswith(("phone", "phoneme", "segment")) or name == "mau"
