"""Readers of trajectories, audio and labels, and writers of TextGrids and factorisations.

A file that cannot be understood raises a ``ValueError`` that starts with its path.
"""

from skprim.io._factorization.file import read_factorization, write_factorization
from skprim.io._factorization.result import Factorization
from skprim.io._files import find_files
from skprim.io._formats import read_labels, read_signal, read_trials
from skprim.io._labels.labels import Labels
from skprim.io._labels.textgrid import write_textgrid
from skprim.io._signals.audio import read_audio
from skprim.io._signals.signal import Signal
from skprim.io._signals.ts import read_ts
from skprim.io._spikes import read_spikes

__all__ = [
    "Factorization",
    "Labels",
    "Signal",
    "find_files",
    "read_audio",
    "read_factorization",
    "read_labels",
    "read_signal",
    "read_spikes",
    "read_trials",
    "read_ts",
    "write_factorization",
    "write_textgrid",
]
