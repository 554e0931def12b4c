"""
Gestures in millimetres
=======================

Four gestures of the jaw, tongue and lips, from a Carstens AG501 recording in the folder
``SKPRIM_DATA``. Without that variable, the recording is simulated. The penalty `alpha` keeps
the gestures smooth, and makes them occur at a few moments.
"""

import os

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skprim import ConvolutiveNMF, Framewise, datasets, features, io, plot

if data := os.environ.get("SKPRIM_DATA"):
    ema = io.read_signal(f"{data}/formats/ag501/0023.pos", channels="ch[4-9]_[xz]")
else:
    corpus = datasets.make_articulatory_corpus(1, random_state=0)
    ema = io.Signal(corpus.trajectories[0], corpus.rate, corpus.channels)
nmf = ConvolutiveNMF(4, n_lags=round(0.3 * ema.rate), alpha=5, random_state=0)
model = make_pipeline(Framewise(StandardScaler()), features.SignSplitter(), nmf).fit(ema.data)
plot.SensorPathsDisplay.from_estimator(model, ema.channels, recordings=ema.data, unit="mm")
axes = {"feature_names": ema.channels, "frame_rate": ema.rate, "unit": "mm"}
display = plot.FactorizationDisplay.from_estimator(model, ema.data, kind="trajectories", **axes)
