"""The compiled updates: the part of learning that must go one lesson at a time.

Each kernel learns until a review is due, and returns how many lessons it took. Arrays of
weights, margins and signs are empty where a batch has none.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...model.jit import kernel, popcount
from ...model.output import Floats
from ..lessons import Indexes
from .lanes import LANES, add, greater, lesser, load, masked, repeat, store, subtract, total
from .layout import CELLS, HIGHEST, LOGISTIC, LOWEST, SQUASH, TRIO, Covers, Places

_step = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True)


@_step
def _score(ledger: Floats, covers: Covers, row: int) -> tuple[float, int]:
    """The sum of the covering features' weights, and their number."""
    sums, count, covering = repeat(0.0), 0, np.uint64(0)
    for feature in range(0, ledger.shape[1], LANES):
        if feature & 63 == 0:
            covering = covers[np.uint64(feature >> 6), np.uint64(row)]
            count += popcount(covering)
        sums = add(sums, masked(load(ledger, feature), covering))
        covering >>= np.uint64(LANES)
    return total(sums), count


@_step
def _trio(ledger: Floats, places: Places, row: int, group: int) -> tuple[int, int, int]:
    """Where the corrections for three of a state's cells start."""
    width, state = ledger.shape[1], np.uint64(row)
    return (
        (CELLS + places[np.uint64(group), state]) * width,
        (CELLS + places[np.uint64(group + 1), state]) * width,
        (CELLS + places[np.uint64(group + 2), state]) * width,
    )


@_step
def _shift(ledger: Floats, places: Places, covers: Covers, row: int, share: float) -> bool:
    """Add to the covering features' weights and bit errors; whether a weight hit a new extreme."""
    width = ledger.shape[1]
    beyond, covering = repeat(0.0), np.uint64(0)
    for group in range(0, len(places), TRIO):
        a, b, c = _trio(ledger, places, row, group)
        for feature in range(0, width, LANES):
            if feature & 63 == 0:
                covering = covers[np.uint64(feature >> 6), np.uint64(row)]
            change = masked(repeat(share), covering)
            covering >>= np.uint64(LANES)
            if group == 0:
                weights = add(load(ledger, feature), change)
                store(ledger, feature, weights)
                below = subtract(load(ledger, LOWEST * width + feature), weights)
                above = subtract(weights, load(ledger, HIGHEST * width + feature))
                beyond = greater(beyond, greater(below, above))
            store(ledger, a + feature, add(load(ledger, a + feature), change))
            store(ledger, b + feature, add(load(ledger, b + feature), change))
            store(ledger, c + feature, add(load(ledger, c + feature), change))
    if total(beyond) == 0.0:
        return False
    for feature in range(0, width, LANES):
        weights = load(ledger, feature)
        low, high = LOWEST * width + feature, HIGHEST * width + feature
        store(ledger, low, lesser(load(ledger, low), weights))
        store(ledger, high, greater(load(ledger, high), weights))
    return True


@_step
def _rate(dials: Any, covers: Covers, row: int, count: int, weight: float) -> float:
    """The part of an error that each of a state's `count` features takes."""
    if not dials.root_learns:
        covers[0, row] &= ~np.uint64(1)
        count = max(count - 1, 1)
    # A weighted lesson goes as far as that many repeats would, and so never overshoots.
    rate = dials.step_size if weight == 1.0 else 1.0 - (1.0 - dials.step_size) ** weight
    return rate / count


@_step
def _track(dials: Any, error: float, weight: float, new_extreme: bool) -> None:
    """Keep the moving averages and the two tests of stability."""
    dials.corrections += 1
    pace = min(weight / min(dials.corrections, dials.error_window), 1.0)
    dials.error += pace * (abs(error) - dials.error)
    dials.squared_error += pace * (error * error - dials.squared_error)
    dials.weights_quiet = (dials.weights_quiet + 1) * (not new_extreme)
    dials.error_quiet = (dials.error_quiet + 1) * (dials.error >= dials.lowest_error)
    dials.lowest_error = min(dials.lowest_error, dials.error)
    stable = (dials.weights_quiet >= dials.weight_patience) & (
        dials.error_quiet >= dials.error_patience
    )
    dials.review_due = stable | (dials.error < dials.error_floor)


@kernel(_nrt=False)
def learn_targets(
    record: NDArray[np.void],
    ledger: Floats,
    places: Places,
    covers: Covers,
    targets: Floats,
    weights: Floats,
) -> int:
    """Section 2.2 of the first report."""
    dials = record[0]
    for row in range(len(targets)):
        weight = weights[row] if len(weights) else 1.0
        if weight == 0.0:
            continue
        prediction, count = _score(ledger, covers, row)
        rate = _rate(dials, covers, row, count, weight)
        if dials.link == LOGISTIC:
            prediction = 1.0 / (1.0 + math.exp(-prediction))
            rate *= 4.0  # Its steepest slope is a quarter, so the step size keeps its meaning.
        elif dials.link == SQUASH:
            prediction = math.tanh(prediction)
        error = targets[row] - prediction
        _track(dials, error, weight, _shift(ledger, places, covers, row, rate * error))
        if dials.review_due:
            return row + 1
    return len(targets)


@kernel(_nrt=False)
def learn_preferences(
    record: NDArray[np.void],
    ledger: Floats,
    places: Places,
    covers: Covers,
    starts: Indexes,
    preferred: NDArray[np.bool_],
    signs: Floats,
    margins: Floats,
    weights: Floats,
) -> int:
    """Section 3 of the second report, between a group's best preferred state and best rival."""
    dials = record[0]
    for group in range(len(starts) - 1):
        weight = weights[group] if len(weights) else 1.0
        best = rival = (-math.inf, -1, 0)
        for row in range(starts[group] - starts[0], starts[group + 1] - starts[0]):
            score, count = _score(ledger, covers, row)
            score *= signs[row] if len(signs) else 1.0
            if preferred[row] and score > best[0]:
                best = (score, row, count)
            elif not preferred[row] and score > rival[0]:
                rival = (score, row, count)
        if weight == 0.0 or best[1] < 0 or rival[1] < 0:
            continue
        lead = best[0] - rival[0]
        dials.choices += 1
        pace = min(weight / min(dials.choices, dials.error_window), 1.0)
        dials.wrong += pace * ((lead <= 0.0) - dials.wrong)
        margin = margins[group] if len(margins) else dials.margin
        if lead >= margin:
            continue
        error = dials.epsilon * margin - lead / 2
        for _, row, count in (best, rival):
            share = _rate(dials, covers, row, count, weight) * error
            share *= signs[row] if len(signs) else 1.0
            _track(dials, error, weight, _shift(ledger, places, covers, row, share))
            error = -error
        if dials.review_due:
            return group + 1
    return len(starts) - 1
