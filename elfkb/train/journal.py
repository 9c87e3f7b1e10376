"""A learner's history on its way to the knowledge base, if there is one.

Frames wait in memory and are written with the next checkpoint, in one transaction. So
what is stored is always a run that can be resumed.
"""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..learn.learner import Learner
from ..model.errors import InputError
from ..model.events import Frame, Snapshot
from ..model.model import Model
from ..store.records import Busy, Clock, Entry, RunState, as_optimistic
from .feed import Feed
from .outcome import Outcome, TrainingError
from .plugins import cause
from .stopwatch import Stopwatch

if TYPE_CHECKING:
    from ..store.writer import RunWriter

SHORTEST_INTERVAL, LONGEST_INTERVAL = 1.0, 8.0
"""Seconds between checkpoints."""
WORK_PER_SAVE = 35
"""Within those bounds, training goes on for this many times as long as saving took."""
CURVE_SPACING = 1.3
DIVERGED = 1e150  # A weight whose square is close to overflowing.


class Journal:
    def __init__(self, learner: Learner, feed: Feed | None, name: str = "") -> None:
        self.learner, self.feed, self._name = learner, feed, name
        self.writer: RunWriter | None = None
        self.notices: list[str] = []
        self.optimistic = False
        """Whether the model that the run began with may have seen its held-out lessons."""
        self.rounds = self.created = self.deleted = 0
        self.error: float | None = None
        self.saved_steps = 0
        self.next_save = float("inf")
        """When the next checkpoint is due, by `time.monotonic`."""
        self._entries: list[Entry] = []
        self._curve_marks = [1, 1]  # The step and the round that next call for curves.
        self.stopwatch = Stopwatch()

    @property
    def name(self) -> str:
        return self.writer.name if self.writer else self._name

    def attach(self, writer: "RunWriter") -> None:
        self.writer = writer
        self.next_save = time.monotonic() + SHORTEST_INTERVAL

    def collect(self) -> None:
        """Take in the learner's new frames."""
        for frame in self.learner.drain():
            self._count(frame)
            if self.writer:
                self._entries.append(Entry(frame, self._curves(frame), {}))

    def study(self) -> None:
        self.learner.study()
        self.rounds += not self.learner.stopping()  # Or else it may have been given up.

    def _count(self, frame: Frame) -> None:
        check_weights(frame.model)
        self.created += len(frame.births)
        self.deleted += len(frame.deaths)
        self.rounds, self.error = frame.round, frame.error

    def _curves(self, frame: Frame) -> dict[str, float]:
        """The task's curves may be costly, so they are taken at ever wider intervals."""
        next_step, next_round = self._curve_marks
        due = frame.round >= next_round if self._rereads else frame.step >= next_step
        if not (due and self.feed):
            return {}
        self._curve_marks = [int(clock * CURVE_SPACING) + 1 for clock in (frame.step, frame.round)]
        return _figures(self.feed.task.curves(frame.model))

    @property
    def _rereads(self) -> bool:
        return bool(self.feed and self.feed.dataset and not self.learner.wanted)

    def snapshot(self) -> Snapshot:
        counts = self.rounds, self.created, self.deleted, self.error, list(self._curve_marks)
        return {
            "learner": self.learner.snapshot(),
            "feed": self.feed.snapshot() if self.feed else None,
            "counts": counts,
            "seconds": self.stopwatch.seconds,
        }

    def restore(self, snapshot: Snapshot) -> None:
        try:
            self.learner.restore(snapshot["learner"])
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                "This version of elfkb cannot use the run's checkpoint. Resume with the version "
                "that wrote it, or fork the run."
            ) from error
        if self.feed:
            self.feed.restore(snapshot["feed"], self.learner.model)
        self.rounds, self.created, self.deleted, self.error, self._curve_marks = snapshot["counts"]
        self.saved_steps = self.learner.steps
        self.stopwatch.set(snapshot["seconds"])

    def checkpoint(self, **how: Any) -> None:
        """Write the waiting frames and all that the future depends on."""
        if self.writer is None:
            return
        start, model = time.monotonic(), self.learner.model
        check_weights(model)
        if "bit_errors" not in how:
            how["bit_errors"] = model, self.learner.bit_errors()
        self.writer.save(self._entries, self._clock(), snapshot=self.snapshot(), **how)
        self._entries, self.saved_steps = [], self.learner.steps
        end = time.monotonic()
        interval = WORK_PER_SAVE * (end - start)
        self.next_save = end + min(max(interval, SHORTEST_INTERVAL), LONGEST_INTERVAL)

    def try_checkpoint(self) -> None:
        """Checkpoint, unless another writer would keep training waiting."""
        try:
            self.checkpoint(patience=0.3)
        except Busy:
            self.next_save = time.monotonic() + SHORTEST_INTERVAL

    def tidy(self) -> Iterator[None]:
        """Let the learner finish, score it, and fit held-out lessons too.

        This follows the last checkpoint, so a resumed run sees none of it. It may be cut
        short at any yield.
        """
        yield from self.learner.finish()
        self._settle("stop")
        if self.feed is None:
            return
        yield
        task, frame = self.feed.task, self._entries[-1].frame
        curves = _figures(task.curves(frame.model)) if self.writer else {}
        scores = _figures(task.evaluate(frame.model))
        scores = as_optimistic(scores) if self.optimistic else scores
        self._entries[-1] = Entry(frame, curves, scores)
        if (dataset := self.feed.dataset) and dataset.held_out and self.learner.steps:
            yield from self.learner.last_fit(dataset.held_out)

    def conclude(self, state: RunState) -> Outcome:
        """Store the provisional frames that end in the present model."""
        self._settle("stop" if state == "finished" else "pause")
        last = self._entries[-1].frame
        if self.writer:
            errors = last.model, self.learner.bit_errors()
            self.writer.save(self._entries, self._clock(), bit_errors=errors, state=state)
        scores = {name: value for entry in self._entries for name, value in entry.scores.items()}
        return Outcome(state=state, frame=last, metrics=scores, **self.tally())

    def _settle(self, note: str) -> None:
        """Make sure that the last waiting frame holds the present model."""
        frames, model = self.learner.drain(), self.learner.model
        waiting = [entry.frame for entry in self._entries[-1:]] + frames
        if not (waiting and _same(waiting[-1].model, model)):
            frames.append(self.learner.frame(note))
        for frame in frames:
            self._count(frame)
            self._entries.append(Entry(replace(frame, note=frame.note or note), {}, {}))

    def failure(self, error: BaseException) -> TrainingError:
        """Mark the stored run as failed, and return what to raise."""
        assert self.writer
        self.writer.abandon("failed", cause(error))
        return TrainingError(
            f"The run {self.name!r} failed. {cause(error)} It stays at its last checkpoint, "
            f"step {self.saved_steps:,}: resume it once that is mended, or fork it."
        )

    def tally(self) -> dict[str, Any]:
        counts = {"created": self.created, "deleted": self.deleted}
        return self._clock()._asdict() | counts | {"name": self.name, "notices": (*self.notices,)}

    def _clock(self) -> Clock:
        return Clock(int(self.learner.steps), int(self.rounds), self.stopwatch.seconds)

    def close(self) -> None:
        if self.writer:
            self.writer.close()


def check_weights(model: Model) -> None:
    if not np.abs(model.weights).max() < DIVERGED:
        raise TrainingError(
            "The weights diverged. Scale the targets down or, if they come from the model's own "
            "predictions, discount them or lower the step size."
        )


def _same(model: Model, other: Model) -> bool:
    return np.array_equal(model.ids, other.ids) and np.array_equal(model.weights, other.weights)


def _figures(figures: Mapping[str, float]) -> dict[str, float]:
    try:
        return {str(name): float(value) for name, value in figures.items()}
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            f"A task's scores and curves must be a dict of numbers, not {figures!r:.80}."
        ) from None
