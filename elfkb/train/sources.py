"""What a run was made from, its plug-in and its files, and finding those again."""

import hashlib
import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..model.errors import InputError
from ..store.records import EMBEDDED, ESTIMATOR, RunRecord
from .options import build, describe, flag, given, normalised, values_of
from .plugins import TaskSource, blaming, is_trusted, locate, task_class, task_names
from .task import Task


def make_task(source: TaskSource, options: Mapping[str, Any]) -> Task:
    if not isinstance(source, Task):
        kind = task_class(source)
        with blaming(kind.__name__):
            return build(kind, options)
    for name in options:
        raise InputError(f"Set {name} on the {type(source).__name__} itself, or pass its class.")
    return normalised(source)


def fingerprints(task: Task) -> dict[str, dict[str, Any]]:
    """Of the files that the task's options name."""
    paths = {s.name: getattr(task, s.name) for s in describe(type(task)) if s.type is Path}
    return {
        name: fingerprint(Path(path).absolute())
        for name, path in paths.items()
        if path is not None and Path(path).is_file()
    }


def fingerprint(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return {"path": str(path), "size": path.stat().st_size, "sha256": digest}


def versions(task: str) -> dict[str, str]:
    """What a run's results depend on, beyond its options."""
    located = locate(task)
    plugin = {"plug-in": fingerprint(located[0])["sha256"][:12]} if located else {}
    return _library_versions() | plugin


@cache
def _library_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("elfkb", "numpy", "numba", "scipy")}
    return libraries | {"python": platform.python_version()}


def source_of(run: RunRecord, task: TaskSource | None) -> TaskSource:
    """The run's plug-in. A path in a knowledge base is not leave to run that file."""
    if run.task == EMBEDDED:
        raise InputError(
            f"The run {run.name!r} has no task: its lessons came from a program. "
            "That program continues it by calling elfkb.embed again."
        )
    if task is not None:
        return task
    if run.task == ESTIMATOR:
        raise InputError(
            f"The run {run.name!r} was fitted by a scikit-learn estimator, whose rows were not "
            "stored. Fit or score it from Python."
        )
    if located := locate(run.task):
        if not located[0].is_file():
            raise InputError(
                f"The plug-in {located[0]} is gone. Name it again with --task FILE.py:{located[1]}."
            )
        if not is_trusted(located[0]):
            raise InputError(
                f"The run {run.name!r} names the plug-in {located[0]}, which you have not run "
                f"before. If you trust that file, add --task {run.task}."
            )
    elif run.task not in task_names():
        raise InputError(
            f"The task {run.task!r} of the run {run.name!r} is not installed. Install it, or name "
            "it with --task FILE.py:Class (in Python, task=Class)."
        )
    return run.task


def stored_task(run: RunRecord, source: TaskSource, changes: Mapping[str, Any]) -> Task:
    """A task with the run's options, but for `changes`. An instance keeps its own."""
    return make_task(
        source, changes if isinstance(source, Task) else run.task_options | {**changes}
    )


def check_files(run: RunRecord, files: Mapping[str, Any], task: Task, *exempt: str) -> None:
    """Refuse a task whose files, with these fingerprints, are not those that the run read."""
    for name, then in run.files.items():
        if name in exempt:
            continue
        if name not in files:
            raise InputError(
                f"The run {run.name!r} read {getattr(task, name, then['path'])}, which is missing. "
                f"If it has moved, name it again with {flag(name)} FILE."
            )
        if files[name]["sha256"] != then["sha256"]:
            raise InputError(
                f"{files[name]['path']} has changed since the run {run.name!r} read it. Name the "
                f"original with {flag(name)} FILE, or fork the run with {flag(name)} to use this."
            )


def same_task(run: RunRecord, source: TaskSource, paths: Mapping[str, Any]) -> Task:
    """The run's task as it was, though its files may have moved."""
    task = stored_task(run, source, given(paths))
    for name, value in values_of(task).items():
        if name not in run.files and run.task_options.get(name, value) != value:
            raise InputError(
                f"The run {run.name!r} has {flag(name)} {run.task_options[name]}. "
                "To change an option, fork it."
            )
    return task


def task_of(
    run: RunRecord, task: TaskSource | None = None, *, prepare: bool = True, **paths: Any
) -> Task:
    """A stored run's plug-in, with its options. Only to `prepare` it takes its files."""
    found = same_task(run, source_of(run, task), paths)
    if prepare:
        check_files(run, fingerprints(found), found)
        with blaming(type(found).__name__):
            found.prepare(run.method, run.seed)
    elif hasattr(found, "method"):  # A domain may read a state differently for each method.
        found.method = run.method
    return found
