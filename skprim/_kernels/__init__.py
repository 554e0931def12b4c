"""Serial numba loops that release the GIL."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, and cache it on disk where that is possible."""
    # These flags let sums vectorise, and keep NaN and infinity meaningful.
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no writable folder for its cache
        return njit(**options)(function)
