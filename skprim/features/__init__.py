"""From trajectories to non-negative frames, and from activations to a row per interval."""

from skprim.features._activity import bin_spikes, emg_envelope
from skprim.features._bottleneck import agglomerative_information_bottleneck
from skprim.features._cached import CachedTransform
from skprim.features._cepstra import CepstralTransformer
from skprim.features._channels import SignSplitter, VelocityAppender
from skprim.features._cooccurrence import HACTransformer
from skprim.features._mixing import add_noise
from skprim.features._pooling import SegmentPooler
from skprim.features._quantizer import AIBQuantizer
from skprim.features._trajectories import TrajectoryPreprocessor

__all__ = [
    "AIBQuantizer",
    "CachedTransform",
    "CepstralTransformer",
    "HACTransformer",
    "SegmentPooler",
    "SignSplitter",
    "TrajectoryPreprocessor",
    "VelocityAppender",
    "add_noise",
    "agglomerative_information_bottleneck",
    "bin_spikes",
    "emg_envelope",
]
