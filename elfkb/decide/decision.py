"""Why a model moves as it does."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..model.model import Model
from ..model.output import Floats
from .world import Mask, Moves, Positions, World


@dataclass(frozen=True)
class Successor:
    move: str
    state: str
    value: float
    """For the player to move, with the move's own payoff."""
    ended: bool


@dataclass(frozen=True)
class Difference:
    """A feature that counts differently for the best successor and the next."""

    id: int
    rule: str
    weight: float
    covers: Literal["best", "next", "both"]
    effect: float
    """What it adds to the best one's lead in score."""


@dataclass(frozen=True)
class Decision:
    successors: tuple[Successor, ...]
    """The best first."""
    differences: tuple[Difference, ...]
    """The largest first. There are none where the move is forced, or more than scores decide."""


def decision(
    world: World,
    model: Model,
    position: Positions,
    moves: Moves,
    values: Floats,
    ranks: Floats,
    quiet: Mask | None = None,
) -> Decision:
    """Lay out the moves of an array of one position, in the order of `ranks`.

    Successors that aren't `quiet` were valued by playing on, not by their own features.
    """
    order = np.argsort(-ranks, kind="stable")
    ended = ~np.isnan(world.outcome(moves.positions))
    successors = tuple(
        Successor(
            world.move_name(position[0], moves.positions[row]),
            world.notation(moves.positions[row]),
            float(values[row]),
            bool(ended[row]),
        )
        for row in order
    )
    scored = ~ended if quiet is None else quiet & ~ended
    if len(order) < 2 or not scored[order[:2]].all():
        return Decision(successors, ())
    pair = moves.positions[order[:2]]
    signs = world.signs(position) * world.model_signs(pair)
    return Decision(successors, differences(model, model.covers(world.encode(pair)), signs))


def differences(model: Model, covers: np.ndarray, signs: Floats) -> tuple[Difference, ...]:
    """Between two states, given their covers and the signs that make their scores the mover's."""
    weights = model.weights[:, 0]
    effects = (signs[0] * covers[0] - signs[1] * covers[1]) * weights
    return tuple(
        Difference(
            int(model.ids[row]),
            model.rules[row],
            float(weights[row]),
            "both" if covers[:, row].all() else "best" if covers[0, row] else "next",
            float(effects[row]),
        )
        for row in np.argsort(-np.abs(effects), kind="stable")
        if effects[row]
    )
