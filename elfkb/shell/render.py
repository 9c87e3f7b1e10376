"""The small parts that every view is made of."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.text import Span, Text

from ..export.text import visible
from ..history import words as wording
from ..history.words import counted as counted
from .columns import Branch, Cell, Clauses, Columns
from .result import plain

PIPE_WIDTH = 10_000
"""Columns assumed off a terminal, so that a row stays on one line for `grep`."""

PROSE = 100
"""The longest line of running text."""

_TYPED_BACK = {"id", "parent", "frame", "born", "died", "seed"}  # and so shown without commas
_RULE_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|(?<= )(and|not in|in|is not|is|[<!]?=|[<>])(?= )')


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit, and that looks like a plug-in's doing.


def console(*, stderr: bool = False) -> Console:
    """A console that never reads meaning into a string."""
    result = _Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not result.is_terminal and "COLUMNS" not in os.environ:
        result.width = PIPE_WIDTH
    return result


def text(value: Any, style: str = "") -> Text:
    return Text(visible(str(value)), style)


def lines(value: str, style: str = "") -> Text:
    """Like `text`, but line breaks stay."""
    return Text("\n".join(map(visible, value.split("\n"))), style)


def heading(value: str) -> Text:
    return text(value, "bold")


def hint(value: str) -> Text:
    return text(value, "dim")


def number(value: float | None, signed: bool = False) -> str:
    """Four significant digits, or all the digits before the point."""
    if value is None or math.isnan(value):
        return ""
    digits = f"{value:,}" if isinstance(value, int) else wording.number(value)
    return f"+{digits}" if signed and value > 0 else digits


def rule(words: str, style: str = "") -> Text:
    """A rule with its connectives set off from its names and values."""
    words = visible(words)
    spans = [Span(0, len(words), style)] if style else []
    for match in _RULE_TOKEN.finditer(words):
        if match[1]:
            spans.append(Span(*match.span(), "dim" if match[1] == "and" else "cyan"))
    return Clauses(words, spans=spans)


def listed(items: Iterable[Text], separator: str = ", ") -> Text:
    return Clauses().append_text(Text(separator).join(items))


def cell(value: Any) -> Text:
    """Any value, as it reads best in a table."""
    if isinstance(value, Text):
        return value
    if isinstance(value, bool):
        return Text("yes" if value else "no")
    if value is None or isinstance(value, int | float):
        return Text(number(value))
    if isinstance(value, Mapping):
        return listed(text(f"{key} ") + cell(each) for key, each in value.items())
    if isinstance(value, list | tuple):
        return listed(map(cell, value))
    return text(plain(value))


def signed(value: float, style: str = "") -> Text:
    """A weight or a change, coloured by its sign."""
    colour = "green" if value > 0 else "red" if value < 0 else ""
    return Text(number(value, signed=True), style or colour, justify="right")


def percent(share: float | None, style: str = "") -> Text:
    if share is None:
        return Text()
    rare = 0 < share < 0.0005
    return Text("<0.1%" if rare else f"{share:.1%}", style, justify="right")


def table(
    rows: Iterable[Any],
    columns: Iterable[str] | Mapping[str, str] | None = None,
    title: str | None = None,
) -> RenderableType:
    """Rows of dicts or dataclasses. `columns` picks the keys, and may give each a heading."""
    records = [row if isinstance(row, Mapping) else plain(row) for row in rows]
    if columns is None:
        columns = {key: key for record in records for key in record}
    labels = columns if isinstance(columns, Mapping) else {key: key for key in columns}
    body = grid(list(labels.values()), [[row.get(key) for key in labels] for row in records])
    return Group(heading(title), body) if title else body


def grid(labels: Sequence[str], rows: Sequence[Sequence[Any]]) -> Columns:
    """Rows of values under their labels."""
    return Columns(
        [[_under(*pair) for pair in zip(labels, row, strict=True)] for row in rows],
        [text(label, "bold underline") for label in labels],
        frozenset(i for i in range(len(labels)) if _are_numbers([row[i] for row in rows])),
    )


def _are_numbers(values: list[Any]) -> bool:
    return all(
        value.justify == "right" or not value
        if isinstance(value, Text)
        else value is None or (isinstance(value, int | float) and not isinstance(value, bool))
        for value in values
    )


def _under(label: str, value: Any) -> Cell:
    if isinstance(value, Branch):
        return value
    if label == "rule" and isinstance(value, str):
        return rule(value)
    if label in _TYPED_BACK and isinstance(value, int):
        return Text(str(value))
    return cell(value)


def fields(values: Mapping[str, Any]) -> Columns:
    """Labels beside their values; those that are None are left out."""
    given = {label: value for label, value in values.items() if value is not None}
    return Columns([(hint(label), _under(label, value)) for label, value in given.items()])
