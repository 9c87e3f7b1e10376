"""A new run from a frame of another."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from ..store.reader import Store
from ..store.records import Location, RunRecord
from ..store.writer import check_room
from .inheritance import inherit
from .loop import Loop
from .options import given, names
from .origin import Origin
from .outcome import OnProgress, Outcome, ShouldStop
from .plan import Plan, checked_limits, divide, vocabulary_for
from .plugins import TaskSource, blaming, label, load_method, task_class, trust
from .sources import EMBEDDED, check_files, fingerprints, source_of, stored_task
from .task import Task

_FLATTERED = (
    "The forked frame may have learned from rows that this run holds out, so its held-out "
    "score can flatter it. Score it on a separate file with evaluate."
)


def fork(
    kb: Location,
    run: str | None = None,
    frame: int | None = None,
    *,
    name: str,
    method: str | None = None,
    seed: int | None = None,
    add: Sequence[str] = (),
    drop: Sequence[int] = (),
    steps: int | None = None,
    time: float | None = None,
    batch: int | None = None,
    task: TaskSource | None = None,
    threads: int | None = None,
    progress: OnProgress | None = None,
    stop: ShouldStop | None = None,
    **options: Any,
) -> Outcome:
    """Start a run from the features and weights of a frame, by default the last.

    It keeps the other run's options but for those given, with the rules in `add` and without
    the ids in `drop`. It trains at once if given `steps` or `time`, and is left paused if not.
    """
    store = Store(kb)
    parent = store.run(run)
    number = store.frame(parent, parent.frames - 1 if frame is None else frame).number
    check_room(kb, name)
    method, trains = method or parent.method, steps is not None or time is not None
    own = {"seed": seed, "steps": steps, "time": time, "batch": batch, "threads": threads}
    limits = checked_limits(**_inherited_limits(parent, method, trains) | given(own))
    source = None if parent.task == EMBEDDED and not trains else source_of(parent, task)
    task_options, method_options = divide(options, task_class(source) if source else None, method)
    kept = set(parent.chosen) & set(names(load_method(method).options_type))
    method_options = {key: parent.method_options[key] for key in kept} | method_options
    provenance = {"task": EMBEDDED, "forked_from": parent.name, "forked_frame": number}
    plugin = None
    if source:
        plugin = stored_task(parent, source, task_options)
        files = fingerprints(plugin)
        check_files(parent, files, plugin, *task_options)
        trust(task)
        provenance |= {"task": label(source), "files": files}
    with blaming(type(plugin).__name__):
        origin = _blank(store, parent, plugin, method, limits.seed)
        inherit(origin, store, parent, number, drop)
        origin.supply([add] if isinstance(add, str) else add, "a rule added at the fork")
        if plugin and task_options:  # Other options may call for other rules.
            origin.supply(plugin.rules(), "the task", quietly=True)
        changed = limits.seed != parent.seed or bool(task_options)
        if plugin and _may_have_seen_held_out(plugin, parent, number, changed):
            origin.notices.append(_FLATTERED)
        plan = Plan(plugin, method, method_options, limits, origin, provenance)
        journal = plan.begin(kb, name)
    with closing(journal):
        if trains:
            return Loop(journal, plan.limits.steps, plan.limits.time, progress, stop).run()
        assert journal.writer
        journal.writer.abandon("paused")
        first = plan.first_frame(journal.learner, journal.feed.dataset if journal.feed else None)
        return Outcome(state="paused", frame=first, metrics={}, **journal.tally())


def _inherited_limits(parent: RunRecord, method: str, replaced: bool) -> dict[str, Any]:
    """Another method has other needs, so it takes the task's own limits."""
    limits: dict[str, Any] = {"seed": parent.seed}
    if "batch" in parent.chosen:
        limits["batch"] = parent.batch
    if method == parent.method and not replaced:
        limits |= {"steps": parent.step_limit, "time": parent.time_limit}
    return limits


def _blank(store: Store, parent: RunRecord, task: Task | None, method: str, seed: int) -> Origin:
    if task is None:
        return Origin(vocabulary_for(method, store.vocabulary(parent)), parent.output)
    task.prepare(method, seed)
    return Origin(vocabulary_for(method, task.vocabulary()), task.output())


def _may_have_seen_held_out(task: Task, parent: RunRecord, frame: int, changed: bool) -> bool:
    dataset = task.dataset()
    after_last_fit = parent.metrics_frame is not None and frame > parent.metrics_frame
    seen = after_last_fit or (changed and frame > 0) or _FLATTERED in parent.notices
    return bool(dataset and dataset.held_out and seen)
