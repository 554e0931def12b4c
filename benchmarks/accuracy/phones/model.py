"""Score a stored phone model on ARCTIC's last 92 sentences, through the commands.

python -m benchmarks.accuracy.phones.model [SENTENCES ...]
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import skprim
from benchmarks.harness import Setting
from skprim.datasets import load_corpus
from skprim.io import read_labels
from skprim.recipes.phones import best_pipeline
from skprim.recognition._scoring import _edit_distance

N_TRAIN, TOLERANCE = 368, 0.020


def command(*arguments):
    words = [sys.executable, "-m", "skprim", *map(str, arguments)]
    return subprocess.run(words, stdout=subprocess.PIPE, check=False).stdout


def rows_of(*arguments):
    return json.loads(command(*arguments, "--json"))["predictions"]


def link(folder, paths):
    folder.mkdir()
    for path in paths:
        (folder / path.name).symlink_to(path.resolve())
    return folder


def write_tests(root, sounds, label_files):
    """Write folders with transcripts, and with nameless intervals. Return the true phones."""
    plain, timed, truth = link(root / "plain", sounds), link(root / "timed", sounds), {}
    for path in label_files:
        labels = read_labels(path)
        times, names = labels.times[~labels.is_pause], labels.names[~labels.is_pause].tolist()
        truth[path.stem] = times, names
        (plain / f"{path.stem}.txt").write_text(" ".join(names))
        (timed / path.name).write_text("".join(f"{a:.5f} {b:.5f} x\n" for a, b in times))
    return truth


def figures(model, root, truth):
    heard, named = (rows_of("predict", model, root / folder) for folder in ("plain", "timed"))
    aligned = rows_of("align", model, root / "plain")  # a phone that training lacks stops a file
    errors, right, offsets = 0, [], []
    for name, (times, phones) in truth.items():
        errors += _edit_distance(phones, [row[2] for row in heard[name]])
        at = {round(row[0], 5): row[2] for row in named[name]}  # one taken for a pause has no row
        right += [
            at.get(round(t, 5)) == p for t, p in zip(times[:, 0].tolist(), phones, strict=True)
        ]
        if name in aligned:
            offsets.append(np.array([row[:2] for row in aligned[name]]) - times)
    close = np.mean(abs(np.concatenate(offsets)) <= TOLERANCE)
    return (
        f"phone errors {errors / len(right):.1%}, given intervals {np.mean(right):.1%}, "
        f"boundaries {close:.1%} ({len(aligned)} files)"
    )


def best_recipe(train, test):
    train, test = load_corpus(train), load_corpus(test)
    heard = best_pipeline().fit(train.segments(), train.y).predict(test.segments())
    return np.mean((heard == test.y)[test.y != "pau"])


if __name__ == "__main__":
    data = Setting().data
    sounds, labels = (sorted((data / "arctic-slt" / part).iterdir()) for part in ("wav", "lab"))
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        truth = write_tests(root, sounds[N_TRAIN:], labels[N_TRAIN:])
        test, path = link(root / "test", sounds[N_TRAIN:] + labels[N_TRAIN:]), root / "model"
        for n in [min(int(each), N_TRAIN) for each in sys.argv[1:]] or [10, 50, N_TRAIN]:
            train = link(root / f"train{n}", sounds[:n] + labels[:n])
            command("train", "phones", train, "-o", path)
            print(f"{n} sentences: {figures(path, root, truth)}", flush=True)
            noise = rows_of("predict", path, data / "noise" / "dev")
            print(f"  noise clips with phones: {sum(map(bool, noise.values()))} of {len(noise)}")
            model = skprim.load_model(path)
            for name, weight in (("networks alone", 0.0), ("primitives alone", 1.0)):
                recognizer = replace(model.recognizer, primitives_weight=weight)
                replace(model, recognizer=recognizer).save(path)
                print(f"  {name}: {figures(path, root, truth)}", flush=True)
            print(f"  best_pipeline: given intervals {best_recipe(train, test):.1%}", flush=True)
