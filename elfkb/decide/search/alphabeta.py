"""Alpha-beta, written once.

The search calls a game's `TreeRules` by name. `bind_search` copies it for one game, to be
compiled with that game's kernels or interpreted with its plain functions. Handing kernels
in as arguments instead would defeat Numba's cache.
"""

import math
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.jit import kernel
from ...model.output import Floats
from ..world import Positions

MAX_DEPTH = 40
MAX_PLY = 64
"""No line is followed further, however unquiet."""
WIN = 1e12
"""What a decisive search multiplies outcomes by, less one for each ply of delay."""
MOVE_KINDS = 256
UNLIMITED = 2**62


class TreeRules(NamedTuple):
    """A game as the search sees it.

    Each function first takes `data`, which holds the model and any scratch space. A node is
    any value that stands for a position. Values are the first player's.
    """

    node: Callable[..., Any]
    """(data, positions, row): the node of a position."""
    moves: Callable[..., Any]
    """(data, node, ply, depth left): whole numbers, in a list or array that the search may
    reorder. Moves that agree in their lowest eight bits are taken to be alike."""
    after: Callable[..., Any]
    """(data, node, move): the node that the move leads to."""
    first: Callable[..., bool]
    """(data, node): whether the first player is to move."""
    outcome: Callable[..., float]
    """(data, node): the final payoff, or NaN."""
    quiet: Callable[..., bool]
    """(data, node, low, high): whether the estimate can be trusted here. Beyond `low` or
    `high`, it is enough that the true value lies further out still."""
    estimate: Callable[..., float]
    """(data, node): the model's value."""


class Effort(NamedTuple):
    """How to search, and what one search passes on to the next."""

    decisive: bool
    """Whether a win outweighs any estimate, and a near win a far one."""
    settle: bool
    """Whether to go on past the depth until the position is quiet."""
    budget: NDArray[np.int64]  # (1,): expansions left; once negative, values are void
    history: NDArray[np.int32]  # (MAX_PLY, MOVE_KINDS): how good each move has proved

    @classmethod
    def fresh(cls, decisive: bool = True, settle: bool = True) -> "Effort":
        history = np.zeros((MAX_PLY, MOVE_KINDS), np.int32)
        return cls(decisive, settle, np.array([UNLIMITED]), history)


class Tree(NamedTuple):
    """A game and a model, ready to be searched."""

    search: Callable[..., None]
    """From `bind_search`."""
    data: Any

    def values(
        self, positions: Positions, depth: int, effort: Effort, windows: Floats | None = None
    ) -> Floats:
        """Values searched `depth` plies deep.

        With `windows`, of shape (positions, 2), a value at or beyond an edge is only a bound.
        """
        if windows is None:
            windows = np.full((len(positions), 2), math.inf)
            windows[:, 0] = -math.inf
        values = np.empty(len(positions))
        self.search(self.data, positions, depth, windows, effort, values)
        return values

    def is_quiet(self, position: Positions) -> bool:
        """Whether a search that has reached its depth stops at this array of one position."""
        self.values(position, 0, effort := Effort.fresh())
        return effort.budget[0] == UNLIMITED


def bind_search(name: str, rules: TreeRules, compiled: bool = False) -> Callable[..., None]:
    """The search for one game. `name` keeps its compiled code apart from other games'."""
    scope = globals() | rules._asdict()
    for function in (_search_rows, _alpha_beta, _leaf, _promote):
        copy: Any = FunctionType(function.__code__, scope)
        copy.__qualname__ = f"{name}.{function.__name__}"
        if compiled:
            inner, small = function is not _search_rows, function in (_leaf, _promote)
            copy = kernel(_nrt=False, no_cpython_wrapper=inner, forceinline=small)(copy)
        scope[function.__name__] = copy
    return scope["_search_rows"]


# Each copy of the search has its own game's rules under these names.
node: Any = None
moves = after = first = outcome = quiet = estimate = node


def _search_rows(
    data: Any, positions: Positions, depth: int, windows: Floats, effort: Effort, values: Floats
) -> None:
    # A plain 0 would make Numba compile the recursion twice, which it cannot cache.
    ply = np.int64(0).item()
    for row in range(len(values)):
        root, low, high = node(data, positions, row), windows[row, 0], windows[row, 1]
        value = _leaf(data, root, depth, ply, low, high, effort)
        if math.isnan(value):
            value = _alpha_beta(data, root, depth, ply, low, high, effort)
        values[row] = value


def _alpha_beta(
    data: Any, parent: Any, depth: int, ply: int, low: float, high: float, effort: Effort
) -> float:
    effort.budget[0] -= 1
    if effort.budget[0] < 0:
        return 0.0
    options, history = moves(data, parent, ply, depth), effort.history[ply]
    # `best`, `floor` and `ceiling` are the mover's, where all else is the first player's.
    sign, floor, ceiling = (1.0, low, high) if first(data, parent) else (-1.0, -high, -low)
    best, ordered = -math.inf, depth > 1 or ceiling < math.inf
    for index in range(len(options)):
        if ordered:
            _promote(options, index, history)
        child, bar = after(data, parent, options[index]), max(floor, best)
        low, high = (bar, high) if sign > 0 else (low, -bar)
        value = _leaf(data, child, depth - 1, ply + 1, low, high, effort)
        if math.isnan(value):
            value = _alpha_beta(data, child, depth - 1, ply + 1, low, high, effort)
        best = max(best, sign * value)
        if best >= ceiling:
            history[options[index] & (MOVE_KINDS - 1)] += 1
            break
    return sign * best


def _leaf(
    data: Any, leaf: Any, depth: int, ply: int, low: float, high: float, effort: Effort
) -> float:
    """The value of a node that needs no search, or NaN."""
    result = outcome(data, leaf)
    if not math.isnan(result):
        return result * (WIN - ply) if effort.decisive else result
    if depth <= 0 and (not effort.settle or ply >= MAX_PLY or quiet(data, leaf, low, high)):
        return estimate(data, leaf)
    return math.nan


def _promote(options: Any, index: int, history: NDArray[np.int32]) -> None:
    """Bring to `index` the untried move that has refuted the most at this ply."""
    best, most = index, history[options[index] & (MOVE_KINDS - 1)]
    for other in range(index + 1, len(options)):
        refuted = history[options[other] & (MOVE_KINDS - 1)]
        if refuted > most:
            best, most = other, refuted
    options[index], options[best] = options[best], options[index]
