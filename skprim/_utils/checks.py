"""Checks of parameters."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np


def check_count(value: Any, name: str, least: int = 1) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    return int(value)


def check_real(value: Any, name: str, least: float = 0, most: float = np.inf) -> float:
    """Return `value` if it is a finite number from `least` to `most`."""
    if (
        not isinstance(value, Real)
        or not np.isfinite(float(value))
        or not least <= float(value) <= most
    ):
        limits = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a finite number {limits}, got {value!r}.")
    return float(value)


def check_between(value: Any, name: str, above: float = 0, below: float = np.inf) -> float:
    """As `check_real`, without the limits themselves."""
    if check_real(value, name, above, below) in (above, below):
        raise ValueError(f"{name} must lie strictly between {above} and {below}, got {value!r}.")
    return float(value)


def check_beta(beta_loss: Any) -> float:
    """Return the beta of a loss given by name or by number."""
    names = {"frobenius": 2.0, "kullback-leibler": 1.0, "itakura-saito": 0.0}
    if isinstance(beta_loss, str) and beta_loss in names:
        return names[beta_loss]
    if isinstance(beta_loss, Real) and np.isfinite(float(beta_loss)):
        return float(beta_loss)
    raise ValueError(f"beta_loss must be one of {list(names)} or a number, got {beta_loss!r}.")
