"""Why a searching player chose its move."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...model.model import Model
from ..decision import Difference, differences
from ..search.alphabeta import MAX_PLY, Effort
from ..world import Moves, Positions
from .contestants import Line, Searcher

SHOWN = 4


@dataclass(frozen=True)
class Variation:
    """A move, and the play that the search expects to follow."""

    moves: tuple[str, ...]
    value: float
    """For the player who chose: the prediction where the line stops, or its outcome."""
    ended: bool


@dataclass(frozen=True)
class Reasons:
    depth: int
    variations: tuple[Variation, ...]
    """The move made, then the best of the others."""
    differences: tuple[Difference, ...]
    """The features that separate the ends of the first two variations."""


def reasons(
    player: Searcher, model: Model, position: Positions, chosen: int, depth: int
) -> Reasons:
    """Search again from an array of one position, this time for exact values and their lines."""
    world, sign = player.world, player.world.signs(position)
    moves = world.expand(position)
    others = [row for row in _ranking(player, position, moves, depth) if row != chosen]
    lines = [
        _best_line(player, [position, moves.positions[row : row + 1]], depth - 1)
        for row in [chosen, *others][:SHOWN]
    ]
    ends = np.concatenate([line[-1] for line in lines])
    values, ended = sign * world.search(model, ends, 0), ~np.isnan(world.outcome(ends))
    variations = tuple(
        Variation(_names(player, line), float(value), bool(over))
        for line, value, over in zip(lines, values, ended, strict=True)
    )
    if len(lines) < 2 or ended[:2].any():
        return Reasons(depth, variations, ())
    covers, signs = model.covers(world.encode(ends[:2])), sign * world.model_signs(ends[:2])
    return Reasons(depth, variations, differences(model, covers, signs))


def _ranking(player: Searcher, position: Positions, moves: Moves, depth: int) -> list[int]:
    rows = np.arange(len(moves.positions))
    signs, bars = moves.spread(player.world.signs(position)), np.full(len(rows), -math.inf)
    values = player.values(moves, rows, signs, depth, Effort.fresh(), bars)
    return np.argsort(-values, kind="stable").tolist()


def _best_line(player: Searcher, line: Line, depth: int) -> Line:
    world = player.world
    while np.isnan(world.outcome(line[-1])[0]) and len(line) <= MAX_PLY:
        if depth <= 0 and player.tree.is_quiet(line[-1]):
            break
        moves = world.expand(line[-1])
        best = _ranking(player, line[-1], moves, max(depth, 1))[0]
        line, depth = [*line, moves.positions[best : best + 1]], depth - 1
    return line


def _names(player: Searcher, line: Line) -> tuple[str, ...]:
    return tuple(player.world.move_name(a[0], b[0]) for a, b in pairwise(line))
