"""Reading a sheet of a workbook."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import fastexcel
import polars as pl

from ..model.errors import InputError, unknown
from .layout import HEAD, Cells, filled, header_row, matches, tabulate
from .spelling import Spelling
from .table import Table


def read_workbook(
    file: Path, expected: Collection[str], spelling: Spelling, sheet: str | None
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
        body = book.load_sheet(sheet, header_row=None, skip_rows=top + 1, schema_sample_rows=None)
        frame = body.to_polars()
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {file.name} as a workbook: {cause}.") from None
    cells = frame.select(map(_as_text, frame.columns, frame.dtypes))
    cells = cells.filter(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    header = heads[sheet][top]
    table = tabulate(header, cells.lazy(), file.name, replace(spelling, decimal=None))
    if len(heads) > 1:
        table = replace(table, notices=[*table.notices, f"Read sheet {sheet!r} of {file.name}."])
    return replace(table, spelling=spelling)


def _head(book: fastexcel.ExcelReader, name: str) -> Cells:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD, dtypes="string")
    return [[cell or "" for cell in row] for row in sheet.to_polars().rows()]


def _promise(head: Cells, expected: Collection[str]) -> tuple[int, bool]:
    """The expected names that a sheet holds, and whether it is more than a cover page."""
    return max(matches(row, expected) for row in head[:30]), max(map(filled, head)) > 1


def _as_text(name: str, dtype: pl.DataType) -> pl.Expr:
    """Typed cells written out in full, to be read like those of any other file."""
    column = pl.col(name)
    if dtype == pl.Duration:
        return column.dt.total_seconds().cast(pl.String)
    text = column.cast(pl.String)
    return text.str.replace(r"( 00:00:00)?\.0+$", "") if dtype != pl.String else text
