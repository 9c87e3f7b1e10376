"""Finding the table among a file's cells: its header, its numbers and its last row."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ..model.errors import InputError
from ..model.labels import MISSING_MARKS, tidy
from ..model.output import Floats
from ..model.vocabulary import MAX_VARIABLES
from .columns import Column, Numeric, Text
from .frames import from_polars
from .kinds import infer
from .spelling import Spelling, is_number, read_number
from .table import Table, name_key

Cells = Sequence[Sequence[str]]

HEAD = 200
"""The rows that are looked at for the separator, the header and the decimal mark."""
MOST_TITLE_ROWS = 29

_LETTER = re.compile(r"[^\W\d]")
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|итого|合计|合計)\W*",
    re.IGNORECASE,
)


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def matches(rows: Cells, expected: Collection[str]) -> list[int]:
    """How many of the expected names each row holds. Numbers never count."""
    wanted = set(map(name_key, expected))
    words = ({cell for cell in row if _LETTER.search(cell)} for row in rows)
    return [len(wanted.intersection(map(name_key, cells))) for cells in words]


def header_row(head: Cells, expected: Collection[str]) -> int:
    """The first row that names every column, below any titles and notes."""
    rows = [index for index, row in enumerate(head) if filled(row)]
    above_data = rows[: MOST_TITLE_ROWS + 1]
    if expected:
        named = matches(head, expected)
        best = named.index(max(named))
        # A name that several rows hold is a value, and says nothing of the header.
        if named[best] and named.count(named[best]) == 1 and best in above_data:
            return best
    body = rows[len(rows) // 2 :]
    width = len({at for index in body for at, cell in enumerate(head[index]) if cell.strip()})
    wide = [index for index in above_data if 2 * _names_in(head[index]) > width] or above_data
    if len(wide) > 2 and _names_in(head[wide[0]]) < width:
        below = head[wide[1]]  # A row of group names may stand above the columns' own.
        if filled(below) >= width and not any(map(is_number, below)):
            return wide[1]
    return wide[0]


def _names_in(row: Sequence[str]) -> int:
    """The first column needs no name, as it is often an index."""
    return 1 + filled(row[1:])


def spelling_of(body: Cells, given: Spelling, doubt_points: bool) -> Spelling:
    """The decimal mark that was given for this file, or else the one its first rows agree on."""
    marked = {cell for row in body for cell in row[:100] if "," in cell or "." in cell}
    fits = Counter(tuple(not math.isnan(r) for r in read_number(cell)[0]) for cell in marked)
    points, commas = fits[True, False], fits[False, True]
    if bool(points) != bool(commas) and (given.borrowed or not given.decimal):
        return replace(given, decimal="point" if points else "comma")
    return replace(given, doubt_points=doubt_points or bool(commas))


def tabulate(header: Sequence[str], cells: pl.LazyFrame, source: str, spelling: Spelling) -> Table:
    """The table in `cells`, whose columns match `header`.

    Columns of plain numbers are converted as they stream past, so that a large file is
    never held as text.
    """
    if len(header) > MAX_VARIABLES:
        raise InputError(f"{source} has {len(header):,} columns; the limit is {MAX_VARIABLES:,}.")
    keys = cells.collect_schema().names()
    plain, height = _plain_numbers(cells, spelling)
    numbers, others = _collect(cells, plain, spelling)

    def column_at(key: str) -> Column:
        return Numeric(numbers[key]) if key in numbers else _tidied(from_polars(others[key]))

    def is_blank(key: str) -> bool:
        column = column_at(key)
        return not column.labels if isinstance(column, Text) else np.isnan(column.values).all()

    named = [
        (tidy(name) or f"column {index + 1}", key)
        for index, (name, key) in enumerate(zip(header, keys, strict=True))
        if tidy(name) or not is_blank(key)
    ]
    key_of = dict(named)

    def load_text(name: str) -> Text:
        if (key := key_of[name]) not in numbers:
            return column_at(key).text()
        return _tidied(from_polars(cells.select(key).collect(engine="streaming")[key])).text()

    names = [name for name, _ in named]
    table = Table(names, height, lambda name: column_at(key_of[name]), load_text, source, spelling)
    return _without_totals(table)


def _collect(
    cells: pl.LazyFrame, plain: list[str], spelling: Spelling
) -> tuple[dict[str, Floats], pl.DataFrame]:
    """The plain columns as numbers, and the others as they are."""
    typed = cells.with_columns(_numbers(pl.col(key), spelling) for key in plain)
    frame = typed.collect(engine="streaming")
    # One at a time, so that each column's chunks are freed as they are joined.
    return {key: frame.drop_in_place(key).to_numpy() for key in plain}, frame


def _numbers(text: pl.Expr, spelling: Spelling) -> pl.Expr:
    if spelling.decimal == "comma":
        text = text.str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False)


def _plain_numbers(cells: pl.LazyFrame, spelling: Spelling) -> tuple[list[str], int]:
    """The columns of text whose every cell is plainly a number or missing, and the row count."""
    doubtful = r"^(0\d|\d{16,}$)"  # Codes, which would lose digits as numbers.
    if spelling.decimal == "comma":
        doubtful += r"|\."
    elif spelling.doubt_points and not spelling.decimal:
        doubtful += r"|^-?[1-9]\d{0,2}\.\d{3}$"
    text = pl.col(pl.String)
    unreadable = _numbers(text, spelling).is_null() & ~text.is_in(sorted(MISSING_MARKS))
    worded = (unreadable | text.str.contains(doubtful)).any()
    height, *columns = cells.select(pl.len(), worded).collect(engine="streaming")
    return [column.name for column in columns if not column.item()], height.item()


def _tidied(column: Column) -> Column:
    if isinstance(column, Numeric):
        return column
    return Text.of(column.codes, [tidy(label) for label in column.labels])


def _without_totals(table: Table) -> Table:
    """Drop a last row that is labelled as the total of the others, and is."""
    if len(table) < 3:
        return table
    last = table.take([-1])
    labels = [name for name in table.names[:3] if _TOTAL.fullmatch(str(last[name].cell(0)))]
    if not labels or not any(_ends_in_its_sum(table, name) for name in table.names):
        return table
    notice = f"The last row of {table.source} holds totals, and was left out."
    return table.take(slice(-1)).noting(notice)


def _ends_in_its_sum(table: Table, name: str) -> bool:
    try:
        column = infer(table, name)
    except InputError:
        return False
    if not isinstance(column, Numeric):
        return False
    parts, last = column.values[:-1], column.values[-1]
    return bool(last) and math.isclose(np.nansum(parts), last, rel_tol=1e-3)
