"""Telling a live trainer from a dead one.

A trainer holds an operating-system lock on an empty file beside the knowledge base. The
lock lasts through any sleep and ends with the process, so no clock is involved. It is
taken through SQLite, whose locks work on every platform and between threads too.
"""

import os
import re
import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

from .connection import open_sqlite


class Lease:
    """The proof that this process is training. `token` is stored with the run."""

    def __init__(self, path: Path) -> None:
        self.token = f"{os.getpid()}-{secrets.token_hex(4)}"
        self._file = _lock_file(path, self.token)
        self._lock = open_sqlite(self._file, "mode=rwc", 0)
        self._lock.execute("PRAGMA journal_mode = OFF")
        self._lock.execute("BEGIN EXCLUSIVE")

    def release(self) -> None:
        self._lock.close()
        self._file.unlink(missing_ok=True)


def is_live(path: Path, token: str | None) -> bool:
    if not _is_token(token):
        return False
    try:
        with closing(open_sqlite(_lock_file(path, token), "mode=ro", 0)) as lock:
            lock.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def clear(path: Path, token: str | None) -> None:
    """Remove the file that a dead trainer left."""
    if _is_token(token):
        _lock_file(path, token).unlink(missing_ok=True)


def _is_token(token: str | None) -> bool:
    """A token comes from a file that anyone may have written, and goes into a path."""
    return re.fullmatch(r"\d+-[0-9a-f]{8}", str(token)) is not None


def _lock_file(path: Path, token: str | None) -> Path:
    return Path(f"{path.resolve()}-trainer-{token}")
