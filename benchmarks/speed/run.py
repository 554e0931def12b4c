"""Run the benchmarks, and write their tables and plot for the manual.

    SKPRIM_DATA=... python -m benchmarks.speed.run            every section, in about 12 minutes
    SKPRIM_DATA=... python -m benchmarks.speed.run defaults   some sections
    SKPRIM_DATA=... python -m benchmarks.speed.run hoyer      some cases

Each section that runs whole replaces its table in docs/ as it ends, unless --quick or --threads.

The peers are no dependencies of skprim: see docs/speed.md. Run nothing else meanwhile.
"""

import argparse
import importlib
import os
import platform
import sys
import traceback
import warnings
from importlib.metadata import distributions
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.harness import Setting

DOCS = Path(__file__).parents[2] / "docs"
TABLES = DOCS / "_speed-tables.md"
# Each module's title and numbers of threads. "scale" shows what a second thread gives.
SECTIONS = {
    "defaults": ("Default calls", [1, 2]),
    "factorizers": ("Time to the peer's loss", [1]),
    "phones": ("Phone features and the grid search", [1]),
    "labels": ("Dictionaries and label learning", [1]),
    "words": ("Word recognition", [2]),
    "shapes": ("Shapes", [1]),
    "scale": ("Scale and kernels", [1, 2]),
    "overheads": ("Start-up and data handling", [2]),
}


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def cell(row):
    if row is None:
        return ""
    text = duration(row.seconds)
    if row.peer_seconds is not None:
        ratio = row.peer_seconds / row.seconds
        text = f"**{ratio:.{0 if ratio >= 20 else 1}f}x** ({text})"
    return f"{text}; {row.note}" if row.note else text


def table(results, threads):
    heads = ["path", "data", "against", *(f"{n} thread{'s' * (n > 1)}" for n in threads)]
    lines = [heads, ["---"] * len(heads)]
    for (path, data), rows in results.items():
        against = " / ".join(dict.fromkeys(row.peer for row in rows.values()))
        lines.append([path, data, against, *(cell(rows.get(n)) for n in threads)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def write_section(title, text):
    """Replace one section of the tables, and keep the others."""
    parts = TABLES.read_text(encoding="utf-8").split("### ")[1:]
    sections = dict(part.strip().split("\n\n", 1) for part in parts) | {title: text}
    packages = ("numba", "numpy", "scikit-learn", "torch", "torchnmf", "alphacsc", "sporco")
    versions = ", ".join(f"{p} {d.version}" for p in packages for d in distributions(name=p))
    parts = [f"Measured on {os.cpu_count()} {platform.machine()} cores with {versions}."]
    parts += [
        f"### {name}\n\n{sections[name]}" for name, _ in SECTIONS.values() if name in sections
    ]
    TABLES.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def plot(rows, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 5.5), layout="constrained")
    for axes, row in zip(figure.subplots(2, len(rows) // 2).flat, rows, strict=True):
        for name, points in row.curves.items():
            axes.loglog(*zip(*points, strict=True), "o-", label=name, markersize=4)
        axes.axhline(points[-1][1], color="grey", linestyle=":")
        axes.set(title=f"{row.path}: {row.data}", xlabel="seconds, one thread", ylabel="loss")
        axes.title.set_size(10)
    figure.axes[0].legend()
    figure.savefig(path, dpi=90)


def run_case(case, threads, quick):
    import torch

    torch.set_num_threads(threads)
    with threadpool_limits(threads):
        for row in case(Setting(threads, quick)):
            print(f"{threads} | {row.path} | {row.data} | {row.peer} | {cell(row)}", flush=True)
            yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="cases or modules, such as hoyer or shapes")
    parser.add_argument("--threads", type=int, nargs="+", choices=[1, 2])
    parser.add_argument("--quick", action="store_true", help="small inputs, to try the cases")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    failed = []
    for name, (title, threads) in SECTIONS.items():
        results, n_failed, is_whole = {}, len(failed), not args.names or name in args.names
        for case in importlib.import_module(f"benchmarks.speed.{name}").CASES:
            if not is_whole and case.__name__ not in args.names:
                continue
            for count in args.threads or threads:
                try:
                    for row in run_case(case, count, args.quick):
                        results.setdefault((row.path, row.data), {})[count] = row
                except Exception:  # the other cases are still worth seeing
                    traceback.print_exc()
                    failed.append(case.__name__)
        if is_whole and len(failed) == n_failed and not (args.quick or args.threads):
            write_section(title, table(results, threads))
            if curves := [row for rows in results.values() for row in rows.values() if row.curves]:
                plot(curves, DOCS / "images" / "loss-against-time.png")
    if failed:
        sys.exit(f"These cases failed, so their sections were not written: {failed}")


if __name__ == "__main__":
    main()
