"""The compiled updates.

Neighbouring variables form a group, and each joint value of a group is a *cell*. A cell has a
packed bitset of the features that admit it, so ANDing a state's few bitsets gives its cover.
It also has a row of corrections, one per feature. A step adds to one row per group instead
of one per set bit, and `fold` turns those rows into bit errors when they are needed.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.jit import kernel, popcount
from ...model.output import Floats
from ...model.variables import States
from ..lessons import Indexes
from .lanes import LANES, add, greater, lesser, load, masked, repeat, store, subtract, total

WEIGHT, LOWEST, HIGHEST, COVERED, CELLS = range(5)
"""The rows of a ledger. Cell c has the row CELLS + c."""

IDENTITY, LOGISTIC, SQUASH = range(3)

RECENT = 1024
"""How many of the latest states are kept, to tell a newborn feature's coverage."""

DIALS = np.dtype(
    [
        # Settings.
        ("link", np.int64),
        ("step_size", np.float64),
        ("root_learns", np.int64),
        ("margin", np.float64),
        ("epsilon", np.float64),
        ("error_window", np.int64),
        ("weight_patience", np.int64),
        ("error_patience", np.int64),
        ("error_floor", np.float64),  # an average error under this calls for a review
        # Counters.
        ("states", np.int64),
        ("corrections", np.int64),
        ("choices", np.int64),
        ("error", np.float64),
        ("squared_error", np.float64),
        ("wrong", np.float64),
        ("lowest_error", np.float64),
        ("weights_quiet", np.int64),
        ("error_quiet", np.int64),
        ("review_due", np.int64),
    ]
)


class Workspace(NamedTuple):
    """All that a step reads and writes."""

    dials: NDArray[np.void]  # (1,) of DIALS
    ledger: Floats  # (CELLS + cells, features padded to whole lanes)
    admits: NDArray[np.uint64]  # (words, cells)
    sizes: NDArray[np.uint64]  # (variables,): codes per variable
    group_ends: NDArray[np.uint64]  # (groups,): one past each group's last variable
    first_cells: NDArray[np.uint64]  # (groups,)
    recent: States  # (RECENT, variables), a ring
    cells: NDArray[np.uint64]  # (groups,): those of the state in hand
    cover: NDArray[np.uint64]  # (words,): that of the state in hand


_step = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
_ONE = np.uint64(1)


@_step
def _match(space: Workspace, states: States, row: int) -> int:
    """Take a state in hand, and count the features that cover it."""
    variable = np.uint64(0)
    for group in range(len(space.cells)):
        cell = np.uint64(0)
        while variable < space.group_ends[group]:
            cell = cell * space.sizes[variable] + states[np.uint64(row), variable]
            variable += _ONE
        space.cells[group] = space.first_cells[group] + cell
    count = 0
    for word in range(len(space.cover)):
        covering = ~np.uint64(0)
        for group in range(len(space.cells)):
            covering &= space.admits[word, space.cells[group]]
        space.cover[word] = covering
        count += popcount(covering)
    return count


@_step
def _covering(space: Workspace, feature: int) -> np.uint64:
    """The cover's bits from `feature` on."""
    return space.cover[np.uint64(feature >> 6)] >> np.uint64(feature & 63)


@_step
def _score(space: Workspace, states: States, row: int) -> float:
    """The score of the state in hand, which is counted towards coverage."""
    dials, ledger = space.dials[0], space.ledger
    slot = np.uint64(dials.states & (RECENT - 1))
    for variable in range(states.shape[1]):
        space.recent[slot, variable] = states[np.uint64(row), variable]
    dials.states += 1
    width = ledger.shape[1]
    sums = repeat(0.0)
    for feature in range(0, width, LANES):
        covering = _covering(space, feature)
        sums = add(sums, masked(load(ledger, feature), covering))
        at = COVERED * width + feature
        store(ledger, at, add(load(ledger, at), masked(repeat(1.0), covering)))
    return total(sums)


