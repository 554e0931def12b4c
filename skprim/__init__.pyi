# What `__init__.py` imports on first use, for type checkers and editors.
from skprim._core.framewise import Framewise as Framewise
from skprim._core.segments import Segments as Segments
from skprim.decomposition import ConvolutiveCoder as ConvolutiveCoder
from skprim.decomposition import ConvolutiveNMF as ConvolutiveNMF
from skprim.decomposition import ConvolutiveNMFSC as ConvolutiveNMFSC
from skprim.features import AIBQuantizer as AIBQuantizer
from skprim.features import HACTransformer as HACTransformer
from skprim.features import SegmentPooler as SegmentPooler
from skprim.features import (
    agglomerative_information_bottleneck as agglomerative_information_bottleneck,
)
from skprim.model_selection import SequenceKFold as SequenceKFold
from skprim.recipes.models import load_model as load_model
from skprim.recipes.models import train_model as train_model
from skprim.recognition import NMDLabelLearner as NMDLabelLearner

__version__: str
