"""How many threads to use, work on them, and keeping BLAS from adding its own."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from math import ceil
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from xysieve.core.cgroups import cpu_quota

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None or -1 is every available core, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, ceil(min(cores or 1, _quota())) + 1 + (n_jobs or -1))


_quota = cache(cpu_quota)


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Like `map`, on other threads. Only a few are under way, which bounds the memory in use."""
    pool = ThreadPoolExecutor(threads, "xysieve")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, which must be loaded by now)

    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    """BLAS has one setting per process, so the last caller to leave is the one to restore it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.limiter: Any = None


_limit = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.reset)


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Run BLAS on the calling thread only. Safe to nest, and to enter from several threads."""
    with _limit.lock:
        if _limit.callers == 0:
            _limit.limiter = _blas().limit(limits=1)
            _hand_back_control()
        _limit.callers += 1
    try:
        yield
    finally:
        with _limit.lock:
            _limit.callers -= 1
            if _limit.callers == 0:
                _limit.limiter.restore_original_limits()
                _hand_back_control()


def _hand_back_control() -> None:
    """threadpoolctl 3.8 heeds only the first thread to set a limit, until that leaves a `with`."""
    with _blas().limit():
        pass
