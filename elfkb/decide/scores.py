"""Scores that any domain has: how its policy fares with no search."""

from collections.abc import Callable

import numpy as np

from ..model.output import Floats
from .choice import choose
from .world import Moves, Positions, World


def policy_scores(
    world: World, ranks: Callable[[Positions, Moves], Floats], episodes: int
) -> dict[str, float]:
    """Play episodes side by side, always making a move that `ranks` puts first.

    With two players, the policy takes each side in turn and the other moves at random.
    """
    rng = np.random.default_rng(0)
    positions, rows = world.start(rng, episodes), np.arange(episodes)
    sides = 1.0 - 2 * (rows % world.players)
    totals = np.zeros(episodes)
    for _ in range(world.max_moves):
        moves = world.expand(positions)
        values = ranks(positions, moves) * moves.spread(world.signs(positions) == sides[rows])
        chosen = choose(values, moves.starts, rng).best
        outcomes = world.outcome(reached := moves.positions[chosen])
        totals[rows] += np.nan_to_num(outcomes)
        if moves.payoffs is not None:
            totals[rows] += moves.payoffs[chosen]
        positions, rows = reached[np.isnan(outcomes)], rows[np.isnan(outcomes)]
        if not len(rows):
            break
    if world.players == 2:
        return {"score_against_random": float(np.sign(totals * sides).mean() + 1) / 2}
    return {"return": float(totals.mean()), "ended": 1 - len(rows) / episodes}
