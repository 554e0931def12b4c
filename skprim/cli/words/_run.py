"""The work behind ``skprim words``, apart so that ``--help`` need not import it."""

from __future__ import annotations

import argparse
import json
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from skprim.cli.words._task import Task, load_task
from skprim.features.audio import FRAME_RATE
from skprim.recipes.words._recognizers import (
    ATOMS,
    LABELS,
    baseline_recognizer,
    best_recognizer,
    paper_recognizer,
)
from skprim.recipes.words._results import WordResults
from skprim.recipes.words._table import (
    ITERATIONS,
    iteration_curves,
    label_methods,
    predict_variants,
)

_BASELINE = "Gaussian HMM"
_SIMULATED_COPIES = 20  # enough for sixteen words, and quick
_TITLES = {"fixed": "Table 1: fixed-length atoms", "variable": "Table 2: variable-length atoms"}


def run_words(args: argparse.Namespace) -> None:
    """Run one recipe, or the whole comparison."""
    if args.plot:
        from skprim.plot._display import pyplot

        pyplot()  # a missing extra or an unwritable folder should not wait for the training
        args.plot.mkdir(parents=True, exist_ok=True)
    if args.noise and args.recipe == "paper":
        warnings.warn("The paper's recipe trains on no noise; --noise is unused.", stacklevel=2)
    task = load_task(args)
    results = WordResults(task.tests, task.grammar)
    source = "Simulated speech" if args.train is None else str(args.train)
    heading = f"{source}: {len(task.train)} utterances to train, {len(results.names)} to test."
    print(heading, file=sys.stderr if args.json else sys.stdout, flush=True)
    if args.recipe == "paper":
        model = _evaluate(
            "paper", paper_recognizer(task.grammar, n_jobs=args.n_jobs), task, results
        )
    else:
        if args.recipe is None:
            _compare(task, results, args)
        model = best_recognizer(task.grammar, noise=task.noise, n_jobs=args.n_jobs)
        if args.train is None:
            model.set_params(n_copies=_SIMULATED_COPIES)
        _evaluate("best", model, task, results)
    if args.plot:
        _plot_model(args.recipe or "best", model, task, args.plot)
    if args.json:
        print(json.dumps({"simulated": args.train is None, **_summary(results, args.recipe)}))
        return
    print("Keywords right in percent, with 95% intervals over sentences.")
    if args.recipe is None:
        for atoms in ATOMS:
            systems = [f"{atoms}, {labels}" for labels in LABELS]
            print(f"\n{_TITLES[atoms]}\n\n{results.table(systems, baseline=systems[0])}")
    print(f"\n{results.table([args.recipe] if args.recipe else [_BASELINE, 'best'])}")


def _evaluate(name: str, model: Any, task: Task, results: WordResults) -> Any:
    start = time.perf_counter()
    model.fit(task.train.X, task.train.y)
    trained = time.perf_counter()
    results.predictions[name] = [words for test in task.tests for words in model.predict(test.X)]
    seconds = sum(test.X.durations.sum() for test in task.tests) / FRAME_RATE
    print(
        f"{name}: trained in {trained - start:.1f} s; recognised {seconds:.0f} s of speech in "
        f"{time.perf_counter() - trained:.1f} s.",
        file=sys.stderr,
    )
    return model


def _compare(task: Task, results: WordResults, args: argparse.Namespace) -> None:
    _evaluate(_BASELINE, baseline_recognizer(task.grammar), task, results)
    for atoms in ATOMS:
        model = paper_recognizer(task.grammar, atoms=atoms, n_jobs=args.n_jobs)
        model.fit(task.train.X, task.train.y)
        lengths = model.separator_.dictionary_.lengths_
        print(f"{atoms}: {len(lengths)} atoms of {lengths.mean():.1f} frames.", file=sys.stderr)
        labelers = label_methods(atoms, curves=bool(args.plot), n_jobs=args.n_jobs)
        variants = {name: model.with_labeler(labeler) for name, labeler in labelers.items()}
        results.predictions |= predict_variants(variants, task.tests)
        if args.plot:
            _plot_model(atoms, model, task, args.plot)
    if args.plot:
        from skprim.plot import AccuracyCurveDisplay

        curves = iteration_curves(results, ATOMS)
        AccuracyCurveDisplay(ITERATIONS, curves).plot().save(args.plot / "iterations.png")


def _summary(results: WordResults, system: str | None) -> dict[str, Any]:
    if system is None:
        return {"systems": {name: _scores(results, name) for name in results.predictions}}
    predictions = dict(zip(results.names, results.predictions[system], strict=True))
    return {"recipe": system, **_scores(results, system), "predictions": predictions}


def _scores(results: WordResults, system: str) -> dict[str, Any]:
    mean, margin = results.mean(system)
    return {
        "accuracy": results.accuracy(system),
        "conditions": {name: results.accuracy(system, name) for name in results.conditions},
        "mean": mean,
        "margin": None if np.isnan(margin) else margin,
    }


def _plot_model(name: str, model: Any, task: Task, folder: Path) -> None:
    from skprim.plot import AtomsDisplay, LabelMatrixDisplay, LikelihoodDisplay

    display = AtomsDisplay.from_estimator(model.separator_, kind="heatmap", frame_rate=FRAME_RATE)
    display.save(folder / f"{name}-atoms.png")
    LabelMatrixDisplay.from_estimator(model.labeler_).save(folder / f"{name}-labels.png")
    (scores,) = model.log_likelihoods(task.tests[0].X[:1])
    path = model.grammar_.decode(scores, stay=model.stay_)
    likelihoods = np.exp(scores - scores.max(axis=1, keepdims=True))
    LikelihoodDisplay(likelihoods, path, frame_rate=FRAME_RATE).plot().save(
        folder / f"{name}-likelihoods.png"
    )
