"""Least squares with a fixed Hoyer sparseness per atom and sequence."""

from skprim._solvers.hoyer.dense import HoyerFit, LabelRows, encode

__all__ = ["HoyerFit", "LabelRows", "encode"]
