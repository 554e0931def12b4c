"""The form of a benchmark case, and the ways to time one.

A module of ``speed/`` lists its cases in ``CASES``. A case takes a `Setting` and yields
`Row` objects. It must check that both sides give the same result before it yields a ratio.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Setting:
    """What the runner asks of a case. It has already limited BLAS and OpenMP to `threads`."""

    threads: int = 1
    quick: bool = False  # small inputs, only to see that the case works

    @property
    def data(self) -> Path:
        return Path(os.environ["SKPRIM_DATA"])


@dataclass
class Row:
    """One line of the results. Without a peer it is a plain timing."""

    path: str
    data: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""
    curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)  # (seconds, loss)


Case = Callable[[Setting], Iterable[Row]]


def timed(function: Callable[[], Any], budget: float = 0.5) -> tuple[float, Any]:
    """Return the shortest time of up to five runs, while `budget` seconds last, and the result.

    Run anything that compiles once beforehand.
    """
    times: list[float] = []
    while len(times) < 5 and sum(times) < budget:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def race(
    run: Callable[[int], Any], loss: Callable[[Any], float], target: float, most: int = 400
) -> tuple[float, list[tuple[float, float]]]:
    """Time whole runs of more and more iterations, until one's loss is at most `target`.

    Returns that run's time, and (seconds, loss) for each. Measuring the loss is not timed.
    """
    run(1)
    curve, n_iter = [], 1
    while n_iter <= most:
        seconds, result = timed(lambda n=n_iter: run(n), budget=1e-9)
        curve.append((seconds, loss(result)))
        if curve[-1][1] <= target:
            seconds = min(seconds, timed(lambda n=n_iter: run(n))[0])
            return seconds, [*curve[:-1], (seconds, curve[-1][1])]
        n_iter += 1 + n_iter // 5
    raise AssertionError(
        f"The loss is {curve[-1][1]:.6g} after {most} iterations, not {target:.6g}."
    )
