"""Opening a knowledge base, with SQLite's defaults put right and its errors put into words."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from ..model.errors import ElfError, InputError
from . import schema
from .records import Busy, Location, StoreError

PATIENCE = 600.0
"""Seconds that a writer waits for its turn."""
_POLL = 0.1  # SQLite waits without seeing Ctrl-C, so it is given only this long at a time.
_READER_PATIENCE = 60.0


class Unusable(InputError):
    """The file is not a knowledge base that this version can open."""


class Damaged(Unusable):
    """The file was a database, and part of it is lost."""


class Empty(InputError):
    """The file has no runs, and perhaps no tables yet."""

    def __str__(self) -> str:
        return f"{self.args[0]} has no runs yet. Train one first."


@lru_cache(16)  # An engine holds no connection, but it does keep its compiled statements.
def reading_engine(path: Path) -> Engine:
    def connect() -> sqlite3.Connection:
        if not path.is_file():
            what = "is not a file" if path.exists() else "does not exist"
            raise Unusable(f"The knowledge base {path} {what}. Train a run, or name another file.")
        connection = open_sqlite(path, _reading_mode(path), _READER_PATIENCE)
        connection.execute("PRAGMA temp_store = MEMORY")
        return connection

    return _engine(connect)


@lru_cache(16)
def _writing_engine(path: Path) -> Engine:
    return _engine(lambda: open_sqlite(path, "mode=rwc", _POLL))


def _reading_mode(path: Path) -> str:
    """The way to open the file that changes nothing, and leaves nothing beside it."""
    real = path.resolve()
    with suppress(FileNotFoundError):
        if Path(f"{real}-wal").stat().st_size:
            return "mode=ro"  # A read-write connection would fold the log in on closing.
    if writable(real):
        return "mode=rw"  # A read-only connection would leave its -wal and -shm files.
    return "immutable=1"


def writable(path: Path) -> bool:
    return os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def open_sqlite(path: Path, mode: str, timeout: float) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?{mode}",
        timeout=timeout,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )


def _engine(connect: Callable[[], sqlite3.Connection]) -> Engine:
    return create_engine(
        "sqlite://", creator=connect, poolclass=NullPool, json_deserializer=read_json
    )


def read_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        raise Damaged(f"The knowledge base is damaged: {text!r:.60} is not JSON.") from None


def driver(connection: Connection) -> sqlite3.Connection:
    raw = connection.connection.driver_connection
    assert raw is not None
    return raw


@contextmanager
def snapshot(engine: Engine, path: Path) -> Iterator[Connection]:
    """A connection that sees the file as it is now, whatever is written meanwhile."""
    with explained(path), engine.connect() as connection:
        connection.exec_driver_sql("BEGIN")
        yield connection


def format_of(connection: Connection, path: Path) -> str | None:
    """The file's revision, or None if it is still empty."""
    ask = connection.exec_driver_sql
    tables = set(ask("SELECT name FROM sqlite_master").scalars())
    if (size := path.stat().st_size) % ask("PRAGMA page_size").scalar_one():
        raise _damaged(path) if size > 1 else _not_a_database(path)
    if not tables:
        return None
    if schema.VERSION_TABLE not in tables:
        raise Unusable(f"{path} is another program's database. Name another file.")
    revision = ask(f"SELECT version_num FROM {schema.VERSION_TABLE}").scalar()
    if revision not in schema.FORMATS:
        raise Unusable(f"{path} has the newer format {revision!r}. Upgrade elfkb to open it.")
    return revision


def is_knowledge_base(location: Location) -> bool:
    """Whether the file is a knowledge base of any format, or may be a damaged one."""
    path = Path(location)
    try:
        with snapshot(reading_engine(path), path) as connection:
            names = connection.exec_driver_sql("SELECT name FROM sqlite_master").scalars().all()
    except ElfError as error:
        return isinstance(error, Damaged | Busy)
    return schema.VERSION_TABLE in names


class Database:
    """A connection for writing, to a file brought up to the current format."""

    def __init__(self, location: Location, create: bool = False) -> None:
        self.path = path = Path(location).absolute()
        revision = probe(path, create)
        with explained(path):
            self.connection = _writing_engine(path).connect()
        try:
            self._configure(revision)
        except BaseException:
            self.connection.close()
            raise

    def _configure(self, revision: str | None) -> None:
        if revision is None:
            self.patiently("PRAGMA auto_vacuum = INCREMENTAL")
        for setting in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = FAST"):
            self.patiently(f"PRAGMA {setting}")
        if revision != schema.FORMATS[-1]:
            from .migrate import upgrade

            upgrade(self)
        self.patiently("PRAGMA foreign_keys = ON")

    def patiently(self, statement: str, patience: float = PATIENCE) -> None:
        """Run a statement that other connections may hold up."""
        deadline = time.monotonic() + patience
        while True:
            try:
                with explained(self.path):
                    self.connection.exec_driver_sql(statement).close()
                return
            except Busy:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.002)

    @contextmanager
    def transaction(self, patience: float = PATIENCE) -> Iterator[Connection]:
        """All or nothing, with no other writer in between."""
        with explained(self.path):
            try:
                self.patiently("BEGIN IMMEDIATE", patience)
                yield self.connection
                self.connection.commit()
            except BaseException:
                self.connection.rollback()
                raise

    def shrink(self) -> None:
        """Give free pages back to the disk, unless another writer is at work."""
        with suppress(Busy), explained(self.path):
            # `execute` would stop after the first page.
            driver(self.connection).executescript("PRAGMA incremental_vacuum")

    def close(self) -> None:
        # If a reader is the last to leave, the log stays; the file alone should be whole.
        with suppress(ElfError):
            self.patiently("PRAGMA wal_checkpoint(PASSIVE)", 0)
        self.connection.close()


def probe(path: Path, create: bool) -> str | None:
    """The format of a file that is about to be written, found without touching it."""
    if create and not path.parent.is_dir():
        raise Unusable(f"The folder {path.parent} does not exist. Make it, or name another file.")
    revision = None
    if path.exists() or not create:
        with snapshot(reading_engine(path), path) as connection:
            revision = format_of(connection, path)
    if revision is None and not create:
        raise Empty(path)
    if not writable(path.resolve()):
        raise Unusable(f"{path} or its folder is read-only. Work on a copy in another folder.")
    return revision


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what SQLite says of the file into errors that name a cause and a remedy."""
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        match getattr(cause, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                raise _not_a_database(path) from None
            case sqlite3.SQLITE_CORRUPT:
                raise _damaged(path) from None
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_PROTOCOL:
                raise Busy(f"Another program keeps {path} locked. Close it.") from None
            case sqlite3.SQLITE_FULL:
                raise StoreError(f"The disk that holds {path} is full. Free some space.") from None
            case sqlite3.SQLITE_IOERR:
                raise StoreError(
                    f"The disk refused access to {path} ({cause}). It may be full, over a "
                    "quota or a size limit, or disconnected."
                ) from None
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
                raise Unusable(
                    f"Cannot open {path}. Check its permissions, or copy it with any -wal file "
                    "beside it to a folder that you can write to."
                ) from None
        raise StoreError(f"Cannot use {path}: {cause}. Run check on it.") from error


def _not_a_database(path: Path) -> Unusable:
    return Unusable(f"{path} is not a database. Name a knowledge base, or a new file.")


def _damaged(path: Path) -> Damaged:
    return Damaged(f"{path} is truncated or damaged. Copy it again, or restore a backup.")
