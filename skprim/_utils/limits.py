"""The limit on memory that a setting or a file header may ask for."""

import os

_VARIABLE = "SKPRIM_MAX_GIB"
_DEFAULT_GIB = 8.0


def check_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse, before allocating, something that needs more memory than the limit."""
    limit = float(os.environ.get(_VARIABLE, _DEFAULT_GIB))
    if n_bytes > limit * 2**30:
        raise ValueError(
            f"{what} would need {n_bytes / 2**30:,.1f} GiB of memory, over the limit of "
            f"{limit:g} GiB. {remedy}, or raise the limit with the variable {_VARIABLE}."
        )
