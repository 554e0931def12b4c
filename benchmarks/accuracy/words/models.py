"""Score stored models of words and of noise through the commands, with no endpoints given.

DATA holds grid-s1 and noise, NOISY is the task that noisy_task wrote, and OUT is for scratch files.
"""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import soundfile

import skprim
from benchmarks.accuracy.words import noisy_task
from benchmarks.accuracy.words.noisy_task import RATE, SNRS
from skprim.datasets import load_word_corpus
from skprim.features import add_noise
from skprim.recipes.models._denoiser import read_spectrogram
from skprim.recipes.words._results import WordResults
from skprim.recognition import grid_grammar

N_NOISES, NOISE_SECONDS, LONG_SECONDS = 200, 13, 3600


def run(*arguments):
    """Run a command on one thread, and return its output, its CPU seconds and its peak in MB.

    The peak is an upper bound: Linux counts this process's size at the start too.
    """
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    command = [sys.executable, "-m", "skprim", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | threads)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    return output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def train(kind, data, model, with_noise=True):
    noise = ["--noise", data / "noise" / "train"] if with_noise else []
    run("train", kind, data / "grid-s1" / "train", "-o", model, *noise)
    return model


def predict(model, *paths):
    found = json.loads(run("predict", model, *paths, "--json")[0])["predictions"]
    return {name: [row[2] for row in rows] for name, rows in found.items()}


def write_noise_alone(data, folder):
    kinds, level = noisy_task.read_kinds(data / "noise" / "dev"), np.ones(NOISE_SECONDS * RATE)
    for i in range(N_NOISES):
        noise = add_noise(level, kinds, 0, random_state=i) - level
        noisy_task.write_audio(folder / f"{i}.wav", noise)
    return folder


def write_hour(paths, target):
    with soundfile.SoundFile(target, "w", RATE, 1) as file:
        while file.frames < LONG_SECONDS * RATE:
            for path in paths:
                file.write(soundfile.read(path)[0][: LONG_SECONDS * RATE - file.frames])
    return target


def score_words(name, model, results, noisy, alone):
    found = predict(model, *(noisy / condition for condition in results.conditions))
    results.predictions[name] = [found[recording] for recording in results.names]
    share = np.mean([bool(words) for words in predict(model, alone).values()])
    print(results.table([name], baseline="stored model"))
    print(f"Words in {share:.1%} of {N_NOISES} recordings of noise alone.", flush=True)


def si_sdr(estimate, truth):
    target = truth * (estimate @ truth) / (truth @ truth)
    return 10 * np.log10(np.sum(target**2) / np.sum((estimate - target) ** 2))


def print_si_sdr(name, data, folder):
    scores = []
    for path in sorted(folder.glob("*.wav")):
        clean, _, interval = noisy_task.read_sentence(
            data / "grid-s1" / "dev" / f"{path.stem}.flac"
        )
        estimate, span = soundfile.read(path)[0], slice(*interval)
        scores.append([si_sdr(estimate[span], clean[span]), si_sdr(estimate, clean)])
    means, margins = np.mean(scores, 0), 1.96 * np.std(scores, 0, ddof=1) / np.sqrt(len(scores))
    cells = (f"{mean:.1f} +- {margin:.1f}" for mean, margin in zip(means, margins, strict=True))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def score_denoisers(data, noisy, out):
    print("| SI-SDR in dB | over the sentence | over the whole file |\n|---|---|---|")
    print_si_sdr("the mixture", data, noisy / "0dB")
    for name, with_noise in {"without --noise": False, "stored model": True}.items():
        path = train("denoiser", data, out / "denoiser.skprim", with_noise)
        run("denoise", path, noisy / "0dB", "-o", out / name)
        print_si_sdr(name, data, out / name)
    model = skprim.load_model(path)
    (out / "network").mkdir(exist_ok=True)
    for source in (noisy / "0dB").glob("*.wav"):
        frames = read_spectrogram(source, model.front_end, len(model.masker.band_levels))
        model._write_masked(source, model.masker.guess(frames)[0], out / "network" / source.name)
    print_si_sdr("its network alone", data, out / "network")
    return path


def main():
    args = noisy_task.parse_folders(__doc__, "data", "noisy", "out")
    args.out.mkdir(parents=True, exist_ok=True)
    tests = (load_word_corpus(args.noisy / f"{snr}dB") for snr in SNRS)
    results = WordResults(list(tests), grid_grammar())
    alone = write_noise_alone(args.data, args.out / "alone")
    words = train("words", args.data, args.out / "words.skprim")
    score_words("stored model", words, results, args.noisy, alone)
    denoiser = score_denoisers(**vars(args))
    hour = write_hour(sorted((args.data / "grid-s1" / "dev").glob("*.flac")), args.out / "hour.wav")
    for job, model in {"predict": words, "denoise": denoiser}.items():
        _, seconds, peak = run(job, model, hour, "-o", args.out / job)
        print(
            f"{job}, an hour of sentences: {LONG_SECONDS / seconds:.0f}x real time, {peak:.0f} MB"
        )
    model, network = skprim.load_model(words), args.out / "network.skprim"
    replace(model, scorer=replace(model.scorer, weights=(0, 0, 1))).save(network)
    score_words("its network alone", network, results, args.noisy, alone)


if __name__ == "__main__":
    main()
