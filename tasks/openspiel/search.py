"""The library's search, interpreted over OpenSpiel's states."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elfkb import Model, Scorer, States, Tree, TreeRules, bind_search, kernel, score_state

from .observation import Observer, Tensors, write_codes


class _Data:
    def __init__(self, observer: Observer, model: Model, even: float) -> None:
        self.observe, self.even = observer.observe, even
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


def _outcome(data: _Data, state: Any) -> float:
    return state.player_return(0) - data.even if state.is_terminal() else math.nan


_SEARCH = bind_search(
    "openspiel",
    TreeRules(
        node=lambda data, positions, row: positions[row],
        moves=lambda data, state, ply: state.legal_actions(),
        after=lambda data, state, action: state.child(action),
        first=lambda data, state: state.current_player() == 0,
        outcome=_outcome,
        quiet=lambda data, state: True,
        estimate=_estimate,
    ),
)


def tree(observer: Observer, model: Model, even: float) -> Tree:
    """For a game that pays only at its end, where `even` is a draw's return."""
    return Tree(_SEARCH, _Data(observer, model, even))
