"""The real recordings that the benchmarks factorise, as float32."""

from functools import cache

import numpy as np
from scipy.io import loadmat
from scipy.signal import stft

from skprim.features.audio import mel_spectrogram, mfcc
from skprim.io import read_audio, read_ts


def unit_range(X):
    return ((X - X.min(axis=0)) / np.ptp(X, axis=0)).astype(np.float32)


def _audio(folder, count):
    return [read_audio(path) for path in sorted(folder.rglob("*.flac"))[:count]]


@cache
def ema(folder):
    """All EMA words, end to end: 82,800 x 9."""
    paths = sorted((folder / "ema-words").glob("*.ts"))
    return unit_range(np.concatenate([token for path in paths for token in read_ts(path)[0]]))


@cache
def cepstra(folder):
    """150 sentences, end to end: about 44,000 x 13."""
    return unit_range(np.vstack([mfcc(*a) for a in _audio(folder / "arctic-slt" / "wav", 150)]))


@cache
def mel(folder):
    """100 sentences, end to end, with the bands at equal level: about 29,000 x 40."""
    X = np.vstack([mel_spectrogram(*a) for a in _audio(folder / "arctic-slt" / "wav", 100)])
    return X / X.mean(axis=0)


@cache
def spectra(folder):
    """Magnitude spectra of 15 sentences: about 4,500 x 513."""
    audio = np.concatenate([a for a, _ in _audio(folder / "arctic-slt" / "wav", 15)])
    X = np.abs(stft(audio, nperseg=1024, noverlap=864)[2]).T
    return np.ascontiguousarray(X / X.mean(), np.float32)


@cache
def mels(folder, count):
    """The mel magnitudes of each of some sentences."""
    return [mel_spectrogram(*a) for a in _audio(folder, count)]


def songbird(folder):
    """Calcium traces of 75 neurons: 666 x 75."""
    return loadmat(folder / "songbird" / "MackeviciusData.mat")["NEURAL"].T


def drums(folder):
    """Magnitude spectra of a drum loop, with 1,025 bins."""
    audio, _ = read_audio(folder / "drums" / "runningExample_808Mixture.wav")
    return np.abs(stft(audio, nperseg=2048, noverlap=1536)[2]).T


def describe(name, X):
    return f"{name}, {len(X):,} x {X.shape[1]}"
