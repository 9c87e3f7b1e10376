"""Text laid out in columns.

Rich's own table takes a second for a thousand rows, and breaks a rule in mid-condition.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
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
        styled = console.is_terminal
        for row in rows:
            yield from self._row(row, widths, console, styled)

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

    def _row(
        self, row: Sequence[Cell], widths: list[int], console: Console, styled: bool
    ) -> Iterator[Segment]:
        cells = [_lines(console, cell, width) for cell, width in zip(row, widths, strict=True)]
        for lines in zip_longest(*cells):
            unstyled, blanks = "", 0
            for column, (line, width) in enumerate(zip(lines, widths, strict=True)):
                if not (line and line.cells):
                    blanks += width + GAP
                    continue
                spare = width - line.cells
                before = spare if column in self.right else 0
                unstyled += " " * (blanks + before)
                if styled and (line.guide or line.text.style or line.text.spans):
                    yield Segment(unstyled)
                    yield from _styled(console, line)
                    unstyled = ""
                else:
                    unstyled += line.guide + line.words
                blanks = spare - before + GAP
            yield Segment(unstyled + "\n")


class _Line(NamedTuple):
    """The `words` of a `text` from `start` on, since cutting up a `Text` is slow."""

    text: Text
    words: str
    cells: int
    start: int = 0
    guide: str = ""


def _styled(console: Console, line: _Line) -> Iterator[Segment]:
    if line.guide:
        yield Segment(line.guide, console.get_style("dim"))
    start, end = line.start, line.start + len(line.words)
    spans = [span for span in line.text.spans if span.start < end and span.end > start]
    cuts = {start, end, *(edge for span in spans for edge in span[:2] if start < edge < end)}
    base = console.get_style(line.text.style or "none")
    for low, high in pairwise(sorted(cuts)):
        style = base
        for span in spans:
            if span.start <= low < span.end:
                style += console.get_style(span.style)
        yield Segment(line.words[low - start : high - start], style)


def _lines(console: Console, cell: Cell, width: int) -> list[_Line]:
    if isinstance(cell, Branch):
        guide = cell.first if cell.cell_len <= width else cell.rest
        lines = _lines(console, cell.text, max(width - len(guide), NARROWEST // 2))
        guides = [cell.first, *[cell.rest] * len(lines)]
        return [
            line._replace(guide=guide, cells=len(guide) + line.cells)
            for guide, line in zip(guides, lines, strict=False)
        ]
    whole = cell.plain
    if (cells := cell_len(whole)) <= width:
        return [_Line(cell, whole, cells)]
    lines = []
    breaks = _breaks(whole, width) if isinstance(cell, Clauses) else []
    for start, end in pairwise([0, *breaks, len(whole)]):
        if cell_len(words := whole[start:end].rstrip()) <= width:
            lines.append(_Line(cell, words, cell_len(words), start))
            continue
        part = cell[start : start + len(words)]
        part.style = cell.style
        for piece in part.wrap(console, width, overflow="fold"):
            lines.append(_Line(piece, words := piece.plain.rstrip(), cell_len(words)))
    return lines


def _breaks(words: str, width: int) -> list[int]:
    """Where to end lines, between conditions."""
    joints = [match.start() for match in _JOINT.finditer(words)]
    breaks = [0]
    for joint, following in zip(joints, [*joints[1:], len(words)], strict=False):
        if cell_len(words[breaks[-1] : following].rstrip()) > width:
            breaks.append(joint)
    return breaks[1:]
