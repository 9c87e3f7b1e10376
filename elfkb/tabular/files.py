"""Reading a table from a file."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ..model.errors import InputError
from .delimited import read_delimited
from .frames import as_table
from .spelling import Spelling
from .table import Table
from .workbook import read_workbook

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    file: Path | str,
    *,
    expected: Collection[str] = (),
    sheet: str | None = None,
    spelling: Spelling | None = None,
    encoding: str | None = None,
    empty_rows: bool = False,
) -> Table:
    """A Parquet file, a workbook, or text with separators, whatever its extension.

    Names that are `expected` among the columns help to find the header below any titles.
    Rows with no value at all are skipped, unless `empty_rows`.
    """
    file, spelling = Path(file), spelling or Spelling()
    try:
        if file.exists() and not file.is_file():
            raise InputError(f"{file} is a folder or a stream. Name a file.")
        with file.open("rb") as opened:
            signature = opened.read(4)
        if signature == b"PAR1":
            frame = pl.read_parquet(file, glob=False)
            table = replace(as_table(frame), source=file.name, spelling=spelling)
        elif signature in _WORKBOOK_SIGNATURES:
            table = read_workbook(file, expected, spelling, sheet, empty_rows)
        else:
            table = read_delimited(file, expected, spelling, encoding, empty_rows)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror or error}.") from None
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {file.name}: {cause}. Save it again.") from None
    if not len(table):
        raise InputError(f"{file.name} has a header but no rows.")
    return table


def read_like(
    file: Path | str, options: Mapping[str, Any], expected: Collection[str], empty_rows: bool = True
) -> Table:
    """Another file, with what a run's task options say of how files are written.

    Empty rows stay by default, so that predictions line up with the file.
    """
    spelling, encoding = Spelling.of(options), options.get("encoding")
    return read_table(
        file, expected=expected, spelling=spelling, encoding=encoding, empty_rows=empty_rows
    )
