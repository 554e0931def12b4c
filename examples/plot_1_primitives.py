"""
Find recurring patterns
=======================

Three patterns are planted in simulated recordings, with noise and with some values missing.
The factorisation finds them, and the times at which they occur.
"""

from skprim import ConvolutiveNMF
from skprim.datasets import make_planted_sequences
from skprim.decomposition import match_atoms
from skprim.plot import AtomsDisplay, FactorizationDisplay

X, planted, _ = make_planted_sequences(n_features=16, noise=0.2, missing=0.05, random_state=0)
model = ConvolutiveNMF(n_components=3, n_lags=10, random_state=0).fit(X)
display = FactorizationDisplay.from_estimator(model, X, frame_rate=100)

# %%
# Order and shift are arbitrary, so compare atoms after matching them.
match = match_atoms(model, planted)
names = [f"Planted, cosine {cosine:.3f}" for cosine in match.cosines]
display = AtomsDisplay(planted[match.indices], atom_names=names, frame_rate=100).plot()
