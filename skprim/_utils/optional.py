"""Imports of the packages that only an extra installs."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or say which extra of skprim provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which cannot be imported ({error}). "
            f"Install skprim's '{extra}' extra: pip install 'skprim[{extra}]'."
        ) from error
