"""A knowledge base, opened to be read."""

import os
import re
from pathlib import Path

from ..model.errors import InputError
from ..store import Store
from .results import Status, Table
from .run import Run


class KnowledgeBase:
    """The runs in one file. It never changes the file, and each call sees the latest frames."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.store = Store(self.path)

    def __repr__(self) -> str:
        return f"<KnowledgeBase {self.path}>"

    def runs(self) -> list[Status]:
        """Every run at its last frame, oldest first."""
        return [Run(self.store, record).status() for record in self.store.runs()]

    def run(self, spec: str | None = None) -> Run:
        """The run `NAME`, `NAME@FRAME` or `@FRAME`; by default the latest, at its last frame."""
        name, at, frame = (spec or "").partition("@")
        if at and not re.fullmatch(r"-?\d{1,18}", frame):
            raise InputError(f"Cannot read {spec!r}. Write NAME, or NAME@FRAME as in {name}@10.")
        return Run(self.store, self.store.run(name or None), int(frame) if at else -1)

    def sql(self, statement: str, limit: int | None = None) -> Table:
        """Read-only SQL over all the runs."""
        return Table(*self.store.sql(statement, limit=limit))
