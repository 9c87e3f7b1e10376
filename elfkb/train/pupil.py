"""Learning for the embedded interface, which has no loop of its own to save from."""

import threading
import time
from collections.abc import Callable

from ..learn.learner import Learner
from ..learn.lessons import Batch, Lessons, receive
from ..model.errors import InputError
from ..model.model import Model
from .journal import Journal
from .outcome import TrainingError
from .plugins import cause
from .signals import Uninterrupted
from .tray import Kind, Tray

TRAY_SIZE = 1024


class Pupil:
    """Feeds a learner, and checkpoints from a timer so that an idle caller loses nothing.

    Single lessons wait in a tray for as long as no caller could tell.
    """

    def __init__(self, journal: Journal) -> None:
        self.journal, self._learner = journal, journal.learner
        self._tray = Tray(len(self._learner.model.vocabulary.variables))
        self._in_rounds = type(self._learner).study is not Learner.study
        self._room = 0  # How many lessons the tray may hold.
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None
        self._closed = False
        self._unreported: Exception | None = None

    @property
    def model(self) -> Model:
        with self._lock:
            if self._tray.lessons and not self._in_rounds:
                self._guarded(self._feed)
            return self._learner.model

    @property
    def steps(self) -> int:
        with self._lock:
            return self._learner.steps + len(self._tray.lessons)

    def learn(self, lessons: Lessons) -> None:
        with self._lock:
            self._admit()
            batches = receive(lessons, self.model)
            self._guarded(lambda: self._feed(*batches))

    def learn_one(self, kind: Kind, codes: bytes, number: float) -> None:
        with self._lock:
            self._admit()
            tray = self._tray
            if tray.lessons and kind != tray.kind:
                self._guarded(self._feed)
            tray.kind = kind
            tray.lessons.append((codes, number))
            if len(tray.lessons) >= self._room:
                self._guarded(self._feed)

    def checkpoint(self) -> None:
        with self._lock:
            self._admit()
            self._guarded(self._feed)
            with Uninterrupted():
                self.journal.checkpoint()

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._guarded(self._conclude)

    def _feed(self, *batches: Batch) -> None:
        """Learn from the tray, then from `batches`."""
        learner = self._learner
        for batch in (self._tray.empty(), *batches) if self._tray.lessons else batches:
            start, count = 0, len(batch)
            while start < count and (wanted := self._study()):
                learner.learn(
                    batch if count <= wanted and not start else _cut(batch, start, wanted)
                )
                self.journal.collect()
                start += wanted
        self._room = min(self._study(), TRAY_SIZE)

    def _study(self) -> int:
        """Do the rounds that are due. Returns how many lessons may follow."""
        while not self._learner.done:
            if wanted := self._learner.wanted:
                return wanted
            self.journal.study()
            self.journal.collect()
        return 0

    def _conclude(self) -> None:
        self._feed()
        self.journal.checkpoint(bit_errors=None)
        for _ in self.journal.tidy():
            pass
        self.journal.conclude("finished")
        self._release()

    def _guarded(self, work: Callable[[], None]) -> None:
        """Do work that must not be left half done. Ctrl-C waits for it; a failure ends the run."""
        with Uninterrupted():
            try:
                work()
            except BaseException as error:
                failed = self.journal.writer and isinstance(error, Exception)
                failure = self.journal.failure(error) if failed else None
                self._release()
                if failure:
                    raise failure from error
                raise

    def _admit(self) -> None:
        """Refuse a lesson that could not be kept, and see that it is saved soon."""
        if error := self._unreported:
            self._unreported = None
            raise error
        if self._closed:
            raise InputError(f"The run {self.journal.name!r} is closed. Call embed to reopen it.")
        if self._timer is None and self.journal.writer:
            self._set_timer()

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
                self._guarded(self._feed)
                self.journal.try_checkpoint()
            except Exception as error:
                self._unreported = error if self._closed else self._unsaved(error)
            else:
                if self.journal.saved_steps != self.steps:
                    self._set_timer()

    def _unsaved(self, error: Exception) -> TrainingError:
        return TrainingError(
            f"The run {self.journal.name!r} could not be saved. {cause(error)} What it has "
            "learned is still in memory, but this call was not carried out."
        )

    def _release(self) -> None:
        self._closed, self._tray.lessons = True, []
        if self._timer:
            self._timer.cancel()
        self.journal.close()


def _cut(batch: Batch, start: int, count: int) -> Batch:
    return batch.take(slice(start, start + count))
