"""A run's training time."""

import threading
import time
from typing import Any

from numba.core import event

_COMPILING = "numba:compiler_lock"


class Stopwatch(event.Listener):
    """Inside its context it stands still while Numba compiles, so that a time limit buys
    as much learning on the first run as on later ones."""

    def __init__(self) -> None:
        self.set(0.0)
        self._thread = self._depth = 0
        self._stopped_at = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.zero

    def set(self, seconds: float) -> None:
        self.zero = time.monotonic() - seconds

    def __enter__(self) -> None:
        self._thread = threading.get_ident()
        event.register(_COMPILING, self)

    def __exit__(self, *_: object) -> None:
        event.unregister(_COMPILING, self)

    def on_start(self, _: Any) -> None:
        if threading.get_ident() == self._thread:
            self._depth += 1
            if self._depth == 1:
                self._stopped_at = self.seconds

    def on_end(self, _: Any) -> None:
        if threading.get_ident() == self._thread:
            self._depth -= 1
            if self._depth == 0:
                self.set(self._stopped_at)
