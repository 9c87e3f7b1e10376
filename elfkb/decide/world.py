"""The rules of a decision domain, over arrays of positions.

Every payoff and value here is the first player's. The second player minimises it, so a
player who moves twice running is no special case.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..learn.lessons import Indexes
from ..model.errors import InputError
from ..model.model import Model
from ..model.output import Floats
from ..model.variables import States
from .learning import Learning

Positions = NDArray[Any]
"""An array with a position per row. A position holds all that its future depends on."""

Mask = NDArray[np.bool_]

SEARCH_WIDTH = 8192
"""The most positions that a search expands at once, which bounds its memory."""


class Moves(NamedTuple):
    """The successors of position i are `positions[starts[i]:starts[i + 1]]`."""

    positions: Positions
    starts: Indexes
    payoffs: Floats | None = None
    """What each move pays as it is made, besides any outcome."""

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Repeat each parent's entry for all of its successors."""
        return values.repeat(self.starts[1:] - self.starts[:-1], axis=0)

    def highest(self, values: Floats) -> Floats:
        """The highest of each parent's successors' values."""
        return np.maximum.reduceat(values, self.starts[:-1])


class World:
    """Only `start`, `successors` and `outcome` are required."""

    players = 1
    perspective = "mover"
    """Whose value the model predicts: the "mover"'s or the "first" player's."""
    chance = False
    """Whether a move's result can be random. Such a domain is refused."""
    max_moves = 1000
    """An episode is cut off after this many moves, without an outcome."""

    def start(self, rng: np.random.Generator, count: int) -> Positions:
        """Where `count` new episodes begin. None of them may have ended."""
        raise NotImplementedError(f"{type(self).__name__} must define start().")

    def successors(self, positions: Positions) -> Moves:
        """One or more for each position. Never asked of positions that have ended."""
        raise NotImplementedError(f"{type(self).__name__} must define successors().")

    def outcome(self, positions: Positions) -> Floats:
        """The final payoff of each position that has ended, and NaN for the others."""
        raise NotImplementedError(f"{type(self).__name__} must define outcome().")

    def player(self, positions: Positions) -> NDArray[np.integer]:
        """Who is to move: 0 or 1."""
        raise NotImplementedError(f"{type(self).__name__} has two players: define player().")

    def encode(self, positions: Positions) -> States:
        """What the model sees. By default, positions are their own codes."""
        return positions

    def quiet(self, positions: Positions) -> Mask | None:
        """Which positions, ended ones included, are worth learning a value for. None is all."""
        return None

    def advise(self, positions: Positions, moves: Moves) -> Mask | None:
        """A teacher's marks on the successors known to be best, at least one for each position."""
        return None

    def notation(self, position: Positions) -> str:
        """One position as text that `parse_position` reads."""
        return ",".join(map(str, np.ravel(position).tolist()))

    def parse_position(self, text: str) -> Positions:
        """Read `notation`; an array of one position."""
        like = self.start(np.random.default_rng(0), 1)
        try:
            return np.array(text.split(","), like.dtype).reshape(like.shape)
        except (ValueError, OverflowError):
            raise InputError(
                f"Cannot read {text!r} as a state. Write it like {self.notation(like[0])} "
                "or as variable=value ..."
            ) from None

    def move_name(self, position: Positions, successor: Positions) -> str:
        return self.notation(successor)

    def pack(self, positions: Positions) -> NDArray[Any]:
        """Positions as numbers, to checkpoint. Only arrays of objects need this."""
        return positions.copy()

    def unpack(self, packed: NDArray[Any]) -> Positions:
        return packed.copy()

    def learning(self) -> Learning:
        """This domain's default settings."""
        return Learning()

    @cached_property
    def settings(self) -> Learning:
        return self.learning()

    def search(self, model: Model, positions: Positions, depth: int) -> Floats:
        """Values backed up from `depth` plies; an ended position's value is its outcome.

        This is full-width minimax. A compiled domain can override it with a faster search.
        """
        if depth and len(positions) > SEARCH_WIDTH:
            parts = np.array_split(positions, -(-len(positions) // SEARCH_WIDTH))
            return np.concatenate([World.search(self, model, part, depth) for part in parts])
        values = np.array(self.outcome(positions), np.float64)
        going = np.isnan(values)
        if going.any():
            live = positions[going]
            if depth:
                moves = self.expand(live)
                found = self.move_values(model, live, moves, depth)
                values[going] = moves.highest(found) * self.signs(live)
            else:
                values[going] = model.predict(self.encode(live)) * self.model_signs(live)
        return values

    def move_values(self, model: Model, positions: Positions, moves: Moves, depth: int) -> Floats:
        """What each move is worth to the player who makes it, looking `depth` plies ahead."""
        values = self.settings.discount * self.search(model, moves.positions, depth - 1)
        if moves.payoffs is not None:
            values += moves.payoffs
        return values if self.players == 1 else values * moves.spread(self.signs(positions))

    def expand(self, positions: Positions) -> Moves:
        """`successors`, checked so that compiled code can't read them out of bounds."""
        moves, name = self.successors(positions), type(self).__name__
        if not isinstance(moves, Moves):
            raise InputError(f"{name}.successors() must return Moves, not {type(moves).__name__}.")
        starts, count = np.ascontiguousarray(moves.starts, np.int64), len(moves.positions)
        if starts.shape != (len(positions) + 1,) or starts[0] != 0 or starts[-1] != count:
            raise InputError(
                f"{name}.successors() must give {len(positions) + 1} starts, from 0 to {count}."
            )
        if (stuck := starts[1:] <= starts[:-1]).any():
            raise InputError(
                f"The position {self.notation(positions[stuck.argmax()])} has neither a move "
                "nor an outcome. Give it one or the other."
            )
        return moves if starts is moves.starts else moves._replace(starts=starts)

    def advised(self, positions: Positions, moves: Moves) -> Mask | None:
        """`advise`, checked."""
        if (marks := self.advise(positions, moves)) is None:
            return None
        marks = np.asarray(marks, np.bool_)
        fits = marks.shape == (len(moves.positions),)
        if not fits or not np.logical_or.reduceat(marks, moves.starts[:-1]).all():
            raise InputError(
                f"{type(self).__name__}.advise() must give a mark for each successor, and mark "
                "at least one move of every position as best."
            )
        return marks

    def signs(self, positions: Positions) -> Floats:
        """1 where the first player is to move, and -1 where the second is."""
        if self.players == 1:
            return np.ones(len(positions))
        return 1.0 - 2.0 * self.player(positions)

    def model_signs(self, positions: Positions) -> Floats:
        """What turns the model's predictions into the first player's values, and back."""
        return self.signs(positions) if self.perspective == "mover" else np.ones(len(positions))
