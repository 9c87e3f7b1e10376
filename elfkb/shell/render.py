"""The small parts that every view is made of."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .result import plain

PIPE_WIDTH = 200
"""Columns assumed off a terminal, so that a row stays on one line for `grep`."""

_RULE_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|(?<= )(and|not in|in|is not|is|[<!]?=|[<>])(?= )')


def console(*, stderr: bool = False) -> Console:
    """A console that never reads meaning into a string."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def visible(value: Any, keep: str = "") -> str:
    """The text with control characters spelled out, so that none can steer the terminal."""
    string = str(value)
    if string.isprintable():
        return string
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in string)


def text(value: Any, style: str = "") -> Text:
    return Text(visible(value), style)


def lines(value: str, style: str = "") -> Text:
    """Like `text`, but line breaks stay."""
    return Text(visible(value, keep="\n"), style)


def heading(value: str) -> Text:
    return text(value, "bold")


def hint(value: str) -> Text:
    return text(value, "dim")


def number(value: float | None, signed: bool = False) -> str:
    """Four significant digits, or all the digits before the point."""
    if value is None or math.isnan(value):
        return ""
    sign = "+" if signed and value else ""
    if isinstance(value, int) or 1000 <= abs(value) < 1e12:
        return f"{value:{sign},.0f}"
    return f"{value + 0.0:{sign}.4g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rule(words: str, style: str = "") -> Text:
    """A rule with its connectives set off from its names and values."""
    result = text(words, style)
    for match in _RULE_TOKEN.finditer(result.plain):
        if match[1]:
            result.stylize("dim" if match[1] == "and" else "cyan", *match.span())
    return result


def cell(value: Any) -> Any:
    """Any value, as it reads best in a table."""
    if hasattr(value, "__rich_console__"):
        return value
    if isinstance(value, bool):
        return Text("yes" if value else "no")
    if value is None or isinstance(value, int | float):
        return Text(number(value))
    if isinstance(value, Mapping):
        return Text(", ").join(text(f"{key} ") + cell(each) for key, each in value.items())
    if isinstance(value, list | tuple):
        return Text(", ").join(map(cell, value))
    return text(plain(value))


def table(
    rows: Iterable[Any],
    columns: Iterable[str] | Mapping[str, str] | None = None,
    title: str | None = None,
) -> Table:
    """Rows of dicts or dataclasses. `columns` picks the keys, and may give each a heading."""
    records = [row if isinstance(row, Mapping) else plain(row) for row in rows]
    if columns is None:
        columns = {key: key for record in records for key in record}
    headings = columns if isinstance(columns, Mapping) else {key: key for key in columns}
    result = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, 0, 0, 1),
        title=heading(title) if title else None,
        title_justify="left",
    )
    for key, label in headings.items():
        numeric = any(_is_number(record.get(key)) for record in records)
        result.add_column(
            text(label), justify="right" if numeric else "left", no_wrap=numeric, overflow="fold"
        )
    for record in records:
        result.add_row(*(_column_cell(key, record.get(key)) for key in headings))
    return result


def _is_number(value: Any) -> bool:
    if isinstance(value, Text):
        return value.justify == "right"
    return isinstance(value, int | float) and not isinstance(value, bool)


def _column_cell(key: str, value: Any) -> Any:
    if key == "rule" and isinstance(value, str):
        return rule(value)
    if key in ("id", "parent", "frame", "born", "died", "seed") and isinstance(value, int):
        return Text(str(value))  # to be typed back in, so without commas
    return cell(value)


def fields(values: Mapping[str, Any]) -> Table:
    """Labels beside their values; those that are None are left out."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", overflow="fold")
    grid.add_column(overflow="fold")
    for label, value in values.items():
        if value is not None:
            grid.add_row(text(label), _column_cell(label, value))
    return grid
