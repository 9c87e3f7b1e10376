"""Reading CSV, TSV and their kin."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import chardet
import polars as pl

from ..model.errors import InputError
from .layout import HEAD, filled, header_row, matches, spelling_of, tabulate
from .spelling import Spelling
from .table import Table

SEPARATORS = ("\t", ";", ",", "|")
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
"""Those that can be told apart for certain. Any other has to be named."""


def read_delimited(
    file: Path,
    expected: Collection[str],
    spelling: Spelling,
    encoding: str | None,
    empty_rows: bool,
) -> Table:
    header, cells, spelling, notices = _scan(file, expected, spelling, encoding, empty_rows)
    return tabulate(header, cells, file.name, spelling).noting(*notices)


def _scan(
    file: Path,
    expected: Collection[str],
    spelling: Spelling,
    encoding: str | None,
    empty_rows: bool,
) -> tuple[list[str], pl.LazyFrame, Spelling, list[str]]:
    """A function of its own, so that the file's bytes are freed before the table is built."""
    text = _Text(file, encoding)
    separator = max(SEPARATORS, key=lambda each: text.regularity(each, expected))
    head = list(islice(text.rows(separator), HEAD))
    if not any(map(filled, head)):
        raise InputError(f"{file.name} is empty. It needs a header and rows below it.")
    top = header_row(head, expected)
    header = head[top]
    plain = top == 0 and text.is_plain(separator, len(header))
    cells = pl.scan_csv(
        file if plain else text.rewritten(separator, top, empty_rows),
        separator=separator,
        has_header=False,
        skip_lines=1,
        schema={str(index): pl.String for index in range(len(header))},
        glob=False,
        raise_if_empty=False,
    )
    spelling = spelling_of(head[top + 1 :], spelling, doubt_points=separator == ";")
    if not encoding and codecs.lookup(text.encoding).name == "cp1252":
        text.notices.append(f"Read {file.name} as Windows-1252. Another --encoding can be named.")
    return header, cells, spelling, text.notices


class _Text:
    def __init__(self, file: Path, encoding: str | None) -> None:
        self.data, self.name, self.line = file.read_bytes(), file.name, 0
        telling = 10_000 if self.data.isascii() else len(self.data)
        detect = partial(chardet.detect, max_bytes=telling, include_encodings=ENCODINGS)
        self.encoding = encoding or detect(self.data)["encoding"] or "utf-8"
        self.notices: list[str] = []

    def rows(self, separator: str, strict: bool = False) -> Iterator[list[str]]:
        """The cells of each row, while `line` tells where it starts."""
        try:
            lines = io.TextIOWrapper(io.BytesIO(self.data), self.encoding, newline="")
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
            self.line = 1
            for row in reader:
                yield row
                self.line = reader.line_num + 1
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"Cannot read {self.name} as {self.encoding} text: {error}. "
                "Save it as UTF-8 CSV, Parquet or xlsx, or name its --encoding."
            ) from None
        except csv.Error as error:
            raise InputError(
                f"Line {self.line} of {self.name} has a stray or unclosed quote ({error}). "
                'Put the cell in quotes, and write a quote inside it as "".'
            ) from None

    def regularity(self, separator: str, expected: Collection[str]) -> tuple[int, int]:
        """How well a separator fits: the expected names found, and the rows of one width."""
        try:
            head = [row for row in islice(self.rows(separator), 40) if row]
        except InputError:
            return -1, 0
        width, count = Counter(map(len, head)).most_common(1)[0] if head else (0, 0)
        found = max(matches(head[:12], expected), default=0)
        return found, count if width > 1 else separator == ","

    def is_plain(self, separator: str, width: int) -> bool:
        """Whether every line is a whole row with no quotes, so that polars can take the file."""
        if codecs.lookup(self.encoding).name not in ("ascii", "utf-8", "utf-8-sig"):
            return False
        if b'"' in self.data or self.data.count(b"\r") != self.data.count(b"\r\n"):
            return False
        mark = separator.encode()
        blank = mark + b" \t\r\n"
        lines = io.BytesIO(self.data)
        return all(line.count(mark) == width - 1 and line.strip(blank) for line in lines)

    def rewritten(self, separator: str, top: int, empty_rows: bool) -> bytes:
        """The rows below the header as regular UTF-8, after one line that is to be skipped."""
        buffer = io.BytesIO()
        out = io.TextIOWrapper(buffer, "utf-8", newline="")
        out.write("\n")
        rows = islice(self.rows(separator, strict=True), top, None)
        width = len(next(rows))
        csv.writer(out, delimiter=separator).writerows(self._whole(rows, width, empty_rows))
        out.flush()
        return buffer.getvalue()

    def _whole(
        self, rows: Iterator[list[str]], width: int, empty_rows: bool
    ) -> Iterator[list[str]]:
        """The rows, of one width. A blank line is one only amid the values of a single column."""
        gap: list[int] = []
        for row in rows:
            if not "".join(row).strip() and not (empty_rows and len(row) >= width):
                gap.append(self.line)
                continue
            if empty_rows and width == 1:
                yield from [[""]] * len(gap)
            elif gap and not self.notices:
                self.notices.append(
                    f"Skipped empty rows in {self.name}, the first at line {gap[0]}."
                )
            gap.clear()
            if len(row) < width or (len(row) > width and filled(row[width:])):
                raise InputError(
                    f"Line {self.line} of {self.name} is ragged: it has {len(row)} "
                    f"cell{'s' * (len(row) > 1)} where the header has {width}. Correct or delete "
                    "it; a cell that holds the separator needs quotes."
                )
            yield row[:width]
