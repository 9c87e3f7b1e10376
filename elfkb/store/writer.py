"""Writing one run. Each method is one transaction, so readers see only whole frames."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, insert, select, update

from ..model.errors import ElfError, InputError
from ..model.events import Snapshot
from ..model.model import Model
from . import checkpoint, schema
from .connection import PATIENCE, Database, explained, probe
from .housekeeping import idle_run, name_taken, numbered_name, run_names
from .liveness import Lease, clear
from .reader import Store, frame_records
from .records import (
    Ancestor,
    Clock,
    Entry,
    FrameRecord,
    Location,
    RunRecord,
    RunState,
    Setup,
    StoreError,
    check_name,
)
from .rows import Changes, wording
from .schema import features, runs


def existing(location: Location, name: str | None) -> tuple[Store, RunRecord] | None:
    """The run of this name in a file that is about to be written, if there is one."""
    has_tables = probe(Path(location), create=True) is not None
    if name is not None:
        check_name(name)
        if has_tables:
            store = Store(location)
            with store.reading() as connection:
                return (store, store.run(name)) if name in run_names(connection) else None
    return None


def check_room(location: Location, name: str | None) -> None:
    """Refuse what `create` would refuse, before time goes into preparing a task."""
    if found := existing(location, name):
        raise name_taken(found[1].name)


def refuse_live(location: Location, run: RunRecord) -> None:
    """Refuse what `claim` would refuse, likewise."""
    probe(Path(location), create=False)
    with Store(location).reading() as connection:
        idle_run(connection, Path(location), run.name)


class RunWriter:
    """The one trainer of a run. Call `create` or `claim` first, and `close` last."""

    id: int
    name: str

    def __init__(self, location: Location, create: bool) -> None:
        with ExitStack() as held:
            self._database = held.enter_context(closing(Database(location, create)))
            with explained(self._database.path):
                self._lease = Lease(self._database.path)
            held.callback(self._lease.release)
            self._held = held.pop_all()
        self._last: FrameRecord | None = None
        self._rewind_to: int | None = None

    def create(
        self,
        name: str | None,
        stem: str,
        setup: Setup,
        first: Entry,
        snapshot: Snapshot,
        ancestors: Sequence[Ancestor] = (),
    ) -> None:
        """Add a run, whole enough to resume. Without a `name`, it is `stem` and a number."""
        self._words = wording(first.frame.model.vocabulary)
        changes = Changes(None, self._words)
        changes.add_vocabulary(first.frame.model.vocabulary)
        for ancestor in ancestors:
            changes.add_feature(*ancestor)
        changes.add_entry(first)
        with self._database.transaction() as connection:
            if name and name in run_names(connection):
                raise name_taken(name)
            self.name = name or numbered_name(connection, stem, 1)
            row = asdict(setup) | Clock(0, 0, 0.0)._asdict() | self._running()
            row |= {"uid": uuid.uuid4().hex, "name": self.name, "started": row["updated"]}
            self.id = connection.execute(insert(runs), row).lastrowid
            changes.write(connection, self.id)
            checkpoint.write(connection, self.id, 0, snapshot)
        self._last = changes.last

    def read_checkpoint(self, run: RunRecord) -> Snapshot:
        store = Store(self._database.path)
        with store.reading() as connection:
            self._words = wording(store.vocabulary(run))
            self._rewind_to, snapshot = checkpoint.read(connection, run.id)
            [self._last] = frame_records(connection, run.id, self._rewind_to, self._rewind_to)
        return snapshot

    def claim(self, run: RunRecord, **changes: Any) -> None:
        """Take over the run whose checkpoint was read, changing some of its columns."""
        with self._database.transaction() as connection:
            row = idle_run(connection, self._database.path, run.name)
            if (row.id, row.seconds) != (run.id, run.seconds):
                raise InputError(f"Another process has just changed {run.name!r}. Try again.")
            self.id, self.name = row.id, row.name
            connection.execute(update(runs).where(runs.c.id == self.id), changes | self._running())
        clear(self._database.path, row.trainer)

    def save(
        self,
        entries: Sequence[Entry],
        clock: Clock,
        *,
        snapshot: Snapshot | None = None,
        bit_errors: tuple[Model, NDArray[np.floating]] | None = None,
        state: RunState = "running",
        patience: float = PATIENCE,
    ) -> None:
        """Append frames. Without a `snapshot` they are provisional: resuming drops them."""
        changes = Changes(self._last, self._words)  # Gathered first, so other writers wait less.
        for entry in entries:
            changes.add_entry(entry)
        if bit_errors is not None:
            changes.add_bit_errors(*bit_errors)
        assert changes.last
        with self._owning(patience, state=state, **clock._asdict()) as connection:
            if self._rewind_to is not None:
                self._rewind(connection, self._rewind_to)
            changes.write(connection, self.id)
            if snapshot is not None:
                checkpoint.write(connection, self.id, changes.last.number, snapshot)
        self._last, self._rewind_to = changes.last, None

    def abandon(self, state: RunState, message: str = "") -> None:
        """Leave the run as last saved. If even this can't be written, it shows as interrupted."""
        text = message.encode(errors="replace").decode()
        with suppress(ElfError), self._owning(1.0, state=state, message=text):
            pass

    def close(self) -> None:
        self._held.close()

    def _running(self) -> dict[str, Any]:
        return {"state": "running", "message": "", "trainer": self._lease.token, "updated": _now()}

    @contextmanager
    def _owning(self, patience: float, **values: Any) -> Iterator[Connection]:
        """A transaction that goes ahead only if the run is still this trainer's."""
        ours = update(runs).where(runs.c.id == self.id, runs.c.trainer == self._lease.token)
        if not self._database.path.exists():
            raise StoreError(f"{self._database.path} was moved or deleted during training.")
        with self._database.transaction(patience) as connection:
            if not connection.execute(ours, values | {"updated": _now()}).rowcount:
                raise StoreError("Another process has deleted the run or taken it over.")
            self.name = connection.scalars(select(runs.c.name).where(runs.c.id == self.id)).one()
            yield connection

    def _rewind(self, connection: Connection, frame: int) -> None:
        """Drop what the last stop added. Until there is news to save, it stays to be seen."""
        for column in (
            schema.frames.c.number,
            schema.frame_weights.c.frame,
            schema.metrics.c.frame,
            schema.last_bit_errors.c.frame,
            features.c.born,
        ):
            table: Any = column.table
            connection.execute(delete(table).where(table.c.run_id == self.id, column > frame))
        revive = update(features).where(features.c.run_id == self.id, features.c.died > frame)
        connection.execute(revive, {"died": None, "reason": None})


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
