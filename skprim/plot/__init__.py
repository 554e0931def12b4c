"""Figures, in the style of scikit-learn's displays. They need the `plot` extra."""

from skprim.plot._atoms import AtomsDisplay
from skprim.plot._curves import AccuracyCurveDisplay, InformationCurveDisplay, VarianceCurveDisplay
from skprim.plot._errors import ReconstructionErrorDisplay, UnexplainedVarianceDisplay
from skprim.plot._factorization import FactorizationDisplay
from skprim.plot._labels import LabelMatrixDisplay, LikelihoodDisplay
from skprim.plot._sensors import SensorPathsDisplay

__all__ = [
    "AccuracyCurveDisplay",
    "AtomsDisplay",
    "FactorizationDisplay",
    "InformationCurveDisplay",
    "LabelMatrixDisplay",
    "LikelihoodDisplay",
    "ReconstructionErrorDisplay",
    "SensorPathsDisplay",
    "UnexplainedVarianceDisplay",
    "VarianceCurveDisplay",
]
