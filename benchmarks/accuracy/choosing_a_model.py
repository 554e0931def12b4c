"""The figures of docs/choosing-a-model.md.

python -m benchmarks.accuracy.choosing_a_model criteria | count | false-positives
python -m benchmarks.accuracy.choosing_a_model songbird $SKPRIM_DATA/songbird/MackeviciusData.mat
"""

import argparse
from collections import Counter, defaultdict

import numpy as np
from scipy.io import loadmat
from scipy.signal import lfilter
from scipy.stats import binomtest

from skprim import ConvolutiveCoder, ConvolutiveNMF
from skprim.datasets import make_planted_sequences
from skprim.decomposition import aic_search, atom_significance, match_atoms, restart_stability
from skprim.metrics import fraction_of_variance_unexplained

ORTHOGONALITY = 0.005


def print_header(*names):
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def tally(counts):
    return ", ".join(f"{value} ({times}x)" for value, times in sorted(Counter(counts).items()))


def planted(n_atoms, seed, n_features=20):
    """Return eight sequences to fit, four held-out ones, and the atoms."""
    X, atoms, _ = make_planted_sequences(
        12, 200, n_features, n_components=n_atoms, noise=0.2, missing=0.1, random_state=seed
    )
    return X[:8], X[8:], atoms


def count(args):
    """How often the penalty and the test find the planted number, given eight atoms."""
    print_header("Planted", "Channels", "`orthogonality`", "Right count", "Mean cosine")
    cases = [(3, 20, weight) for weight in (0, 0.001, ORTHOGONALITY, 0.03)]
    cases += [(1, 20, ORTHOGONALITY), (5, 20, ORTHOGONALITY), (3, 8, ORTHOGONALITY)]
    for n_atoms, n_features, weight in cases:
        found, cosines = [], []
        for seed in range(args.seeds):
            train, held_out, truth = planted(n_atoms, seed, n_features)
            model = ConvolutiveNMF(8, 10, orthogonality=weight, random_state=seed).fit(train)
            test = atom_significance(model.components_, held_out, random_state=seed)
            found.append(test.significant.sum())
            cosines.append(match_atoms(truth, model.components_).cosines.mean())
        right = f"{found.count(n_atoms)} of {args.seeds}"
        print_row(n_atoms, n_features, weight, right, f"{np.mean(cosines):.3f}")


def criteria(args):
    """The number of atoms, from one to six, that each criterion prefers when three are planted."""
    sizes, chosen = range(1, 7), defaultdict(list)
    for seed in range(args.seeds):
        train, held_out, _ = planted(3, seed)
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
    """Sequences in the recording of Mackevicius et al., with their split and atom length."""
    X = loadmat(args.file)["NEURAL"].T
    train, held_out = np.split(X, [len(X) * 3 // 4])
    print_header("`orthogonality`", "Significant atoms (seeds)", "Training", "Held out")
    for weight in (0, 0.001, ORTHOGONALITY, 0.03):
        found, explained = [], []
        for seed in range(args.seeds):
            model = ConvolutiveNMF(10, 20, orthogonality=weight, random_state=seed).fit(train)
            kept = atom_significance(model.components_, held_out, random_state=seed).significant
            found.append(int(kept.sum()))
            explained.append([variance_explained(model, kept, part) for part in (train, held_out)])
        print_row(weight, tally(found), *(f"{share:.0%}" for share in np.mean(explained, axis=0)))


def variance_explained(model, kept, X):
    """The share that the kept atoms explain when they are used alone."""
    if not kept.any():
        return 0.0
    coder = ConvolutiveCoder(model.components_[kept])
    return 1 - fraction_of_variance_unexplained(X, coder.inverse_transform(coder.transform(X)))[0]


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
