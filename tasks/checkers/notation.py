"""Squares, positions and moves as text."""

import re
from collections.abc import Iterator

import numpy as np

from elfkb import InputError

from .bitboards import (
    BITS,
    BLACK_CROWNS,
    PLY_SHIFT,
    STEPS,
    TAKEN_SHIFT,
    TO_SHIFT,
    WHITE_CROWNS,
    Words,
)

Path = tuple[int, ...]
"""The numbers of the squares that a piece stands on as it moves."""

START = "B:W21-32:B1-12"
MAX_PIECES = 12

NUMBERS = {bit: index + 1 for index, bit in enumerate(BITS)}
PLACES = {n: ((n - 1) // 4, 2 * ((n - 1) % 4) + 1 - (n - 1) // 4 % 2) for n in range(1, 33)}
"""Each square's row and column in the usual diagram, where Black starts at the top."""
REPORT_NAMES = {n: f"{'abcdefgh'[row]}{column + 1}" for n, (row, column) in PLACES.items()}

_SQUARES = {str(n): n for n in PLACES} | {name: n for n, name in REPORT_NAMES.items()}
_PIECES = re.compile(r"(K?)(\d{1,2})(?:-K?(\d{1,2}))?")
_COUNTER = re.compile(r"[HF]\d+")


def read_fen(text: str, draw_after: int) -> Words:
    """A position from PDN's FEN, such as `B:W21,K22:B1-3`; shape (1, 4)."""
    fen = re.sub(r'^\[FEN|["\]\s]', "", text.strip().upper()).removesuffix(".")
    turn, *fields = (part for part in fen.split(":") if not _COUNTER.fullmatch(part))
    sides = {field[:1]: field[1:] for field in fields}
    if turn not in ("B", "W") or len(fields) != 2 or sides.keys() != {"B", "W"}:
        raise InputError(
            f"Cannot read {text!r} as a position. Write the side to move, then each side's "
            f"squares, with K before a king's: the start is {START}."
        )
    pieces, kings = {"B": 0, "W": 0}, 0
    for side, crowns in (("B", BLACK_CROWNS), ("W", WHITE_CROWNS)):
        for number, king in _listed(sides[side]):
            square = 1 << BITS[number - 1]
            if square & (pieces["B"] | pieces["W"]):
                raise InputError(f"The position has two pieces on square {number}.")
            if square & crowns and not king:
                raise InputError(f"A man on square {number} would be a king. Write K{number}.")
            pieces[side] |= square
            kings |= square * king
        if pieces[side].bit_count() > MAX_PIECES:
            raise InputError(f"A side has at most {MAX_PIECES} pieces.")
    white = turn == "W"
    clock = white << PLY_SHIFT | draw_after << 8 | draw_after
    return np.array([[pieces[turn], pieces["WB"[white]], kings, clock]], np.int64)


def _listed(squares: str) -> Iterator[tuple[int, bool]]:
    for item in filter(None, squares.split(",")):
        found = _PIECES.fullmatch(item)
        first, last = (int(found[2]), int(found[3] or found[2])) if found else (0, 0)
        if not 1 <= first <= last <= 32:
            raise InputError(f"{item!r} is not a square. They are numbered 1 to 32.")
        yield from ((number, item.startswith("K")) for number in range(first, last + 1))


def contents(position: Words) -> dict[int, str]:
    """The occupied squares: x and X are Black's men and kings, and o and O are White's."""
    own, other, kings, clock = position.tolist()
    black, white = (other, own) if clock >> PLY_SHIFT & 1 else (own, other)
    return {
        number: ("xX" if black >> bit & 1 else "oO")[kings >> bit & 1]
        for bit, number in NUMBERS.items()
        if (black | white) >> bit & 1
    }


def write_fen(position: Words) -> str:
    return fen_of(contents(position), white=bool(position[3] >> PLY_SHIFT & 1))


def fen_of(pieces: dict[int, str], white: bool) -> str:
    whites, blacks = (
        ",".join(f"{'K' * piece.isupper()}{n}" for n, piece in pieces.items() if piece in side)
        for side in ("oO", "xX")
    )
    return f"{'BW'[white]}:W{whites}:B{blacks}"


def move_ends(moves: Words) -> tuple[Words, Words]:
    """The numbers of the squares that moves leave and reach."""
    origins, destinations = (moves & 255) >> 2, moves >> TO_SHIFT & 63
    return origins - origins // 9 + 1, destinations - destinations // 9 + 1


def paths(move: int) -> list[Path]:
    """The ways to make a move. Only a king that jumps round a loop has more than one."""
    origin, to, taken = (move & 255) >> 2, move >> TO_SHIFT & 63, move >> TAKEN_SHIFT
    if not taken:
        return [(NUMBERS[origin], NUMBERS[to])]
    return list(_jumps(origin, taken))


def _jumps(here: int, taken: int) -> Iterator[Path]:
    if not taken:
        yield (NUMBERS[here],)
    for step in STEPS:
        if here + 2 * step in NUMBERS and taken >> here + step & 1:
            for rest in _jumps(here + 2 * step, taken ^ 1 << here + step):
                yield (NUMBERS[here], *rest)


def write_move(move: int) -> str:
    return ("x" if move >> TAKEN_SHIFT else "-").join(map(str, paths(move)[0]))


def read_path(text: str) -> Path:
    """Squares by number or by the report's names, joined by any of `-`, `x`, `:` and spaces."""
    names = [name.lstrip("0") for name in re.split(r"[-x:–×\s]+", text.strip().lower())]
    return tuple(_SQUARES.get(name, 0) for name in names)


def find_move(moves: Words, path: Path) -> int:
    """The index of the legal move that `path` spells. A jump may leave out squares on its way."""
    if not (legal := moves.tolist()):
        raise InputError("the game is over")
    spelled = [move for move in legal if path in paths(move)]
    if not spelled and len(path) > 1:
        spelled = [move for move in legal if any(_shortens(path, full) for full in paths(move))]
    if len(set(spelled)) == 1:
        return legal.index(spelled[0])
    choices = ", ".join(map(write_move, dict.fromkeys(spelled or legal)))
    if spelled:
        raise InputError(f"it could be any of {choices}")
    if legal[0] >> TAKEN_SHIFT:
        raise InputError(f"a jump must be made: {choices}")
    raise InputError(f"the legal moves are {choices}")


def _shortens(path: Path, full: Path) -> bool:
    between = iter(full[1:-1])
    return (path[0], path[-1]) == (full[0], full[-1]) and all(n in between for n in path[1:-1])


def diagram(pieces: dict[int, str]) -> str:
    """The board, beside a key to its numbers."""
    board, key = [[" "] * 8 for _ in range(8)], [["  "] * 8 for _ in range(8)]
    for number, (row, column) in PLACES.items():
        board[row][column], key[row][column] = pieces.get(number, "."), f"{number:2}"
    rows = (
        f"{' '.join(left)}     {''.join(right)}" for left, right in zip(board, key, strict=True)
    )
    return "\n".join(row.rstrip() for row in rows)
