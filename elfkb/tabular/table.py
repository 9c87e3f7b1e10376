"""A table: named columns, each converted only when it is asked for."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..model.errors import InputError, unknown
from ..model.labels import tidy
from .columns import Column, Rows, Text
from .spelling import Spelling


def name_key(name: str) -> str:
    """What is left of a column's name once case and spacing are ignored."""
    return re.sub(r"[\s_]+", "_", tidy(name).casefold())


@dataclass(frozen=True, eq=False)
class Table:
    """Made by `read_table` or `as_table`. Names match whatever their case or spacing."""

    names: Sequence[str]
    height: int
    load: Callable[[str], Column] = field(repr=False)
    load_text: Callable[[str], Text] | None = field(default=None, repr=False)
    """A column as it was written, where reading it as numbers would lose that."""
    source: str = "the data"
    spelling: Spelling = field(default_factory=Spelling)
    notices: Sequence[str] = ()
    rows: Rows | None = field(default=None, repr=False)
    """The loaded rows that this table consists of; None for all."""

    def __post_init__(self) -> None:
        if len(self._exact) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise InputError(
                f"The header of {self.source} has a duplicate column {twice!r}. Rename one."
            )

    def __len__(self) -> int:
        return self.height

    def __contains__(self, name: str) -> bool:
        return name in self._exact or len(self._loose.get(name_key(name), ())) == 1

    def __getitem__(self, name: str) -> Column:
        column = self.load(self.find(name))
        return column if self.rows is None else column.take(self.rows)

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.names)

    @cached_property
    def _loose(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault(name_key(name), []).append(name)
        return names

    def has_exactly(self, names: Iterable[str]) -> bool:
        """Whether all these columns are there, spelled just so."""
        return self._exact.issuperset(names)

    def find(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        if name in self._exact:
            return name
        if name not in self:
            raise unknown(f"column in {self.source} named", name, self.names)
        return self._loose[name_key(name)][0]

    def text(self, name: str) -> Text:
        """A column as categories, even if it holds numbers."""
        if self.load_text is None:
            return self[name].text()
        column = self.load_text(self.find(name))
        return column if self.rows is None else column.take(self.rows)

    def texts(self, name: str) -> list[str | None]:
        column = self.text(name)
        return column.spread(np.array(column.labels, object), None).tolist()

    def record(self, row: int) -> dict[str, Any]:
        """One row's values by column, with None for missing. Rows count from 0."""
        return {name: self[name].cell(row) for name in self.names}

    def without(self, names: Iterable[str]) -> "Table":
        dropped = {self.find(name) for name in names}
        return replace(self, names=[name for name in self.names if name not in dropped])

    def take(self, rows: Any) -> "Table":
        """Some rows, by position, slice or mask."""
        chosen = (np.arange(self.height) if self.rows is None else self.rows)[rows]
        return replace(self, height=len(chosen), rows=chosen)

    def noting(self, *notices: str) -> "Table":
        return replace(self, notices=[*self.notices, *notices])

    def place(self, name: str, row: int) -> str:
        """Where a cell is, for messages. Rows count from 1, below the header."""
        number = 1 + (row if self.rows is None else self.rows[row])
        return f"row {number} of column {name!r} in {self.source}"
