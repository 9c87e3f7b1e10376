"""Bringing a file to the current format. Imported only then, since Alembic is slow to load."""

import threading
from contextlib import closing
from itertools import count
from pathlib import Path

from alembic import command
from alembic.config import Config

from . import schema
from .connection import Database, driver, format_of, open_sqlite, reading_engine, snapshot
from .records import StoreError

SCRIPTS = "elfkb_migrations:."

_one_at_a_time = threading.Lock()  # Alembic keeps its context in globals.


def upgrade(database: Database) -> None:
    """Migrate in one transaction, after a backup.

    Foreign keys are still off: with them on, rebuilding a table deletes its child rows.
    """
    path = database.path
    with _one_at_a_time, database.transaction() as connection:
        revision = format_of(connection, path)  # Another writer may have come first.
        if revision == schema.FORMATS[-1]:
            return
        if revision is not None:
            _back_up(path, revision)
        config = Config(
            attributes={"connection": connection, "version_table": schema.VERSION_TABLE}
        )
        config.set_main_option("script_location", SCRIPTS)
        command.upgrade(config, schema.FORMATS[-1])
        if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise StoreError(f"Upgrading {path} would break its references, so it is unchanged.")


def _back_up(path: Path, revision: str) -> None:
    names = (Path(f"{path}.format-{revision}.backup{number or ''}") for number in count())
    backup = next(name for name in names if not name.exists())
    try:
        with (
            snapshot(reading_engine(path), path) as source,
            closing(open_sqlite(backup, "mode=rwc", 0)) as copy,
        ):
            driver(source).backup(copy)
    except BaseException:
        backup.unlink(missing_ok=True)
        raise
