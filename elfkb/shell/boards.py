"""Boards and heat maps."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.constrain import Constrain
from rich.text import Text

from . import render
from .columns import Columns

if TYPE_CHECKING:
    from ..history.results import BitError, Cell, Grid
    from ..model.vocabulary import Vocabulary

_WARM = ("", "black on color(194)", "black on color(120)", "bold black on color(40)")
_COLD = ("", "black on color(224)", "black on color(217)", "bold black on color(203)")
_STRIP = 8
"""The most values of one variable in a heat map."""


def board(grid: "Grid | None", heat: bool = False) -> RenderableType | None:
    """A framed board. Marks say all that colours do, for terminals that have none."""
    if not grid:
        return None
    rows = [[_square(cell, heat) for cell in row] for row in grid]
    width = max(cell_len(mark) for row in rows for mark, _ in row) + 2
    across = width * max(map(len, rows))
    lines = [Text(f"┌{'─' * across}┐", "dim")]
    for row in rows:
        squares = Text.assemble(*((mark.center(width), style) for mark, style in row))
        squares.align("left", across)
        lines.append(Text.assemble(("│", "dim"), squares, ("│", "dim"), no_wrap=True))
    return Group(*lines, Text(f"└{'─' * across}┘", "dim"))


def caption(vocabulary: "Vocabulary") -> RenderableType | None:
    """How to read the board, which may be drawn from the side of the player to move."""
    words = vocabulary.board and vocabulary.board.caption
    return Constrain(render.hint(words), render.PROSE) if words else None


def _square(cell: "Cell | None", heat: bool) -> tuple[str, str]:
    if cell is None:
        return "", ""
    mark = render.visible(cell.text).strip()
    mark = mark if mark.strip(".·") else ""
    if heat:
        level = _level(cell.heat or 0)
        return f"{mark or '·'}{_signs(level):<3}", _shade(level) or "dim"
    if not cell.heat:
        return (mark, "bold") if mark else ("·", "dim")
    if cell.detail:  # What a feature demands of this square.
        return mark.replace("·", "□") or "□", "reverse"
    return f"[{mark}]" if mark else "■", "reverse"


def _level(heat: float) -> int:
    return round(3 * max(-1, min(1, heat)))


def _signs(level: int) -> str:
    return ("+" if level > 0 else "-") * abs(level)


def _shade(level: int) -> str:
    return (_WARM if level > 0 else _COLD)[abs(level)]


def heat_map(bits: "Sequence[BitError]", most: int) -> RenderableType:
    """A line for each of the `most` variables with the largest errors."""
    groups: dict[str, list[BitError]] = {}
    for bit in bits:
        groups.setdefault(bit.variable, []).append(bit)
    by_heat = sorted(groups, key=lambda name: -max(abs(bit.heat) for bit in groups[name]))
    shown = set(by_heat[:most])
    rows = [(render.heading(name), _strip(own)) for name, own in groups.items() if name in shown]
    hidden = len(groups) - len(shown)
    more = [render.hint(f"and {render.counted(hidden, 'cooler variable')}")] if hidden else []
    return Group(Columns(rows), *more)


def _strip(bits: "list[BitError]") -> Text:
    """The variable's values or, if it has many, the hottest of each stretch of them."""
    size = -(-len(bits) // _STRIP)
    parts = [bits[start : start + size] for start in range(0, len(bits), size)]
    hottest = (max(part, key=lambda bit: abs(bit.heat)) for part in parts)
    return render.listed(map(_chip, hottest), "  ")


def _chip(bit: "BitError") -> Text:
    label, level = bit.value.replace("> ", ">"), _level(bit.heat)
    return render.text(f"{label} {_signs(level)}", _shade(level)) if level else render.hint(label)
