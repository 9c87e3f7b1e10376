"""Settling a new run's options, and making the run."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..learn.learner import Learner
from ..learn.lessons import Dataset
from ..learn.options import Options, option
from ..model.errors import InputError, unknown
from ..model.events import Frame
from ..model.model import Model
from ..model.threads import Threads
from ..model.vocabulary import Vocabulary
from ..store.records import Entry, Location, Setup, is_optimistic
from .feed import Feed
from .journal import Journal
from .options import build, flag, given, names, values_of
from .origin import Origin
from .plugins import METHODS, load_method
from .sources import versions
from .task import Task

DEFAULT_STEPS = 1_000_000
DEFAULT_BATCH = 1_000
COVERAGE_ROWS = 5_000

_NEVER_DONE: dict[str, dict[str, Any]] = {"paper": {"stop_early": False}, "refit": {"patience": 0}}


class Limits(Options):
    """The options that every run has."""

    seed: int = option(0, low=0, high=2**63 - 1)
    steps: int | None = option(None, low=0, high=2**62)
    time: float | None = option(None, low=0)
    batch: int | None = option(None, low=1, high=10_000_000)
    threads: int | None = option(None, low=1, high=1024)


def checked_limits(**values: Any) -> Limits:
    return build(Limits, given(values))


def divide(
    options: Mapping[str, Any], task: type[Task] | None, method: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that are the task's, and those that are the method's."""
    tasks, methods = names(task) if task else [], names(load_method(method).options_type)
    options = given(options)
    for name in options.keys() - {*tasks, *methods}:
        if other := _method_with(name):
            raise InputError(f"{flag(name)} needs --method {other}.")
        raise unknown("option", flag(name), map(flag, tasks + methods))
    return (
        {name: value for name, value in options.items() if name in tasks},
        {name: value for name, value in options.items() if name not in tasks},
    )


def _method_with(name: str) -> str | None:
    return next((m for m in METHODS if name in names(load_method(m).options_type)), None)


def vocabulary_for(method: str, vocabulary: Vocabulary) -> Vocabulary:
    if not isinstance(vocabulary, Vocabulary):
        raise InputError(f"A vocabulary must be an elfkb.Vocabulary, not {vocabulary!r:.60}.")
    if load_method(method).complements and not vocabulary.complements:
        return replace(vocabulary, complements=True)
    return vocabulary


def new_learner(
    method: str, options: Options, origin: Origin, limits: Limits, dataset: Dataset | None
) -> Learner:
    return load_method(method)(
        origin.model(),
        options,
        next_id=origin.next_id,
        seed=limits.seed,
        threads=limits.threads or _cores(),
        dataset=dataset,
    )


def prepare(task: Task, method: str, seed: int, threads: int | None) -> None:
    task.threads = Threads(threads or _cores())
    task.prepare(method, seed)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass
class Plan:
    """A run that is about to begin. `task` is prepared, or None for the embedded interface."""

    task: Task | None
    method: str
    method_options: dict[str, Any]
    limits: Limits
    origin: Origin
    provenance: dict[str, Any] = field(default_factory=dict)
    """The fields of `Setup` that say where the run came from."""

    def __post_init__(self) -> None:
        self._chosen = sorted({*self.method_options, *given(values_of(self.limits))})
        if self.task:
            self._take_defaults(self.task)
        else:  # The calling program decides when to stop, so the method must not.
            self.method_options = _NEVER_DONE[self.method] | self.method_options

    def _take_defaults(self, task: Task) -> None:
        defaults = dict(task.defaults())
        limits = {key: defaults.pop(key) for key in ("steps", "time", "batch") if key in defaults}
        own = values_of(self.limits)
        if own["steps"] is not None or own["time"] is not None:
            limits |= {"steps": None, "time": None}
        elif not limits.keys() & {"steps", "time"} and task.dataset() is None:
            limits["steps"] = DEFAULT_STEPS
        self.limits = build(Limits, {"batch": DEFAULT_BATCH} | limits | given(own))
        known = names(load_method(self.method).options_type)
        # A task may list defaults for both methods together.
        meant = {k: v for k, v in defaults.items() if k in known or not _method_with(k)}
        self.method_options = meant | self.method_options

    def begin(self, kb: Location | None, name: str | None) -> Journal:
        """Build the learner and, given a knowledge base, store frame 0 and a checkpoint."""
        options = build(load_method(self.method).options_type, self.method_options)
        feed = None
        if self.task:
            rng = np.random.default_rng([self.limits.seed, self.origin.step])
            feed = Feed(self.task, self.limits.batch or DEFAULT_BATCH, rng, self.origin.model())
        dataset = feed.dataset if feed else None
        learner = new_learner(self.method, options, self.origin, self.limits, dataset)
        learner.recorded = kb is not None
        journal = Journal(learner, feed, name or self._stem())
        journal.created = learner.model.size
        journal.notices = [
            *map(str, self.task.notices() if self.task else ()),
            *self.origin.notices,
        ]
        journal.optimistic = is_optimistic(journal.notices)
        if dataset and not learner.wanted:  # The method keeps the rows, and draws none.
            self.limits.steps = None
            if "steps" in self._chosen:
                journal.notices.append(f"{self.method} reads every row, so --steps has no effect.")
        if kb is not None:
            self._store(kb, name, journal, options, dataset)
        journal.stopwatch.set(0.0)
        return journal

    def first_frame(self, learner: Learner, dataset: Dataset | None) -> Frame:
        frame = learner.frame("start")
        coverage = frame.coverage.copy()
        if dataset and frame.model.size:
            coverage = _coverage(frame.model, dataset)
        for position, id in enumerate(frame.model.ids.tolist()):
            coverage[position] = self.origin.coverage.get(id, coverage[position])
        coverage[0] = 1.0
        return replace(frame, births=tuple(self.origin.births), coverage=coverage)

    def _store(
        self,
        kb: Location,
        name: str | None,
        journal: Journal,
        options: Options,
        dataset: Dataset | None,
    ) -> None:
        from ..store.writer import RunWriter

        setup = Setup(
            method=self.method,
            seed=self.limits.seed,
            output=self.origin.output,
            task_options=values_of(self.task) if self.task else {},
            method_options=values_of(options),
            chosen=self._chosen,
            batch=self.limits.batch or 1,
            step_limit=self.limits.steps,
            time_limit=self.limits.time,
            notices=journal.notices,
            versions=versions(self.provenance["task"]),
            **self.provenance,
        )
        first = Entry(self.first_frame(journal.learner, dataset), {}, {})
        journal.stopwatch.set(0.0)
        snapshot = journal.snapshot()
        with ExitStack() as on_failure:
            writer = on_failure.enter_context(closing(RunWriter(kb, create=True)))
            writer.create(name, self._stem(), setup, first, snapshot, self.origin.ancestors)
            on_failure.pop_all()
        journal.attach(writer)

    def _stem(self) -> str:
        label = self.provenance.get("task") or type(self.task).__name__
        return re.sub(r"[^\w-]", "", label.rpartition(":")[2]).lower() or "run"


def _coverage(model: Model, dataset: Dataset) -> np.ndarray:
    states = dataset.lessons.states
    return model.covers(states[:: len(states) // COVERAGE_ROWS + 1]).mean(axis=0)
