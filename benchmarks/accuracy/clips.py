"""Train and score clip models: python -m benchmarks.accuracy.clips [ema] [grid] [voices]

`voices` trains on synthetic speech, and needs the program flite.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import lfilter

from benchmarks.harness import Setting
from skprim import Segments
from skprim._utils.resampling import resample
from skprim.datasets import load_corpus
from skprim.datasets._folder import audio_files
from skprim.io import find_files, read_audio, read_labels, read_ts
from skprim.recipes.models._clips import ClipModel
from skprim.recipes.phones import best_pipeline

DATA, RATE = Setting().data, 8000
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
RNG = np.random.default_rng(0)


def write(folder, clips):
    for i, (x, label) in enumerate(clips):
        (folder / label).mkdir(parents=True, exist_ok=True)
        if x.ndim == 1:
            soundfile.write(folder / label / f"{i}.wav", x / max(abs(x).max(), 1), RATE)
        else:
            np.save(folder / label / f"{i}.npy", x)
    return folder


def compare(root, train, tests, **reading):
    """Print the model's accuracy, that of each of its scorers alone, and `best_pipeline`'s."""
    model = ClipModel.train(write(root / "train", train), **reading)
    corpus = load_corpus(root / "train", labels="folder", **reading)
    pipeline = best_pipeline().fit(corpus.segments(), corpus.y)
    print(f"{'':36}{'clips':>6}{'model':>8}{'atoms':>8}{'network':>8}{'best_pipeline':>14}")
    for name, clips in tests.items():
        test = load_corpus(write(root / name, clips), labels="folder", front_end=model.front_end)
        features = model._features([model._find(x)[1] for x in test.trajectories])
        names = np.array([*model.classes, "none"])
        answers = [
            [rows[0][2] if rows else "none" for rows in model._recognize_all(test.trajectories)],
            *(names[each.scores(features).argmax(axis=1)] for each in (model.atoms, model.states)),
            pipeline.predict(Segments(test.trajectories)),
        ]
        scores = "".join(f"{100 * np.mean(test.y == each):8.1f}" for each in answers)
        print(f"{name:36}{len(clips):6}{scores}", flush=True)


def ema(root):
    train, test = (
        list(
            zip(*read_ts(DATA / "ema-words" / f"ArticularyWordRecognition_{part}.ts"), strict=True)
        )
        for part in ("TRAIN", "TEST")
    )
    rested = [(np.pad(x, ((100, 100), (0, 0)), "edge"), word) for x, word in test]
    rested = [(x + RNG.normal(0, 0.02, x.shape), word) for x, word in rested]
    compare(root, train, {"EMA words": test, "with 1 s of rest on either side": rested}, rate=100)


def grid_digits(part):
    files = {path.name: path for path in find_files(DATA / "grid-s1" / part)}
    for path in (path for path in files.values() if path.suffix == ".flac"):
        audio, labels = read_audio(path, rate=RATE)[0], read_labels(files[f"{path.stem}.align"])
        for (start, stop), word in zip(labels.times * RATE, labels.names, strict=True):
            if word in DIGITS:
                yield audio[int(start) : int(stop)], str(word)


def padded(x):
    """Put a second of noise, 30 dB below the clip, on either side."""
    return np.concatenate(
        [x.std() / 32 * RNG.standard_normal(RATE), x, x.std() / 32 * RNG.standard_normal(RATE)]
    )


def other_voice(x):
    """Move every frequency by 12 to 20%, and tilt the spectrum."""
    factor = np.exp(RNG.choice([-1, 1]) * RNG.uniform(0.12, 0.2))
    return lfilter([1, RNG.uniform(-0.9, 0.9)], 1, resample(x, 100, round(100 * factor)))


def grid(root):
    test = list(grid_digits("dev"))
    everyday = [read_audio(p, rate=RATE)[0] for p in audio_files(DATA / "noise" / "dev")]
    hiss = [lfilter([1], [1, -a], RNG.normal(0, 1e-3, RATE)) for a in np.linspace(0, 0.99, 50)]
    tests = {
        "GRID digits": test,
        "with 1 s of noise on either side": [(padded(x), word) for x, word in test],
        "as simulated other voices": [(other_voice(x), word) for x, word in test],
        "steady noise alone": [(x, "none") for x in hiss],
        "everyday sounds alone": [(x, "none") for x in everyday],
    }
    compare(root, list(grid_digits("train")), tests)


def voices(root):
    train = []
    for voice in ("kal16", "awb", "rms", "slt"):
        for word in DIGITS * 5:
            pace = f"duration_stretch={RNG.uniform(0.6, 1.2)}"
            command = ["flite", "-voice", voice, "--setf", pace, "-t", word, "-o", root / "a.wav"]
            subprocess.run(command, check=True)
            x = read_audio(root / "a.wav", rate=RATE)[0]
            loud = np.flatnonzero(abs(x) > 0.01 * abs(x).max())
            train.append((x[loud[0] : loud[-1]], word))
    compare(root, train, {"GRID digits, from 4 synthetic voices": list(grid_digits("dev"))})


if __name__ == "__main__":
    for task in sys.argv[1:] or ("ema", "grid"):
        with tempfile.TemporaryDirectory() as folder:
            {"ema": ema, "grid": grid, "voices": voices}[task](Path(folder))
