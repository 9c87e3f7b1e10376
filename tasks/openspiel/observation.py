"""Variables from a game's observation tensor.

Which planes exclude one another, and which entries count things, is read off the states of
some random games. They come from a fixed seed, so a game always has the same variables.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from elfkb import Board, Categories, Numbers, States, Variable, Vocabulary, flag, kernel

SAMPLED_STATES = 2000
SAMPLED_MOVES = 200
MAX_THRESHOLDS = 16

Tensors = NDArray[np.float32]


class _Reading(NamedTuple):
    """A variable, and its tests: (entry of the tensor, threshold, code if above it)."""

    variable: Variable
    tests: list[tuple[int, float, int]]


class Observer:
    """Encodes states as the first player observes them, with the player to move last."""

    def __init__(self, game: Any) -> None:
        from open_spiel.python.observation import make_observation

        self._observation = make_observation(game)
        self.tensor, self.observe = self._observation.tensor, self._observation.set_from
        states = list(_sample(game))
        readings, board = _readings(self._observation.dict, self._tensors(states), states)
        variables = [reading.variable for reading in readings]
        if game.num_players() == 2:
            variables.append(Categories("to_move", ("first", "second")))
        self.vocabulary = Vocabulary(variables, board)
        rows = [(index, *test) for index, each in enumerate(readings) for test in each.tests]
        self.tests = np.array(rows, np.float64)

    def encode(self, positions: Sequence[Any]) -> States:
        states = np.empty((len(positions), len(self.vocabulary.names)), np.uint8)
        states[:, -1] = [position.current_player() == 1 for position in positions]
        _encode(self._tensors(positions), self.tests, states)
        return states

    def _tensors(self, positions: Sequence[Any]) -> Tensors:
        tensors = np.empty((len(positions), len(self.tensor)), np.float32)
        for row, position in enumerate(positions):
            self.observe(position, 0)
            tensors[row] = self.tensor
        return tensors


@kernel(_nrt=False, forceinline=True)
def write_codes(tensor: Tensors, tests: NDArray[np.float64], state: States) -> None:
    """Give each tested variable the highest code among the tests that it passes."""
    previous, highest = -1, 0
    for test in range(len(tests)):
        variable, entry = int(tests[test, 0]), int(tests[test, 1])
        code = int(tests[test, 3]) * (tensor[entry] > tests[test, 2])
        highest = max(highest * (variable == previous), code)
        state[variable], previous = highest, variable


@kernel(_nrt=False)
def _encode(tensors: Tensors, tests: NDArray[np.float64], states: States) -> None:
    for row in range(len(states)):
        write_codes(tensors[row], tests, states[row])


def _sample(game: Any) -> Iterator[Any]:
    draw, state, age = random.Random(0).random, game.new_initial_state(), 0
    for _ in range(SAMPLED_STATES):
        yield state
        if state.is_terminal() or age == SAMPLED_MOVES:
            state, age = game.new_initial_state(), 0
        else:
            legal = state.legal_actions()
            state, age = state.child(legal[int(draw() * len(legal))]), age + 1


def _readings(
    parts: dict[str, Tensors], tensors: Tensors, states: list[Any]
) -> tuple[list[_Reading], Board | None]:
    readings: list[_Reading] = []
    board, offset = None, 0
    for part, view in parts.items():
        prefix = f"{part}_" if len(parts) > 1 else ""
        entries = offset + np.arange(view.size).reshape(view.shape or 1)
        offset += view.size
        planes = _exclusive_planes(tensors[:, entries]) if entries.ndim > 1 else 0
        if planes:
            cells = _cells(prefix, entries[:planes], tensors, states)
            readings += cells
            if entries.ndim == 3:
                board = _board([cell.variable.name for cell in cells], entries.shape[1:])
        for index in np.ndindex(entries.shape):
            if index[0] >= planes:
                name = prefix + _place(index)
                readings.append(_entry(name, entries.item(index), tensors[:, entries[index]]))
    return readings, board


def _exclusive_planes(samples: Tensors) -> int:
    """How many of the first planes hold ones that never share a cell; 0 unless several do."""
    filled, count = np.zeros_like(samples[:, 0]), 0
    for plane in samples.swapaxes(0, 1)[:255]:
        filled += plane
        if not np.isin(plane, (0, 1)).all() or filled.max() > 1:
            break
        count += 1
    return count if count > 1 else 0


def _cells(
    prefix: str, entries: NDArray[Any], tensors: Tensors, states: list[Any]
) -> list[_Reading]:
    """A variable for each cell, whose value names the plane that has its one."""
    samples = tensors[:, entries.reshape(len(entries), -1)]
    values = _plane_names(samples.sum(axis=2), states)
    gaps = int(samples.sum(axis=1).min() == 0)
    return [
        _Reading(
            Categories(prefix + _place(cell), ["none"] * gaps + values),
            [(entry, 0.5, code + gaps) for code, entry in enumerate(entries[:, *cell])][1 - gaps :],
        )
        for cell in np.ndindex(entries.shape[1:])
    ]


def _plane_names(counts: Tensors, states: list[Any]) -> list[str]:
    """Name a plane by the character of the game's own picture whose count always follows its."""
    pictures = [Counter(str(state)) for state in states]
    characters = sorted(c for c in set().union(*pictures) if not c.isspace())
    drawn = np.array([[picture[c] for c in characters] for picture in pictures])
    names: list[str] = []
    for plane, count in enumerate(counts.T):
        # Most, not all: captions such as a winner's name come and go.
        surplus = drawn - count[:, None]
        follows = (surplus == np.median(surplus, axis=0)).mean(axis=0) > 0.9
        found = [c for c, fits in zip(characters, follows, strict=True) if fits]
        named = len(found) == 1 and found[0] not in names
        names.append(found[0] if named else f"plane{plane}")
    return names


def _entry(name: str, entry: int, samples: Tensors) -> _Reading:
    seen = np.unique(samples).astype(np.float64)
    if np.isin(seen, (0, 1)).all():
        return _Reading(flag(name), [(entry, 0.5, 1)])
    cuts = (seen[:-1] + seen[1:]) / 2 if len(seen) > 1 else seen
    cuts = np.unique(np.quantile(cuts, np.linspace(0, 1, MAX_THRESHOLDS), method="nearest"))
    cuts = np.unique([float(f"{cut:.6g}") for cut in cuts])
    tests = [(entry, cut, code + 1) for code, cut in enumerate(cuts)]
    return _Reading(Numbers(name, cuts.tolist(), fill=0.0), tests)


def _place(index: tuple[int, ...]) -> str:
    letters = {1: "v", 2: "rc", 3: "prc"}.get(len(index), "v" * len(index))
    return "".join(f"{letter}{number}" for letter, number in zip(letters, index, strict=True))


def _board(names: list[str], shape: tuple[int, ...]) -> Board:
    caption = (
        "rRcC is row R and column C of OpenSpiel's observation for the first player, and its "
        "value is the plane that is set there. The prediction is the first player's value."
    )
    return Board(np.reshape(names, shape).tolist(), caption=caption)
