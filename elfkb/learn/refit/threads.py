"""Sharing independent items among threads, so that results never depend on how many."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

_WORTH_A_THREAD = 150_000
"""Roughly the nanoseconds of work that repay waking a thread."""


class Threads:
    def __init__(self, count: int) -> None:
        self.count = count

    def split(self, items: int, cost: float, work: Callable[[slice], object]) -> None:
        """Run `work` over slices of `items`, each of which takes about `cost` nanoseconds."""
        worthwhile = min(items, int(items * cost / _WORTH_A_THREAD))
        if min(self.count, worthwhile) < 2:
            work(slice(0, items))
            return
        # More parts than threads, because items differ in cost.
        parts = min(worthwhile, 4 * self.count)
        edges = [items * part // parts for part in range(parts + 1)]
        queue = iter([slice(*span) for span in pairwise(edges)])

        def drain() -> None:
            for part in queue:
                work(part)

        pool = _pool(os.getpid(), self.count - 1)
        others = [pool.submit(drain) for _ in range(min(self.count, parts) - 1)]
        drain()
        for other in others:
            if not other.cancel():
                other.result()


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """Keyed by process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(workers, "elfkb")
