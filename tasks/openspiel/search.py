"""The library's search, interpreted over OpenSpiel's states."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elfkb import Model, Scorer, States, Tree, TreeRules, bind_search, kernel, score_state

from .observation import Observer, Tensors, write_codes

MAX_REMEMBERED = 500_000
UNSOUGHT = -1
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


@dataclass(slots=True)
class _Known:
    score: float
    win: int | None = UNSOUGHT
    """The action that wins at once."""


class _Game:
    """A game that pays only at its end, where `even` is a draw's return.

    With a `prize`, a move that wins it at once is played out like a capture.
    """

    def __init__(self, observer: Observer, model: Model, even: float, prize: float | None) -> None:
        self.observer, self.even, self.prize = observer, even, prize
        state = np.zeros((1, len(model.vocabulary.names)), np.uint8)
        self.arrays = (observer.tensor, observer.tests, state, *model.scorer)
        self.seen: dict[int, _Known] = {}
        self.last: Any = None

    def look(self, state: Any) -> _Known:
        """States recur by other orders of moves and in each deeper search."""
        if state is not self.last:
            self.observer.observe(state, 0)
            second = state.current_player() == 1
            key = hash(self.observer.tensor.tobytes()) + second
            if key not in self.seen:
                if len(self.seen) == MAX_REMEMBERED:
                    self.seen.clear()
                self.seen[key] = _Known(_score(second, *self.arrays))
            self.last, self.found = state, self.seen[key]
        return self.found

    def win(self, state: Any) -> int | None:
        if self.prize is None:
            return None
        if (known := self.look(state)).win == UNSOUGHT:
            known.win = winning_action(state, self.prize)
        return known.win

    def quiet(self, state: Any, low: float, high: float) -> bool:
        """A win is costly to seek, and changes nothing if the score already suits its mover."""
        score = self.look(state).score
        suits = score <= low if state.current_player() else score >= high
        return suits or self.win(state) is None

    def moves(self, state: Any, ply: int, depth: int) -> list[int]:
        """An action is the high part of a move. Sorted moves are all alike, so they stay so."""
        actions = state.legal_actions() if (win := self.win(state)) is None else [win]
        if depth < SORTED_DEPTH or len(actions) == 1:
            return [action << 8 | action & 255 for action in actions]
        first = state.current_player() == 0
        actions.sort(key=lambda action: self._promise(state.child(action)), reverse=first)
        return [action << 8 for action in actions]

    def _promise(self, state: Any) -> float:
        if state.is_terminal():
            return 1e9 * self.outcome(state)
        if self.win(state) is None:
            return self.look(state).score
        return 1e6 * (1 - 2 * state.current_player())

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
        quiet=_Game.quiet,
        estimate=lambda game, state: game.look(state).score,
    ),
)


def tree(observer: Observer, model: Model, even: float, prize: float | None) -> Tree:
    return Tree(_SEARCH, _Game(observer, model, even, prize))
