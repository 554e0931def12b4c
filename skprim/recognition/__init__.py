"""From activations to labels, alignments and words."""

from skprim.recognition._decoding.search import Decoding
from skprim.recognition._decoding.transcript import Transcript
from skprim.recognition._grammar import Grammar, grid_grammar
from skprim.recognition._hmm import GaussianHMMRecognizer
from skprim.recognition._hybrid.recognizer import HybridRecognizer
from skprim.recognition._labels.baselines import OLSLabelLearner, SourceLabelMapper
from skprim.recognition._labels.nmd import NMDLabelLearner
from skprim.recognition._scoring import keyword_accuracy, keyword_counts
from skprim.recognition._separator import SpeechSeparator
from skprim.recognition._sparse import SparseRecognizer

__all__ = [
    "Decoding",
    "GaussianHMMRecognizer",
    "Grammar",
    "HybridRecognizer",
    "NMDLabelLearner",
    "OLSLabelLearner",
    "SourceLabelMapper",
    "SparseRecognizer",
    "SpeechSeparator",
    "Transcript",
    "grid_grammar",
    "keyword_accuracy",
    "keyword_counts",
]
