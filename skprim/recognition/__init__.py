"""From activations to labels, alignments and words."""

from skprim.recognition._grammar import Decoding, Grammar, grid_grammar
from skprim.recognition._hmm import GaussianHMMRecognizer
from skprim.recognition._scoring import keyword_accuracy, keyword_counts

__all__ = [
    "Decoding",
    "GaussianHMMRecognizer",
    "Grammar",
    "grid_grammar",
    "keyword_accuracy",
    "keyword_counts",
]
