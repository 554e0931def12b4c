"""Serial numba loops that release the GIL."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit

# These flags let sums vectorise, and keep NaN and infinity meaningful.
_FASTMATH = {"reassoc", "contract", "nsz"}
_jit: Any = partial(
    njit, nogil=True, error_model="numpy", fastmath=_FASTMATH, no_cfunc_wrapper=True
)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, and cache it on disk where that is possible."""
    try:
        return _jit(function, cache=True)
    except RuntimeError:  # numba found no writable folder for its cache
        return _jit(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a helper that is always inlined into the kernels that call it."""
    return _jit(function, forceinline=True, no_cpython_wrapper=True)
