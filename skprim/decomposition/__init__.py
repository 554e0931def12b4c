"""The factorisers, ways to build a dictionary, and model selection."""

from skprim.decomposition._coder import ConvolutiveCoder
from skprim.decomposition._dictionaries.clusters import ClassDictionary, ClusterDictionary
from skprim.decomposition._dictionaries.exemplars import ExemplarDictionary, context_atoms
from skprim.decomposition._dictionaries.variable import VariableLengthDictionary
from skprim.decomposition._events import find_events
from skprim.decomposition._nmf import ConvolutiveNMF
from skprim.decomposition._nmfsc import ConvolutiveNMFSC
from skprim.decomposition._selection.comparison import Stability, aic_search, restart_stability
from skprim.decomposition._selection.counting import PatternCount, count_patterns
from skprim.decomposition._selection.matching import (
    AtomComparison,
    AtomMatch,
    compare_atoms,
    match_atoms,
)
from skprim.decomposition._selection.significance import Significance, atom_significance
from skprim.decomposition._selection.variance import VarianceCurve, variance_curve
from skprim.decomposition._separation import separate, soft_masks
from skprim.decomposition._units import atoms_in_units

__all__ = [
    "AtomComparison",
    "AtomMatch",
    "ClassDictionary",
    "ClusterDictionary",
    "ConvolutiveCoder",
    "ConvolutiveNMF",
    "ConvolutiveNMFSC",
    "ExemplarDictionary",
    "PatternCount",
    "Significance",
    "Stability",
    "VariableLengthDictionary",
    "VarianceCurve",
    "aic_search",
    "atom_significance",
    "atoms_in_units",
    "compare_atoms",
    "context_atoms",
    "count_patterns",
    "find_events",
    "match_atoms",
    "restart_stability",
    "separate",
    "soft_masks",
    "variance_curve",
]
