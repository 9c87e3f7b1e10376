"""Playing episodes, and backing up values, preferences or both from them."""

from typing import NamedTuple

import numpy as np

from ..learn.lessons import Batch, Indexes, Preferences
from ..model.errors import InputError
from ..model.model import Model
from ..model.output import Floats
from .choice import choose
from .episodes import Episodes
from .learning import Backup
from .preferences import Relative, backed_up, preference_lessons, thinned, valued_preferences
from .values import Ply, horizon, value_lessons
from .world import Mask, Moves, Positions, World

PROBED_EPISODES = 4
PROBED_MOVES = 20


class _Siblings(NamedTuple):
    positions: Positions
    successors: Positions
    sizes: Indexes
    preferred: Mask
    margins: Floats = np.empty(0)


class Player:
    """The V-learner, the R-learner or the two together, according to `backup`."""

    def __init__(self, world: World, backup: Backup) -> None:
        self.world, self.backup = world, backup
        self.episodes = Episodes(world)
        probed, self.taught = _probe(world)
        self.relative = Relative(world, _first_payoff(probed[0]))
        if backup == "preference":
            for moves in probed:
                self.relative.unpaid(moves)

    def lessons(self, model: Model, rng: np.random.Generator, count: int) -> list[Batch]:
        """Play on for about `count` lessons."""
        per_ply = len(self.episodes.ages) * (2 if self.backup == "both" else 1)
        length = max(count // per_ply, 1)
        if self.backup == "preference":
            groups = self._joined([self._preference_ply(model, rng) for _ in range(length)])
            share = self.world.settings.easy_share
            return [groups if share == 1 else thinned(groups, model, rng, share)]
        length = max(length, horizon(self.world.settings.trace))
        plies, siblings = zip(*(self._value_ply(model, rng) for _ in range(length)), strict=True)
        values = value_lessons(self.world, model, list(plies))
        return [values] if self.backup == "value" else [values, self._joined(list(siblings))]

    def _value_ply(self, model: Model, rng: np.random.Generator) -> tuple[Ply, _Siblings | None]:
        world, both = self.world, self.backup == "both"
        positions, moves = self.episodes.look(rng)
        values = world.move_values(model, positions, moves, world.settings.depth + both)
        advised = world.advised(positions, moves)
        best, chosen, random = self._choose(values, advised, moves, rng)
        reached = moves.positions[chosen]
        outcomes, stopped = self.episodes.advance(reached, rng)
        payoffs = np.zeros(len(chosen)) if moves.payoffs is None else moves.payoffs[chosen]
        ply = Ply(
            positions, values[best], values[chosen], payoffs, reached, outcomes, stopped | random
        )
        if not both:
            return ply, None
        preferences = valued_preferences(world, positions, moves, values, advised)
        return ply, _Siblings(positions, moves.positions, np.diff(moves.starts), *preferences)

    def _preference_ply(self, model: Model, rng: np.random.Generator) -> _Siblings:
        settings = self.world.settings
        positions, moves = self.episodes.look(rng)
        advised = self.world.advised(positions, moves)
        if advised is None:
            ranks = self.relative.ranks(model, positions, moves, settings.depth + 1)
        else:
            ranks = advised.astype(np.float64)
        best, chosen, _ = self._choose(ranks, advised, moves, rng)
        self.episodes.advance(moves.positions[chosen], rng)
        preferred = backed_up(moves, ranks, best) if advised is None else advised
        return _Siblings(positions, moves.positions, np.diff(moves.starts), preferred)

    def _choose(
        self, values: Floats, advised: Mask | None, moves: Moves, rng: np.random.Generator
    ) -> tuple[Indexes, Indexes, Mask]:
        settings = self.world.settings
        if advised is not None:
            values = np.where(advised, 0.0, -np.inf)
        explore: float | Floats = settings.explore
        if settings.opening:
            explore = np.maximum(explore, 1 - self.episodes.ages / settings.opening)
        return choose(values, moves.starts, rng, explore, settings.temperature)

    def _joined(self, plies: list[_Siblings]) -> Preferences:
        joined = _Siblings(*map(np.concatenate, zip(*plies, strict=True)))
        moves = Moves(joined.successors, np.concatenate([[0], joined.sizes.cumsum()]))
        margins = joined.margins if self.backup == "both" else None
        bootstrapped = self.backup == "both" or not self.taught
        return preference_lessons(
            self.world, joined.positions, moves, joined.preferred, margins, bootstrapped
        )


def _probe(world: World) -> tuple[list[Moves], bool]:
    """Play a little at random, to refuse a domain before a run is made of it.

    Gives the moves that were met, and whether there is a teacher.
    """
    name = type(world).__name__
    if world.players not in (1, 2) or world.perspective not in ("mover", "first"):
        raise InputError(f"{name} needs 1 or 2 players, and the perspective 'mover' or 'first'.")
    rng = np.random.default_rng(0)
    positions = world.start(rng, PROBED_EPISODES)
    if len(positions) != PROBED_EPISODES or not np.isnan(world.outcome(positions)).all():
        raise InputError(f"{name}.start() must give `count` positions that have not ended.")
    taught = world.advised(positions, world.expand(positions)) is not None
    met: list[Moves] = []
    while len(positions) and len(met) < PROBED_MOVES:
        met.append(moves := world.expand(positions))
        again = world.expand(positions).positions
        if world.chance or not np.array_equal(world.pack(moves.positions), world.pack(again)):
            raise InputError(
                f"The moves of {name} involve chance, which the learners don't support. "
                "Draw all chance in start(), or write a Task that makes its own lessons."
            )
        positions = moves.positions[rng.integers(moves.starts[:-1], moves.starts[1:])]
        positions = positions[np.isnan(world.outcome(positions))]
    return met, taught


def _first_payoff(moves: Moves) -> float:
    return 0.0 if moves.payoffs is None else float(moves.payoffs[0])
