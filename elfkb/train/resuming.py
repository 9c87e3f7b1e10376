"""Going on with a stored run, exactly as if it had never stopped."""

from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from ..model.errors import InputError
from ..model.events import Frame
from ..model.model import Model
from ..store.reader import Store
from ..store.records import Location, RunRecord, RunState
from ..store.writer import RunWriter, refuse_live
from .feed import Feed
from .journal import Journal
from .loop import Loop
from .options import build, flag, given, names, values_of
from .origin import Origin
from .outcome import OnProgress, Outcome, ShouldStop
from .plan import Limits, checked_limits, new_learner, prepare, vocabulary_for
from .plugins import TaskSource, blaming, label, load_method, task_class, trust
from .sources import check_files, fingerprints, same_task, source_of, versions


def resume(
    kb: Location,
    run: str | None = None,
    *,
    steps: int | None = None,
    time: float | None = None,
    task: TaskSource | None = None,
    threads: int | None = None,
    progress: OnProgress | None = None,
    stop: ShouldStop | None = None,
    **paths: Any,
) -> Outcome:
    """Go on to the run's own limits, or to a new total of `steps`, or for `time` more.

    `task` names the plug-in again, and `paths` a file that has moved, as in `data=...`.
    """
    store = Store(kb)
    record = store.run(run)
    asked = checked_limits(seed=record.seed, steps=steps, time=time, threads=threads)
    refuse_live(store.path, record)
    source = source_of(record, task)
    for name in given(paths).keys() - names(task_class(source)):
        raise InputError(f"A resumed run keeps its options. To set {flag(name)}, fork it.")
    plugin = same_task(record, source, paths)
    files = fingerprints(plugin)
    check_files(record, files, plugin)
    trust(task)
    changes: dict[str, Any] = {
        "task": label(source),
        "task_options": values_of(plugin),
        "files": files,
    }
    moved = files != record.files or changes["task"] != record.task
    if record.state == "finished" and steps is None and time is None and not moved:
        return _as_stored(store, record)
    step_limit, time_limit, out_of_time = _new_limits(record, asked)
    changes["step_limit"] = step_limit
    if out_of_time == "finished":
        changes["time_limit"] = time_limit
    with blaming(type(plugin).__name__):
        prepare(plugin, record.method, record.seed, threads)
        vocabulary = vocabulary_for(record.method, plugin.vocabulary())
        if (vocabulary, plugin.output()) != (store.vocabulary(record), record.output):
            raise InputError(
                f"The task's variables or output are no longer those of the run {record.name!r}. "
                "Fork the run to carry its rules over."
            )
        blank = Model.empty(vocabulary, record.output)
        feed = Feed(plugin, record.batch, np.random.default_rng(), blank)
        journal = reopen(store, record, feed, asked, changes)
    with closing(journal):
        if asked.time is not None:
            time_limit = journal.stopwatch.seconds + asked.time
        return Loop(journal, step_limit, time_limit, progress, stop, out_of_time).run()


def _new_limits(run: RunRecord, asked: Limits) -> tuple[int | None, float | None, RunState]:
    """The limits on steps and on time, and the state that the latter leaves the run in."""
    if asked.steps is not None and asked.steps < run.steps:
        raise InputError(
            f"The run {run.name!r} has taken {run.steps:,} steps already, and --steps is the new "
            "total. Give more, or fork an earlier frame."
        )
    if asked.time is None:
        if asked.steps is None:
            return run.step_limit, run.time_limit, "finished"
        return asked.steps, None, "finished"
    time_limit = run.seconds + asked.time
    if asked.steps is not None:
        return asked.steps, time_limit, "finished"
    if run.step_limit is not None and run.steps >= run.step_limit:
        return None, time_limit, "finished"
    # A short spell on the way to a run's own end doesn't move that end.
    early = run.state != "finished" and (run.time_limit is None or time_limit < run.time_limit)
    return run.step_limit, time_limit, "paused" if early else "finished"


def reopen(
    store: Store, run: RunRecord, feed: Feed | None, limits: Limits, changes: dict[str, Any]
) -> Journal:
    """Become the run's trainer, from its checkpoint."""
    options = build(load_method(run.method).options_type, run.method_options)
    origin = Origin(store.vocabulary(run), run.output)
    learner = new_learner(run.method, options, origin, limits, feed.dataset if feed else None)
    journal = Journal(learner, feed)
    journal.optimistic = run.optimistic
    with ExitStack() as on_failure:
        writer = on_failure.enter_context(closing(RunWriter(store.path, create=False)))
        journal.restore(writer.read_checkpoint(run))
        writer.claim(run, **changes)
        on_failure.pop_all()
    journal.attach(writer)
    now = versions(changes.get("task", run.task))
    if changed := [name for name, then in run.versions.items() if now.get(name, then) != then]:
        journal.notices.append(
            f"Changed since the run began: {', '.join(changed)}. From here on it may differ from "
            "a run that never stopped."
        )
    if learner.done and run.state == "finished":
        journal.notices.append(
            f"The method found nothing more to learn in {run.name!r}. Fork it with other options."
        )
    return journal


def _as_stored(store: Store, run: RunRecord) -> Outcome:
    moment = store.moment(run, run.frames - 1)
    last, coverage = moment.frame, np.array([feature.coverage for feature in moment.features])
    clocks = last.step, last.round, last.corrections
    frame = Frame(*clocks, moment.model, moment.warps, coverage, last.error, last.squared_error)
    kept = "name", "state", "steps", "rounds", "seconds", "created", "deleted", "metrics"
    return Outcome(
        frame=frame,
        notices=(f"The run {run.name!r} is finished. To go further, give --steps or --time.",),
        **{name: getattr(run, name) for name in kept},
    )
