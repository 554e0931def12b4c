"""The neural network that scores frames, for phones, words and masks."""
