"""
How many patterns are there?
============================

The simulated data hold three patterns. The count comes from held-out data, with nothing to tune.
The variance explained levels off there too, and stays above that of shuffled data.
"""

from skprim import ConvolutiveNMF
from skprim.datasets import make_planted_sequences
from skprim.decomposition import count_patterns, variance_curve
from skprim.plot import VarianceCurveDisplay

X, _, _ = make_planted_sequences(4, n_features=20, noise=0.2, random_state=0)
print(count_patterns(X, n_lags=10, random_state=0).count, "patterns")

curve = variance_curve(ConvolutiveNMF(n_lags=10), X, range(1, 6), random_state=0)
display = VarianceCurveDisplay(curve).plot()
