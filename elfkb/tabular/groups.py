"""Tables of options, in groups of which one option each was chosen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..model.errors import InputError
from ..model.labels import loose
from .columns import Rows
from .splits import Mask, read_clusters
from .table import Table

_MARKS = {1.0: 1, "yes": 1, "y": 1, "t": 1, "x": 1, 0.0: 0, "no": 0, "n": 0, "f": 0}


@dataclass(frozen=True, eq=False)
class Groups:
    """Group g consists of the table's rows `rows[starts[g]:starts[g + 1]]`."""

    rows: Rows
    starts: Rows

    @classmethod
    def read(cls, table: Table, name: str) -> "Groups":
        """The rows that share a value of the column, adjacent or not."""
        numbers = read_clusters(table, name)
        starts = np.concatenate([[0], np.bincount(numbers).cumsum()])
        return cls(np.argsort(numbers, kind="stable"), starts)

    @property
    def sizes(self) -> Rows:
        return np.diff(self.starts)

    def rows_of(self, groups: Rows) -> Rows:
        return self.rows[np.repeat(np.isin(np.arange(len(self.sizes)), groups), self.sizes)]

    def shared(self, table: Table, name: str, values: NDArray) -> NDArray:
        """Each group's one value, from a column's value for each row."""
        firsts = values[self.rows[self.starts[:-1]]]
        if (differs := values[self.rows] != np.repeat(firsts, self.sizes)).any():
            place = table.place(name, self.rows[differs.argmax()])
            raise InputError(f"The value in {place} differs from the rest of its group's.")
        return firsts


def read_choices(table: Table, group: str, chosen: str) -> tuple[Groups, Mask]:
    """The groups, and which of their `rows` were chosen. An empty mark means not chosen."""
    groups = Groups.read(table, group)
    column = table.text(chosen)
    marks = column.spread([_MARKS.get(loose(label), -1) for label in column.labels], 0)
    if (marks < 0).any():
        row = int(marks.argmin())
        raise InputError(
            f"{column.cell(row)!r} in {table.place(chosen, row)} is not a mark of choice. "
            "Use 1 and 0, true and false, or yes and no."
        )
    marks = marks[groups.rows]
    counts = np.add.reduceat(marks, groups.starts[:-1])
    if len(wrong := np.flatnonzero(counts != 1)):
        label = table.text(group).cell(groups.rows[groups.starts[wrong[0]]])
        count, others = counts[wrong[0]], len(wrong) - 1
        held = f"{count:.0f} choices" if count else "no choice"
        raise InputError(
            f"Group {label!r} in {table.source} has {held}"
            f"{f', and {others:,} more groups are wrong too' * bool(others)}. "
            f"Mark exactly one row of each group in {chosen!r}, or delete the group."
        )
    return groups, marks > 0
