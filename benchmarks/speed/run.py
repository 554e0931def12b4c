"""Run the benchmarks, and write their tables and plot for the manual.

    SKPRIM_DATA=... python -m benchmarks.speed.run            everything; writes to docs/
    SKPRIM_DATA=... python -m benchmarks.speed.run hoyer      some cases or modules; only prints

The peers are no dependencies of skprim: see docs/speed.md. Run nothing else meanwhile.
"""

import argparse
import importlib
import os
import platform
import sys
import traceback
import warnings
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.harness import Setting

DOCS = Path(__file__).parents[2] / "docs"
SECTIONS = {
    "factorizers": "Main paths",
    "phones": "Phone features and the grid search",
    "labels": "Dictionaries and label learning",
    "words": "Word recognition",
    "shapes": "Shapes",
    "scale": "Scale and kernels",
    "overheads": "Start-up and data handling",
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


def table(results):
    lines = ["| path | data | against | 1 thread | 2 threads |", "|---|---|---|---|---|"]
    for (path, data), rows in results.items():
        against = " / ".join(dict.fromkeys(row.peer for row in rows.values()))
        lines.append(f"| {path} | {data} | {against} | {cell(rows.get(1))} | {cell(rows.get(2))} |")
    return "\n".join(lines)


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
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], choices=[1, 2])
    parser.add_argument("--quick", action="store_true", help="small inputs, to try the cases")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    sections, failed = {}, []
    for name, title in SECTIONS.items():
        results = sections[title] = {}
        for case in importlib.import_module(f"benchmarks.speed.{name}").CASES:
            if args.names and not {name, case.__name__} & set(args.names):
                continue
            for threads in args.threads:
                try:
                    for row in run_case(case, threads, args.quick):
                        results.setdefault((row.path, row.data), {})[threads] = row
                except Exception:  # the other cases are still worth seeing
                    traceback.print_exc()
                    failed.append(case.__name__)
    if failed:
        sys.exit(f"These cases failed, so nothing was written: {failed}")
    if args.names or args.quick or args.threads != [1, 2]:
        return
    versions = ", ".join(
        f"{p} {version(p)}"
        for p in ("numba", "numpy", "scikit-learn", "torch", "torchnmf", "alphacsc", "sporco")
    )
    text = [f"Measured on {os.cpu_count()} {platform.machine()} cores with {versions}."]
    text += [f"### {title}\n\n{table(results)}" for title, results in sections.items()]
    (DOCS / "_speed-tables.md").write_text("\n\n".join(text) + "\n")
    curves = [rows[1] for rows in sections["Main paths"].values() if rows[1].curves]
    plot(curves, DOCS / "images" / "loss-against-time.png")


if __name__ == "__main__":
    main()
