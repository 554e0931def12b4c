"""From trajectories to non-negative frames, and from activations to a row per interval."""

from skprim.features._bottleneck import agglomerative_information_bottleneck
from skprim.features._channels import SignSplitter
from skprim.features._cooccurrence import HACTransformer
from skprim.features._pooling import SegmentPooler
from skprim.features._quantizer import AIBQuantizer
from skprim.features._trajectories import TrajectoryPreprocessor

__all__ = [
    "AIBQuantizer",
    "HACTransformer",
    "SegmentPooler",
    "SignSplitter",
    "TrajectoryPreprocessor",
    "agglomerative_information_bottleneck",
]
