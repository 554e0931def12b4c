"""Models that are trained once, stored, and applied to new recordings."""

from skprim.recipes.models._base import Model, Row
from skprim.recipes.models._kinds import load_model, train_model

__all__ = ["Model", "Row", "load_model", "train_model"]
