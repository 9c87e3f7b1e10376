"""Renaming, deleting and merging runs."""

import json
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import JSON, Connection, Row, func, insert, select, update
from sqlalchemy import delete as delete_from

from ..model.errors import InputError, unknown
from .connection import Database, explained
from .liveness import clear, is_live
from .reader import Store
from .records import MAX_NAME_LENGTH, Location, RunRecord, check_name
from .schema import PARTS, frames, runs


class Merged(NamedTuple):
    """One run of a merged file. `new_name` is None if it was there already."""

    source: str
    name: str
    new_name: str | None


def rename(kb: Location, old: str, new: str) -> None:
    """Give a run another name. Its forks follow."""
    check_name(new)
    with closing(Database(kb)) as database, database.transaction() as connection:
        run = _named(connection, old)
        if new != old and new in run_names(connection):
            raise name_taken(new)
        connection.execute(update(runs).where(runs.c.id == run.id), {"name": new})
        connection.execute(update(runs).where(runs.c.forked_from == old), {"forked_from": new})


def delete(kb: Location, name: str) -> None:
    """Remove a run, and shrink the file. Its forks keep their own copy of their ancestry."""
    with closing(Database(kb)) as database:
        with database.transaction() as connection:
            run = idle_run(connection, database.path, name)
            connection.execute(delete_from(runs).where(runs.c.id == run.id))
            forks = update(runs).where(runs.c.forked_from == name)
            connection.execute(forks, {"forked_from": f"{name} (deleted)"})
        clear(database.path, run.trainer)
        database.shrink()


def relocate(kb: Location, paths: Mapping[str, str]) -> None:
    """Replace old paths by new in every run, as for one that trained on copies of its files."""
    columns = runs.c["task", "message", "task_options", "files", "notices"]
    with closing(Database(kb)) as database, database.transaction() as connection:
        for old, new in paths.items():
            for column in columns:
                in_json = isinstance(column.type, JSON)
                texts = (json.dumps(path)[1:-1] if in_json else path for path in (old, new))
                connection.execute(update(runs).values({column: func.replace(column, *texts)}))


def merge(
    kb: Location, sources: Location | Iterable[Location], run: str | None = None
) -> list[Merged]:
    """Copy the runs of other files, or the one named, in one transaction a file.

    A name that is taken gets a number. A run that is there already is skipped.
    """
    stores = list(map(Store, [sources] if isinstance(sources, str | PathLike) else sources))
    for store in stores:
        store.run(run) if run else store.runs()
        if Path(kb).exists() and store.path.samefile(kb):
            raise InputError(f"Cannot merge {store.path} into itself. Name another file.")
    merged: list[Merged] = []
    with closing(Database(kb, create=True)) as database:
        for store in stores:
            if store.runs():
                merged += _merge_file(database, store, run)
    return merged


def _merge_file(database: Database, store: Store, only: str | None) -> list[Merged]:
    merged = []
    names: dict[str | None, str] = {}
    with store.reading() as source, database.transaction() as target:
        for run in [store.run(only)] if only else store.runs():
            twin = _twin(target, run)
            taken = run.name in run_names(target)
            name = twin or (numbered_name(target, run.name, 2) if taken else run.name)
            names[run.name] = name
            if not twin:
                forked_from = names.get(run.forked_from, run.forked_from)
                _copy(store, source, target, run, name=name, forked_from=forked_from)
            merged.append(Merged(str(store.path), run.name, None if twin else name))
    return merged


def _twin(connection: Connection, run: RunRecord) -> str | None:
    """The name of the same run at the same point. A copy that has trained on is not one."""
    frame_count = select(func.count()).where(frames.c.run_id == runs.c.id).scalar_subquery()
    same = runs.c.uid == run.uid, runs.c.seconds == run.seconds, frame_count == run.frames
    return connection.scalar(select(runs.c.name).where(*same))


def _copy(
    store: Store, source: Connection, target: Connection, run: RunRecord, **changes: Any
) -> None:
    row = source.execute(select(runs).where(runs.c.id == run.id)).one()._asdict()
    state = "interrupted" if run.state == "running" else run.state
    row |= changes | {"id": None, "trainer": None, "state": state}
    run_id = target.execute(insert(runs), row).lastrowid
    for table in PARTS:
        rows = source.execute(select(table).where(table.c.run_id == run.id))
        while True:
            with explained(store.path):
                some = rows.fetchmany(64)
            if not some:
                break
            target.execute(insert(table), [each._asdict() | {"run_id": run_id} for each in some])


def idle_run(connection: Connection, path: Path, name: str) -> Row[Any]:
    """A run's row, unless it is being trained."""
    run = _named(connection, name)
    if run.state == "running" and is_live(path, run.trainer):
        raise InputError(
            f"The run {name!r} is being trained by process {run.trainer.partition('-')[0]}. "
            "Stop or close it there first, or fork it."
        )
    return run


def name_taken(name: str) -> InputError:
    return InputError(
        f"There is a run named {name!r} already. Choose another name, or resume or delete it."
    )


def numbered_name(connection: Connection, stem: str, first: int) -> str:
    taken = run_names(connection)
    names = (f"{stem[: MAX_NAME_LENGTH - 10]}-{number}" for number in count(first))
    return next(name for name in names if name not in taken)


def _named(connection: Connection, name: str) -> Row[Any]:
    if name not in (known := run_names(connection)):
        raise unknown("run", name, known)
    return connection.execute(select(runs).where(runs.c.name == name)).one()


def run_names(connection: Connection) -> set[str]:
    return set(connection.scalars(select(runs.c.name)))
