"""Whether a column of text holds numbers, dates, times or categories."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..model.errors import InputError
from ..model.labels import MISSING_MARKS, loose
from ..model.output import Floats
from ..model.variables import EXAMPLES, Unit, read_time
from .columns import Column, Numeric, Text
from .spelling import UNREADABLE, Spelling, is_number, read_date, read_number
from .table import Table

MOSTLY = 0.9
"""With this share of numbers, the rest of a column is taken for mistakes."""
FEW_VALUES = 20
"""Up to this many distinct values serve as well as categories, whatever they are."""

_SAMPLE = 200
_TRUTHS = {"false": "0", "true": "1"}
_DIGIT = re.compile(r"\d")
_LEADING_ZERO = re.compile(r"^0\d+$", re.MULTILINE)
_UNITS: tuple[Unit, ...] = ("number", "date", "time")


def infer(table: Table, name: str) -> Column:
    """A column as numbers, dates or times if that is what it holds, and otherwise as text."""
    column = table[name]
    if isinstance(column, Numeric) or column.declared:
        return column
    labels = column.labels
    sample = labels[:: 1 + len(labels) // _SAMPLE]
    if not _DIGIT.search("".join(sample)) or _LEADING_ZERO.search("\n".join(labels)):
        return column
    many = len(labels) > FEW_VALUES
    for unit in _UNITS:
        if 2 * _unreadable(sample, _readings(sample, unit, many)).sum() > len(sample):
            continue
        readings = _readings(labels, unit, many)
        if not (bad := _unreadable(labels, readings)).any():
            return _chosen(table, name, column, readings, unit)
        counts = column.counts()[:-1]
        if many and counts[bad].sum() <= (1 - MOSTLY) * counts.sum():
            raise InputError(
                f"{_cell(table, name, column, bad)} is not a {unit}, as the rest of the column is. "
                "Correct or empty it, or declare the column categorical."
            )
    return column


def stray_word(column: Text) -> tuple[str, Unit] | None:
    """A word that keeps a column of mostly one unit from being read so, and that unit."""
    step = 1 + len(column.labels) // _SAMPLE
    labels = column.labels[::step]
    if column.declared or not _DIGIT.search("".join(labels)):
        return None
    counts = column.counts()[:-1:step]
    for unit in _UNITS:
        bad = _unreadable(labels, _readings(labels, unit, worded_units=False))
        if 0 < 2 * counts[bad].sum() < counts.sum():
            return labels[int(bad.argmax())], unit
    return None


def usual_spellings(counts: Mapping[str, int]) -> list[str]:
    """The labels, with only the commonest of those that differ in case alone.

    Short codes such as Aa and AA keep their case, and so does a column in which numbers
    such as 1.1 and 1.10 show that spelling matters.
    """
    usual: dict[str | float, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        key = loose(label)
        if usual.setdefault(key, label) != label and isinstance(key, float):
            return list(counts)
    return list(usual.values() if any(len(label) > 2 for label in counts) else counts)


def as_numbers(table: Table, name: str, unit: Unit = "number") -> Floats:
    return as_numeric(table, name, unit).floats()


def as_numeric(table: Table, name: str, unit: Unit = "number") -> Numeric:
    """A column that has to hold values of this unit."""
    column = table[name]
    if isinstance(column, Numeric):
        if column.unit == unit:
            return column
        column = column.text()
    if unit == "number":  # A column of 0 and 1 is often boolean elsewhere.
        column = Text.of(column.codes, [_TRUTHS.get(label, label) for label in column.labels])
    readings = _readings(column.labels, unit, worded_units=True)
    if (bad := _unreadable(column.labels, readings)).any():
        serial = unit != "number" and is_number(column.labels[int(bad.argmax())])
        remedy = "Correct or empty it"
        if serial:
            remedy = f"If it is a spreadsheet's serial number, format the column as {unit}s"
        raise InputError(f"{_cell(table, name, column, bad)} is not {EXAMPLES[unit]}. {remedy}.")
    return _chosen(table, name, column, readings, unit)


def refuse_infinite(table: Table, name: str, values: Floats) -> None:
    if (infinite := np.isinf(values)).any():
        place = table.place(name, int(infinite.argmax()))
        raise InputError(f"The value in {place} is infinite. Correct it, or leave it empty.")


def _readings(labels: Sequence[str], unit: Unit, worded_units: bool) -> Floats:
    """Both readings of each label; shape (labels, 2)."""
    if unit == "date":
        return np.array([read_date(label) for label in labels]).reshape(-1, 2)
    if unit == "time":
        return np.repeat([read_time(label) for label in labels], 2).reshape(-1, 2)
    amounts = [read_number(label) for label in labels]
    beside = Counter(mark for readings, mark in amounts if readings is not UNREADABLE)
    usual = beside.most_common(1)[0][0] if beside else ""
    if usual.isalpha():
        allowed = {usual if worded_units else ""}
    else:  # A sign such as $ or % is often left off some cells.
        allowed = {"", next((m for m, _ in beside.most_common() if m and not m.isalpha()), "")}
    return np.array([r if mark in allowed else UNREADABLE for r, mark in amounts]).reshape(-1, 2)


def _unreadable(labels: Sequence[str], readings: Floats) -> NDArray[np.bool_]:
    present = np.array([label.strip() not in MISSING_MARKS for label in labels], np.bool_)
    return np.isnan(readings).all(axis=1) & present


def _chosen(table: Table, name: str, column: Text, readings: Floats, unit: Unit) -> Numeric:
    """The one reading that fits the whole column."""
    fails = np.isnan(readings) & ~np.isnan(readings[:, ::-1])
    first_fails, second_fails = fails[:, 0].any(), fails[:, 1].any()
    if first_fails and second_fails:
        rarer = int(fails.sum(axis=0).argmin())
        one = _cell(table, name, column, fails[:, rarer])
        other = column.labels[int(fails[:, 1 - rarer].argmax())]
        raise InputError(f"{one} is spelled another way than {other!r}. Write all {unit}s alike.")
    side = int(first_fails)
    differs = (readings[:, 0] < readings[:, 1]) | (readings[:, 0] > readings[:, 1])
    if not first_fails and not second_fails and differs.any():
        side = _tie_break(table, name, column, differs, unit)
    spelling = None
    mark = _mark(column.labels) if unit == "number" else ""
    if unit == "date" and (differs.any() or fails.any()):
        spelling = Spelling(dates="month-first" if side else "day-first")
    elif unit == "number" and (side or any("," in label for label in column.labels)):
        spelling = Spelling(decimal="comma" if side else "point")
    return Numeric(column.spread(readings[:, side], math.nan), unit, spelling, mark)


def _mark(labels: Sequence[str]) -> str:
    """Of numbers that have been read, so that they have at most one."""
    marks = (read_number(label)[1] for label in labels[:_SAMPLE] if label not in MISSING_MARKS)
    return next(filter(None, marks), "")


def _tie_break(
    table: Table, name: str, column: Text, differs: NDArray[np.bool_], unit: Unit
) -> int:
    spelling = table.spelling
    if unit == "date":
        if spelling.dates:
            return int(spelling.dates == "month-first")
        doubt = "the day or the month may come first"
        remedy = "Write dates like 2024-01-31, or train with --dates day-first or month-first"
    else:
        if spelling.decimal:
            return int(spelling.decimal == "comma")
        if not spelling.doubt_points and not any("," in label for label in column.labels):
            return 0
        doubt = "its mark may set off decimals or thousands"
        remedy = "Remove the thousands marks, or train with --decimal point or comma"
    raise InputError(f"{_cell(table, name, column, differs)} is ambiguous: {doubt}. {remedy}.")


def _cell(table: Table, name: str, column: Text, marked: NDArray[np.bool_]) -> str:
    """The first cell whose label is marked, in words."""
    row = int(column.spread(marked, False).argmax())
    return f"{column.cell(row)!r:.60} in {table.place(name, row)}"
