"""The library's search, interpreted over OpenSpiel's states."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elfkb import Model, Scorer, States, Tree, TreeRules, bind_search, kernel, score_state

from .observation import Observer, Tensors, write_codes

MAX_REMEMBERED = 500_000
SORTED_DEPTH = 3
"""With this much left to search, sorting the moves by the model repays its cost."""


def winning_action(state: Any, prize: float) -> int | None:
    """An action that ends the game at once with the mover's return at `prize`, the highest."""
    for action in state.legal_actions():
        child = state.child(action)
        if child.is_terminal() and child.player_return(state.current_player()) == prize:
            return action
    return None


@kernel(_nrt=False)
def _score(
    second: bool, tensor: Tensors, tests: NDArray[np.float64], state: States, *scorer: Any
) -> float:
    """The scorer comes unpacked, since a named tuple is slow to pass from Python."""
    state[0, -1] = second
    write_codes(tensor, tests, state[0])
    return score_state(Scorer(*scorer), state, 0, 0)


class _Game:
    """A game that pays only at its end, where `even` is a draw's return.

    With a `prize`, a move that wins it at once is played out like a capture.
    """

    def __init__(self, observer: Observer, model: Model, even: float, prize: float | None) -> None:
        self.observer, self.even, self.prize = observer, even, prize
        state = np.zeros((1, len(model.vocabulary.names)), np.uint8)
        self.arrays = (observer.tensor, observer.tests, state, *model.scorer)
        self.seen: dict[int, tuple[float, bool]] = {}
        self.last: Any = None

    def look(self, state: Any) -> tuple[float, bool]:
        """A state's score, and whether it is quiet.

        States recur by other orders of moves and in each deeper search, so both are remembered
        by observation.
        """
        if state is not self.last:
            self.observer.observe(state, 0)
            second = state.current_player() == 1
            key = hash(self.observer.tensor.tobytes()) + second
            if key not in self.seen:
                if len(self.seen) == MAX_REMEMBERED:
                    self.seen.clear()
                quiet = self.prize is None or winning_action(state, self.prize) is None
                self.seen[key] = _score(second, *self.arrays), quiet
            self.last, self.found = state, self.seen[key]
        return self.found

    def moves(self, state: Any, ply: int, depth: int) -> list[int]:
        """An action is the high part of a move. Sorted moves are all alike, so they stay so."""
        actions = state.legal_actions()
        if self.prize is not None and not self.look(state)[1]:
            win = winning_action(state, self.prize)
            actions = actions if win is None else [win]
        if depth < SORTED_DEPTH or len(actions) == 1:
            return [action << 8 | action & 255 for action in actions]
        first = state.current_player() == 0
        actions.sort(key=lambda action: self._promise(state.child(action)), reverse=first)
        return [action << 8 for action in actions]

    def _promise(self, state: Any) -> float:
        if state.is_terminal():
            return 1e9 * self.outcome(state)
        score, quiet = self.look(state)
        return score if quiet else 1e6 * (1 - 2 * state.current_player())

    def outcome(self, state: Any) -> float:
        return state.player_return(0) - self.even if state.is_terminal() else math.nan


_SEARCH = bind_search(
    "openspiel",
    TreeRules(
        node=lambda game, positions, row: positions[row],
        moves=_Game.moves,
        after=lambda game, state, move: state.child(move >> 8),
        first=lambda game, state: state.current_player() == 0,
        outcome=_Game.outcome,
        quiet=lambda game, state: game.look(state)[1],
        estimate=lambda game, state: game.look(state)[0],
    ),
)


def tree(observer: Observer, model: Model, even: float, prize: float | None) -> Tree:
    return Tree(_SEARCH, _Game(observer, model, even, prize))
