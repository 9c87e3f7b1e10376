"""Cells: the form in which the kernels see a state.

Neighbouring variables form a group, and each joint value of a group is a cell. A cell has a
packed bitset of the features that admit it, so ANDing a state's few bitsets gives its cover.
Corrections add up by cell, once per group instead of once per set bit, and are folded into bit
errors only when those are needed.
"""

from collections.abc import Iterator
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...model.output import Floats
from ...model.variables import States
from ...model.vocabulary import Vocabulary
from . import blocks
from .layout import TRIO, Covers, Places

# Larger groups mean fewer additions a step, until their sums no longer fit the cache.
GROUP_SIZES = (256, 128, 64, 32, 16, 8, 4, 1)
MOST_CELLS = 600


class Cells:
    def __init__(self, vocabulary: Vocabulary) -> None:
        offsets = vocabulary.offsets.astype(np.int64)
        sizes = np.diff(offsets).tolist()
        self._codes = int(offsets[-1])
        groups = _best_groups(sizes)
        ends = np.cumsum([0, *(_joint(sizes, group) for group in groups)])
        self.count = int(ends[-1])
        self.groups = len(groups)
        self._first_cells = ends[:-1].astype(np.uint32)
        self._strides = np.empty((len(sizes), 2), np.uint32)
        members = [np.empty((0, 2), np.int64)]
        for number, group in enumerate(groups):
            cells, stride = np.arange(ends[number], ends[number + 1]), 1
            for variable in group:
                self._strides[variable] = number, stride
                codes = (cells - cells[0]) // stride % sizes[variable]
                members.append(np.column_stack([cells, offsets[variable] + codes]))
                stride *= sizes[variable]
        self._members = np.concatenate(members)

        owner, low, high, negated = vocabulary.bits
        first, end = offsets[owner], offsets[owner + 1]
        inside = [first + low, first + high + 1, end, end]
        outside = [first, first + low, first + high + 1, end]
        self._runs = np.ascontiguousarray(np.where(negated, inside, outside).T)

    def setting(self, bit: int) -> NDArray[np.int64]:
        """The cells in which a bit is set."""
        a, b, c, d = self._runs[bit]
        cells, codes = self._members.T
        return cells[(a <= codes) & (codes < b) | (c <= codes) & (codes < d)]

    def shares(self, admitted: NDArray[np.bool_]) -> Floats:
        """The share of all possible states that each row of marked cells admits."""
        groups = np.split(admitted, self._first_cells[1:], axis=1)
        return np.prod([group.mean(axis=1) for group in groups], axis=0)

    def match(self, states: States, admits: NDArray[np.uint64]) -> tuple[Places, Covers]:
        places = np.empty((self.groups, len(states)), np.uint32)
        covers = np.empty((len(admits), len(states)), np.uint64)
        blocks.match(states, self._strides, self._first_cells, admits, places, covers)
        return places, covers

    def bit_errors(self, ledger: Floats) -> Floats:
        """Shape (bits, features), the ledger's padding included."""
        errors = np.empty((len(self._runs), ledger.shape[1]))
        by_code = np.zeros((self._codes, ledger.shape[1]))
        blocks.fold(ledger, self._members, self._runs, by_code, errors)
        return errors


def _best_groups(sizes: list[int]) -> list[range]:
    """The fewest trios of groups that fit the budget, and of those the fewest cells."""
    budget = max(MOST_CELLS, 1.4 * sum(sizes))
    choices = []
    for limit in GROUP_SIZES:
        groups = list(_groups(sizes, limit))
        groups += [range(0)] * (-len(groups) % TRIO)
        cells = sum(_joint(sizes, group) for group in groups)
        choices.append(((cells > budget, len(groups), cells), groups))
    return min(choices, key=lambda choice: choice[0])[1]


def _groups(sizes: list[int], limit: int) -> Iterator[range]:
    """Runs of variables with at most `limit` joint values, or else of one variable."""
    start, joint = 0, 1
    for variable, size in enumerate(sizes):
        joint *= size
        if joint > limit and variable > start:
            yield range(start, variable)
            start, joint = variable, size
    yield range(start, len(sizes))


def _joint(sizes: list[int], group: range) -> int:
    return prod(sizes[variable] for variable in group)
