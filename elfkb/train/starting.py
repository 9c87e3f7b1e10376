"""Starting a run."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from ..store.records import Location
from .loop import Loop
from .origin import Origin, Rules
from .outcome import OnProgress, Outcome, ShouldStop
from .plan import Plan, checked_limits, divide, prepare, vocabulary_for
from .plugins import DEFAULT_METHOD, TaskSource, blaming, label, task_class, trust
from .sources import fingerprints, make_task


def train(
    task: TaskSource,
    kb: Location | None = None,
    *,
    name: str | None = None,
    method: str | None = DEFAULT_METHOD,
    seed: int | None = 0,
    steps: int | None = None,
    time: float | None = None,
    batch: int | None = None,
    threads: int | None = None,
    start_with: Rules | None = None,
    sweep: str | None = None,
    setting: Mapping[str, Any] | None = None,
    progress: OnProgress | None = None,
    stop: ShouldStop | None = None,
    **options: Any,
) -> Outcome:
    """Learn a task, and keep the run in the knowledge base `kb` if one is given.

    `task` is a name, `FILE.py:Class`, a class or an instance. `options` are the task's and
    the method's. Either of `steps` and `time` replaces the task's own limits. `progress` is
    called about ten times a second, and the run pauses when `stop` returns true.
    """
    method = method or DEFAULT_METHOD
    limits = checked_limits(seed=seed, steps=steps, time=time, batch=batch, threads=threads)
    task_options, method_options = divide(options, task_class(task), method)
    plugin = make_task(task, task_options)
    provenance: dict[str, Any] = {}
    if kb is not None:
        from ..store.writer import check_room

        check_room(kb, name)
        trust(task)
        provenance = {"task": label(task), "files": fingerprints(plugin)}
        provenance |= {"sweep": sweep, "setting": None if setting is None else dict(setting)}
    with blaming(type(plugin).__name__):
        prepare(plugin, method, limits.seed, limits.threads)
        origin = Origin(vocabulary_for(method, plugin.vocabulary()), plugin.output())
        origin.supply(plugin.rules(), "the task", quietly=True)
        origin.start_with(start_with or ())
        plan = Plan(plugin, method, method_options, limits, origin, provenance)
        journal = plan.begin(kb, name)
    with closing(journal):
        return Loop(journal, plan.limits.steps, plan.limits.time, progress, stop).run()


fit = train
"""The name at the top level, where `elfkb.train` is this package."""
