"""The one way from a path to frames."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from skprim._core.typing import PathLike
from skprim._utils.arrays import observed_mean
from skprim._utils.checks import between, one_of
from skprim.features._spectra import FRAME_RATE, band_edges
from skprim.features.audio import MAX_FREQUENCY, mel_of_blocks, mel_spectrogram, mfcc_of_mel
from skprim.io import Labels, Signal, read_signal
from skprim.io._files import naming
from skprim.io._formats import TRAJECTORY_SUFFIXES
from skprim.io._signals.audio import AUDIO_SUFFIXES, Sound, open_sound
from skprim.io._signals.signal import Channels, check_values

_CLIFF = 10 ** (-24 / 20)  # a filter's edge: a fall this deep, within the next few bands, for good
_CLIFF_BANDS = 4
_LOWEST_CLIFF = 2500  # Hz
_NARROWER = 0.75  # of the training audio's bandwidth


@dataclass(frozen=True)
class FrontEnd:
    """How a corpus's files became frames, so that other files become the same kind of frames.

    Attributes
    ----------
    kind : {"trajectories", "cepstra", "mel"}
        The file's own channels, 13 cepstra of its audio, or mel magnitudes.
    rate : float
        The frames per second of the result. Files at other rates are converted.
    channels : tuple of str
        The columns of the result. Empty means all that there are.
    selection : tuple of str or None
        Which of a file's own channels are read: sensors, or the sides of stereo sound.
    max_frequency : float
        The top of the last band in Hz. Audio whose sample rate cannot reach it is refused.
    bandwidth : float
        How far up the corpus's audio really held sound. Much narrower audio gets a warning.
    file_rate : float or None
        The rate of files that state none.
    variable, time_axis, header, delimiter
        As in :func:`skprim.io.read_signal`.

    See Also
    --------
    load_corpus, load_word_corpus : Their results carry a `front_end`, and they take one.

    Examples
    --------
    >>> import numpy as np
    >>> from skprim.datasets import FrontEnd
    >>> FrontEnd("mel", max_frequency=4000).from_audio(np.sin(np.arange(44100)), 44100).shape
    (100, 30)
    """

    kind: str = "trajectories"
    rate: float = float(FRAME_RATE)
    channels: tuple[str, ...] = ()
    _: KW_ONLY
    selection: tuple[str, ...] | None = None
    max_frequency: float = MAX_FREQUENCY
    bandwidth: float = 0.0
    file_rate: float | None = None
    variable: str | None = None
    time_axis: int | None = None
    header: bool | int | None = None
    delimiter: str | None = None

    def __post_init__(self) -> None:
        one_of("trajectories", "cepstra", "mel").check(self.kind, "kind")
        between().check(self.rate, "rate")
        between().check(self.max_frequency, "max_frequency")

    @classmethod
    def for_audio(
        cls, paths: Iterable[PathLike], kind: str = "mel", channels: Channels | None = None
    ) -> FrontEnd:
        """Return the front end with the widest band, up to 8000 Hz, that all these files reach."""
        widest = cls(kind, selection=as_selection(channels))
        tops = [widest.sound(path).rate / 2 for path in paths]
        return replace(widest, max_frequency=min([MAX_FREQUENCY, *tops]))

    @property
    def suffixes(self) -> frozenset[str]:
        """The suffixes of the files that hold this kind of recording."""
        return TRAJECTORY_SUFFIXES if self.kind == "trajectories" else AUDIO_SUFFIXES

    def read(self, path: PathLike) -> Signal:
        """Return a file's float32 frames. Audio is never held whole."""
        if self.kind == "trajectories":
            signal = self._trajectories(path)
            with naming(path):
                return self._conform(signal)
        sound = self.sound(path)
        with naming(path):
            bands = self._bands(sound)
            self._check_bandwidth(bandwidth_of(bands, self.max_frequency), path)
            return self._conform(self._features(bands))

    def sound(self, path: PathLike) -> Sound:
        """Open a file's audio, to go through it in blocks."""
        with naming(path):
            return open_sound(path, self._sides)

    def from_audio(self, audio: ArrayLike, rate: float) -> np.ndarray:
        """Return the frames of one channel of samples."""
        bands = mel_spectrogram(audio, rate, max_frequency=self.max_frequency)
        return self._conform(self._features(bands)).data

    def to_frames(self, labels: Labels, signal: Signal) -> np.ndarray:
        """Return the ``[start, stop)`` frames of each label in what `read` gave."""
        # A window of audio is centred on the middle of its frame.
        delay = 0.0 if self.kind == "trajectories" else 0.5 / FRAME_RATE
        return labels.to_frames(self.rate, len(signal.data), start=signal.start + delay)

    def to_seconds(self, bounds: ArrayLike, signal: Signal) -> np.ndarray:
        """Return the times of ``[start, stop)`` frames, on the file's clock."""
        return signal.start + np.asarray(bounds, dtype=np.float64) / self.rate

    @property
    def _sides(self) -> tuple[str, ...] | None:
        names_features = any(key.startswith(("mfcc", "mel")) for key in self.selection or ())
        return None if self.kind == "trajectories" or names_features else self.selection

    def _bands(self, sound: Sound) -> np.ndarray:
        if sound.rate < 2 * self.max_frequency:
            raise ValueError(
                f"Audio with a sample rate of {sound.rate} Hz has too narrow a band: the features "
                f"go up to {self.max_frequency:g} Hz. Use audio of {2 * self.max_frequency:g} Hz "
                "or more, or train on audio of this rate."
            )
        return mel_of_blocks(sound.blocks(), sound.rate, None, self.max_frequency)

    def _features(self, bands: np.ndarray) -> Signal:
        data, name = (bands, "mel") if self.kind == "mel" else (mfcc_of_mel(bands), "mfcc")
        signal = Signal(data, float(FRAME_RATE), tuple(f"{name}{i}" for i in range(data.shape[1])))
        return signal if self._sides else signal.select(self.selection)

    def _check_bandwidth(self, bandwidth: float, source: object) -> None:
        if bandwidth < _NARROWER * self.bandwidth:
            warnings.warn(
                f"{source} holds no sound above about {bandwidth:.0f} Hz, as if it came from a "
                f"lower sample rate, but the training audio reaches {self.bandwidth:.0f} Hz. "
                "Expect more errors, or train on audio of the same band.",
                stacklevel=3,
            )

    def _trajectories(self, path: PathLike, rate: float | None = None) -> Signal:
        """Read trajectories at their own rate."""
        if Path(path).suffix.lower() in AUDIO_SUFFIXES:
            raise ValueError(f"{path} is sound, and the corpus holds trajectories. Pass those.")
        options = {
            key: getattr(self, key) for key in ("variable", "time_axis", "header", "delimiter")
        }
        signal = read_signal(path, channels=self.selection, rate=rate, **options).select()
        with naming(path):
            check_values(signal)
        return replace(signal, data=signal.data.astype(np.float32, copy=False))

    def _conform(self, signal: Signal) -> Signal:
        """Give a signal this front end's channels and rate."""
        if signal.rate is None and signal.times is None:
            signal = replace(signal, rate=self.file_rate)
        return signal.matched(self.channels or signal.channels, self.rate)


def as_selection(channels: Channels | None) -> tuple[str, ...] | None:
    if channels is None:
        return None
    return (channels,) if isinstance(channels, str) else tuple(map(str, channels))


def bandwidth_of(bands: np.ndarray, max_frequency: float) -> float:
    """Return where a filter cuts off the sound of a mel spectrogram, or else the top."""
    edges = band_edges(bands.shape[1], max_frequency)
    density = observed_mean(bands) / (edges[2:] - edges[:-2])
    above = np.maximum.accumulate(density[::-1])[::-1]
    cliffs = np.flatnonzero(above[_CLIFF_BANDS:] < _CLIFF * density[:-_CLIFF_BANDS])
    middles = edges[cliffs + 1 + _CLIFF_BANDS // 2]
    middles = middles[middles > _LOWEST_CLIFF]
    return float(np.median(middles)) if len(middles) else float(max_frequency)


def usual_bandwidth(bandwidths: list[float]) -> float:
    """Return what nearly all of a corpus's recordings reach."""
    return float(np.quantile(bandwidths, 0.1))
