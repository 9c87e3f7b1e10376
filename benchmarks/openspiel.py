"""Tic-tac-toe and connect four, learned through OpenSpiel with the task's defaults.

Tic-tac-toe is checked exhaustively: on both sides, against every sequence of replies and
every way of breaking its own ties. Connect four trains on one thread, then plays OpenSpiel's
compiled MCTS bot from each first move with both colours.
"""

from collections.abc import Iterator

import numpy as np
from elfkb_tasks.openspiel import OpenSpiel

import elfkb
from elfkb import Limit, Model

from .game_scores import score
from .harness import Figure, Settings, main

MCTS_GAMES = 42


def losing_endings(task: OpenSpiel, model: Model) -> int:
    """The distinct lost endings that any opponent could lead a one-ply player into."""
    lost = 0
    for sign in (1, -1):
        positions = task.parse_position("start")
        while len(positions):
            moves = task.expand(positions)
            values = task.tree(model).values(moves.positions, 0, elfkb.Effort.fresh()) * sign
            theirs = moves.spread(task.signs(positions) != sign)
            reached = moves.positions[theirs | (values == moves.spread(moves.highest(values)))]
            reached = reached[np.unique(task.encode(reached), axis=0, return_index=True)[1]]
            outcomes = task.outcome(reached)
            lost += int((outcomes * sign < 0).sum())
            positions = reached[np.isnan(outcomes)]
    return lost


def measure(settings: Settings) -> Iterator[Figure]:
    task = OpenSpiel(game="tic_tac_toe")
    run = elfkb.fit(task, time=2 if settings.quick else None, threads=1)
    lost = losing_endings(task, run.model)
    name = f"Tic-tac-toe ({run.model.size} features, {run.seconds:.0f} s): ways to lose at depth 1"
    yield Figure(name, lost, target="0", met=not lost)

    task = OpenSpiel(game="connect_four")
    run = elfkb.fit(task, time=2 if settings.quick else None, threads=1)
    limit = Limit(seconds=0.005 if settings.quick else 0.1)
    pair = task.contestant(run.model, limit), task.opponent("mcts", limit)
    name = (
        f"Connect four ({run.model.size} features, {run.seconds:.0f} s): score against MCTS, "
        f"at {limit.seconds} s a move each"
    )
    yield score(name, *pair, 2 if settings.quick else MCTS_GAMES, 0.75)


if __name__ == "__main__":
    main(measure)
