"""Loops for activations of a fixed Hoyer sparseness."""
