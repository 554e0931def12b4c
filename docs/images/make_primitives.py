"""Draw primitives.png, the picture in the README, from simulated data."""

from pathlib import Path

import matplotlib.pyplot as plt

from skprim import ConvolutiveNMF
from skprim.datasets import make_planted_sequences
from skprim.plot import FactorizationDisplay

X, _, _ = make_planted_sequences(16, 120, 20, noise=0.2, random_state=1)
model = ConvolutiveNMF(n_components=3, n_lags=10, random_state=0).fit(X)

figure = plt.figure(figsize=(8, 4.4), layout="constrained")
FactorizationDisplay.from_estimator(model, X, frame_rate=100, figure=figure)
figure.text(0.02, 0.27, "Three atoms\nfound in\nsimulated data", va="center")
figure.savefig(Path(__file__).with_name("primitives.png"), dpi=100)
