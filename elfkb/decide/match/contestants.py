"""Those who play in a match."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...learn.lessons import Indexes
from ...model.errors import InputError
from ...model.output import Floats
from ..search.alphabeta import MAX_DEPTH, UNLIMITED, WIN, Effort, Tree
from ..world import Moves, Positions, World

Line = list[Positions]
"""The positions of one game, from its start, each a single row."""

MAX_SECONDS = 3600


@dataclass(frozen=True)
class Limit:
    """How far to think about each move: a depth in plies, or a time in seconds."""

    depth: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        if (self.depth is None) == (self.seconds is None):
            raise InputError("Give either a depth or a time for each move, but not both.")
        if self.depth is not None and not 1 <= self.depth <= MAX_DEPTH:
            raise InputError(f"The depth must be from 1 to {MAX_DEPTH}, not {self.depth}.")
        if self.seconds is not None and not 0 < self.seconds <= MAX_SECONDS:
            raise InputError(
                f"The time for a move must be above 0 and at most {MAX_SECONDS:,} seconds, "
                f"not {self.seconds:g}."
            )


class Turn(NamedTuple):
    """Games in which one contestant is to move."""

    lines: Sequence[Line]
    positions: Positions
    moves: Moves


class Contestant(ABC):
    """A player of `world`."""

    slow = False
    """Whether it thinks about one game at a time, so that nothing is gained by giving it many."""

    def __init__(self, world: World) -> None:
        self.world = world

    @abstractmethod
    def choose(self, turn: Turn, rng: np.random.Generator) -> Indexes:
        """For each game, a row of `turn.moves.positions`."""


class RandomMover(Contestant):
    def choose(self, turn: Turn, rng: np.random.Generator) -> Indexes:
        return rng.integers(turn.moves.starts[:-1], turn.moves.starts[1:])


class Searcher(Contestant):
    """Plays a best move by alpha-beta, with ties split evenly and captures played out."""

    def __init__(self, world: World, tree: Tree, limit: Limit) -> None:
        super().__init__(world)
        self.tree, self.limit = tree, limit
        self.slow = limit.seconds is not None
        self.depth = limit.depth or 1
        """The depth of the search that chose the last move."""
        # Compiling is not thinking, so it happens before any clock starts.
        tree.values(world.start(np.random.default_rng(0), 1), 0, Effort.fresh())

    def choose(self, turn: Turn, rng: np.random.Generator) -> Indexes:
        moves, signs = turn.moves, self.world.signs(turn.positions)
        order = (moves.spread(np.arange(len(signs))) + rng.random(len(moves.positions))).argsort()
        if self.limit.seconds is None:
            return self._at_depth(moves, signs, order)
        groups = np.split(order, moves.starts[1:-1])
        return np.array([self._in_time(moves, *each) for each in zip(signs, groups, strict=True)])

    def _at_depth(self, moves: Moves, signs: Floats, order: Indexes) -> Indexes:
        """Try every game's first move, then every game's second, and so on."""
        starts, sizes, effort = moves.starts[:-1], np.diff(moves.starts), Effort.fresh()
        chosen, best = order[starts], np.full(len(signs), -math.inf)
        for rank in range(sizes.max()):
            games = np.flatnonzero(sizes > max(rank, 1))
            rows = order[starts[games] + rank]
            values = self.values(moves, rows, signs[games], self.depth, effort, best[games])
            better = values > best[games]
            chosen[games[better]], best[games[better]] = rows[better], values[better]
        return chosen

    def _in_time(self, moves: Moves, sign: float, order: Indexes) -> int:
        """Deepen until the time is up, always trying the best move so far first."""
        rows, effort, signs = order.tolist(), Effort.fresh(), np.array([sign])
        began, expansions = time.perf_counter(), 0
        for depth in range(1, MAX_DEPTH + 1 if len(rows) > 1 else 0):
            best, leader = np.array([-math.inf]), rows[0]
            for row in rows.copy():
                # A kernel can't read the clock, so the time left becomes a count of expansions.
                share = (self.limit.seconds or 0) / (time.perf_counter() - began) - 1
                budget = int(share * (expansions + 1)) if depth > 1 else UNLIMITED
                effort.budget[0] = budget
                value = self.values(moves, np.array([row]), signs, depth, effort, best)
                if effort.budget[0] < 0:
                    return rows[0]
                expansions += budget - effort.budget[0]
                if value > best:
                    best = value
                    rows.insert(0, rows.pop(rows.index(row)))
                    # Unless a deeper search changes the move, the last whole one accounts for it.
                    self.depth = depth if row != leader else self.depth
            self.depth = depth
            if abs(best) > math.sqrt(WIN):
                break
        return rows[0]

    def values(
        self, moves: Moves, rows: Indexes, signs: Floats, depth: int, effort: Effort, bars: Floats
    ) -> Floats:
        """What some moves are worth to their movers; -inf for any that fails to beat its bar."""
        discount = self.world.settings.discount
        payoffs = 0.0 if moves.payoffs is None else moves.payoffs[rows]
        edges = (signs * bars - payoffs) / discount
        windows = np.sort(np.column_stack([edges, signs * math.inf]))
        found = self.tree.values(moves.positions[rows], depth - 1, effort, windows)
        beats = signs * found > signs * edges
        return np.where(beats, signs * (payoffs + discount * found), -math.inf)
