"""Sharing independent items among threads, so that results never depend on how many."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from threading import main_thread

_WORTH_A_THREAD = 150_000
_LONGEST_PART = 50_000_000
"""Both in nanoseconds of work, roughly. Between parts, a stop can be noticed."""


class Abandoned(Exception):
    """The run was asked to stop during work that had changed nothing yet."""


class Threads:
    def __init__(self, count: int) -> None:
        self.count = count
        self._stopping: Callable[[], bool] = bool

    @contextmanager
    def abandoning(self, stopping: Callable[[], bool]) -> Iterator[None]:
        """Within this, work raises `Abandoned` once `stopping` is true."""
        self._stopping = stopping
        try:
            yield
        finally:
            self._stopping = bool

    def split(self, items: int, cost: float, work: Callable[[slice], object]) -> None:
        """Run `work` over slices of `items`, each of which takes about `cost` nanoseconds."""
        # More parts than threads, because items differ in cost.
        shared = min(4 * self.count, items * cost / _WORTH_A_THREAD) if self.count > 1 else 1
        parts = min(items, int(max(shared, items * cost / _LONGEST_PART)))
        if parts < 2:
            work(slice(0, items))
            return
        edges = [items * part // parts for part in range(parts + 1)]
        queue = iter([slice(*span) for span in pairwise(edges)])
        # A pool takes no work once the interpreter has begun to exit.
        helpers = range(min(self.count, parts) - 1 if main_thread().is_alive() else 0)
        others = [_pool(os.getpid(), self.count).submit(list, map(work, queue)) for _ in helpers]
        try:
            for part in queue:
                if self._stopping():
                    list(queue)
                    raise Abandoned
                work(part)
        finally:
            for other in others:
                if not other.cancel():
                    other.result()


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """Keyed by process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(workers, "elfkb")
