"""A whistled language of four words, as audio files, and small models trained on it."""

from functools import partial
from unittest import mock

import numpy as np
import pytest

from skprim.decomposition import ClassDictionary
from skprim.recipes.models import _words
from skprim.recipes.models._denoiser import Denoiser
from skprim.recognition import HybridRecognizer, SpeechSeparator, _denoising

soundfile = pytest.importorskip("soundfile")

RATE = 16000
GLIDES = {"up": (400, 1200), "down": (1200, 400), "high": (2500, 3000), "low": (200, 250)}
SLOTS = ["up down", "high low"]


def speak(words, rng, margin=0.5):
    """Return a whistled sentence between margins of near silence, and its word edges."""
    lengths = rng.integers(20, 30, len(words)) * RATE // 100
    pitch = np.concatenate(
        [np.linspace(*GLIDES[w], n) for w, n in zip(words, lengths, strict=True)]
    )
    audio = np.pad(0.2 * np.sin(2 * np.pi * np.cumsum(pitch) / RATE), round(margin * RATE))
    return audio + rng.normal(0, 1e-3, len(audio)), margin + np.cumsum([0, *lengths]) / RATE


def hum(n_samples, pitch=5000):
    return 0.2 * np.sin(2 * np.pi * pitch * np.arange(n_samples) / RATE)


def write_labels(path, edges, words):
    ticks = np.round(np.array([0, *edges]) * 25000).astype(int)
    rows = zip(ticks, ticks[1:], ["sil", *words], strict=False)
    path.write_text("".join(f"{start} {end} {word}\n" for start, end, word in rows))


def write_task(root, margin=0.5, step=1):
    """Write train/, 0dB/, noise/ and grammar.toml. A `step` of 2 gives 8 kHz sentences."""
    rng = np.random.default_rng(0)
    (root / "grammar.toml").write_text(f"slots = {SLOTS}\nn_states = 3\n")
    for folder, count in [("train", 20), ("0dB", 4)]:
        (root / folder).mkdir()
        for i in range(count):
            words = [SLOTS[0].split()[i % 2], SLOTS[1].split()[i // 2 % 2]]
            audio, edges = speak(words, rng, margin)
            audio += hum(len(audio)) * (folder != "train")
            soundfile.write(root / folder / f"u{i}.wav", audio[::step], RATE // step)
            write_labels(root / folder / f"u{i}.align", edges, words)
    (root / "noise").mkdir()
    soundfile.write(root / "noise" / "hum.flac", hum(RATE), 44100)
    return root


def small_recognizer(grammar, *, noise, n_jobs, random_state=0):
    """Stands in for `best_recognizer`."""
    separator = SpeechSeparator(
        ClassDictionary(5), n_noise_atoms=10, n_noise_lags=5, context=30, tol=0.03, n_jobs=n_jobs
    )
    return HybridRecognizer(
        grammar,
        noise=noise,
        separator=separator,
        n_copies=30,
        n_factorized_copies=2,
        hidden_layer_sizes=(24,),
        random_state=random_state,
    )


def small_word_model(task, **options):
    with mock.patch.object(_words, "best_recognizer", small_recognizer):
        return _words.WordModel.train(task / "train", grammar=task / "grammar.toml", **options)


def small_denoiser(task, **options):
    sizes = {
        "_N_ATOMS": 60,
        "_LAYERS": ((32, (-1, 0, 1)), (32, (-1, 0, 1))),
        "_TRAINING_FRAMES": 60_000,
        "NetworkTrainer": partial(_denoising.NetworkTrainer, learning_rate=0.01, batch_size=128),
    }
    with mock.patch.multiple(_denoising, **sizes):
        return Denoiser.train(task / "train", **options)
