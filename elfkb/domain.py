"""Decision domains as tasks: the rules are the plug-in's, and the learners the library's."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .decide.decision import Decision, decision
from .decide.learning import Backup, Learning
from .decide.match.playable import Playable
from .decide.player import Player
from .decide.scores import policy_scores
from .decide.world import Mask, Moves, Positions
from .learn.lessons import Lessons
from .learn.options import option
from .model.errors import InputError
from .model.events import Snapshot
from .model.model import Model
from .model.output import Floats
from .model.variables import States
from .model.vocabulary import Vocabulary
from .train.task import Task

Position = tuple[int, ...]


class Domain(Playable, Task):
    """Define `vocabulary`, `start`, `successors` and `outcome`, each over arrays.

    Options left at None take their values from `learning`.
    """

    backup: Backup = option("value", help="Back up values (V), preferences (R) or both.")
    discount: float | None = option(
        None, help="What a payoff is worth one move earlier.", low=1e-6, high=1
    )
    trace: float | None = option(None, help="The λ of TD(λ); 0 is TD(0).", low=0, high=1)
    explore: float | None = option(None, help="The chance of a random move.", low=0, high=1)
    opening: int | None = option(
        None, help="Over so many first moves, the chance of a random one falls from 1.", low=0
    )
    temperature: float | None = option(
        None, help="Draw moves in proportion to exp(value / this); 0 is greedy.", low=0
    )
    depth: int | None = option(None, help="Plies searched to value a move.", low=1, high=20)
    episodes: int | None = option(None, help="Episodes played side by side.", low=1, high=65_536)
    margin_share: float | None = option(
        None, help="Under both, the margin β as a share of the gap in value.", low=0
    )
    easy_share: float | None = option(
        None, help="The share kept of preferences already right by a wide lead.", low=0.01, high=1
    )
    trials: int | None = option(None, help="Stop after this many episodes.", low=1)

    method = "refit"
    scored_episodes = 100
    """How many episodes `evaluate` plays."""

    def prepare(self, method: str, seed: int) -> None:
        self.method = method

    @cached_property
    def settings(self) -> Learning:
        given = {field.name: getattr(self, field.name) for field in fields(Learning)}
        return replace(self.learning(), **{k: v for k, v in given.items() if v is not None})

    @cached_property
    def _player(self) -> Player:
        return Player(self, self.backup)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return self.vocabulary()

    def _shows_positions(self) -> bool:
        """Whether positions are their own codes."""
        return type(self).encode is Domain.encode

    @property
    def played(self) -> int:
        """How many episodes have stopped so far."""
        return self._player.episodes.trials

    def defaults(self) -> dict[str, Any]:
        return {"steps": 200_000, "batch": 8 * self.settings.episodes}

    def notices(self) -> Sequence[str]:
        # This comes before a run is made, so a domain that is refused leaves none behind.
        if self._player.backup != "preference":
            return []
        return [
            f"--{name} applies to values, so it has no effect on preferences."
            for name in ("discount", "trace")
            if getattr(self, name) is not None
        ]

    def lessons(self, model: Model, rng: np.random.Generator, count: int) -> Lessons:
        if self.trials is not None and self.played >= self.trials:
            return []
        return self._player.lessons(model, rng, count)

    def curves(self, model: Model) -> dict[str, float]:
        return {"trials": self.played}

    def evaluate(self, model: Model) -> dict[str, float]:
        ranks = self._player.relative.ranks if self.backup == "preference" else self.move_values
        return policy_scores(self, partial(ranks, model, depth=1), self.scored_episodes)

    def move_name(self, position: Positions, successor: Positions) -> str:
        """What the move changes, if the model sees all of it and that is the shorter to say."""
        whole = self.notation(successor)
        if not self._shows_positions():
            return whole
        codes = zip(self._vocabulary.variables, position, successor, strict=True)
        changes = [f"{each.name}={each.label(new)}" for each, old, new in codes if old != new]
        return min(whole, " ".join(changes) or whole, key=len)

    def parse_position(self, text: str) -> Positions:
        position = super().parse_position(text)
        self._vocabulary.checked(self.encode(position))
        if not np.isin(self.signs(position), (1, -1)).all():
            raise InputError(f"In {text!r}, the player to move must be 0 or 1.")
        return position

    def decode(self, states: States) -> Positions:
        """The positions that these states show."""
        if not self._shows_positions():
            raise InputError("Variables alone don't fix a position here. Use the task's notation.")
        return states.astype(self.start(np.random.default_rng(0), 1).dtype)

    def parse_state(self, text: str) -> States:
        return self.encode(self.parse_position(text))

    def decision(self, model: Model, state: str | States, depth: int = 1) -> Decision | None:
        """Each move's value, and what separates the best two. None where play has ended."""
        position = self.parse_position(state) if isinstance(state, str) else self.decode(state)
        if not np.isnan(self.outcome(position)[0]):
            return None
        moves = self.expand(position)
        if self.backup != "preference":
            values = self.move_values(model, position, moves, depth)
            quiet = self.quiet(moves.positions)
            return decision(self, model, position, moves, values, values, quiet)
        signs = self.signs(position) * self.model_signs(moves.positions)
        values = signs * model.predict(self.encode(moves.positions))
        ranks = self._player.relative.ranks(model, position, moves, depth)
        return decision(self, model, position, moves, values, ranks)

    def snapshot(self) -> Snapshot:
        return self._player.episodes.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        self._player.episodes.restore(snapshot)


