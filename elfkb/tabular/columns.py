"""The two forms that a column takes, whatever it was read from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model.output import Floats
from ..model.variables import Numbers, Unit, category_text
from .spelling import Spelling

Rows = NDArray[np.int64]

_SPELLERS = {unit: Numbers("", (), unit=unit).text for unit in ("date", "time")}


@dataclass(frozen=True, eq=False)
class Numeric:
    """Numbers, or dates and times as seconds. NaN is missing."""

    values: NDArray[Any]
    unit: Unit = "number"
    spelling: Spelling | None = None
    """How the values were written, if others like them could be read both ways."""
    mark: str = ""
    """What stood beside the numbers, such as $, % or kg."""

    def take(self, rows: Rows) -> "Numeric":
        return Numeric(self.values[rows], self.unit)

    def floats(self) -> Floats:
        """Contiguous and read-only, so that kernels are compiled for one kind of array."""
        floats = np.ascontiguousarray(self.values, np.float64).view()
        floats.flags.writeable = False
        return floats

    def text(self) -> "Text":
        values, codes = np.unique(self.values, return_inverse=True)
        spell = _SPELLERS.get(self.unit, category_text)
        labels = [spell(value) for value in values[values == values].tolist()]
        return Text(np.where(codes < len(labels), codes, -1), labels)

    def cell(self, row: int) -> Any:
        value = self.values[row].item()
        if value != value:
            return None
        if self.unit != "number":
            return _SPELLERS[self.unit](value)
        return int(value) if float(value).is_integer() else value


@dataclass(frozen=True, eq=False)
class Text:
    """Each row's position among distinct `labels`, or -1 where it is missing.

    `declared` text was typed as categories by its owner, so it is never taken for numbers.
    """

    codes: NDArray[np.integer]
    labels: Sequence[str]
    declared: bool = False

    @classmethod
    def of(cls, codes: NDArray[np.integer], labels: list[str], declared: bool = False) -> "Text":
        """From labels that may repeat, or be empty for missing."""
        distinct = dict.fromkeys(labels)
        if len(distinct) == len(labels) and "" not in distinct:
            return cls(codes, labels, declared)
        distinct.pop("", None)
        positions = {label: position for position, label in enumerate(distinct)}
        moved = np.array([*(positions.get(label, -1) for label in labels), -1])
        return cls(moved[codes], list(positions), declared)

    def take(self, rows: Rows) -> "Text":
        codes = self.codes[rows]
        used = np.zeros(len(self.labels) + 1, np.bool_)
        used[codes] = True
        labels = [label if kept else "" for label, kept in zip(self.labels, used, strict=False)]
        return Text.of(codes, labels, self.declared)

    def text(self) -> "Text":
        return self

    def cell(self, row: int) -> str | None:
        return None if self.codes[row] < 0 else self.labels[self.codes[row]]

    def counts(self, rows: Rows | None = None) -> NDArray[np.int64]:
        """How many rows hold each label, and last how many are missing."""
        codes = self.codes if rows is None else self.codes[rows]
        counts = np.bincount(np.add(codes, 1, dtype=np.intp), minlength=len(self.labels) + 1)
        return np.concatenate([counts[1:], counts[:1]])

    def census(self, rows: Rows | None = None) -> tuple[dict[str, int], int]:
        """The labels that occur, with their counts, and how many rows are missing."""
        *counts, missing = self.counts(rows).tolist()
        return {label: n for label, n in zip(self.labels, counts, strict=True) if n}, missing

    def spread(self, per_label: Any, missing: Any) -> NDArray[Any]:
        """A value for each row, from one for each label."""
        return np.append(per_label, missing).take(self.codes)


Column = Numeric | Text
