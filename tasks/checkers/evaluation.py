"""Boards as the model sees them, and the library's search compiled for them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from elfkb import (
    MAX_PLY,
    Model,
    Scorer,
    States,
    Tree,
    TreeRules,
    bind_search,
    kernel,
    score_state,
)

from .bitboards import (
    MAX_MOVES,
    PLY_SHIFT,
    Bitboard,
    Words,
    black_to_move,
    board_at,
    inlined,
    jumpers,
    list_moves,
    play,
    result,
)

REWARD = 100

# The bits of a byte as eight bytes, in order and reversed.
_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SPREAD = np.concatenate([_BYTES, _BYTES[:, ::-1]]).view(np.int64).ravel()
_SPREAD_BY_THREES = _SPREAD + 5 * (_SPREAD >> 8) + 25 * (_SPREAD >> 16)
"""Each byte then holds the joint code of its square and the next two."""

_TRIPLES = np.flatnonzero(np.arange(32) % 8 % 3 == 0).astype(np.uint32)
"""The first square of each triple. A word's last has two squares, and takes its second twice."""
_TRIPLE_STARTS = 125 * np.arange(12, dtype=np.uint32)
_PLACES = np.minimum(np.arange(3)[:, None], 7 - _TRIPLES % 8)[:, :, None]
_MEMBERS = (5 * (_TRIPLES[:, None] + _PLACES) + np.arange(125) // 5**_PLACES % 5).reshape(3, -1)
"""For each joint code, the rows of its three squares' codes among a scorer's bitsets."""


@inlined
def _write_codes(board: Bitboard, as_report: bool, spread: Words, words: Words, row: int) -> None:
    """Write the squares' codes eight at a time. `x` is Black in the report, else the mover."""
    own, other, kings, _ = board
    white = not black_to_move(board)
    xs, os = (other, own) if white and as_report else (own, other)
    turned = white and not as_report
    table, order = 256 * turned, 3 * turned
    for part in range(4):
        x = spread[table + (xs >> 9 * part & 255)]
        o = spread[table + (os >> 9 * part & 255)]
        words[row, np.uint64(part ^ order)] = x + 3 * o + spread[table + (kings >> 9 * part & 255)]


@inlined
def _payoff(board: Bitboard, as_report: bool) -> float:
    won = result(board)
    if as_report and abs(won) == 1:
        return won * (REWARD + 1 / max(board[3] >> PLY_SHIFT, 1))
    return won


@kernel(_nrt=False)
def _encode(positions: Words, as_report: bool, words: Words) -> None:
    for row in range(len(positions)):
        _write_codes(board_at(positions, row), as_report, _SPREAD, words, row)


@kernel(_nrt=False)
def _payoffs(positions: Words, as_report: bool, payoffs: NDArray[np.float64]) -> None:
    for row in range(len(positions)):
        payoffs[row] = _payoff(board_at(positions, row), as_report)


def encode(positions: Words, as_report: bool) -> States:
    words = np.empty((len(positions), 4), np.int64)
    _encode(positions, as_report, words)
    return words.view(np.uint8)


def payoffs(positions: Words, as_report: bool) -> NDArray[np.float64]:
    found = np.empty(len(positions))
    _payoffs(positions, as_report, found)
    return found


class _Data(NamedTuple):
    scorer: Scorer
    as_report: bool
    moves: Words  # (plies, MAX_MOVES)
    words: Words  # (1, 4)
    state: States  # (1, 32): the same memory as `words`


@inlined
def _node(data: _Data, positions: Words, row: int) -> Bitboard:
    return board_at(positions, row)


@kernel(inline="always")
def _moves(data: _Data, board: Bitboard, ply: int, depth: int) -> Words:
    moves = data.moves[ply]
    return moves[: list_moves(board, moves)]


@inlined
def _after(data: _Data, board: Bitboard, move: int) -> Bitboard:
    return play(board, move)


@inlined
def _first(data: _Data, board: Bitboard) -> bool:
    return black_to_move(board)


@inlined
def _outcome(data: _Data, board: Bitboard) -> float:
    return _payoff(board, data.as_report)


@inlined
def _quiet(data: _Data, board: Bitboard, low: float, high: float) -> bool:
    return not jumpers(board)


@inlined
def _estimate(data: _Data, board: Bitboard) -> float:
    _write_codes(board, data.as_report, _SPREAD_BY_THREES, data.words, 0)
    score = score_state(data.scorer, data.state, 0, 0)
    return score if data.as_report or black_to_move(board) else -score


_RULES = TreeRules(_node, _moves, _after, _first, _outcome, _quiet, _estimate)
_SEARCH = bind_search("checkers", _RULES, compiled=True)


@lru_cache(4)
def _by_triples(model: Model) -> Scorer:
    """The same scores in 12 steps, not 32, for states whose codes each stand for three squares."""
    first, second, third = (model.scorer.bitsets.take(rows, axis=1) for rows in _MEMBERS)
    return Scorer(_TRIPLES, _TRIPLE_STARTS, first & second & third, model.scorer.sums)


def tree(model: Model, as_report: bool) -> Tree:
    """Its estimates are scores, which rank positions as predictions do and cost less."""
    words, moves = np.zeros((1, 4), np.int64), np.empty((MAX_PLY, MAX_MOVES), np.int64)
    return Tree(_SEARCH, _Data(_by_triples(model), as_report, moves, words, words.view(np.uint8)))
