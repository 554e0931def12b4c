"""What each ingredient of the best word recipe contributes."""

import numpy as np

from benchmarks.accuracy.words.task import load
from skprim.recipes.words import best_recognizer
from skprim.recognition import SparseRecognizer

# Which of the label, HMM and network scores each row keeps.
STREAMS = {
    "best": (1, 1, 1),
    "without the label scores": (0, 1, 1),
    "without the HMM": (1, 0, 1),
    "without the network": (1, 1, 0),
    "network alone (no factorisation)": (0, 0, 1),
    "HMM on the speech estimate alone": (0, 1, 0),
    "label scores alone": (1, 0, 0),
}


def predict(model, train, tests):
    model.fit(train.X, train.y)
    return [words for test in tests for words in model.predict(test.X)]


def main():
    train, tests, noise, results = load(__doc__)
    model = best_recognizer(noise=noise).fit(train.X, train.y)
    for test in tests:
        for streams in model.score_streams(test.X):
            for name, kept in STREAMS.items():
                scores = np.tensordot(np.multiply(model.weights, kept), streams, 1)
                words = model.grammar_.decode(scores, stay=model.stay_).words
                results.predictions.setdefault(name, []).append(words)
    others = {"label scores alone, from clean speech": SparseRecognizer(separator=model.separator)}
    if noise:
        others["best, without --noise"] = best_recognizer()
    for name, other in others.items():
        results.predictions[name] = predict(other, train, tests)
    print(results.table(list(results.predictions), baseline="best"))


if __name__ == "__main__":
    main()
