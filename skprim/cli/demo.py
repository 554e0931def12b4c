"""``skprim demo``: simulated articulography, as files to train on and to recognise."""

import argparse
from pathlib import Path

_N_TRAIN, _N_NEW, _RATE = 60, 3, 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("folder", metavar="DIR", type=Path, help="gets train/ and new/")


def run(args: argparse.Namespace) -> None:
    """Write labelled recordings to train/, and others with only a transcript to new/."""
    from skprim.datasets import make_articulatory_corpus
    from skprim.io._files import write_csv
    from skprim.io._outputs import check_outputs, result

    corpus = make_articulatory_corpus(_N_TRAIN + _N_NEW, random_state=0).resample(_RATE)
    tables, texts = {}, {}
    for i, (name, labels) in enumerate(zip(corpus.names, corpus.labels, strict=True)):
        if i < _N_TRAIN:
            rows = zip(labels.times, labels.names, strict=True)
            texts[f"train/{name}.lab"] = "\n".join(f"{a:.4f} {b:.4f} {x}" for (a, b), x in rows)
        else:
            texts[f"new/{name}.txt"] = " ".join(labels.names[~labels.is_pause])
        tables[f"{'train' if i < _N_TRAIN else 'new'}/{name}.csv"] = corpus.trajectories[i]
    check_outputs(args.folder, [*tables, *texts], ())
    for name, frames in tables.items():
        with result(args.folder, name) as path:
            values = frames.astype(float).round(3).tolist()
            write_csv(
                path, ("time", *corpus.channels), ([n / _RATE, *x] for n, x in enumerate(values))
            )
    for name, text in texts.items():
        with result(args.folder, name) as path:
            path.write_text(f"{text}\n", encoding="utf-8")
    print(
        f"wrote {_N_TRAIN} labelled sentences of SIMULATED articulography to "
        f"{args.folder / 'train'}, and {_N_NEW} with only a transcript to {args.folder / 'new'}"
    )
