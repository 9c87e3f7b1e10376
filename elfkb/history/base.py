"""A knowledge base, opened to be read."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..model.errors import InputError
from ..store import Store
from .results import Status, Table
from .run import Run

if TYPE_CHECKING:
    from .compare import Comparison
    from .stability import Stability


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

    def compare(self, *names: str, where: Mapping[str, Any] | None = None) -> "Comparison":
        """Metrics by setting, over the named sweeps and runs that have the options in `where`."""
        from .compare import compare

        return compare(self.store, names, where)

    def stability(
        self, *names: str, where: Mapping[str, Any] | None = None, loose: bool = False
    ) -> "Stability":
        """How often each rule recurs among those runs; with `loose`, whatever its thresholds."""
        from .stability import stability

        return stability(self.store, names, where, loose)
