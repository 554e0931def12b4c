"""Recurring movements and sounds in multichannel time series, as scikit-learn estimators."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that `import skprim` and `skprim --help` do not wait for numba.
_EXPORTS = {
    "_core.segments": ["Segments"],
    "_core.framewise": ["Framewise"],
    "model_selection": ["SequenceKFold"],
    "decomposition": ["ConvolutiveCoder", "ConvolutiveNMF", "ConvolutiveNMFSC"],
    "features": [
        "AIBQuantizer",
        "HACTransformer",
        "SegmentPooler",
        "agglomerative_information_bottleneck",
    ],
    "recognition": ["NMDLabelLearner"],
    "recipes.models": ["load_model", "train_model"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'skprim' has no attribute {name!r}")
    return getattr(import_module(f"skprim.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
