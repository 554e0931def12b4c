"""Rules for the values of parameters.

An estimator lists them in its `_rules` table. A function calls ``rule.check(value, name)``.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeVar

import numpy as np

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Rule:
    """The values that a parameter may take. ``a | b`` allows those of either rule."""

    wording: str
    allows: Callable[[Any], bool]

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            f"{self.wording}, or {other.wording}", lambda v: self.allows(v) or other.allows(v)
        )

    def check(self, value: _Value, name: str) -> _Value:
        """Return `value`, or say what `name` must be."""
        if not self.allows(value):
            raise ValueError(f"{name} must be {self.wording}, got {value!r}.")
        return value


Rules: TypeAlias = Mapping[str, Rule]


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def count(least: int = 1) -> Rule:
    return Rule(f"a whole number of at least {least}", lambda v: _is_whole(v) and v >= least)


def real(least: float = 0, most: float = math.inf) -> Rule:
    limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    return Rule(f"a finite number {limits}", lambda v: _is_finite(v) and least <= v <= most)


def between(above: float = 0, below: float = math.inf) -> Rule:
    """As `real`, without the limits themselves."""
    limits = f"above {above}" if below == math.inf else f"strictly between {above} and {below}"
    return Rule(f"a finite number {limits}", lambda v: _is_finite(v) and above < v < below)


def one_of(*options: str) -> Rule:
    wording = repr(options[0]) if len(options) == 1 else f"one of {list(options)}"
    return Rule(wording, lambda v: isinstance(v, str) and v in options)


def list_of(rule: Rule, least: int = 1) -> Rule:
    """A list, tuple, range or array of at least `least` values that `rule` allows."""
    return Rule(
        f"a list in which each is {rule.wording}",
        lambda v: (
            (isinstance(v, list | tuple | range) or (isinstance(v, np.ndarray) and v.ndim > 0))
            and len(v) >= least
            and all(map(rule.allows, v))
        ),
    )


def instance_of(kind: type) -> Rule:
    return Rule(f"a {kind.__name__}", lambda v: isinstance(v, kind))


_BETAS = {"frobenius": 2.0, "kullback-leibler": 1.0, "itakura-saito": 0.0}

NONE = Rule("None", lambda v: v is None)
FLAG = Rule("True or False", lambda v: isinstance(v, bool | np.bool_))
ANCHOR = one_of("center", "onset")
BETA_LOSS = one_of(*_BETAS) | Rule("a number", _is_finite)
N_JOBS = NONE | Rule("a non-zero integer", lambda v: _is_whole(v) and v != 0)
SEED = NONE | count(0) | instance_of(np.random.RandomState)
ESTIMATOR = Rule("an estimator", lambda v: hasattr(v, "fit") and not isinstance(v, type))


def check_beta(beta_loss: Any) -> float:
    """Return the beta of a loss given by name or by number."""
    return float(_BETAS.get(BETA_LOSS.check(beta_loss, "beta_loss"), beta_loss))
