"""Choosing features from a pool by adding, dropping and exchanging them one at a time.

Every move is scored exactly on the quadratic model of the loss, with all weights solved
again, by keeping the pool's normal equations swept on the chosen features.
"""

from typing import NamedTuple

import numpy as np

from ...model.jit import inner, kernel
from ...model.output import Floats
from .gram import STRETCH, add_products
from .slots import Ints

_NEVER = -np.inf


class Tableau(NamedTuple):
    """The chosen features fill the first `size[0]` places; place 0 is the root."""

    size: Ints  # (1,)
    chosen: Ints  # (places,): positions in the pool
    weights: Floats  # (outputs, places)
    inverse: Floats  # (places, places): of the chosen features' curvature
    projections: Floats  # (places, pool): each rule regressed on the chosen
    remainders: Floats  # (pool,): the curvature that this regression leaves
    errors: Floats  # (outputs, pool): the slope along each remainder
    savings: Floats  # (pool,): the loss each rule saved when added, or would have
    open: Floats  # (pool,): 1 for a rule that may be added


def tableau(
    products: Floats, squares: Floats, errors: Floats, weights: Floats, ridges: Floats, room: int
) -> Tableau:
    """Start from the first rules of the pool, at the optimum of their `weights`.

    `products` is (live, pool), and `errors` (pool, outputs) includes the ridge's pull.
    """
    live, pool = products.shape
    places = live + room + 1
    inverse, projections = np.empty((places, places)), np.empty((places, pool))
    inverse[:live, :live] = np.linalg.inv(products[:, :live] + np.diag(ridges[:live]))
    np.matmul(inverse[:live, :live], products, out=projections[:live])
    projections[:live, :live] = np.eye(live)
    remainders = squares + ridges - np.einsum("ij,ij->j", products, projections[:live])
    solved = np.zeros((weights.shape[1], places))
    solved[:, :live] = (weights + inverse[:live, :live] @ errors[:live]).T
    slopes = np.ascontiguousarray(errors.T - errors[:live].T @ projections[:live])
    remainders[:live] = 0.0
    is_open = (np.arange(pool) >= live).astype(float)
    return Tableau(
        np.array([live]), np.arange(places), solved, inverse, projections, remainders, slopes,
        np.zeros(pool), is_open,
    )  # fmt: skip


def earnings(table: Tableau, costs: Floats) -> Floats:
    """What each chosen feature saves, as a multiple of its cost."""
    chosen = slice(1, table.size[0])
    savings = 0.5 * (table.weights[:, chosen] ** 2).sum(axis=0) / table.inverse.diagonal()[chosen]
    return savings / np.maximum(costs[table.chosen[chosen]], 1e-290)


@kernel
def improve(
    table: Tableau,
    vectors: Ints,
    levels: Ints,
    unit: float,
    floor: float,
    costs: Floats,
    most: int,
    moves: int,
    least_gain: float,
    exchanges: int,
) -> None:
    """Make up to `moves` moves that each gain `least_gain`, ending with at most `most` features.

    Exchanges cost most to find, so they come last and have their own limit. A rule whose
    remainder is under `floor` adds nothing new, and is passed over.
    """
    pool, outputs = len(costs), len(table.errors)
    steps, gains = np.empty((outputs, pool)), np.empty((4, pool))
    adding, exchanging, scratch = gains[1], gains[2], gains[3]
    made = 0
    while True:
        place, dropping = _cheapest(table, costs)
        if table.size[0] > most or (dropping > least_gain and made < moves):
            _drop(table, place)
            made += 1
            continue
        if made >= moves:
            return
        best = _best_addition(table, floor, costs, steps, gains[0], adding)
        if table.size[0] < most and adding[best] > least_gain:
            _add(table, best, vectors, levels, unit, scratch)
        else:
            if not exchanges:
                return
            best = _best_exchange(table, costs, steps, gains[0], adding, scratch, exchanging)
            if adding[best] + exchanging[best] <= least_gain:
                return
            _add(table, best, vectors, levels, unit, scratch)
            _drop(table, _cheapest(table, costs)[0])
            exchanges -= 1
        made += 1


@inner
def _best_addition(
    table: Tableau, floor: float, costs: Floats, steps: Floats, reciprocals: Floats, gains: Floats
) -> int:
    """Rate each rule as an addition, leaving the weights it would get in `steps`."""
    best = 0
    for rule in range(len(costs)):
        usable = table.open[rule] > 0 and table.remainders[rule] > floor
        reciprocals[rule] = 1 / table.remainders[rule] if usable else 0.0
        saving = 0.0
        for output in range(len(steps)):
            steps[output, rule] = table.errors[output, rule] * reciprocals[rule]
            saving += 0.5 * steps[output, rule] * table.errors[output, rule]
        gains[rule] = saving - costs[rule] if usable else _NEVER
        if usable:
            table.savings[rule] = saving
        if gains[rule] > gains[best]:
            best = rule
    return best


