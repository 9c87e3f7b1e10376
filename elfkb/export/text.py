"""Keeping users' text as text, whatever it is written into."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# A signed number and a lone sign compute nothing, and are common labels of classes.
_FORMULA = re.compile(r"[=@]|[-+](?![\d.]*([eE][-+]?\d+)?\Z)")


def visible(text: str) -> str:
    """One line, with every unprintable character spelled as an escape."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def inert(cell: object) -> object:
    """A cell that no spreadsheet takes for a formula."""
    formula = isinstance(cell, str) and _FORMULA.match(cell.strip())
    return f"'{cell}" if formula else cell


def csv_text(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in (columns, *rows))
    return text.getvalue()


def prose(text: object) -> str:
    """Markdown text, with its markup characters escaped."""
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", visible(str(text)))


def code_span(text: object) -> str:
    """Markdown code, in which nothing becomes markup, a link or a mention."""
    line = visible(str(text)) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    pad = " " if len(fence) > 1 else ""
    return f"{fence}{pad}{line}{pad}{fence}"


def code_cell(text: object) -> str:
    """Markdown code inside a table."""
    return code_span(text).replace("|", r"\|")
