"""Ctrl-C and its kin, put off until a run can stop cleanly."""

import _signal  # type: ignore[import-not-found]
import _thread
import signal
import threading
import time
from types import FrameType
from typing import Any, Self

GRACE = 0.7
"""Seconds that the work under way may take after a signal, before it is given up."""

_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


class Interruption:
    """Inside this context a signal only sets `number`.

    After `GRACE`, KeyboardInterrupt is raised into work that is `expendable`, and by a
    second signal into any. Sooner repeats are ignored, since launchers pass Ctrl-C on.
    """

    def __init__(self, ctrl_c_only: bool) -> None:
        self._signals = [signal.SIGINT] if ctrl_c_only else _SIGNALS
        self.number = 0
        self.expendable = True
        self.forced = False
        self._previous: dict[int, Any] = {}
        self._deadline = 0.0
        self._timer: threading.Timer | None = None
        self._nudged = False

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in self._signals:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._previous[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        self.expendable = False
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _handle(self, number: int, _: FrameType | None) -> None:
        nudged, self._nudged = self._nudged, False
        if not self.number:
            self.number, self._deadline = number, time.monotonic() + GRACE
            self._timer = threading.Timer(GRACE, self._nudge)
            self._timer.start()
        elif self.expendable if nudged else time.monotonic() > self._deadline:
            self.forced = True
            raise KeyboardInterrupt

    def _nudge(self) -> None:
        self._nudged = True
        if hasattr(signal, "pthread_kill"):  # Only a real signal wakes a sleeping call.
            signal.pthread_kill(threading.main_thread().ident or 0, self.number)
        else:
            _thread.interrupt_main(signal.Signals(self.number))


class Uninterrupted:
    """Holds a Ctrl-C back until a short block ends. A second one is not held."""

    def __enter__(self) -> None:
        self._heard, self._handler = False, None
        if threading.current_thread() is threading.main_thread():
            # The wrappers in `signal` cost more than the lesson that this protects.
            self._handler = _signal.getsignal(signal.SIGINT)
            if callable(self._handler):
                _signal.signal(signal.SIGINT, self._hear)

    def _hear(self, number: int, frame: FrameType | None) -> None:
        if self._heard:
            raise KeyboardInterrupt
        self._heard = True

    def __exit__(self, *_: object) -> None:
        if callable(self._handler):
            _signal.signal(signal.SIGINT, self._handler)
            if self._heard:
                self._handler(signal.SIGINT, None)
