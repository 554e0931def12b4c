"""Progress of a fit, for scikit-learn's callbacks and for a terminal."""

from __future__ import annotations

import sys
import time
from typing import Any

from skprim._solvers.fitting import Fit

_QUIET_SECONDS = 2.0


class Progress:
    """Runs the iterations of a fit, and reports each."""

    def __init__(self, estimator: Any, X: Any, y: Any) -> None:
        self._estimator, self._task = estimator, {"estimator": estimator, "X": X, "y": y}
        self._context = estimator._init_callback_context(max_subtasks=None)
        self._context.call_on_fit_task_begin(**self._task)
        self._is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._is_shown = self._is_terminal if estimator.verbose is None else bool(estimator.verbose)
        self._next_report = time.monotonic() + (_QUIET_SECONDS if estimator.verbose is None else 0)
        self._has_open_line = False

    def step(self, fit: Fit, is_last: bool) -> bool:
        """Run one iteration, and return whether a callback asks to stop."""
        context = self._context.subcontext(task_name="iteration")
        context.call_on_fit_task_begin(**self._task)
        fit.iterate(is_last)
        if self._is_shown and time.monotonic() >= self._next_report:
            name, error = type(self._estimator).__name__, fit.error()
            end = "\r" if self._is_terminal else "\n"
            print(f"{name}: iteration {fit.n_iter}, error {error:<12.6g}", end=end, file=sys.stderr)
            self._next_report, self._has_open_line = time.monotonic() + 0.5, self._is_terminal
        return context.call_on_fit_task_end(
            **self._task, reconstruction_attributes=lambda: self._estimator._results(fit)
        )

    def finish(self) -> None:
        if self._has_open_line:
            print(file=sys.stderr)
        self._context.call_on_fit_task_end(**self._task, reconstruction_attributes={})
