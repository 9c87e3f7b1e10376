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
    _choose(values, starts, draws, random, float(temperature), best, chosen)
    return Choice(best, chosen, random)


@kernel(_nrt=False)
def _choose(
    values: Floats,
    starts: Indexes,
    draws: Floats,
    random: np.ndarray,
    temperature: float,
    best: Indexes,
    chosen: Indexes,
) -> None:
    for group in range(len(best)):
        first, end = starts[group], starts[group + 1]
        best[group] = chosen[group] = _draw(values, first, end, 0.0, draws[group, 1])
        if random[group]:
            chosen[group] = first + int(draws[group, 2] * (end - first))
        elif temperature > 0:
            chosen[group] = _draw(values, first, end, temperature, draws[group, 2])


@kernel(_nrt=False)
def _draw(values: Floats, first: int, end: int, temperature: float, draw: float) -> int:
    top, total = values[first], 0.0
    for row in range(first, end):
        top = max(top, values[row])
    for row in range(first, end):
        total += _odds(values[row] - top, temperature)
    left = draw * total
    for row in range(first, end - 1):
        left -= _odds(values[row] - top, temperature)
        if left < 0:
            return row
    return end - 1


@kernel(inline="always")
def _odds(shortfall: float, temperature: float) -> float:
    if shortfall == 0:
        return 1.0
    return np.exp(shortfall / temperature) if temperature > 0 else 0.0
