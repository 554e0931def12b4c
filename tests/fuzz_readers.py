"""Feed the readers damaged files, under a cap on time and memory.

    python tests/fuzz_readers.py [FILES_PER_SAMPLE] [SEED]

A reader may return, or raise a ValueError that starts with the file's path. Anything else fails,
numerical warnings included.
"""

import os
import random
import re
import resource
import signal
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import recordings as make
import soundfile
from scipy.io import savemat
from scipy.sparse import csc_array

from skprim import io

SECONDS_PER_FILE, MEMORY_GIB = 5, 3
TOKENS = b'0 -1 1000000000 1e308 -1e308 1e-320 nan inf # " , ; \xff \0 \xc2\xb2 1,5 .'.split(b" ")
TOKENS += [b"", b" ", b"\n", b"\t", b"\r", b"9" * 5000, b"\xff\xff\xff\x7f"]


def samples(folder):
    """Yield a file name, its reader and valid contents."""
    data = np.random.default_rng(0).normal(size=(12, 3)).round(3)
    for form, suffix in make.LABEL_FORMATS.items():
        yield form + suffix, io.read_labels, make.label_text(form).encode()
    for kind in ("01", "10", "ascii"):
        yield f"{kind}.ema", io.read_signal, make.est_bytes(data, 500, "abc", kind, data[:, 0] > 0)
    yield "bare.ema", io.read_signal, make.saved(np.savetxt, np.arange(88).reshape(4, 22), "%d")
    yield "ag500.pos", io.read_signal, make.pos_bytes(np.ones((3, 12, 7)))
    yield "ag501.pos", io.read_signal, make.pos_bytes(np.ones((3, 2, 7)), 250)
    table = make.table_text(data, ["a", "b", "c"], 250)
    yield "timed.csv", io.read_signal, table.encode()
    yield "title.csv", io.read_signal, ("T\n" + table.replace(",", ";").replace(".", ",")).encode()
    yield "bare.tsv", io.read_signal, make.saved(np.savetxt, data, "%g", "\t")
    yield "spaced.txt", io.read_signal, make.saved(np.savetxt, data, "%g", header="a b c")
    vicon = "Devices\n100\n,,A,,B\nFrame,Sub Frame,X,Y,X\n,,V,V,V\n"
    vicon += "".join(f"{i},0,{a},{b},{c}\n" for i, (a, b, c) in enumerate(data))
    yield "vicon.csv", io.read_signal, vicon.encode()
    clocks = make.table_text(np.c_[data, np.arange(12) / 50, data], [*"abc", "X[s]", *"def"], 100)
    yield "delsys.csv", io.read_signal, clocks.encode()
    spikes = make.table_text(np.c_[np.arange(12) % 3, data[:, 0]], ["unit", "time"])
    yield "spikes.csv", io.read_spikes, spikes.encode()
    trials = np.array([data, data[:9]], object)
    yield "trials.mat", io.read_trials, make.saved(savemat, {"x": trials})
    yield "sparse.mat", io.read_signal, make.saved(savemat, {"x": csc_array(data)})
    yield "array.npy", io.read_signal, make.saved(np.save, data)
    yield "words.ts", io.read_ts, b"@classLabel true a b\n@data\n1,2:3,?:a\n5,6:7,8:b\n"
    yield "sphere.wav", io.read_audio, make.sphere_bytes(np.arange(200))
    for suffix in ("wav", "flac"):
        sound = make.saved(soundfile.write, data / 9, 8000, format=suffix)
        yield f"sound.{suffix}", lambda path: io.read_audio(path, rate=16000), sound
    yield "plain.mat", io.read_signal, make.saved(savemat, {"x": data, "fs": 100})
    mview = make.mview_variables({"TT": data}, 100, data[:, 0])
    yield "packed.mat", io.read_signal, make.saved(savemat, mview, do_compression=True)
    yield "labels.mat", io.read_labels, make.saved(savemat, mview)
    yield "audio.mat", io.read_audio, make.saved(savemat, mview)
    result = io.Factorization(data[None], data[:, :1], tuple("abc"), 100, data[0], data[1], {})
    io.write_factorization(folder / "result.npz", result)
    yield "result.npz", io.read_factorization, (folder / "result.npz").read_bytes()


def damage(raw, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(min(len(raw), rng.choice([200, 10**6])) + 1)
        stop = start + rng.choice([0, 1, 4, 30])
        how = rng.randrange(6)
        if how == 0:
            raw = raw[:start]
        elif how == 1:
            raw = raw[:start] + rng.randbytes(stop - start) + raw[stop:]
        elif how == 2:
            raw = raw[:start] + rng.choice(TOKENS) + raw[stop:]
        elif how == 3 and (words := list(re.finditer(rb"[\w.]+", raw))):
            start, stop = rng.choice(words).span()
            raw = raw[:start] + rng.choice(TOKENS) + raw[stop:]
        else:
            lines = raw.split(b"\n")
            line = rng.randrange(len(lines))
            lines[line : line + rng.randrange(3)] = rng.choices(lines, k=rng.randrange(3))
            raw = b"\n".join(lines)
    return raw


def out_of_time(*_):
    sys.exit(f"A file took over {SECONDS_PER_FILE} s of CPU.")


def fuzz(n_files, seed):
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for name, read, valid in samples(Path(folder)):
            path, rng = Path(folder, name), random.Random(f"{seed} {name}")
            path.write_bytes(valid)
            read(path)
            for _ in range(n_files):
                path.unlink()  # overwriting would wait for the disk
                path.write_bytes(damage(valid, rng))
                signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_PER_FILE)
                try:
                    read(path)
                    outcomes["read"] += 1
                except Exception as error:
                    clear = re.fullmatch(
                        rf"{re.escape(str(path))}: ['\"A-Z\d].*\.", str(error), re.S
                    )
                    if type(error) is ValueError and clear:
                        outcomes["refused"] += 1
                    else:
                        outcomes["failed"] += 1
                        print(name, repr(error)[:300], path.read_bytes()[:300], flush=True)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return outcomes


if __name__ == "__main__":
    os.environ["SKPRIM_MAX_GIB"] = "0.1"
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_GIB * 2**30,) * 2)
    signal.signal(signal.SIGVTALRM, out_of_time)
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)
    n_files, seed = [*map(int, sys.argv[1:]), 0, 0][:2]
    outcomes = fuzz(n_files or 2000, seed)
    print(", ".join(f"{outcomes[key]:,} {key}" for key in ("read", "refused", "failed")))
    sys.exit(outcomes["failed"] > 0)