class PlainDomain(Domain):
    """A domain written one position at a time. Define `vocabulary`, `begin`, `moves`
    and `result`. A position is a tuple of whole numbers, always of the same length."""

    def begin(self, rng: np.random.Generator) -> Position:
        raise NotImplementedError(f"{type(self).__name__} must define begin().")

    def moves(self, position: Position) -> Iterable[Position]:
        """The positions that can follow."""
        raise NotImplementedError(f"{type(self).__name__} must define moves().")

    def result(self, position: Position) -> float | None:
        """The first player's final payoff, or None while play goes on."""
        raise NotImplementedError(f"{type(self).__name__} must define result().")

    def turn(self, position: Position) -> int:
        """Who is to move: 0 or 1."""
        raise NotImplementedError(f"{type(self).__name__} has two players: define turn().")

    def payoff(self, position: Position, successor: Position) -> float:
        """What a move pays the first player as it is made."""
        return 0.0

    def codes(self, position: Position) -> Sequence[int]:
        """A code for each variable. By default the position itself."""
        return position

    def advice(self, position: Position) -> Iterable[Position] | None:
        """The successors that a teacher knows to be best."""
        return None

    def start(self, rng: np.random.Generator, count: int) -> Positions:
        return self._array([self.begin(rng) for _ in range(count)])

    def successors(self, positions: Positions) -> Moves:
        parents = _tuples(positions)
        groups = [list(self.moves(parent)) for parent in parents]
        children = self._array([child for group in groups for child in group])
        starts = np.cumsum([0, *map(len, groups)])
        if not self._defines("payoff"):
            return Moves(children, starts)
        pairs = zip(parents, groups, strict=True)
        payoffs = [self.payoff(parent, child) for parent, group in pairs for child in group]
        return Moves(children, starts, np.array(payoffs, np.float64))

    def outcome(self, positions: Positions) -> Floats:
        results = map(self.result, _tuples(positions))
        return np.array([math.nan if each is None else each for each in results], np.float64)

    def player(self, positions: Positions) -> np.ndarray:
        return np.array([self.turn(position) for position in _tuples(positions)], np.int64)

    def encode(self, positions: Positions) -> States:
        if not self._defines("codes"):
            return positions
        codes = [self.codes(position) for position in _tuples(positions)]
        return self._array(codes) if codes else np.empty((0, len(self.vocabulary().names)), int)

    def _shows_positions(self) -> bool:
        return not self._defines("codes")

    def advise(self, positions: Positions, moves: Moves) -> Mask | None:
        if not self._defines("advice"):
            return None
        children, marks = _tuples(moves.positions), []
        for row, position in enumerate(_tuples(positions)):
            if (advice := self.advice(position)) is None:
                return None
            best = set(map(tuple, advice))
            marks += [each in best for each in children[moves.starts[row] : moves.starts[row + 1]]]
        return np.array(marks)

    def _defines(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(PlainDomain, method)

    def _array(self, rows: Sequence[Sequence[int]]) -> Positions:
        try:
            array = np.array(rows)
        except ValueError:
            array = np.array(None)
        if rows and (array.ndim != 2 or array.dtype.kind not in "biu"):
            raise InputError(
                f"The positions and codes of {type(self).__name__} must be tuples of whole "
                f"numbers, all of one length. The first here is {rows[0]!r}."
            )
        return array.astype(np.int64, copy=False)


def _tuples(positions: Positions) -> list[Position]:
    return list(map(tuple, positions.tolist()))
