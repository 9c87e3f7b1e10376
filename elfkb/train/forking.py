"""A new run from a frame of another."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from ..model.errors import InputError
from ..store.reader import Store
from ..store.records import TASKLESS, Location, RunRecord
from ..store.writer import check_room
from . import held_out
from .inheritance import inherit
from .loop import Loop
from .options import given, names, values_of
from .origin import Origin
from .outcome import OnProgress, Outcome, ShouldStop
from .plan import Limits, Plan, checked_limits, divide, prepare, vocabulary_for
from .plugins import TaskSource, blaming, label, load_method, task_class, trust
from .sources import check_files, fingerprints, source_of, stored_task
from .task import Task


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
    A fork that holds out the same rows starts by default before the last fit learned from them.
    """
    store = Store(kb)
    parent = store.run(run)
    if frame is not None:
        frame = store.frame(parent, frame + parent.frames * (frame < 0)).number
    check_room(kb, name)
    method, trains = method or parent.method, steps is not None or time is not None
    own = {"seed": seed, "steps": steps, "time": time, "batch": batch, "threads": threads}
    limits = checked_limits(**_inherited_limits(parent, method, trains) | given(own))
    source = None if parent.task in TASKLESS and not trains else source_of(parent, task)
    task_options, method_options = divide(options, task_class(source) if source else None, method)
    kept = set(parent.chosen) & set(names(load_method(method).options_type))
    method_options = {key: parent.method_options[key] for key in kept} | method_options
    provenance: dict[str, Any] = {"task": parent.task, "forked_from": parent.name}
    plugin = None
    if source:
        plugin = stored_task(parent, source, task_options)
        files = fingerprints(plugin)
        check_files(parent, files, plugin, *task_options)
        trust(task)
        provenance |= {"task": label(source), "files": files}
    with blaming(type(plugin).__name__):
        origin = _blank(store, parent, plugin, method, limits)
        unseen = parent.frames - 1
        if plugin:
            changed = limits.seed != parent.seed or values_of(plugin) != parent.task_options
            unseen = held_out.last_unseen_frame(store, parent, plugin, changed, files)
        frame = _starting_frame(store, parent, frame, unseen, drop, origin.notices)
        provenance["forked_frame"] = frame
        inherit(origin, store, parent, frame, drop)
        origin.supply([add] if isinstance(add, str) else add, "a rule added at the fork")
        if plugin and task_options:  # Other options may call for other rules.
            origin.supply(plugin.rules(), "the task", quietly=True)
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


def _blank(
    store: Store, parent: RunRecord, task: Task | None, method: str, limits: Limits
) -> Origin:
    if task is None:
        return Origin(vocabulary_for(method, store.vocabulary(parent)), parent.output)
    prepare(task, method, limits.seed, limits.threads)
    return Origin(vocabulary_for(method, task.vocabulary()), task.output())


def _starting_frame(
    store: Store,
    parent: RunRecord,
    asked: int | None,
    unseen: int,
    drop: Sequence[int],
    notices: list[str],
) -> int:
    """`unseen` is the last frame that knows nothing of the fork's held-out lessons."""
    frame = parent.frames - 1 if asked is None else asked
    if frame <= unseen:
        return frame
    if asked is not None or unseen != parent.metrics_frame:
        notices.append(held_out.warning(parent, frame, unseen))
        return frame
    start = f"{parent.name}@{unseen}"
    if late := [feature for feature in store.features(parent, drop) if feature.born > unseen]:
        raise InputError(
            f"Feature {late[0].id} was born in the last fit, and the fork starts before that. Pick "
            f"from rank --run {start}, or fork {parent.name}@{frame} and forgo held-out scores."
        )
    notices.append(f"Starting from {start}, before the last fit learned from the held-out rows.")
    return unseen
