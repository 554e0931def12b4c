"""The steps of the command, and what it prints and writes."""

from __future__ import annotations

import argparse
import json
import math
import re
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from skprim import metrics
from skprim._utils.optional import require
from skprim.cli._options import signal_options
from skprim.decomposition import ConvolutiveNMF, ConvolutiveNMFSC, count_patterns
from skprim.io import Factorization, Signal, _outputs, write_factorization
from skprim.io._factorization.frames import CHANNELS, EMG, MEL, SPIKES
from skprim.io._files import check_writable, unused, write_csv
from skprim.io._signals.signal import numbered
from skprim.recipes._factorization.study import Study, find_recordings, read_recordings

_STORED, _EVENTS = "factorization.npz", "events.csv"
_FIGURES = ("atoms.png", "factorization.png", "paths.png")


def run(args: argparse.Namespace) -> None:
    def say(line: str) -> None:
        if not args.json:
            print(line, flush=True)

    paths = find_recordings(args.files)
    _check_outputs(args, paths)
    study = _study(args, paths)
    say(_describe(study, paths))
    n_atoms = args.n_components
    if n_atoms == "auto":
        longest = round(args.n_lags / min(args.speeds or [1]))
        options = {"speeds": args.speeds, "n_jobs": args.jobs, "random_state": args.seed}
        n_atoms = count_patterns(study.scaled(), longest, **options).count
        say(f"recurring patterns of up to {longest} frames: {n_atoms}")
    report = {"variance_explained": 0.0, "n_components": n_atoms, "n_lags": args.n_lags}
    report |= {"n_events": 0, "rate": study.first.rate, "scale": study.scaling, "files": []}
    report["recordings"] = {name: len(x.data) for name, x in study.recordings.items()}
    if n_atoms == 0 and args.n_components == "auto":
        warnings.warn(
            "No pattern recurs more than by chance, so nothing was written. If the patterns may be "
            "longer, raise --n-lags; if they are rare, pass more recordings, or a number as -k.",
            stacklevel=1,
        )
    else:
        model = _model(args, n_atoms, study.features)
        result, fitted = study.fit(model, signal_options(args))
        events, explained = result.events(), metrics.variance_explained(study.data, fitted)
        report |= {"variance_explained": max(explained, 0.0), "n_events": len(events)}
        report |= _details(study, fitted)
        say(
            f"{n_atoms} atoms of {args.n_lags} frames, {model.n_iter_} iterations: "
            f"{explained:.1%} of the variance explained, {len(events):,} events, "
            f"{np.mean(result.activations > 0):.1%} of activations non-zero"
        )
        if n_atoms >= model.n_features_in_ > 1 and not (args.alpha or args.sparseness):
            warnings.warn(
                f"{n_atoms} atoms can fit almost anything in {len(result.channels)} channels, so "
                "they need not be patterns. Try fewer, -k auto, or --sparseness.",
                stacklevel=1,
            )
        written = _write(result, events, args.output, paths)
        if args.plot:
            from skprim.recipes._factorization.figures import draw

            for name, display in draw(study, result, fitted[0], args.unit):
                with _outputs.result(args.plot, name) as path:
                    display.save(path)
                written.append(path)
        report["files"] = [*map(str, written)]
        if written:
            say(f"wrote {', '.join(report['files'])}")
    if args.json:
        print(json.dumps(report, indent=2, allow_nan=False))


def _is_file(output: Path) -> bool:
    return not output.is_dir() and bool(re.fullmatch(r"\.[a-zA-Z]{1,4}", output.suffix))


def _check_outputs(args: argparse.Namespace, paths: list[Path]) -> None:
    if args.output and not _is_file(args.output):
        _outputs.check_outputs(args.output, [_STORED, _EVENTS], paths)
    elif args.output and args.output.suffix.lower() != ".npz":
        raise ValueError(
            f"{args.output} cannot hold a factorisation. Name a .npz file, or a folder, which "
            f"also gets {_EVENTS}."
        )
    elif args.output or paths:
        check_writable(args.output or ".skprim-results")  # or else any name in this folder
    if args.plot:
        require("matplotlib", "plot")
        _outputs.check_outputs(args.plot, _FIGURES, paths)


def _study(args: argparse.Namespace, paths: list[Path]) -> Study:
    features = EMG if args.emg else SPIKES if args.spikes else CHANNELS
    if paths:
        recordings, features = read_recordings(paths, features, signal_options(args))
    elif features == CHANNELS:
        from skprim.datasets import make_planted_sequences

        X = make_planted_sequences(1, 1000, noise=0.05, random_state=args.seed)[0][0]
        recordings = {"simulated": Signal(X, 100.0, numbered(X.shape[1]))}
    else:
        raise ValueError("--emg and --spikes say what a file holds. Name the file.")
    needs_zero = args.loss == "itakura-saito" and features != EMG
    kind = args.scale or ("none" if needs_zero else None)
    return Study.of(recordings, features, kind, counts=args.n_components == "auto")


def _describe(study: Study, paths: list[Path]) -> str:
    source = paths[0] if paths else "simulated data"
    source = f"{len(study.data):,} recordings" if study.data[1:] else source
    rate = f"{study.first.rate:g} Hz" if study.first.rate else "no stated rate"
    n_frames, n_channels = sum(map(len, study.data)), len(study.first.channels)
    line = f"{source}: {n_frames:,} frames, {n_channels} {study.features}, {rate}"
    if n_missing := sum(np.isnan(x).sum() for x in study.data):
        line += f"; {n_missing:,} missing or wild values are left out"
    return f"{line}; scale: {study.scaling}"


def _model(args: argparse.Namespace, n_atoms: int, features: str) -> Any:
    params = {"random_state": args.seed, "n_jobs": args.jobs}
    params |= {
        key: vars(args)[key] for key in ("max_iter", "speeds") if vars(args)[key] is not None
    }
    if args.sparseness is not None:
        return ConvolutiveNMFSC(n_atoms, args.n_lags, sparseness=args.sparseness, **params)
    loss = args.loss or ("kullback-leibler" if features == MEL else "frobenius")
    return ConvolutiveNMF(n_atoms, args.n_lags, beta_loss=loss, alpha=args.alpha, **params)


def _details(study: Study, fitted: list[np.ndarray]) -> dict[str, Any]:
    each = metrics.variance_explained_per_channel(study.data, fitted).tolist()
    each = [x if math.isfinite(x) else None for x in each]
    has_zero = study.features in (EMG, SPIKES) and not study.offset.any()
    return {
        "variance_explained_per_channel": dict(zip(study.first.channels, each, strict=True)),
        "uncentred_vaf": metrics.uncentred_vaf(study.data, fitted) if has_zero else None,
    }


def _write(
    result: Factorization, events: np.ndarray, output: Path | None, paths: list[Path]
) -> list[Path]:
    if not output and not paths:
        return []
    default = Path("factorization" if result.lengths[1:] else f"{paths and paths[0].stem}.npz")
    with nullcontext(output) if output else unused(default) as target:
        if _is_file(target):
            write_factorization(target, result)
            return [target]
        with _outputs.result(target, _STORED) as path:
            write_factorization(path, result)
        with _outputs.result(target, _EVENTS) as path:
            rows = ((a, round(b, 6), c, float(f"{d:.6g}"), e) for a, b, c, d, e in events.tolist())
            write_csv(path, events.dtype.names or (), rows)
        return [target / _STORED, target / _EVENTS]
