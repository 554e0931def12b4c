"""Serial numba loops that release the GIL."""

from collections.abc import Callable
from typing import Any

from numba import njit

# These flags let sums vectorise, and keep NaN and infinity meaningful.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, and cache it on disk where that is possible."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # numba found no writable folder for its cache
        return njit(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a helper that is always inlined into the kernels that call it."""
    return njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(
        function
    )
