"""The R-learner's backups: which children to prefer, going by the grandchildren."""

from dataclasses import replace

import numpy as np

from ..learn.lessons import Indexes, Preferences
from ..model.errors import InputError
from ..model.model import Model
from ..model.output import Floats
from ..model.variables import States
from .world import Mask, Moves, Positions, World

# Relative values have no unit, so payoffs are scaled beyond the reach of any of them.
DECISIVE = 1e100
NEARLY_ONE = 1 - 2**-20  # Makes the nearer of two goals the better.
HARD = 0.05  # A group is always kept if a softmax gives its bad moves this chance.


class Relative(World):
    """A world as the R-learner sees it: a goal beats any relative value, and a loss none.

    An ending is a goal if it pays, and a loss if it costs. One that does neither is a goal
    where moves cost, a loss where they pay, and otherwise a draw, which counts as 0.
    """

    def __init__(self, world: World, step_payoff: float) -> None:
        self.world, self.step_payoff = world, step_payoff
        self.players, self.perspective = world.players, world.perspective
        self.settings = replace(world.settings, discount=NEARLY_ONE)

    def successors(self, positions: Positions) -> Moves:
        return self.unpaid(self.world.expand(positions))

    def outcome(self, positions: Positions) -> Floats:
        outcomes = np.asarray(self.world.outcome(positions), np.float64)
        return DECISIVE * outcomes - np.sign(self.step_payoff) * DECISIVE**0.5

    def player(self, positions: Positions) -> np.ndarray:
        return self.world.player(positions)

    def encode(self, positions: Positions) -> States:
        return self.world.encode(positions)

    def unpaid(self, moves: Moves) -> Moves:
        """Moves without their payoffs, which must all be the same."""
        if moves.payoffs is not None and np.any(moves.payoffs != self.step_payoff):
            raise InputError(
                "Moves here pay different amounts, which preferences alone cannot weigh. "
                "Use --backup both or --backup value."
            )
        return Moves(moves.positions, moves.starts)

    def ranks(self, model: Model, positions: Positions, moves: Moves, depth: int) -> Floats:
        """Numbers that order each position's moves, going by `depth` plies.

        Where a child is a goal, what lies beyond its siblings doesn't count.
        """
        moves = self.unpaid(moves)
        endings = self.outcome(moves.positions) * moves.spread(self.signs(positions))
        goals = endings > 0
        beside_goal = moves.spread(np.logical_or.reduceat(goals, moves.starts[:-1]))
        ranks = self.move_values(model, positions, moves, depth)
        return np.where(beside_goal & ~goals, np.minimum(ranks, DECISIVE**0.25), ranks)


def preference_lessons(
    world: World,
    positions: Positions,
    moves: Moves,
    preferred: Mask,
    margins: Floats | None,
    bootstrapped: bool,
) -> Preferences:
    """A group for each position, of all its successors."""
    signs = None
    if world.players == 2:
        signs = moves.spread(world.signs(positions)) * world.model_signs(moves.positions)
    return Preferences(
        world.encode(moves.positions),
        moves.starts,
        preferred,
        margins=margins,
        bootstrapped=bootstrapped,
        signs=signs,
    )


def thinned(
    lessons: Preferences, model: Model, rng: np.random.Generator, share: float
) -> Preferences:
    """Drop most groups that the model gets right, and weight the rest to stand for them.

    The expected loss stays the same, and a window of lessons holds more of the hard ones.
    """
    firsts, scores = lessons.starts[:-1], model.score(lessons.states)
    if lessons.signs is not None:
        scores *= lessons.signs
    odds = np.exp(scores - np.maximum.reduceat(scores, firsts).repeat(np.diff(lessons.starts)))
    doubt = np.add.reduceat(odds * ~lessons.preferred, firsts) / np.add.reduceat(odds, firsts)
    chances = np.clip(doubt / HARD, share, 1)
    kept = np.flatnonzero(rng.random(len(chances)) < chances)
    return replace(lessons.take(kept), weights=1 / chances[kept])


def best_of(moves: Moves, values: Floats) -> Mask:
    return values == moves.spread(moves.highest(values))


def backed_up(moves: Moves, ranks: Floats, best: Indexes) -> Mask:
    """The children to prefer: the one in `best`, and any that are sure of as good an ending.

    Children that tie on estimates often share their best grandchild, which may be the parent
    itself. Preferring them all would never correct such a peak, and the policy would keep it.
    """
    preferred = best_of(moves, ranks) & (np.abs(ranks) > DECISIVE**0.25)
    preferred[best] = True
    return preferred


def valued_preferences(
    world: World, positions: Positions, moves: Moves, values: Floats, advised: Mask | None
) -> tuple[Mask, Floats]:
    """The preferences that go with backed-up move values, and margins in step with their gaps.

    Lessons compare states, so each move's own payoff is left out: that is the values' job.
    """
    if moves.payoffs is not None:
        values = values - moves.payoffs * moves.spread(world.signs(positions))
    preferred = best_of(moves, values)
    if advised is not None:
        preferred = np.where(_pay_alike(moves), advised, preferred)
    lead = moves.highest(np.where(preferred, values, -np.inf))
    gaps = lead - moves.highest(np.where(preferred, -np.inf, values))
    # Where the values contradict the teacher, or all moves tie, the usual gap stands in.
    known = np.isfinite(gaps) & (gaps > 0)
    gaps = np.where(known, gaps, gaps[known].mean() if known.any() else 0.0)
    return preferred, world.settings.margin_share / world.settings.discount * gaps


def _pay_alike(moves: Moves) -> Mask:
    """For each move, whether it pays the same as all its siblings."""
    if moves.payoffs is None:
        return np.ones(len(moves.positions), np.bool_)
    return moves.spread(moves.highest(moves.payoffs) == -moves.highest(-moves.payoffs))
