"""Do learned labels beat source labels? One setting of the paper's recipe changes at a time."""

import copy

from benchmarks.accuracy.words.task import load
from skprim.decomposition import ExemplarDictionary
from skprim.recipes.words import paper_recognizer
from skprim.recipes.words._table import predict_variants
from skprim.recognition import NMDLabelLearner

LEARNERS = {
    "1 iteration": NMDLabelLearner(max_iter=1),
    "1 iteration, KL loss": NMDLabelLearner(max_iter=1, beta_loss="kullback-leibler"),
    "30 iterations": NMDLabelLearner(max_iter=30),
    "30 iterations, alpha=0.1": NMDLabelLearner(max_iter=30, alpha=0.1),
}
FLOORS = {"floor 0.01": 1e-2, "floor 0.00001": 1e-5}
ATOMS = {
    "the recipe": {},
    "atoms as arithmetic means": {"separator__atom_power": 1},
    "500 exemplar atoms": {"separator__dictionary": ExemplarDictionary(500, 25, random_state=0)},
}


def main():
    train, tests, _, results = load(__doc__)
    print("| setting | source | learned | paired gain |\n|---|---|---|---|")
    for atoms, changes in ATOMS.items():
        learned = paper_recognizer().set_params(**changes).fit(train.X, train.y)
        variants = {atoms: learned, f"source: {atoms}": learned.with_labeler("source")}
        if not changes:
            variants |= {name: learned.with_labeler(each) for name, each in LEARNERS.items()}
            for name, floor in FLOORS.items():
                for side in ("", "source: "):
                    variants[side + name] = copy.copy(variants[side + atoms]).set_params(
                        floor=floor
                    )
        results.predictions = predict_variants(variants, tests)
        for name in (name for name in variants if not name.startswith("source")):
            source = f"source: {atoms if name in LEARNERS else name}"
            gain, margin, p = results.paired(name, source)
            before, after = (100 * results.mean(each)[0] for each in (source, name))
            print(
                f"| {name} | {before:.1f} | {after:.1f} "
                f"| {100 * gain:+.1f} +- {100 * margin:.1f}, p = {p:.2g} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