@inner
def _cheapest(table: Tableau, costs: Floats) -> tuple[int, float]:
    """The place whose feature is best dropped, and what that gains."""
    best, gain = 0, -np.inf
    for place in range(1, table.size[0]):
        square = 0.0
        for output in range(len(table.weights)):
            square += table.weights[output, place] ** 2
        dropping = costs[table.chosen[place]] - 0.5 * square / table.inverse[place, place]
        if dropping > gain:
            best, gain = place, dropping
    return best, gain


@inner
def _best_exchange(
    table: Tableau,
    costs: Floats,
    steps: Floats,
    reciprocals: Floats,
    adding: Floats,
    squares: Floats,
    best: Floats,
) -> int:
    """Set `best` to the most that a drop could gain once each rule has been added."""
    for rule in range(len(best)):
        best[rule] = _NEVER
    for place in range(1, table.size[0]):
        projection, cost = table.projections[place], costs[table.chosen[place]]
        variance = table.inverse[place, place]
        for output in range(len(steps)):
            weight, step = table.weights[output, place], steps[output]
            for rule in range(len(best)):
                so_far = squares[rule] if output else 0.0
                squares[rule] = so_far + (weight - projection[rule] * step[rule]) ** 2
        for rule in range(len(best)):
            loss = 0.5 * squares[rule] / (variance + projection[rule] ** 2 * reciprocals[rule])
            best[rule] = np.fmax(best[rule], cost - loss)
    winner = 0
    for rule in range(len(best)):
        if adding[rule] + best[rule] > adding[winner] + best[winner]:
            winner = rule
    return winner


@kernel(inline="always")
def _subtract(row: Floats, factor: float, other: Floats, count: int) -> None:
    for index in range(count):
        row[index] -= factor * other[index]


@inner
def _add(table: Tableau, rule: int, vectors: Ints, levels: Ints, unit: float, row: Floats) -> None:
    size, pool, remainder = table.size[0], len(row), table.remainders[rule]
    new, inverse = table.projections[size], table.inverse[size]
    for other in range(pool):
        row[other] = 0.0
    for begin in range(0, len(levels), STRETCH):
        add_products(vectors, levels, rule, (np.int64(0).item(), pool), begin, row)
    for other in range(pool):
        row[other] = new[other] = unit * row[other]
    for place in range(size):
        _subtract(new, row[table.chosen[place]], table.projections[place], pool)
        inverse[place] = -table.projections[place, rule] / remainder
    for other in range(pool):
        new[other] /= remainder
    new[rule], inverse[size] = 1.0, 1 / remainder
    for output in range(len(table.errors)):
        error = table.errors[output, rule]
        table.weights[output, size] = 0.0
        _subtract(table.weights[output], -error, inverse, size + 1)
        _subtract(table.errors[output], error, new, pool)
    for other in range(pool):
        table.remainders[other] -= new[other] ** 2 * remainder
    for place in range(size):
        share = table.projections[place, rule]
        table.inverse[place, size] = 0.0
        _subtract(table.inverse[place], share, inverse, size + 1)
        _subtract(table.projections[place], share, new, pool)
    table.chosen[size], table.open[rule] = rule, 0.0
    table.size[0] += 1


@inner
def _drop(table: Tableau, place: int) -> None:
    size, pool = table.size[0], len(table.open)
    old, inverse = table.projections[place], table.inverse[place]
    for output in range(len(table.errors)):
        pull = table.weights[output, place] / inverse[place]
        _subtract(table.errors[output], -pull, old, pool)
        _subtract(table.weights[output], pull, inverse, size)
        table.weights[output, place] = table.weights[output, size - 1]
    for other in range(pool):
        table.remainders[other] += old[other] ** 2 / inverse[place]
    for kept in range(size):
        if kept != place:
            share = inverse[kept] / inverse[place]
            _subtract(table.projections[kept], share, old, pool)
            _subtract(table.inverse[kept], share, inverse, size)
            table.inverse[kept, place] = table.inverse[kept, size - 1]
    for other in range(pool):
        old[other] = table.projections[size - 1, other]
    for kept in range(size):
        inverse[kept] = table.inverse[size - 1, kept]
    table.open[table.chosen[place]] = 1.0
    table.chosen[place] = table.chosen[size - 1]
    table.size[0] -= 1
