"""The rules of English draughts, compiled.

A bitboard gives square n the bit n - 1 + (n - 1) // 8. The three bits that this skips lie
off the board, so that every diagonal step is a shift by 4 or 5. Black moves up the bits.

A board is (mover's pieces, other's pieces, kings, clock), as a tuple or as a row of an
array. The clock's lowest byte counts the moves left before a draw, the next byte holds what
a jump resets that to, and the rest counts the moves made, which is even when Black is to move.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elfkb import kernel, trailing_zeros

Bitboard = tuple[int, int, int, int]
Words = NDArray[np.int64]

BITS = tuple(index + index // 8 for index in range(32))
SQUARES = sum(1 << bit for bit in BITS)
BLACK_CROWNS = 0b1111 << BITS[28]
WHITE_CROWNS = 0b1111
STEPS = (4, 5, -4, -5)

MAX_DRAW_AFTER = 255
PLY_SHIFT = 16

TO_SHIFT = 8
TAKEN_SHIFT = 14
"""A move packs its direction, origin, destination and captured pieces, from the low bits up."""

MAX_MOVES = 256
"""More than twelve kings can have, by steps or by jumps."""

# Kernels that only kernels call compile sooner without the wrapper that Python needs.
_INNER = {"_nrt": False, "no_cpython_wrapper": True}
inlined = kernel(forceinline=True, **_INNER)


@inlined
def board_at(positions: Words, row: int) -> Bitboard:
    return positions[row, 0], positions[row, 1], positions[row, 2], positions[row, 3]


@inlined
def black_to_move(board: Bitboard) -> bool:
    return board[3] >> PLY_SHIFT & 1 == 0


@inlined
def _by_direction(board: Bitboard) -> tuple[int, int, int]:
    """The mover's pieces that may go up, those that may go down, and the empty squares."""
    own, other, kings, _ = board
    black = black_to_move(board)
    return own if black else own & kings, own & kings if black else own, SQUARES & ~(own | other)


@inlined
def jumpers(board: Bitboard) -> int:
    up, down, empty = _by_direction(board)
    other = board[1]
    return up & (other >> 4 & empty >> 8 | other >> 5 & empty >> 10) | down & (
        other << 4 & empty << 8 | other << 5 & empty << 10
    )


@inlined
def result(board: Bitboard) -> float:
    """1 if Black has won, -1 if White has, 0 for a draw, and NaN while the game goes on."""
    up, down, empty = _by_direction(board)
    steppers = up & (empty >> 4 | empty >> 5) | down & (empty << 4 | empty << 5)
    if not steppers and not jumpers(board):
        return -1.0 if black_to_move(board) else 1.0
    return math.nan if board[3] & 255 else 0.0


@kernel(**_INNER)
def list_moves(board: Bitboard, moves: Words) -> int:
    """Write the legal moves at the start of `moves`, and give their number."""
    if jumpers(board):
        return _list_jumps(board, moves)
    up, down, empty = _by_direction(board)
    origins = (up & empty >> 4, up & empty >> 5, down & empty << 4, down & empty << 5)
    count = 0
    for direction in range(4):
        pieces = origins[direction]
        while pieces:
            origin = trailing_zeros(pieces)
            pieces &= pieces - 1
            moves[count] = direction | origin << 2 | (origin + STEPS[direction]) << TO_SHIFT
            count += 1
    return count


@kernel(**_INNER)
def _list_jumps(board: Bitboard, moves: Words) -> int:
    """Begin each jump as a move that stays put, and extend it while it can go on.

    A man keeps a man's directions throughout, so reaching the far row ends its move.
    """
    up, down, empty = _by_direction(board)
    pieces, count, finished = jumpers(board), 0, 0
    while pieces:
        origin = trailing_zeros(pieces)
        pieces &= pieces - 1
        moves[count] = origin << 2 | origin << TO_SHIFT
        count += 1
    while finished < count:
        move, slot = moves[finished], finished
        origin, here, taken = (move & 255) >> 2, move >> TO_SHIFT & 63, move >> TAKEN_SHIFT
        prey, free = board[1] & ~taken, empty | 1 << origin
        for direction in range(0 if up >> origin & 1 else 2, 4 if down >> origin & 1 else 2):
            over, to = here + STEPS[direction], here + 2 * STEPS[direction]
            if to >= 0 and prey >> over & free >> to & 1:
                moves[slot] = origin << 2 | to << TO_SHIFT | (taken | 1 << over) << TAKEN_SHIFT
                count += slot != finished
                slot = count
        finished += slot == finished
    return count


@inlined
def play(board: Bitboard, move: int) -> Bitboard:
    own, other, kings, clock = board
    origin, to = 1 << ((move & 255) >> 2), 1 << (move >> TO_SHIFT & 63)
    taken = move >> TAKEN_SHIFT
    # A man can only ever arrive on the row that crowns it, so both rows may be tested.
    crowned = to if kings & origin else to & (BLACK_CROWNS | WHITE_CROWNS)
    clock = clock & ~255 | clock >> 8 & 255 if taken else clock - 1
    kings = kings & ~(origin | taken) | crowned
    return other & ~taken, own & ~origin | to, kings, clock + (1 << PLY_SHIFT)


@kernel(_nrt=False)
def _expand(positions: Words, children: Words, moves: Words, starts: Words) -> bool:
    """False if there may be too little room."""
    starts[0] = 0
    for row in range(len(positions)):
        if starts[row] + MAX_MOVES > len(moves):
            return False
        board = board_at(positions, row)
        starts[row + 1] = starts[row] + list_moves(board, moves[starts[row] :])
        for child in range(starts[row], starts[row + 1]):
            for column, word in enumerate(play(board, moves[child])):
                children[child, column] = word
    return True


def expand(positions: Words) -> tuple[Words, Words, Words]:
    """All the successors, the moves that lead to them, and where each position's start."""
    starts, room = np.empty(len(positions) + 1, np.int64), 10 * len(positions) + MAX_MOVES
    while True:
        children, moves = np.empty((room, 4), np.int64), np.empty(room, np.int64)
        if _expand(positions, children, moves, starts):
            return children[: starts[-1]], moves[: starts[-1]], starts
        room *= 2


@kernel(_nrt=False)
def _find_quiet(positions: Words, quiet: Any) -> None:
    for row in range(len(positions)):
        quiet[row] = not jumpers(board_at(positions, row))


def without_jumps(positions: Words) -> NDArray[np.bool_]:
    quiet = np.empty(len(positions), np.bool_)
    _find_quiet(positions, quiet)
    return quiet


def move_between(position: Words, successor: Words) -> int:
    children, moves, _ = expand(position[None])
    return int(moves[(children == successor).all(axis=1).argmax()])


def perft(positions: Words, depth: int) -> int:
    """The number of move sequences of this length."""
    if not depth:
        return len(positions)
    parts = range(0, len(positions), 4096)
    return sum(perft(expand(positions[part : part + 4096])[0], depth - 1) for part in parts)
