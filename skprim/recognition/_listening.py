"""Networks on the log spectra of part of a long recording."""

import numpy as np

from skprim.features._cepstra import LOCAL_REACH, local_log_spectra
from skprim.recognition._network.network import FrameNetwork


def local_outputs(
    network: FrameNetwork, frames: np.ndarray, band_levels: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """Return the outputs for some frames of a spectrogram, reading only what they depend on."""
    seen, needed = max(start - network.reach, 0), max(start - network.reach - LOCAL_REACH, 0)
    spectra = local_log_spectra(frames[needed : stop + network.reach + LOCAL_REACH] / band_levels)
    outputs = network.outputs(spectra[seen - needed : stop + network.reach - needed])
    return outputs[start - seen : stop - seen]
