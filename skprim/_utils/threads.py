"""Threads for kernels that release the GIL."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from joblib import cpu_count
from joblib.parallel import get_active_backend

from skprim._utils.checks import N_JOBS


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`. None is `parallel_config`'s, else every core or a joblib worker's share."""
    backend, configured = get_active_backend()
    n_jobs = N_JOBS.check(n_jobs, "n_jobs") or configured
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    # joblib and Dask tell their worker processes their share through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal():
        available = min(int(share), cpu_count())
    else:
        available = 1 if backend.nesting_level else cpu_count()
    return max(1, available + 1 + int(n_jobs or -1))


class Threads:
    """A pool that lives for one `with` block, and starts no thread for a single task."""

    def __init__(self, n_jobs: int | None) -> None:
        self.count = thread_count(n_jobs)
        self._pool = ThreadPoolExecutor(max(1, self.count - 1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown()

    def map(self, function: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
        """Return `function` of each task, in order. The calling thread works too."""
        if self.count == 1 or len(tasks) < 2:
            return [function(task) for task in tasks]
        results: list[Any] = [None] * len(tasks)
        queue, stopped = iter(range(len(tasks))), threading.Event()

        def work() -> None:
            try:
                while not stopped.is_set() and (i := next(queue, None)) is not None:
                    results[i] = function(tasks[i])
            finally:
                stopped.set()  # so that an error or Ctrl-C does not wait for the remaining tasks

        workers = [self._pool.submit(work) for _ in range(min(self.count, len(tasks)) - 1)]
        work()
        for worker in workers:
            worker.result()
        return results
