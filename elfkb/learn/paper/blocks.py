"""The compiled work that goes many states, or many features, at a time."""

import numpy as np
from numpy.typing import NDArray

from ...model.jit import kernel
from ...model.output import Floats
from ...model.variables import States
from ..lessons import Indexes
from .lanes import LANES, add, load, repeat, store
from .layout import CELLS, COVERED, TRIO, Covers, Places

_BYTE_ONES = np.uint64(0x0101010101010101)


@kernel(_nrt=False)
def pack(admitted: NDArray[np.bool_], admits: NDArray[np.uint64]) -> None:
    """Set the bits of `admits`, of shape (words, cells), from marks of shape (features, cells)."""
    for feature in range(len(admitted)):
        bitsets, shift = admits[feature // 64], np.uint64(feature % 64)
        for cell in range(admitted.shape[1]):
            bitsets[cell] |= np.uint64(admitted[feature, cell]) << shift


@kernel(_nrt=False)
def match(
    states: States,
    strides: NDArray[np.uint32],
    first_cells: NDArray[np.uint32],
    admits: NDArray[np.uint64],
    places: Places,
    covers: Covers,
) -> None:
    """Fill in `places` and `covers`.

    `strides` gives each variable's group and its stride there; `admits` has the bitsets of the
    features that admit each cell, in the shape (words, cells).
    """
    count = len(states)
    for group in range(len(places)):
        first = first_cells[group]
        for row in range(count):
            places[group, row] = first
    for variable in range(states.shape[1]):
        own, stride = places[strides[variable, 0]], strides[variable, 1]
        for row in range(count):
            own[row] += stride * states[row, variable]
    for word in range(len(covers)):
        bitsets, cover = admits[word], covers[word]
        for group in range(0, len(places), TRIO):
            a, b, c = places[group], places[group + 1], places[group + 2]
            for row in range(count):
                covering = bitsets[a[row]] & bitsets[b[row]] & bitsets[c[row]]
                cover[row] = covering & cover[row] if group else covering


@kernel(_nrt=False)
def tally(ledger: Floats, covers: Covers, count: int) -> None:
    """Add to each feature the number of the first `count` states that it covers."""
    width = ledger.shape[1]
    for word in range(len(covers)):
        for start in range(0, count, 224):
            some = covers[word, start : min(start + 224, count)]
            for shift in range(8):
                counts = np.uint64(0)  # Eight counters, a byte each.
                for row in range(len(some)):
                    counts += (some[row] >> np.uint64(shift)) & _BYTE_ONES
                for feature in range(64 * word + shift, min(64 * word + 64, width), 8):
                    ledger[COVERED, feature] += counts & np.uint64(255)
                    counts >>= np.uint64(8)


@kernel(_nrt=False)
def fold(ledger: Floats, members: Indexes, runs: Indexes, by_code: Floats, errors: Floats) -> None:
    """Turn the cells' corrections into bit `errors`, of shape (bits, features).

    `members` pairs each cell with each of its codes, and `runs` gives the two runs of codes
    that set each bit. `by_code` is zeroed scratch, of shape (codes, features).
    """
    width = ledger.shape[1]
    for feature in range(0, width, LANES):
        for pair in range(len(members)):
            cell = load(ledger, (CELLS + members[pair, 0]) * width + feature)
            at = members[pair, 1] * width + feature
            store(by_code, at, add(load(by_code, at), cell))
        for bit in range(len(runs)):
            error = repeat(0.0)
            for run in range(2):
                for code in range(runs[bit, 2 * run], runs[bit, 2 * run + 1]):
                    error = add(error, load(by_code, code * width + feature))
            store(errors, bit * width + feature, error)


@kernel(_nrt=False)
def spread(errors: Floats, free: NDArray[np.bool_], warps: Floats, means: Floats) -> None:
    """Each feature's warp and mean bit error, over its `free` positions."""
    for feature in range(len(free)):
        lowest, highest, total, count = np.inf, -np.inf, 0.0, 0
        for bit in range(free.shape[1]):
            if free[feature, bit]:
                error = errors[bit, feature]
                lowest, highest = min(lowest, error), max(highest, error)
                total += error
                count += 1
        warps[feature] = highest - lowest if count else 0.0
        means[feature] = total / max(count, 1)


@kernel(_nrt=False)
def take_largest(values: Floats, tie: float) -> int:
    """Strike out the largest value, or the first within the share `tie` of it; -1 if none is
    left. Negative values are struck out."""
    largest = 0.0
    for position in range(len(values)):
        largest = max(largest, values[position])
    for position in range(len(values)):
        if values[position] >= largest * (1.0 - tie):
            values[position] = -1.0
            return position
    return -1
