"""A task's lessons, drawn in batches that don't depend on where the run stops."""

from collections import deque
from dataclasses import fields, replace

import numpy as np

from ..learn.learner import Learner
from ..learn.lessons import Batch, Dataset, Preferences, Targets, receive
from ..model.errors import InputError
from ..model.events import Snapshot
from ..model.model import Model
from .task import Task

MAX_EMPTY_DRAWS = 10_000

_KINDS = {"Targets": Targets, "Preferences": Preferences}


class Feed:
    def __init__(self, task: Task, batch: int, rng: np.random.Generator, model: Model) -> None:
        self.task = task
        self.dataset = _checked(task.dataset(), model)
        self.ended = False
        """Set once the task has answered with an empty list."""
        self._batch = batch
        self._rng = rng
        self._pending: deque[Batch] = deque()
        self._empty_draws = 0
        self._before_draw = rng.bit_generator.state

    def teach(self, learner: Learner, most: int) -> None:
        """Hand over up to `most` lessons, drawing more if none are left."""
        if not self._pending:
            self._draw(learner.model)
        if self._pending:
            head = self._pending.popleft()
            if len(head) > most:
                self._pending.appendleft(head.take(slice(most, None)))
                head = head.take(slice(most))
            learner.learn(head)

    def _draw(self, model: Model) -> None:
        if self.dataset:
            self._before_draw = self._rng.bit_generator.state
            self._pending.append(self.dataset.draw(self._rng, self._batch))
            return
        batches = receive(self.task.lessons(model, self._rng, self._batch), model)
        self.ended = not batches
        self._pending.extend(filter(len, batches))
        self._empty_draws = 0 if self._pending else self._empty_draws + 1
        if self._empty_draws > MAX_EMPTY_DRAWS:
            raise InputError(
                f"The task gave no lesson in {MAX_EMPTY_DRAWS:,} calls. To end a run, return []."
            )

    def snapshot(self) -> Snapshot:
        snapshot = {"task": self.task.snapshot(), "ended": self.ended}
        if self.dataset and self._pending:  # Its rows stay out of the file, and are drawn again.
            return snapshot | {"rng": self._before_draw, "left": len(self._pending[0])}
        pending = [
            (type(batch).__name__, {f.name: getattr(batch, f.name) for f in fields(batch)})
            for batch in self._pending
        ]
        return snapshot | {"rng": self._rng.bit_generator.state, "pending": pending}

    def restore(self, snapshot: Snapshot, model: Model) -> None:
        self.task.restore(snapshot["task"])
        self._rng.bit_generator.state = snapshot["rng"]
        if "left" in snapshot:
            self._draw(model)
            self._pending[0] = self._pending[0].take(slice(-snapshot["left"], None))
        else:
            stored = [_KINDS[kind](**values) for kind, values in snapshot["pending"]]
            self._pending.extend(receive(stored, model))
        self.ended = snapshot["ended"]


def _checked(dataset: Dataset | None, model: Model) -> Dataset | None:
    if dataset is None:
        return None
    if not isinstance(dataset, Dataset):
        raise InputError(f"dataset() must return an elfkb.Dataset, not {type(dataset).__name__}.")
    [lessons] = receive([dataset.lessons], model)
    if not len(lessons):
        raise InputError("The task's dataset has no lessons.")
    if dataset.clusters is not None and np.shape(dataset.clusters) != (len(lessons),):
        raise InputError(f"The dataset needs a cluster for each of its {len(lessons):,} lessons.")
    held_out = None if dataset.held_out is None else receive([dataset.held_out], model)[0]
    return replace(dataset, lessons=lessons, held_out=held_out)
