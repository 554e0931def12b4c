"""``skprim factorize``: the atoms and activations of one recording."""

from __future__ import annotations

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skprim.cli._options import add_signal_options, signal_options

if TYPE_CHECKING:
    import numpy as np

    from skprim.io import Factorization, Signal

_LOSSES = ("frobenius", "kullback-leibler", "itakura-saito")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", type=Path, help="trajectories or sound (default: simulated data)")
    add("-o", "--output", type=Path, help="the .npz file (default: a new one in this folder)")
    add("--plot", type=Path, metavar="DIR", help="draw the atoms and activations in this folder")
    add = parser.add_argument_group("model").add_argument
    add("-k", "--n-components", type=int, default=8, metavar="N", help="atoms (default: 8)")
    add("--n-lags", type=int, default=10, metavar="N", help="frames in an atom (default: 10)")
    add("--loss", choices=_LOSSES, help="default: kullback-leibler for sound, else frobenius")
    add("--alpha", type=float, default=0.0, help="L1 penalty on the activations (default: 0)")
    add("--sparseness", type=float, help="fix Hoyer's sparseness, 0 to 1, instead of a penalty")
    add(
        "--scale",
        choices=("range", "floor", "none"),
        help="range maps each channel to [0, 1]; floor subtracts its lowest value (default: floor "
        "for channels that rest there, as spikes do, none for sound, and else range)",
    )
    add("--max-iter", type=int, metavar="N", help="the limit on iterations")
    add("--seed", type=int, default=0, help="default: 0")
    add("--jobs", type=int, metavar="N", help="threads (default: all cores)")
    add_signal_options(parser)


def run(args: argparse.Namespace) -> None:
    from skprim.io import write_factorization
    from skprim.io._files import check_writable, unused
    from skprim.io._outputs import check_outputs

    if args.sparseness is not None and (args.alpha or args.loss not in (None, "frobenius")):
        raise ValueError(
            "--sparseness has the Frobenius loss and no penalty. Drop --loss, --alpha."
        )
    if args.output and args.output.suffix.lower() != ".npz":
        raise ValueError(f"The result is NumPy's format, which {args.output} is not. Name a .npz.")
    signal = _frames(args)
    if args.output or args.file:
        check_writable(args.output or "result.npz")
    if args.plot:
        from skprim._utils.optional import require

        require("matplotlib", "plot")
        check_outputs(args.plot, ["atoms.png", "factorization.png"], [])
    result = _factorize(signal, args)
    if args.output or args.file:
        default = args.file and unused(Path(f"{args.file.stem}.npz"))
        with nullcontext(args.output) if args.output else default as output:
            write_factorization(output, result)
        print(f"wrote {output}")
    if args.plot:
        _plot(result, signal.data, args.plot)


def _frames(args: argparse.Namespace) -> Signal:
    from skprim.datasets import make_planted_sequences
    from skprim.io._factorization.frames import read_frames
    from skprim.io._signals.signal import Signal, numbered

    if args.file is not None:
        return read_frames(args.file, signal_options(args))
    X = make_planted_sequences(1, 1000, noise=0.05, random_state=args.seed)[0][0]
    return Signal(X, 100.0, numbered(X.shape[1]))


def _factorize(signal: Signal, args: argparse.Namespace) -> Factorization:
    import numpy as np

    from skprim.io import Factorization
    from skprim.io._factorization import frames, scaling
    from skprim.metrics import variance_explained

    features = frames.MEL if signal.is_sound else frames.CHANNELS
    rate = f"{signal.rate:g} Hz" if signal.rate else "no stated rate"
    n_frames, n_channels = signal.data.shape
    print(f"{args.file or 'simulated data'}: {n_frames:,} frames, {n_channels} {features}, {rate}")
    is_spectrum = signal.is_sound or args.loss == "itakura-saito"
    kind = args.scale or ("none" if is_spectrum else scaling.choose_scaling([signal.data]))
    if args.loss == "itakura-saito" and (kind != "none" or np.any(signal.data < 0)):
        raise ValueError(
            "The Itakura-Saito loss compares ratios, so it needs positive values with a true "
            "zero, such as spectra, and no --scale. Use --loss frobenius."
        )
    if kind == "none" and np.any(signal.data < 0):
        raise ValueError(f"{args.file} has negative values. Use --scale range.")
    data = scaling.without_wild_values(signal.data, kind)
    offset, scale = scaling.offset_and_scale([data], kind, signal.rate)
    if np.isnan(data).any():
        print(f"{np.isnan(data).mean():.1%} of the values are missing or wild, and left out")
    model = _model(args, signal.is_sound)
    activations = model.fit_transform(((data - offset) / scale).astype(np.float32))
    explained = variance_explained(data - offset, model.inverse_transform(activations) * scale)
    print(
        f"{args.n_components} atoms of {args.n_lags} frames, {model.n_iter_} iterations: "
        f"{explained:.1%} of the variance explained, "
        f"{np.mean(activations > 0):.1%} of activations non-zero"
    )
    settings = model.get_params() | {"estimator": type(model).__name__, "features": features}
    settings |= {"scaling": kind, "reading": signal_options(args)}
    atoms = model.components_
    return Factorization(atoms, activations, signal.channels, signal.rate, offset, scale, settings)


def _model(args: argparse.Namespace, is_sound: bool) -> Any:
    from skprim.decomposition import ConvolutiveNMF, ConvolutiveNMFSC

    shared = {"random_state": args.seed, "n_jobs": args.jobs}
    if args.max_iter is not None:
        shared["max_iter"] = args.max_iter
    if args.sparseness is not None:
        return ConvolutiveNMFSC(
            args.n_components, args.n_lags, sparseness=args.sparseness, **shared
        )
    loss = args.loss or ("kullback-leibler" if is_sound else "frobenius")
    return ConvolutiveNMF(
        args.n_components, args.n_lags, beta_loss=loss, alpha=args.alpha, **shared
    )


def _plot(result: Factorization, data: np.ndarray, folder: Path) -> None:
    from skprim.io import _outputs
    from skprim.plot import AtomsDisplay, FactorizationDisplay

    axes: dict[str, Any] = {"feature_names": result.channels, "frame_rate": result.rate}
    with _outputs.result(folder, "atoms.png") as path:
        AtomsDisplay(result.atoms, **axes).plot().save(path)
    display = FactorizationDisplay(result.normalize(data), result.atoms, result.activations, **axes)
    with _outputs.result(folder, "factorization.png") as path:
        display.plot().save(path)
    print(f"wrote atoms.png and factorization.png to {folder}")
