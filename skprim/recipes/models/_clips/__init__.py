"""The model that gives a file one label."""

from skprim.recipes.models._clips.model import ClipModel

__all__ = ["ClipModel"]
