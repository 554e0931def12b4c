"""The base class of every estimator."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from skprim import __version__
from skprim._utils.checks import Rules


class Estimator(BaseEstimator):
    """Checks its parameters against one table, and knows which version pickled it.

    A subclass lists its own parameters in `_rules`, and inherits the rules of its bases.
    """

    _rules: ClassVar[Rules] = {}

    def _check_params(self) -> None:
        rules: dict[str, Any] = {}
        for cls in reversed(type(self).__mro__):
            rules |= vars(cls).get("_rules", {})
        for name, rule in rules.items():
            rule.check(getattr(self, name), name)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True  # `check_batch` makes it dense where that is needed
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_skprim_version": __version__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_skprim_version", "0.1.0")  # the one release that left no mark
        if version != __version__:
            warnings.warn(
                f"This {type(self).__name__} was pickled by skprim {version}, and this is skprim "
                f"{__version__}. It may fail or give wrong results. Fit it again, or install "
                f"skprim {version}.",
                stacklevel=2,
            )
        super().__setstate__(state)
