"""Keyword scores of several recognisers on the same recordings, by test condition."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
from scipy import stats

from skprim.datasets import WordCorpus
from skprim.recognition import Grammar, keyword_counts

_SNR = re.compile(r"([-+]?\d+(?:\.\d+)?) ?db$", re.IGNORECASE)


class WordResults:
    """Predictions, and their scores with confidence intervals and paired tests.

    A condition is the folder in a recording's name. The mean is over the conditions named for a
    signal-to-noise ratio, such as ``-3dB``, or over all if there are none. Recordings with the
    same stem are taken for one sentence in several conditions, and count as one observation.

    Parameters
    ----------
    tests : list of WordCorpus
        The test recordings.
    grammar : Grammar
        Says which words are scored.

    Attributes
    ----------
    predictions : dict of str to list
        Each system's words for each recording in `names`.
    conditions : list of str
        The conditions, from clean to noisiest.
    """

    def __init__(self, tests: Sequence[WordCorpus], grammar: Grammar) -> None:
        self.grammar = grammar
        self.names = [name for corpus in tests for name in corpus.names]
        self.predictions: dict[str, list[list[str]]] = {}
        self._y = [words for corpus in tests for words in corpus.y]
        names, repeats = np.unique(self.names, return_counts=True)
        if repeats.max() > 1:
            raise ValueError(
                f"Two test recordings are called {names[repeats.argmax()]}. Give each test "
                "folder once, and give the folders different names."
            )
        self._folders, stems = np.array([name.rsplit("/", 1) for name in self.names]).T
        self._sentences = np.unique(stems, return_inverse=True)[1]
        folders = dict.fromkeys(self._folders.tolist())
        snrs = {name: float(match[1]) for name in folders if (match := _SNR.search(name))}
        self.conditions = sorted(folders, key=lambda name: -snrs.get(name, np.inf))
        self._averaged = list(snrs or folders)
        self.mean_name = "noisy mean" if snrs else "mean"
        spoken = keyword_counts(self._y, self._y, grammar)[:, 1]
        for name in folders:
            if not spoken[self._folders == name].any():
                raise ValueError(f"The labels in {name} hold no keyword to score. Check them.")

    def _counts(self, system: str, conditions: Sequence[str]) -> np.ndarray:
        """Return the keywords right and spoken in each sentence, summed over `conditions`."""
        rows = np.isin(self._folders, conditions)
        counts = keyword_counts(self._y, self.predictions[system], self.grammar)
        totals = np.zeros((self._sentences.max() + 1, 2))
        np.add.at(totals, self._sentences[rows], counts[rows])
        return totals[totals[:, 1] > 0].T

    def accuracy(self, system: str, condition: str | None = None) -> float:
        """Return the share of keywords right in one condition, or in all together."""
        right, spoken = self._counts(system, [condition] if condition else self.conditions)
        return float(right.sum() / spoken.sum())

    def mean(self, system: str) -> tuple[float, float]:
        """Return the accuracy over the noisy conditions, and its 95% interval's half-width."""
        return _ratio(*self._counts(system, self._averaged))[:2]

    def paired(self, system: str, baseline: str) -> tuple[float, float, float]:
        """Return the gain in `mean`, its half-width, and the p-value of a paired t-test."""
        right, spoken = self._counts(system, self._averaged)
        return _ratio(right - self._counts(baseline, self._averaged)[0], spoken)

    def table(self, systems: Sequence[str], baseline: str | None = None) -> str:
        """Return a Markdown table in percent, with each system's gain over `baseline`."""
        rows = [["system", *self.conditions, self.mean_name]]
        if baseline:
            rows[0].append("paired gain")
        for system in systems:
            scores = [f"{100 * self.accuracy(system, name):.1f}" for name in self.conditions]
            mean, margin = self.mean(system)
            rows.append([system, *scores, f"{100 * mean:.1f} +- {100 * margin:.1f}"])
            if baseline:
                gain, margin, p = self.paired(system, baseline)
                text = f"{100 * gain:+.1f} +- {100 * margin:.1f}, p = {p:.2g}"
                rows[-1].append("" if system == baseline else text)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _ratio(values: np.ndarray, sizes: np.ndarray) -> tuple[float, float, float]:
    """Return a ratio of sums over sentences, its 95% half-width, and its p-value against 0."""
    ratio, n = float(values.sum() / sizes.sum()), len(sizes)
    if n < 2:
        return ratio, np.nan, np.nan
    error = float(np.std(values - ratio * sizes, ddof=1) * np.sqrt(n) / sizes.sum())
    p = 2 * stats.t.sf(abs(ratio) / error, n - 1) if error else float(ratio == 0)
    return ratio, float(stats.t.ppf(0.975, n - 1) * error), float(p)
