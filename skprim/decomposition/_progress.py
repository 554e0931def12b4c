"""Progress of a fit, for a callback and for a terminal."""

from __future__ import annotations

import copy
import sys
import time
from typing import Any

from skprim._solvers.fitting import Fit

_QUIET_SECONDS = 2.0


class Progress:
    """Runs the iterations of a fit, and reports each."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator
        self._is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._is_shown = self._is_terminal if estimator.verbose is None else bool(estimator.verbose)
        self._next_report = time.monotonic() + (_QUIET_SECONDS if estimator.verbose is None else 0)
        self._has_open_line = False

    def step(self, fit: Fit, is_last: bool) -> bool:
        """Run one iteration, and return whether the callback asks to stop."""
        fit.iterate(is_last)
        if self._is_shown and time.monotonic() >= self._next_report:
            name, error = type(self._estimator).__name__, fit.error()
            end = "\r" if self._is_terminal else "\n"
            print(f"{name}: iteration {fit.n_iter}, error {error:<12.6g}", end=end, file=sys.stderr)
            self._next_report, self._has_open_line = time.monotonic() + 0.5, self._is_terminal
        if self._estimator.callback is None:
            return False
        model = copy.copy(self._estimator)
        model._adopt(fit)
        return bool(self._estimator.callback(model))

    def finish(self) -> None:
        if self._has_open_line:
            print(file=sys.stderr)
