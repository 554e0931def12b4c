"""Remembering an estimator's fits and transforms, by content."""

from __future__ import annotations

import os
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

from joblib import Memory
from sklearn.utils.validation import check_memory

from skprim import __version__

_LIMITS = {"bytes_limit": 2**30, "items_limit": 256}
_WITHOUT_EFFECT = ("memory", "n_jobs", "verbose", "callback")


class SearchCache:
    """A `memory` that the clones of an estimator share, in every process of this machine.

    It does nothing until the estimator is cloned, as a search does. It then keeps the latest
    results in a private temporary folder, which goes with the last clone, or with Python.
    """

    _folder = ""

    def __sklearn_clone__(self) -> Self:
        if not self._is_open():
            self._folder = tempfile.mkdtemp(prefix="skprim-")
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        return self

    def _is_open(self) -> bool:
        # A pickled copy may outlive the folder, and another user could then take its name.
        try:
            return os.lstat(self._folder).st_uid == (os.getuid() if os.name == "posix" else 0)
        except OSError:
            return False

    def cache(self, function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        """As `joblib.Memory.cache`, once the folder is open."""
        memory = Memory(self._folder, verbose=0)
        memory.reduce_size(**_LIMITS)
        return memory.cache(function, **options)

    def __repr__(self) -> str:
        return "SearchCache()"


def _is_idle(memory: Any) -> bool:
    return memory is None or (isinstance(memory, SearchCache) and not memory._is_open())


def _computed(key: Any, compute: Callable[[], Any]) -> Any:
    return compute()


def remembered(memory: Any, model: Any, data: Any, compute: Callable[[], Any]) -> Any:
    """Return ``compute()``, or what it gave before for an equal `model` and equal `data`."""
    if _is_idle(memory):
        return compute()
    # Pickling changes a model's hash, and a cache may have pickled this one.
    key = __version__, pickle.loads(pickle.dumps(model)), data
    return check_memory(memory).cache(_computed, ignore=["compute"])(key, compute)


def settings(estimator: Any) -> tuple[type, dict[str, Any]]:
    """Return an estimator's class, and the parameters that its results depend on."""
    params = estimator.get_params(deep=False)
    return type(estimator), {name: params[name] for name in params if name not in _WITHOUT_EFFECT}


def remembered_fit(estimator: Any, fit: Callable[..., Any], *data: Any) -> Any:
    """Do ``fit(estimator, *data)``, through its `memory` if the same call gives the same fit."""
    is_seeded = isinstance(estimator.random_state, Integral)
    if _is_idle(estimator.memory) or not is_seeded or estimator.warm_start or estimator.callback:
        return fit(estimator, *data)
    params = estimator.get_params(deep=False)

    def learned() -> dict[str, Any]:
        fitted = vars(fit(type(estimator)(**params), *data))
        return {name: value for name, value in fitted.items() if name not in params}

    state = remembered(estimator.memory, settings(estimator), data, learned)
    vars(estimator).pop("feature_names_in_", None)
    vars(estimator).update(state)
    return estimator
