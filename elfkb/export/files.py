"""Writing a file whole or not at all, and never over something that cannot be made again."""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from ..history.run import Run
from ..model.errors import InputError
from ..store import is_knowledge_base


def write_whole(path: str | os.PathLike[str], text: str, runs: Iterable[Run]) -> None:
    """Write `text`, sparing knowledge bases and the data of every run kept beside `runs`."""
    given = Path(path)
    try:
        if given.exists() and not given.is_file():  # A pipe or a device cannot be replaced.
            given.write_bytes(text.encode())
            return
        target = Path(os.path.realpath(given))
        if precious := _precious(target, runs):
            raise InputError(f"{given} is {precious}. Choose another file to write.")
        _replace(target, text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {given}: {error.strerror}.") from None


def _precious(target: Path, runs: Iterable[Run]) -> str | None:
    database = Path(re.sub(r"-(wal|shm|journal)$", "", str(target)))
    if any(file.is_file() and is_knowledge_base(file) for file in {target, database}):
        return "a knowledge base" if target == database else "part of a knowledge base"
    for store in {run.view.store for run in runs}:
        for record in store.runs():
            for file in record.files.values():
                if Path(file["path"]).resolve() == target or _holds(target, file):
                    return f"the data of the run {record.name}"
    return None


def _holds(target: Path, fingerprint: dict[str, object]) -> bool:
    """Recognises a data file that was moved or renamed."""
    if not target.is_file() or target.stat().st_size != fingerprint["size"]:
        return False
    with target.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == fingerprint["sha256"]


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".elfkb-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
