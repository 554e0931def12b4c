"""Separate a drum loop into its stems, and print each one's signal-to-distortion ratio.

python -m benchmarks.accuracy.drums $SKPRIM_DATA/drums
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.signal import ShortTimeFFT

from skprim import ConvolutiveNMF
from skprim.decomposition import separate
from skprim.io import read_audio

STEMS = ["Kick", "Snare", "Hihat"]
N_LAGS = 10


def distortion_ratio(stem, estimate):
    """In dB. Every difference counts: no gain or filter is forgiven."""
    return 10 * np.log10(np.sum(stem**2) / np.sum((stem - estimate) ** 2))


def best_pairing(stems, estimates):
    """Blind atoms have no names, so each stem is scored against the estimate that suits it."""
    ratios = np.array([[distortion_ratio(stem, each) for each in estimates] for stem in stems])
    return ratios[linear_sum_assignment(ratios, maximize=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    mixture, rate = read_audio(args.folder / "runningExample_808Mixture.wav")
    stems = [read_audio(args.folder / f"runningExample_808{name}.wav")[0] for name in STEMS]
    stft = ShortTimeFFT.from_window("hann", rate, nperseg=2048, noverlap=1536)
    spectrum = stft.stft(mixture).T
    magnitude = np.abs(spectrum).astype(np.float32)

    def score(parts):
        return best_pairing(stems, [stft.istft(part.T, k1=len(mixture)) for part in parts])

    def blind(loss, seed):
        model = ConvolutiveNMF(len(STEMS), N_LAGS, beta_loss=loss, random_state=seed)
        activations = model.fit_transform(magnitude)
        return score(separate(spectrum, activations, model.components_, range(3)).values())

    def show(name, runs):
        means = np.mean(runs, axis=1)
        spread = f" ({means.min():.1f} to {means.max():.1f})" if len(runs) > 1 else ""
        cells = " | ".join(f"{ratio:.1f}" for ratio in np.mean(runs, axis=0))
        print(f"| {name} | {cells} | {means.mean():.1f}{spread} |")

    print(f"| Estimate | {' | '.join(STEMS)} | Mean (range over seeds) |\n|---|---|---|---|---|")
    show("The mixture itself", [score([spectrum] * 3)])
    for loss in ("frobenius", "kullback-leibler"):
        show(f'`beta_loss="{loss}"`', [blind(loss, seed) for seed in range(args.seeds)])
    true = np.abs([stft.stft(stem).T for stem in stems]) + 1e-12
    show("Masks from the true stems", [score(spectrum * true / true.sum(axis=0))])


if __name__ == "__main__":
    main()
