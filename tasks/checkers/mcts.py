"""OpenSpiel's MCTS as an opponent. OpenSpiel plays each hop of a jump as an action."""

from itertools import pairwise
from typing import Any

import numpy as np

from elfkb import Domain, Limit, Line

from ..openspiel.games import load_game
from ..openspiel.mcts import Mcts
from .bitboards import expand, move_between
from .notation import PLACES, Path, find_move, paths

DRAW_AFTER = 40
"""OpenSpiel's own draw rule, past which it cannot play."""

# Its first player starts at the bottom, so its board is ours turned round.
_NAMES = {number: f"{'hgfedcba'[column]}{row + 1}" for number, (row, column) in PLACES.items()}
_NUMBERS = {name: number for number, name in _NAMES.items()}


class CheckersMcts(Mcts):
    def __init__(self, world: Domain, limit: Limit) -> None:
        super().__init__(world, load_game("checkers"), limit)

    def move(self, line: Line, rng: np.random.Generator) -> int:
        state = self.game.new_initial_state()
        for before, after in pairwise(line):
            apply_path(state, paths(move_between(before[0], after[0]))[0])
        path: Path = ()
        mover = state.current_player()
        while state.current_player() == mover:
            action = self.action(state, rng)
            path = path[:-1] + hop(state, action)
            state.apply_action(action)
        return find_move(expand(line[-1])[1], path)


def hop(state: Any, action: int) -> Path:
    """The squares that an action leaves and reaches."""
    name = state.action_to_string(action)
    return _NUMBERS[name[:2]], _NUMBERS[name[2:]]


def apply_path(state: Any, path: Path) -> None:
    for origin, destination in pairwise(path):
        state.apply_action(state.string_to_action(_NAMES[origin] + _NAMES[destination]))
