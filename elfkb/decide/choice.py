"""Choosing among sibling moves."""

from typing import NamedTuple

import numpy as np

from ..learn.lessons import Indexes
from ..model.jit import kernel
from ..model.output import Floats


class Choice(NamedTuple):
    """Rows among the successors, one for each group of siblings."""

    best: Indexes
    chosen: Indexes
    random: np.ndarray
    """Whether the chosen move was drawn without regard to its value."""


def choose(
    values: Floats,
    starts: Indexes,
    rng: np.random.Generator,
    explore: float | Floats = 0.0,
    temperature: float = 0.0,
) -> Choice:
    """Draw each group's move: any one with the chance `explore`, and otherwise in proportion
    to exp(value / temperature). Ties for the best are split evenly."""
    draws = rng.random((len(starts) - 1, 3))
    random = draws[:, 0] < explore
    best, chosen = np.empty((2, len(draws)), np.int64)
    _choose(values, starts, draws, random, float(temperature), np.empty(len(values)), best, chosen)
    return Choice(best, chosen, random)


@kernel(_nrt=False)
def _choose(
    values: Floats,
    starts: Indexes,
    draws: Floats,
    random: np.ndarray,
    temperature: float,
    odds: Floats,
    best: Indexes,
    chosen: Indexes,
) -> None:
    for group in range(len(best)):
        own, scratch = values[starts[group] : starts[group + 1]], odds[starts[group] :]
        top = own[0]
        for move in range(len(own)):
            top = max(top, own[move])
        total = 0.0
        for move in range(len(own)):
            scratch[move] = total = total + (own[move] == top)
        leader = choice = _drawn(scratch, len(own), draws[group, 1])
        if random[group]:
            choice = int(draws[group, 2] * len(own))
        elif temperature > 0:
            total = 0.0
            for move in range(len(own)):
                total += 1.0 if own[move] == top else np.exp((own[move] - top) / temperature)
                scratch[move] = total
            choice = _drawn(scratch, len(own), draws[group, 2])
        best[group], chosen[group] = starts[group] + leader, starts[group] + choice


@kernel(inline="always")
def _drawn(running_odds: Floats, count: int, draw: float) -> int:
    """Counts and never branches, since the outcome of a draw can't be predicted."""
    bar, passed = draw * running_odds[count - 1], 0
    for move in range(count - 1):
        passed += running_odds[move] <= bar
    return passed
