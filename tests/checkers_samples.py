"""Positions, games and models of checkers to test with."""

from dataclasses import replace

import numpy as np
from elfkb_tasks.checkers import Checkers

from elfkb import Model


def prepared(method="refit", **options):
    task = Checkers(**options)
    task.prepare(method, 0)
    return task


def random_game(task, rng, plies=60):
    """The positions of a game played at random, each as a single row."""
    line = [task.start(rng, 1)]
    while len(line) <= plies and np.isnan(task.outcome(line[-1])[0]):
        children = task.expand(line[-1]).positions
        line.append(children[[rng.integers(len(children))]])
    return line


def random_model(task, rng, features=70):
    vocabulary = replace(task.vocabulary(), complements=False)
    patterns = [(), *(tuple(sorted(rng.choice(160, 6, replace=False))) for _ in range(features))]
    weights = rng.normal(0, 0.1, (features + 1, 1))
    return Model(vocabulary, task.output(), np.arange(features + 1), tuple(patterns), weights)


def move_names(task, position):
    return [task.move_name(position[0], child) for child in task.expand(position).positions]


def after(task, position, *texts):
    for text in texts:
        moves = task.expand(position)
        position = moves.positions[[task.read_move(position[0], moves, text)]]
    return position
