"""Text laid out in columns.

Rich's own table takes a second for a thousand rows, and breaks a rule in mid-condition.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

GAP = 2
NARROWEST = 14
"""No column is wrapped to less than this; records that still don't fit are listed downward."""

_JOINT = re.compile(r"(?<= )(?=and )|(?<=, )|(?<=  )(?=\S)")


class Clauses(Text):
    """A rule or a list, which is wrapped between its clauses."""


class Branch(NamedTuple):
    """A cell of a tree: the guide lines before its first line and before the others."""

    first: str
    rest: str
    text: Text

    @property
    def cell_len(self) -> int:
        return len(self.first) + self.text.cell_len


Cell = Text | Branch


@dataclass(frozen=True)
class Columns:
    """A renderable table. The columns in `right` are right-aligned and never wrap."""

    rows: Sequence[Sequence[Cell]]
    headings: Sequence[Text] = ()
    right: frozenset[int] = frozenset()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = [self.headings, *self.rows] if self.headings else self.rows
        widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
        if not self._squeeze(widths, options.max_width) and self.headings and self.rows:
            for number, row in enumerate(self.rows):
                if number:
                    yield Segment.line()
                yield Columns(list(zip(self.headings, row, strict=True)))
            return
        for row in rows:
            yield from self._row(console, row, widths)

    def _squeeze(self, widths: list[int], room: int) -> bool:
        """Narrow the widest columns until all fit, and say whether they do."""
        loose = [column for column in range(len(widths)) if column not in self.right]
        for column in loose:
            widths[column] = min(widths[column], room)
        for _ in range(sum(widths) + GAP * (len(widths) - 1) - room):
            widest = max(loose, key=widths.__getitem__, default=None)
            if widest is None or widths[widest] <= NARROWEST:
                return False
            widths[widest] -= 1
        return True

    def _row(self, console: Console, row: Sequence[Cell], widths: list[int]) -> Iterator[Segment]:
        cells = [_lines(console, cell, width) for cell, width in zip(row, widths, strict=True)]
        for texts in zip_longest(*cells):
            unstyled, blanks = "", 0
            for column, (text, width) in enumerate(zip(texts, widths, strict=True)):
                if not text:
                    blanks += width + GAP
                    continue
                spare = width - text.cell_len
                before = spare if column in self.right else 0
                unstyled += " " * (blanks + before)
                if console.is_terminal and (text.style or text.spans):
                    yield Segment(unstyled)
                    yield from _styled(console, text)
                    unstyled = ""
                else:
                    unstyled += text.plain
                blanks = spare - before + GAP
            yield Segment(unstyled + "\n")


def _styled(console: Console, text: Text) -> Iterator[Segment]:
    if text.spans:
        yield from text.render(console)
    else:
        yield Segment(text.plain, console.get_style(text.style))


def _lines(console: Console, cell: Cell, width: int) -> list[Text]:
    if isinstance(cell, Branch):
        guide = cell.first if cell.cell_len <= width else cell.rest
        lines = _lines(console, cell.text, max(width - len(guide), NARROWEST // 2))
        return [
            Text.assemble((cell.rest if number else cell.first, "dim"), line)
            for number, line in enumerate(lines)
        ]
    if cell.cell_len <= width:
        return [cell]
    lines = []
    for part in cell.divide(_breaks(cell.plain, width) if isinstance(cell, Clauses) else ()):
        part.rstrip()
        lines += [part] if part.cell_len <= width else part.wrap(console, width, overflow="fold")
    for line in lines:
        line.rstrip()
    return lines


def _breaks(words: str, width: int) -> list[int]:
    """Where to end lines, between conditions."""
    joints = [match.start() for match in _JOINT.finditer(words)]
    breaks = [0]
    for joint, following in zip(joints, [*joints[1:], len(words)], strict=False):
        if cell_len(words[breaks[-1] : following].rstrip()) > width:
            breaks.append(joint)
    return breaks[1:]
