"""
Separate a known source from an unknown one
===========================================

The atoms of one simulated source are given. The model learns an atom for the rest, and soft masks
split the mixture between the two.
"""

import matplotlib.pyplot as plt

from skprim import ConvolutiveNMF
from skprim.datasets import make_planted_sequences
from skprim.decomposition import separate

(known,), atoms, _ = make_planted_sequences(1, 600, 24, n_components=2, random_state=0)
(unknown,), _, _ = make_planted_sequences(1, 600, 24, n_components=1, random_state=1)
mixture = known + unknown

model = ConvolutiveNMF(n_components=3, n_lags=10, fixed_components=atoms, random_state=0)
activations = model.fit_transform(mixture)
parts = separate(mixture, activations, model.components_, ["known", "known", "unknown"])

panels = {"Mixture": mixture, "Known source": known, "Its estimate": parts["known"]}
figure, axes = plt.subplots(3, sharex=True, layout="constrained")
for ax, (title, frames) in zip(axes, panels.items(), strict=True):
    ax.imshow(frames[:300].T, origin="lower", aspect="auto", cmap="Greys", vmax=mixture.max())
    ax.set(title=title, ylabel="Channel")
label = axes[-1].set_xlabel("Frame")
