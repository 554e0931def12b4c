"""The figures on choosing a model in docs/results.md.

python -m benchmarks.accuracy.choosing_a_model criteria | count | false-positives
python -m benchmarks.accuracy.choosing_a_model songbird $SKPRIM_DATA/songbird/MackeviciusData.mat
"""

import argparse
from collections import Counter, defaultdict

import numpy as np
from scipy.io import loadmat
from scipy.signal import lfilter
from scipy.stats import binomtest

from benchmarks.accuracy import patterns
from skprim import ConvolutiveCoder, ConvolutiveNMF
from skprim.datasets import make_planted_sequences
from skprim.decomposition import aic_search, atom_significance, count_patterns, restart_stability


def print_header(*names):
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def tally(counts):
    return ", ".join(f"{value} ({times}x)" for value, times in sorted(Counter(counts).items()))


def count(args):
    """How often `count_patterns` is right. The seeds are not those that it was developed on."""
    print_header("Simulated data", *(f"{n} planted" for n in range(1, 6)), "Misses")
    for name in ("planted", "planted_varied", "quiet_spikes", "spikes"):
        errors = [[n_found(name, n, seed) - n for seed in range(args.seeds)] for n in range(1, 6)]
        misses = tally(f"{error:+}" for row in errors for error in row if error)
        print_row(name, *(f"{row.count(0)} of {args.seeds}" for row in errors), misses)
    print("\nCounts on noise:", tally(n_found("noise", 0, seed) for seed in range(5 * args.seeds)))


def n_found(name, n_patterns, seed):
    X, n_lags = getattr(patterns, name)(n_patterns, np.random.default_rng([1, n_patterns, seed]))
    return count_patterns(X, n_lags, random_state=seed).count


def criteria(args):
    """The number of atoms, from one to six, that each criterion prefers when three are planted."""
    sizes, chosen = range(1, 7), defaultdict(list)
    for seed in range(args.seeds):
        X = make_planted_sequences(12, 200, 20, noise=0.2, missing=0.1, random_state=seed)[0]
        train, held_out = X[:8], X[8:]
        models = [ConvolutiveNMF(size, 10, random_state=seed) for size in sizes]
        scores = [model.fit(train).score(held_out) for model in models]
        stable = [
            restart_stability(each, train, n_restarts=3, random_state=seed).score for each in models
        ]
        ranked = aic_search(models[0], train, {"n_components": sizes})
        near_best = np.array(scores) >= 1.1 * max(scores)  # scores are negative
        chosen["Best `score`"].append(sizes[np.argmax(scores)])
        chosen["Fewest atoms within 10% of the best `score`"].append(sizes[near_best.argmax()])
        chosen["Lowest AIC"].append(ranked[0]["n_components"])
        chosen["Highest stability"].append(sizes[np.argmax(stable)])
    print_header("Criterion", "Number chosen (seeds)")
    for name, counts in chosen.items():
        print_row(name, tally(counts))


def false_positives(args):
    """How often any atom fitted to pure noise passes at the level 0.05."""
    shape = (600, 20)
    noises = {
        "Uniform": lambda rng: rng.random(shape),
        "Sparse spikes": lambda rng: rng.exponential(size=shape) * (rng.random(shape) < 0.05),
        "Spikes with a slow decay": lambda rng: lfilter(
            [1], [1, -0.85], 1.0 * (rng.random(shape) < 0.02), axis=0
        ),
    }
    print_header("Noise", "Data sets with a false positive", "95% interval", "Atoms with p ≤ 0.05")
    for name, draw in noises.items():
        tests = []
        for seed in range(20 * args.seeds):
            rng = np.random.default_rng(seed)
            model = ConvolutiveNMF(3, 10, n_init=1, random_state=seed).fit(draw(rng))
            tests.append(atom_significance(model.components_, draw(rng), random_state=seed))
        rate = binomtest(sum(test.significant.any() for test in tests), len(tests))
        low, high = rate.proportion_ci()
        single = np.mean([test.pvalues <= 0.05 for test in tests])
        share = f"{rate.statistic:.1%} of {rate.n}"
        print_row(name, share, f"{low:.1%} to {high:.1%}", f"{single:.1%}")


def songbird(args):
    """Sequences in the recording of Mackevicius et al., with their atom length."""
    X = loadmat(args.file)["NEURAL"].T
    train, held_out = np.split(X, [len(X) * 3 // 4])
    print_header("Method", "Atoms kept (seeds)", "Copies of a moment", "Copies kept")
    found = [count_patterns(X, 20, random_state=seed).atoms for seed in range(args.seeds)]
    copies = sum(is_copy(ConvolutiveCoder(atoms), X).sum() for atoms in found)
    print_row("`count_patterns`", tally(map(len, found)), "", f"{copies} of {sum(map(len, found))}")
    for weight in (0, 0.005):
        kept, copies = [], []
        for seed in range(args.seeds):
            model = ConvolutiveNMF(10, 20, orthogonality=weight, random_state=seed).fit(train)
            kept.append(atom_significance(model.components_, held_out, random_state=seed)[0])
            copies.append(is_copy(model, train))
        print_row(
            f"Ten atoms, `orthogonality={weight}`, `atom_significance`",
            tally(np.sum(kept, axis=1).tolist()),
            f"{np.sum(copies)} of {np.size(copies)}",
            f"{np.sum(np.logical_and(kept, copies))} of {np.sum(kept)}",
        )


def is_copy(model, X):
    """Whether over 80% of each atom's squared activations lie within one atom's length."""
    squares = model.transform(X) ** 2
    return lfilter(np.ones(20), 1, squares, axis=0).max(axis=0) > 0.8 * squares.sum(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    for run in (criteria, count, false_positives, songbird):
        command = commands.add_parser(run.__name__.replace("_", "-"), help=run.__doc__)
        command.add_argument("--seeds", type=int, default=20)
        command.set_defaults(run=run)
        if run is songbird:
            command.add_argument("file")
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
