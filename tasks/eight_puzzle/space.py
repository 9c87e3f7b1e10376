"""All 181,440 states, with their exact distances from the goal."""

from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from elfkb import Moves, States

from ..routes import Routes
from .tiles import GOAL, ORDERS, rank, slide


def successors(boards: States) -> Moves:
    """Every move costs 1."""
    children, starts = np.empty((4 * len(boards), 9), np.uint8), np.empty(len(boards) + 1, np.int64)
    slide(np.ascontiguousarray(boards, np.uint8), children, starts)
    return Moves(children[: starts[-1]], starts, np.full(starts[-1], -1.0))


def ranks(boards: States) -> NDArray[np.int64]:
    places = np.empty(len(boards), np.int64)
    rank(np.ascontiguousarray(boards, np.uint8), places)
    return places


def manhattan(boards: States) -> NDArray[np.int64]:
    """The sum of the tiles' distances from their cells, in rows and columns."""
    cells, homes = np.arange(9), boards.astype(np.int8) - 1
    return ((abs(cells // 3 - homes // 3) + abs(cells % 3 - homes % 3)) * (boards > 0)).sum(axis=1)


class Space:
    """The boards in the order that a breadth-first search from the goal finds them."""

    def __init__(self) -> None:
        self._numbers = np.full(ORDERS, -1, np.int32)
        levels: list[States] = []
        reached, count = GOAL[None], 0
        while len(reached):
            places, first = np.unique(ranks(reached), return_index=True)
            new = self._numbers[places] < 0
            levels.append(reached[first[new]])
            self._numbers[places[new]] = count + np.arange(len(levels[-1]))
            count += len(levels[-1])
            reached = successors(levels[-1]).positions
        self.boards = np.concatenate(levels)
        self.distances = np.arange(len(levels)).repeat([len(level) for level in levels])

    def numbers(self, boards: States) -> NDArray[np.int64]:
        """Each board's row in `boards`."""
        return self._numbers[ranks(boards)].astype(np.int64)

    @cached_property
    def routes(self) -> Routes:
        moves = successors(self.boards[1:])
        parents = np.arange(1, len(self.boards))
        return Routes(self.distances, parents, self.numbers(moves.positions), moves.starts)


space = cache(Space)
