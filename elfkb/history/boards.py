"""States, patterns and bit errors laid out on a task's board."""

from collections.abc import Callable

import numpy as np

from ..model.output import Floats
from ..model.rules import format_rule
from ..model.variables import States
from ..model.vocabulary import Pattern, Vocabulary
from .results import Cell, Grid
from .words import number


def state_grid(vocabulary: Vocabulary, state: States) -> Grid | None:
    """One state, of shape (variables,)."""

    def piece(index: int) -> Cell:
        variable, code = vocabulary.variables[index], int(state[index])
        return Cell(variable.name, _glyph(vocabulary, index, code), variable.label(code), None)

    def heat(index: int, code: int) -> float:
        return float(state[index] == code)

    return _grid(vocabulary, piece, heat, lambda row, column: row * column or None)


def pattern_grid(vocabulary: Vocabulary, pattern: Pattern) -> Grid | None:
    """What a pattern demands of each square or, where a state is a square, those it covers."""
    allowed = vocabulary.allowed(pattern)

    def piece(index: int) -> Cell:
        variable = vocabulary.variables[index]
        if index not in allowed:
            return Cell(variable.name, "", "anything", None)
        barred = set(range(variable.size)) - allowed[index]
        mark, codes = ("¬", barred) if len(barred) < len(allowed[index]) else ("", allowed[index])
        glyphs = [_glyph(vocabulary, index, code) for code in sorted(codes)]
        # Run together, 1 and 4 would read as 14.
        plain = all(len(glyph) == 1 and not glyph.isdigit() for glyph in glyphs)
        text = mark + ("" if plain else " ").join(glyphs)
        own = tuple(bit for bit in pattern if vocabulary.bits.variable[bit] == index)
        return Cell(variable.name, text, format_rule(vocabulary, own), 1.0)

    def heat(index: int, code: int) -> float:
        return float(index not in allowed or code in allowed[index])

    return _grid(vocabulary, piece, heat, lambda row, column: row * column or None)


def error_grid(vocabulary: Vocabulary, errors: Floats) -> Grid | None:
    """Each square's most stressed value or, where a state is a square, its row's and column's
    mean. `errors` has the shape (bits,)."""
    bits = vocabulary.bits
    # A complement bit only mirrors its value's own bit, which is the negated one.
    scale = float(np.abs(errors[bits.negated]).max(initial=0)) or 1.0

    def piece(index: int) -> Cell:
        variable = vocabulary.variables[index]
        own = np.flatnonzero((bits.variable == index) & bits.negated)
        if not errors[own].any():
            return Cell(variable.name, "", "no error", None)
        bit = own[np.abs(errors[own]).argmax()]
        code, error = int(bits.low[bit]), float(errors[bit])
        detail = f"{variable.label(code)}: {number(error)}"
        return Cell(variable.name, _glyph(vocabulary, index, code), detail, error / scale)

    def heat(index: int, code: int) -> float:
        own = (bits.variable == index) & bits.negated & (bits.low == code)
        return float(errors[own].sum()) / scale

    return _grid(vocabulary, piece, heat, lambda row, column: (row + column) / 2)


def _grid(
    vocabulary: Vocabulary,
    piece: Callable[[int], Cell],
    heat: Callable[[int, int], float],
    join: Callable[[float, float], float | None],
) -> Grid | None:
    """Draw each variable as a `piece`, or `join` the `heat` of a square's codes on two axes."""
    board = vocabulary.board
    if board is None:
        return None
    if not board.axes:
        return [[piece(vocabulary.index(n)) if n else None for n in row] for row in board.cells]
    down, across = map(vocabulary.index, board.axes)

    def square(row: int, column: int, scenery: str) -> Cell:
        place = zip((down, across), (row, column), strict=True)
        name = ", ".join(
            f"{vocabulary.names[axis]} {vocabulary.variables[axis].label(code)}"
            for axis, code in place
        )
        text = board.glyphs.get(scenery, scenery)
        return Cell(name, text, "", join(heat(down, row), heat(across, column)))

    return [[square(r, c, each) for c, each in enumerate(row)] for r, row in enumerate(board.cells)]


def _glyph(vocabulary: Vocabulary, index: int, code: int) -> str:
    assert vocabulary.board is not None
    label = vocabulary.variables[index].label(code)
    return vocabulary.board.glyphs.get(label, label).strip() or "·"
