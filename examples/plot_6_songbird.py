"""
Sequences in a songbird's brain
===============================

Calcium traces of 75 neurons in a singing bird (Mackevicius et al., 2019), from the folder
``SKPRIM_DATA``. Without that variable, the traces are simulated. Sorted by latency, each sequence
is a diagonal.
"""

import os

from skprim import ConvolutiveCoder, datasets, decomposition, io, plot

if data := os.environ.get("SKPRIM_DATA"):
    X = io.read_signal(f"{data}/songbird/MackeviciusData.mat", variable="NEURAL", time_axis=1).data
else:
    X = datasets.make_planted_sequences(1, 666, 75, n_lags=20, noise=0.5, random_state=0)[0][0]
patterns = decomposition.count_patterns(X, n_lags=20, random_state=0)
model = ConvolutiveCoder(patterns.atoms)
display = plot.FactorizationDisplay.from_estimator(model, X, frame_rate=30, sort=True)
