"""What a two-player domain may add, for matches and for play."""

from typing import ClassVar

import numpy as np

from ...model.errors import InputError, unknown
from ...model.model import Model
from ..search.alphabeta import Tree
from ..search.siblings import sibling_tree
from ..world import Moves, Positions, World
from .contestants import Contestant, Limit, Line, RandomMover, Searcher

DRAWN_STARTS = 100


class Playable(World):
    """Every method here has a default that works for any two-player domain."""

    sides = ("first", "second")
    opponents: ClassVar[tuple[str, ...]] = ("random",)
    """The names that `opponent` knows."""

    def tree(self, model: Model) -> Tree:
        """The game as alpha-beta sees it. Override this to search faster."""
        return sibling_tree(self, model)

    def contestant(self, model: Model, limit: Limit) -> Searcher:
        """A player that searches with this model."""
        if self.players != 2:
            raise InputError("This task has one player, so there is no game to play. Try evaluate.")
        return Searcher(self, self.tree(model), limit)

    def opponent(self, name: str, limit: Limit) -> Contestant:
        if name != "random":
            raise unknown("opponent", name, self.opponents)
        return RandomMover(self)

    def openings(self, rng: np.random.Generator) -> list[Line]:
        """Where the games of a match begin: by default, after each possible first move."""
        return self.lines_from(self.start(rng, DRAWN_STARTS), 1)

    def lines_from(self, starts: Positions, plies: int) -> list[Line]:
        """A line to each distinct position that many plies on, or sooner if play would end."""
        lines = self._distinct([[row] for row in _rows(starts)])
        for _ in range(plies):
            longer = []
            for line in lines:
                children = self.expand(line[-1]).positions
                going = children[np.isnan(self.outcome(children))]
                longer += [[*line, row] for row in _rows(going)] or [line]
            lines = self._distinct(longer)
        return lines

    def _distinct(self, lines: list[Line]) -> list[Line]:
        return list({self.notation(line[-1][0]): line for line in reversed(lines)}.values())[::-1]

    def identity(self) -> str:
        """Text that two domains share if they play the same game."""
        return f"{type(self).__name__} {self.notation(self.start(np.random.default_rng(0), 1)[0])}"

    def diagram(self, position: Positions) -> str | None:
        """One position as a person who plays should see it. None draws it as `explain` does."""
        return None

    def read_move(self, position: Positions, moves: Moves, text: str) -> int:
        """The row in `moves` of the move that a person has typed, or enough of its words."""
        names = [self.move_name(position, successor) for successor in moves.positions]
        if text in names:
            return names.index(text)
        words = set(text.lower().split())
        fitting = [name for name in names if words <= set(name.lower().split())]
        if len(set(fitting)) == 1:
            return names.index(fitting[0])
        fault = "could be several moves" if fitting else "is not a legal move"
        raise InputError(f"{text!r} {fault}. Choose from {' | '.join(fitting or names)}")


def _rows(positions: Positions) -> list[Positions]:
    return [positions[row : row + 1] for row in range(len(positions))]
