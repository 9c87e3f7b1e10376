"""Learning for the embedded interface, which has no loop of its own to save from."""

import signal
import threading
import time
from collections.abc import Callable
from types import FrameType

from ..learn.lessons import Batch, Lessons, receive
from ..model.errors import InputError
from ..model.model import Model
from .journal import Journal
from .outcome import TrainingError
from .plugins import cause


class Pupil:
    """Feeds a learner, and checkpoints from a timer so that an idle caller loses nothing."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None
        self._closed = False
        self._unreported: Exception | None = None

    @property
    def model(self) -> Model:
        with self._lock:
            return self.journal.learner.model

    @property
    def steps(self) -> int:
        return self.journal.learner.steps

    def learn(self, lessons: Lessons) -> None:
        with self._lock:
            self._check_open()
            batches = receive(lessons, self.journal.learner.model)
            self._guarded(lambda: self._feed(batches))
            if self.journal.writer and self._timer is None:
                self._set_timer()

    def checkpoint(self) -> None:
        with self._lock:
            self._check_open()
            self.journal.checkpoint()

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._guarded(self._conclude)
                self._release()

    def _feed(self, batches: list[Batch]) -> None:
        journal, learner = self.journal, self.journal.learner
        for batch in batches:
            while (count := len(batch)) and not learner.done:
                self._study()
                wanted = learner.wanted
                learner.learn(batch if count <= wanted else batch.take(slice(wanted)))
                journal.collect()
                if count <= wanted:
                    break
                batch = batch.take(slice(wanted, None))
        self._study()

    def _study(self) -> None:
        while not (self.journal.learner.wanted or self.journal.learner.done):
            self.journal.study()
            self.journal.collect()

    def _conclude(self) -> None:
        self.journal.checkpoint(bit_errors=None)
        for _ in self.journal.tidy():
            pass
        self.journal.conclude("finished")

    def _guarded(self, work: Callable[[], None]) -> None:
        """Do work that must not be left half done. Ctrl-C waits for it; a failure ends the run."""
        with _Deferred():
            try:
                work()
            except BaseException as error:
                failure = None
                if self.journal.writer and isinstance(error, Exception):
                    failure = self.journal.failure(error)
                self._release()
                if failure:
                    raise failure from error
                raise

    def _check_open(self) -> None:
        if self._closed:
            raise InputError(f"The run {self.journal.name!r} is closed. Call embed to reopen it.")
        if error := self._unreported:
            self._unreported = None
            raise TrainingError(
                f"The run {self.journal.name!r} could not be saved. {cause(error)} What it has "
                "learned is still in memory, but this call was not carried out."
            ) from error

    def _set_timer(self) -> None:
        self._timer = threading.Timer(self.journal.next_save - time.monotonic(), self._on_timer)
        self._timer.daemon = True
        self._timer.start()

    def _on_timer(self) -> None:
        with self._lock:
            self._timer = None
            if self._closed:
                return
            try:
                self.journal.try_checkpoint()
            except Exception as error:
                self._unreported = error
                return
            if self.journal.saved_steps != self.steps:
                self._set_timer()

    def _release(self) -> None:
        self._closed = True
        if self._timer:
            self._timer.cancel()
        self.journal.close()


class _Deferred:
    """Holds a Ctrl-C back until the block ends. A second one is not held."""

    def __enter__(self) -> None:
        self._heard = False
        self._handler = None
        if threading.current_thread() is threading.main_thread():
            self._handler = signal.getsignal(signal.SIGINT)
            if callable(self._handler):
                signal.signal(signal.SIGINT, self._hear)

    def _hear(self, number: int, frame: FrameType | None) -> None:
        if self._heard:
            raise KeyboardInterrupt
        self._heard = True

    def __exit__(self, *_: object) -> None:
        if callable(self._handler):
            signal.signal(signal.SIGINT, self._handler)
            if self._heard:
                self._handler(signal.SIGINT, None)
