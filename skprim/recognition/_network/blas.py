"""A limit on BLAS's threads that several threads can hold at once."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # making one takes milliseconds
_lock, _limit = threading.Lock(), ExitStack()
_n_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Products this small gain nothing from threads, and lose much on a busy machine."""
    global _n_users
    with _lock:
        if not _n_users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _n_users += 1
    try:
        yield
    finally:
        with _lock:
            _n_users -= 1
            if not _n_users:
                _limit.close()
