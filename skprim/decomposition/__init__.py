"""The factorisers, ways to build a dictionary, and model selection."""

from skprim.decomposition._coder import ConvolutiveCoder
from skprim.decomposition._nmf import ConvolutiveNMF
from skprim.decomposition._nmfsc import ConvolutiveNMFSC

__all__ = ["ConvolutiveCoder", "ConvolutiveNMF", "ConvolutiveNMFSC"]
