"""The library's search, interpreted over OpenSpiel's states."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elfkb import Model, Scorer, States, Tree, TreeRules, bind_search, kernel, score_state

from .observation import Observer, Tensors, write_codes


def winning_action(state: Any, prize: float) -> int | None:
    """An action that ends the game at once with the mover's return at `prize`, the highest."""
    for action in state.legal_actions():
        child = state.child(action)
        if child.is_terminal() and child.player_return(state.current_player()) == prize:
            return action
    return None


class _Data:
    def __init__(self, observer: Observer, model: Model, even: float, prize: float | None) -> None:
        self.observe, self.even, self.prize = observer.observe, even, prize
        self.state = np.zeros((1, len(model.vocabulary.names)), np.uint8)
        self.arrays = (observer.tensor, observer.tests, self.state, *model.scorer)


@kernel(_nrt=False)
def _score(
    second: bool, tensor: Tensors, tests: NDArray[np.float64], state: States, *scorer: Any
) -> float:
    """The scorer comes unpacked, since a named tuple is slow to pass from Python."""
    state[0, -1] = second
    write_codes(tensor, tests, state[0])
    return score_state(Scorer(*scorer), state, 0, 0)


def _estimate(data: _Data, state: Any) -> float:
    data.observe(state, 0)
    return _score(state.current_player() == 1, *data.arrays)


def _quiet(data: _Data, state: Any) -> bool:
    return data.prize is None or winning_action(state, data.prize) is None


def _moves(data: _Data, state: Any, ply: int) -> list[int]:
    if data.prize is None or (win := winning_action(state, data.prize)) is None:
        return state.legal_actions()
    return [win]


def _outcome(data: _Data, state: Any) -> float:
    return state.player_return(0) - data.even if state.is_terminal() else math.nan


_SEARCH = bind_search(
    "openspiel",
    TreeRules(
        node=lambda data, positions, row: positions[row],
        moves=_moves,
        after=lambda data, state, action: state.child(action),
        first=lambda data, state: state.current_player() == 0,
        outcome=_outcome,
        quiet=_quiet,
        estimate=_estimate,
    ),
)


def tree(observer: Observer, model: Model, even: float, prize: float | None) -> Tree:
    """For a game that pays only at its end, where `even` is a draw's return.

    With a `prize`, a move that wins it at once is played out like a capture.
    """
    return Tree(_SEARCH, _Data(observer, model, even, prize))
