"""``skprim factorize``: the atoms and activations of one recording."""

from __future__ import annotations

import argparse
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
    add("-o", "--output", type=Path, help="the .npz file (default: FILE's name, in this folder)")
    add("--plot", type=Path, metavar="DIR", help="draw the atoms and activations in this folder")
    add = parser.add_argument_group("model").add_argument
    add("-k", "--n-components", type=int, default=8, metavar="N", help="atoms (default: 8)")
    add("--n-lags", type=int, default=10, metavar="N", help="frames in an atom (default: 10)")
    add("--loss", choices=_LOSSES, help="default: kullback-leibler for sound, else frobenius")
    add("--alpha", type=float, default=0.0, help="L1 penalty on the activations (default: 0)")
    add("--sparseness", type=float, help="fix Hoyer's sparseness, 0 to 1, instead of a penalty")
    add(
        "--scale",
        choices=("range", "none"),
        help="range maps each channel to [0, 1] (default: only if there are negative values)",
    )
    add("--max-iter", type=int, metavar="N", help="the limit on iterations")
    add("--seed", type=int, default=0, help="default: 0")
    add("--jobs", type=int, metavar="N", help="threads (default: all cores)")
    add_signal_options(parser)


def run(args: argparse.Namespace) -> None:
    from skprim.io import write_factorization
    from skprim.io._files import check_writable

    if args.sparseness is not None and (args.alpha or args.loss not in (None, "frobenius")):
        raise ValueError(
            "--sparseness has the Frobenius loss and no penalty. Drop --loss, --alpha."
        )
    output = args.output or (args.file and Path(f"{args.file.stem}.npz"))
    if output and args.file and output.resolve() == args.file.resolve():
        raise ValueError(f"{output} is the recording itself. Name another file with --output.")
    signal, features = _frames(args)
    if output:
        check_writable(output)
    if args.plot:
        from skprim._utils.optional import require

        require("matplotlib", "plot")
    rate = f"{signal.rate:g} Hz" if signal.rate else "no fixed rate"
    n_frames, n_channels = signal.data.shape
    print(f"{args.file or 'simulated data'}: {n_frames:,} frames, {n_channels} {features}, {rate}")
    result = _factorize(signal, features, args)
    if output:
        write_factorization(output, result)
        print(f"wrote {output}")
    if args.plot:
        _plot(result, signal.data, args.plot)


def _frames(args: argparse.Namespace) -> tuple[Signal, str]:
    """Return the frames to factorise, and what their columns are."""
    from dataclasses import replace

    from skprim.datasets import make_planted_sequences
    from skprim.features.audio import FRAME_RATE, mel_spectrogram
    from skprim.io import Signal, read_signal
    from skprim.io._files import naming
    from skprim.io._signals.audio import mono
    from skprim.io._signals.signal import check_values, numbered

    if args.file is None:
        X = make_planted_sequences(1, 1000, noise=0.05, random_state=args.seed)[0][0]
        return Signal(X, 100.0, numbered(X.shape[1])), "channels"
    signal = read_signal(args.file, **signal_options(args)).select()
    with naming(args.file):
        check_values(signal)
        if not signal.is_sound:
            return signal, "channels"
        bands = mel_spectrogram(*mono(signal, None))
    names = tuple(f"mel{band}" for band in range(bands.shape[1]))
    return replace(signal, data=bands, rate=float(FRAME_RATE), channels=names), "mel bands"


def _factorize(signal: Signal, features: str, args: argparse.Namespace) -> Factorization:
    import numpy as np

    from skprim.io import Factorization

    data = signal.data
    low, high = np.fmin.reduce(data).astype(float), np.fmax.reduce(data).astype(float)
    offset, scale = np.zeros_like(low), np.ones_like(low)
    if args.scale == "none" and np.any(low < 0):
        raise ValueError(f"{args.file} has negative values. Use --scale range.")
    if args.scale == "range" or np.any(low < 0):
        offset, scale = np.nan_to_num(low), np.where(high > low, high - low, 1)
        data = ((data - offset) / scale).astype(np.float32)
        print("each channel is scaled to [0, 1]")
    if np.isnan(data).any():
        print(f"{np.isnan(data).mean():.1%} of the values are missing, and left out of the fit")
    model = _model(args, signal.is_sound)
    activations = model.fit_transform(data)
    peak = float(np.nanmax(data)) or 1.0
    residual = (data - model.inverse_transform(activations)) / peak
    error = np.sqrt(np.nansum(residual**2) / (np.nansum((data / peak) ** 2) or 1))
    print(
        f"{args.n_components} atoms of {args.n_lags} frames, {model.n_iter_} iterations: "
        f"relative error {error:.1%}, {np.mean(activations > 0):.1%} of activations non-zero"
    )
    settings = model.get_params() | {"estimator": type(model).__name__, "features": features}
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
    from skprim.plot import AtomsDisplay, FactorizationDisplay

    axes: dict[str, Any] = {"feature_names": result.channels, "frame_rate": result.rate}
    AtomsDisplay(result.atoms, **axes).plot().save(folder / "atoms.png")
    display = FactorizationDisplay(result.normalize(data), result.atoms, result.activations, **axes)
    display.plot().save(folder / "factorization.png")
    print(f"wrote atoms.png and factorization.png to {folder}")
