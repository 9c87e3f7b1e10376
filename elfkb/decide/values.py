"""The V-learner's backups: TD(0) and TD(λ)."""

import math
from typing import NamedTuple

import numpy as np

from ..learn.lessons import Targets
from ..model.model import Model
from ..model.output import Floats
from .world import Mask, Positions, World

MAX_HORIZON = 200


class Ply(NamedTuple):
    """One move of every episode. Values are for the player who made it."""

    positions: Positions
    best: Floats
    """The value of the best move."""
    taken: Floats
    """The value of the move that was made."""
    payoffs: Floats
    """The first player's payoff for that move."""
    reached: Positions
    outcomes: Floats
    cut: Mask
    """Where what follows says nothing of this position: a random move, or an episode's last."""


def horizon(trace: float) -> int:
    """How many moves running a λ-return needs, for the rest to weigh under 2%."""
    return 1 if trace == 0 else math.ceil(4 / max(1 - trace, 4 / MAX_HORIZON))


def value_lessons(world: World, model: Model, plies: list[Ply]) -> Targets:
    """A target for each quiet position that was left, and for each ending that was reached."""
    played = Ply(*map(np.concatenate, zip(*plies, strict=True)))
    returns = _returns(world, played, len(plies))
    ended = ~np.isnan(played.outcomes)
    positions = np.concatenate([played.positions, played.reached[ended]])
    targets = np.concatenate([returns, played.outcomes[ended]])
    if ended.any():
        # Each ending follows the move that reached it, as it would on line.
        moments = np.concatenate([np.arange(len(returns)), np.flatnonzero(ended)])
        order = moments.argsort(kind="stable")
        positions, targets = positions[order], targets[order]
    if (quiet := world.quiet(positions)) is not None:
        positions, targets = positions[quiet], targets[quiet]
    targets *= world.model_signs(positions)
    if model.output.link == "squash":
        targets = targets.clip(-1, 1)
    return Targets(world.encode(positions), targets, bootstrapped=True)


def _returns(world: World, played: Ply, length: int) -> Floats:
    """The first player's λ-returns.

    Each is the best move's value, plus λ times the surprise of the move that was made. Play
    that is greedy gives the usual λ-return; a weaker move isn't charged to the position.
    """
    signs = world.signs(played.positions)
    returns = played.best * signs
    trace, discount = world.settings.trace, world.settings.discount
    if trace:
        blocks = returns.reshape(length, -1)
        expected = (played.taken * signs - played.payoffs).reshape(length, -1)
        traces = np.where(played.cut, 0.0, trace).reshape(length, -1)
        for ply in reversed(range(length - 1)):
            blocks[ply] += traces[ply] * (discount * blocks[ply + 1] - expected[ply])
    return returns
