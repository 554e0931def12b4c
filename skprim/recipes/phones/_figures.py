"""The figures of Ramanarayanan et al. (2013) for a corpus."""

from __future__ import annotations

from pathlib import Path

from skprim import plot
from skprim.datasets import Corpus
from skprim.io._outputs import check_outputs, result
from skprim.recipes.phones._pipelines import paper_pipeline


def save_figures(corpus: Corpus, folder: str | Path) -> list[Path]:
    """Fit the paper's primitives on the whole corpus, draw them, and return the files written."""
    steps, y, channels = paper_pipeline(corpus.rate), corpus.y, list(corpus.channels)
    files = ["atoms", "factorization", "error", "variance", "information"]
    files += ["sensors"] if plot.SensorPathsDisplay.pair_channels(channels) else []
    check_outputs(folder, [f"{name}.png" for name in files], inputs=())
    X = steps["preprocess"].fit_transform(corpus.segments(), y)
    model = steps["primitives"].transformer.fit(X, y)
    activations = model.transform(X)
    rebuilt = model.inverse_transform(activations)
    cepstra = None if corpus.mfcc is None else corpus.mfcc_segments()
    quantizer = steps["aibquantizer"].fit(activations, y, relevance=cepstra)
    names = list(model.classes_)
    axes = {"feature_names": channels, "frame_rate": steps["preprocess"].target_rate}
    drawings = {
        "atoms": lambda: plot.AtomsDisplay.from_estimator(model, atom_names=names, **axes),
        "factorization": lambda: plot.FactorizationDisplay.from_estimator(model, X, y, **axes),
        "error": lambda: plot.ReconstructionErrorDisplay.from_predictions(
            X, rebuilt, y, feature_names=channels
        ),
        "variance": lambda: plot.UnexplainedVarianceDisplay.from_predictions(X, rebuilt),
        "information": lambda: plot.InformationCurveDisplay.from_estimator(quantizer),
        "sensors": lambda: plot.SensorPathsDisplay.from_estimator(
            model, channels, atom_names=names, recordings=corpus.trajectories
        ),
    }
    for name in files:
        with result(folder, f"{name}.png") as path:
            drawings[name]().save(path)
    return [Path(folder, f"{name}.png") for name in files]
