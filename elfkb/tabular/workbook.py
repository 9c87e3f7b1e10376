"""Reading a sheet of a workbook."""

import logging
from collections.abc import Collection
from datetime import date
from functools import partial
from pathlib import Path

import fastexcel
import polars as pl

from ..model.errors import InputError, unknown
from .layout import HEAD, Cells, filled, header_row, matches, spelling_of, tabulate
from .spelling import Spelling
from .table import Table

# Otherwise every empty column is reported on standard error.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())

_DAY_OF_TIMES = date(1899, 12, 31)


def read_workbook(
    file: Path, expected: Collection[str], spelling: Spelling, sheet: str | None, empty_rows: bool
) -> Table:
    """The named sheet, or else the first with the most expected columns."""
    try:
        book = fastexcel.read_excel(file.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown(f"sheet in {file.name} named", sheet, book.sheet_names)
        heads = {name: _head(book, name) for name in ([sheet] if sheet else book.sheet_names)}
        heads = {name: head for name, head in heads.items() if any(map(filled, head))}
        if not heads:
            raise InputError(f"{file.name} is empty. It needs a header and rows below it.")
        sheet = max(heads, key=lambda name: _promise(heads[name], expected))
        top = header_row(heads[sheet], expected)
        if not (frame := _body(book, sheet, top + 1)).height:
            raise InputError(f"{file.name} has a header but no rows.")
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {file.name} as a workbook: {cause}.") from None
    has_value = pl.any_horizontal(pl.all().cast(pl.String).str.strip_chars() != "")
    cells = frame if empty_rows else frame.filter(has_value)
    written = cells.select(pl.col(pl.String)).head(HEAD).fill_null("").rows()
    spelling = spelling_of(written, spelling, doubt_points=False)
    table = tabulate(heads[sheet][top], cells.lazy(), file.name, spelling)
    return table.noting(f"Read sheet {sheet!r} of {file.name}.") if len(heads) > 1 else table


def _head(book: fastexcel.ExcelReader, name: str) -> Cells:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD, dtypes="string")
    return [[cell or "" for cell in row] for row in sheet.to_polars().rows()]


def _body(book: fastexcel.ExcelReader, name: str, first: int) -> pl.DataFrame:
    load = partial(book.load_sheet, name, header_row=None, skip_rows=first, schema_sample_rows=None)
    frame = pl.DataFrame([_untimed(column) for column in load().to_polars()])
    as_numbers = frame.select(pl.col(pl.String).cast(pl.Float64, strict=False))
    if not (mixed := [column for column in as_numbers if column.is_not_null().any()]):
        return frame
    # Where numbers share a column with text, fastexcel writes them to nine decimals.
    exact = load(dtypes="float").to_polars()
    return frame.with_columns(
        pl.when(rounded != exact[rounded.name])
        .then(exact[rounded.name].cast(pl.String))
        .otherwise(frame[rounded.name])
        for rounded in mixed
    )


def _untimed(column: pl.Series) -> pl.Series:
    """Durations as seconds, and times of day without the day that spreadsheets give them."""
    if column.dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True)
    if column.dtype == pl.Datetime and (column.dt.date() == _DAY_OF_TIMES).all():
        return column.dt.to_string("%T%.f")
    if column.dtype == pl.String:
        return column.str.replace(rf"^{_DAY_OF_TIMES} (\d\d:)", "$1")
    return column


def _promise(head: Cells, expected: Collection[str]) -> tuple[int, bool]:
    """The expected names that a sheet holds, and whether it is more than a cover page."""
    return max(matches(head, expected)), max(map(filled, head)) > 1