@_step
def _correct(space: Workspace, count: int, error: float, gain: float, weight: float) -> None:
    """Share one point-wise error among the `count` features that cover the state in hand."""
    dials, ledger = space.dials[0], space.ledger
    if not dials.root_learns:
        space.cover[0] &= ~_ONE
        count = max(count - 1, 1)
    rate = dials.step_size
    if weight != 1.0:  # As far as that many repeats would go, which never overshoots.
        rate = 1.0 - (1.0 - rate) ** weight if rate < 1.0 else min(rate * weight, rate)
    share = repeat(error * (gain * rate / count))
    width = ledger.shape[1]
    beyond = repeat(0.0)
    for feature in range(0, width, LANES):
        change = masked(share, _covering(space, feature))
        weights = add(load(ledger, feature), change)
        store(ledger, feature, weights)
        low, high = LOWEST * width + feature, HIGHEST * width + feature
        lowest, highest = load(ledger, low), load(ledger, high)
        beyond = greater(beyond, greater(subtract(lowest, weights), subtract(weights, highest)))
        store(ledger, low, lesser(lowest, weights))
        store(ledger, high, greater(highest, weights))
        for group in range(len(space.cells)):
            at = (CELLS + np.int64(space.cells[group])) * width + feature
            store(ledger, at, add(load(ledger, at), change))
    _track(dials, error, weight, total(beyond) > 0.0)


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
    space: Workspace, states: States, targets: Floats, weights: Floats, start: int, stop: int
) -> int:
    """Learn from the lessons `start..stop` until a review is due; returns the next lesson.

    `weights` is empty when lessons count alike.
    """
    dials = space.dials[0]
    for row in range(start, stop):
        weight = weights[row] if len(weights) else 1.0
        if weight == 0.0:
            continue
        count = _match(space, states, row)
        prediction, gain = _score(space, states, row), 1.0
        if dials.link == LOGISTIC:
            # Its steepest slope is a quarter, so a step size keeps its meaning.
            prediction, gain = 1.0 / (1.0 + math.exp(-prediction)), 4.0
        elif dials.link == SQUASH:
            prediction = math.tanh(prediction)
        _correct(space, count, targets[row] - prediction, gain, weight)
        if dials.review_due:
            return row + 1
    return stop


@kernel(_nrt=False)
def learn_preferences(
    space: Workspace,
    states: States,
    starts: Indexes,
    preferred: NDArray[np.bool_],
    margins: Floats,
    weights: Floats,
    start: int,
    stop: int,
) -> int:
    """As `learn_targets`, for groups of siblings: section 3 of the second report."""
    dials = space.dials[0]
    for group in range(start, stop):
        weight = weights[group] if len(weights) else 1.0
        if weight == 0.0:
            continue
        best = rival = -1
        best_score = rival_score = -math.inf
        for row in range(starts[group], starts[group + 1]):
            _match(space, states, row)
            score = _score(space, states, row)
            if preferred[row] and score > best_score:
                best, best_score = row, score
            elif not preferred[row] and score > rival_score:
                rival, rival_score = row, score
        if best < 0 or rival < 0:
            continue
        lead = best_score - rival_score
        dials.choices += 1
        pace = min(weight / min(dials.choices, dials.error_window), 1.0)
        dials.wrong += pace * ((lead <= 0.0) - dials.wrong)
        margin = margins[group] if len(margins) else dials.margin
        if lead < margin:
            error = dials.epsilon * margin - lead / 2
            for row in (best, rival):
                _correct(space, _match(space, states, row), error, 1.0, weight)
                error = -error
            if dials.review_due:
                return group + 1
    return stop


@kernel(_nrt=False)
def fold(ledger: Floats, members: Indexes, spans: Indexes, sums: Floats, errors: Floats) -> None:
    """Turn the cells' corrections into `errors`, of shape (bits, features).

    `members` pairs each cell with each of its codes. `spans` gives, for each bit, two runs of
    codes that set it. `sums` is zeroed scratch with a row per code.
    """
    width = ledger.shape[1]
    for pair in range(len(members)):
        source, target = (CELLS + members[pair, 0]) * width, members[pair, 1] * width
        for feature in range(0, width, LANES):
            both = add(load(sums, target + feature), load(ledger, source + feature))
            store(sums, target + feature, both)
    for bit in range(len(spans)):
        code, skip_from, skip_to, end = spans[bit, 0], spans[bit, 1], spans[bit, 2], spans[bit, 3]
        for feature in range(0, width, LANES):
            both = repeat(0.0)
            for each in range(code, skip_from):
                both = add(both, load(sums, each * width + feature))
            for each in range(skip_to, end):
                both = add(both, load(sums, each * width + feature))
            store(errors, bit * width + feature, both)
