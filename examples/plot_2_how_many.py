"""
How many patterns are there?
============================

The simulated data hold three patterns, and the model gets six atoms. The cross-orthogonality
penalty keeps the spare ones from splitting a pattern, and a test on held-out sequences says which
atoms recur.
"""

from skprim import ConvolutiveNMF
from skprim.datasets import make_planted_sequences
from skprim.decomposition import atom_significance
from skprim.plot import AtomsDisplay

X, _, _ = make_planted_sequences(12, n_features=20, noise=0.2, random_state=0)
train, held_out = X[:8], X[8:]

model = ConvolutiveNMF(n_components=6, n_lags=12, orthogonality=0.005, random_state=0).fit(train)
test = atom_significance(model.components_, held_out, random_state=0)
print(test.significant.sum(), "atoms are significant")
display = AtomsDisplay.from_estimator(model, atom_names=[f"p = {p:.3g}" for p in test.pvalues])
