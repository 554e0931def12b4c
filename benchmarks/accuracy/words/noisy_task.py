"""Write the noisy keyword task: a folder of recordings and labels for each signal-to-noise ratio.

NOISE has a subfolder of clips for each kind of sound. Each sentence of SPEECH is heard against two
kinds at once, with five seconds of them alone on either side.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile

from skprim.features import add_noise
from skprim.io import Labels, read_audio, read_labels, write_textgrid

RATE = 16_000
MARGIN = 5  # seconds
SNRS = (9, 6, 3, 0, -3, -6)


def read_kind(paths):
    """Return clips end to end and equally loud, without the zeros that fill short ones up."""
    clips = []
    for path in paths:
        audio = read_audio(path, rate=RATE)[0]
        audible = np.flatnonzero(np.abs(audio) > 1e-4)
        clips.append(audio[audible.min() : audible.max() + 1])
    return np.concatenate([clip / clip.std() for clip in clips])


def read_kinds(folder):
    return [read_kind(sorted(kind.iterdir())) for kind in sorted(folder.iterdir()) if kind.is_dir()]


def read_sentence(path):
    """Return a sentence between margins of silence, its words, and the samples that they span."""
    labels = read_labels(path.with_suffix(".align"))
    words = Labels(labels.times[~labels.is_pause] + MARGIN, labels.names[~labels.is_pause])
    interval = round(words.times[0, 0] * RATE), round(words.times[-1, 1] * RATE)
    return np.pad(read_audio(path, rate=RATE)[0], MARGIN * RATE), words, interval


def write_audio(path, audio):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.9 * audio / np.abs(audio).max(), RATE)


def write_task(speech, noise, out):
    kinds, rng = read_kinds(noise), np.random.RandomState(0)
    for path in sorted(speech.glob("*.flac")):
        clean, words, interval = read_sentence(path)
        for snr in SNRS:
            target = out / f"{snr}dB" / f"{path.stem}.wav"
            write_audio(target, add_noise(clean, kinds, snr, interval=interval, random_state=rng))
            write_textgrid(target.with_suffix(".TextGrid"), {"words": words})


def parse_folders(description, *names):
    parser = argparse.ArgumentParser(description=description)
    for name in names:
        parser.add_argument(name, type=Path, metavar=name.upper())
    return parser.parse_args()


if __name__ == "__main__":
    write_task(**vars(parse_folders(__doc__, "speech", "noise", "out")))
