"""The run loop."""

import math
import time
from dataclasses import dataclass

from ..store.records import RunState
from .journal import Journal
from .outcome import OnProgress, Outcome, Progress, ShouldStop, Stopped
from .signals import Interruption

REPORT_INTERVAL = 0.1


@dataclass
class Loop:
    """Trains until a limit, the method or the task ends the run, or someone stops it."""

    journal: Journal
    step_limit: int | None
    time_limit: float | None
    progress: OnProgress | None = None
    stop: ShouldStop | None = None
    out_of_time: RunState = "finished"
    """The state that the time limit leaves the run in."""

    def run(self) -> Outcome:
        journal = self.journal
        with Interruption(ctrl_c_only=not journal.writer) as interruption, journal.stopwatch:
            self._interruption, self._stopped = interruption, False
            journal.learner.stopping = self._stopping
            try:
                outcome = self._conclude(self._learn())
            except BaseException as error:
                interruption.expendable = False
                # Raised inside compiled code, KeyboardInterrupt can surface as anything.
                if isinstance(error, Exception) and not interruption.forced:
                    if journal.writer is None:
                        raise
                    raise journal.failure(error) from error
                if journal.writer:
                    journal.writer.abandon("paused" if interruption.number else "interrupted")
                if not interruption.number:
                    raise
        if interruption.number:
            raise Stopped(journal.name, interruption.number)
        return outcome

    def _learn(self) -> RunState:
        """Returns the state to leave the run in."""
        journal, learner, feed = self.journal, self.journal.learner, self.journal.feed
        assert feed
        step_limit = 2**63 if self.step_limit is None else self.step_limit
        time_limit = math.inf if self.time_limit is None else self.time_limit
        self._next_report = 0.0
        while not self._told_to_stop(now := time.monotonic()):
            wanted = learner.wanted
            # A round that is due is done even at the step limit, as a longer run would do it.
            if learner.done or (wanted and (feed.ended or learner.steps >= step_limit)):
                return "finished"
            if now - journal.stopwatch.zero >= time_limit:
                return self.out_of_time
            if now >= journal.next_save:
                self._interruption.expendable = False
                journal.try_checkpoint()
                self._interruption.expendable = True
                if self._stopping():
                    break
            if wanted:
                feed.teach(learner, min(wanted, step_limit - learner.steps))
            else:
                journal.study()
            journal.collect()
        return "paused"

    def _conclude(self, state: RunState) -> Outcome:
        interruption = self._interruption
        interruption.expendable = False
        self.journal.checkpoint(bit_errors=None)  # Those of the last frame follow.
        if not self._stopping():
            interruption.expendable = True
            for _ in self.journal.tidy():
                if self._told_to_stop(time.monotonic()):
                    break
            interruption.expendable = False
        return self.journal.conclude("paused" if self._stopped else state)

    def _told_to_stop(self, now: float) -> bool:
        # After a hang-up there may be no terminal to report to.
        if self.progress and now >= self._next_report and not self._interruption.number:
            self._next_report = now + REPORT_INTERVAL
            self.progress(self._report())
        return self._stopping()

    def _stopping(self) -> bool:
        if self._interruption.number or (self.stop and self.stop()):
            self._stopped = True
        return self._stopped

    def _report(self) -> Progress:
        return Progress(
            features=self.journal.learner.model.size,
            error=self.journal.error,
            step_limit=self.step_limit,
            time_limit=self.time_limit,
            **self.journal.tally(),
        )
