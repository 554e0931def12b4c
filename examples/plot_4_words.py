"""
From activations to words
=========================

Each state of a simulated four-word language has a spectrum of its own. A pipeline builds an atom
for each state, learns which states the atoms stand for, and gives likelihoods to a grammar.
"""

import numpy as np
from sklearn.pipeline import make_pipeline

from skprim import NMDLabelLearner
from skprim.decomposition import ClassDictionary
from skprim.plot import LabelMatrixDisplay, LikelihoodDisplay
from skprim.recognition import Grammar

rng = np.random.default_rng(0)
grammar = Grammar(["go turn", "left right"], n_states=4)
spectra = rng.random((grammar.n_states, 20)) ** 4


def say(sentence):
    states = grammar.check_transcript(sentence, n_frames=8).repeat(rng.integers(3, 8, size=8))
    return spectra[states] + 0.5 * rng.random((len(states), 20)), states


X, y = zip(*map(say, ["go left", "go right", "turn left", "turn right"] * 10), strict=True)
pipeline = make_pipeline(ClassDictionary(n_lags=9, alpha=0.1), NMDLabelLearner(n_lags=9)).fit(X, y)

likelihoods = pipeline.transform(say("turn left")[0])
decoding = grammar.decode(np.log(likelihoods + 1e-3))
print(decoding.words)
display = LikelihoodDisplay(likelihoods, decoding).plot()

# %%
# An atom votes for its own state in the middle, and for the neighbouring states at its ends.
display = LabelMatrixDisplay.from_estimator(pipeline[-1], atoms=range(8))
