"""
Movement primitives of speech
=============================

Sparse factorisation of simulated articulograph recordings, drawn as the paths of seven sensors.
"""

from skprim import ConvolutiveNMFSC
from skprim.datasets import make_articulatory_corpus
from skprim.features import TrajectoryPreprocessor
from skprim.plot import ReconstructionErrorDisplay, SensorPathsDisplay

corpus = make_articulatory_corpus(15, random_state=0)
X = TrajectoryPreprocessor(corpus.rate).fit_transform(corpus.segments())
model = ConvolutiveNMFSC(n_components=8, n_lags=10, sparseness=0.65, n_init=1, random_state=0).fit(
    X
)

display = SensorPathsDisplay.from_estimator(model, corpus.channels, recordings=corpus.trajectories)

# %%
# The error shows which sensors and phones eight primitives describe least well.
display = ReconstructionErrorDisplay.from_estimator(
    model, X, corpus.y, feature_names=corpus.channels
)
