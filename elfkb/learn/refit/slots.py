"""Rules as flat arrays, the form in which kernels build and test them.

A rule is an array of shape (slots, 5). Each used slot is one test: a key, then a 256-bit
set of the codes that pass. The key is `4 * variable + kind`, and -1 ends the rule.
"""

import struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.jit import inner, kernel, popcount
from ...model.output import Floats
from ...model.variables import Categories, Numbers
from ...model.vocabulary import Pattern, Vocabulary

Ints = NDArray[np.int64]

AT_MOST, ABOVE, AMONG = 0, 1, 2
MAX_SLOTS = 12
_VALUE_LENGTH, _FEW_VALUES = 0.5, 8
"""What each value of a set adds to a rule's length, where a variable has few."""
_NEGATION_LENGTH = 0.3
"""`=` reads better than `!=`, and claims less about values that the lessons haven't shown."""


class Layout(NamedTuple):
    """What kernels need to know of each variable."""

    offsets: Ints  # (variables + 1,)
    ordered: Ints  # how many of its codes are intervals; 0 for categories
    open: Ints  # whether its last code stands for every unlisted category
    value_lengths: Floats  # what each value of a set adds to a rule's length


def layout_of(vocabulary: Vocabulary) -> Layout:
    variables = vocabulary.variables
    ordered = [len(v.thresholds) + 1 if isinstance(v, Numbers) else 0 for v in variables]
    is_open = [isinstance(v, Categories) and v.open for v in variables]
    offsets = np.array(vocabulary.offsets, np.int64)
    # The more categories there are to pick from, the better a set of them fits by chance.
    counts = np.where(ordered, 1, np.diff(offsets))
    choice = np.maximum(np.log(counts) / np.log(_FEW_VALUES), 1.0) ** 2
    return Layout(
        offsets, np.array(ordered, np.int64), np.array(is_open, np.int64), _VALUE_LENGTH * choice
    )


def to_rules(vocabulary: Vocabulary, patterns: tuple[Pattern, ...]) -> Ints:
    """Shape (patterns, slots, 5), with room for the longest."""
    tests = [_tests(vocabulary, pattern) for pattern in patterns]
    rules = np.zeros((len(tests), max(MAX_SLOTS, *map(len, tests)) + 1, 5), np.int64)
    rules[:, :, 0] = -1
    for rule, passing in zip(rules, tests, strict=True):
        for slot, (key, codes) in zip(rule, passing.items(), strict=False):
            slot[0] = key
            slot[1:] = np.frombuffer(sum(1 << c for c in codes).to_bytes(32, "little"), "<i8")
    return rules


def _tests(vocabulary: Vocabulary, pattern: Pattern) -> dict[int, frozenset[int]]:
    tests: dict[int, frozenset[int]] = {}
    for bit in pattern:
        ((index, codes),) = vocabulary.allowed([bit]).items()
        variable, kind = vocabulary.variables[index], AMONG
        if isinstance(variable, Numbers) and len(codes) <= len(variable.thresholds):
            kind = AT_MOST if 0 in codes else ABOVE if len(variable.thresholds) in codes else AMONG
        tests[4 * index + kind] = tests.get(4 * index + kind, codes) & codes
    return tests


def passing_codes(rule: bytes) -> dict[int, int]:
    """By variable, the codes that a rule admits, as the bits of an integer."""
    passing: dict[int, int] = {}
    for key, codes in struct.iter_unpack("<q32s", rule):
        if key < 0:
            break
        passing[key >> 2] = passing.get(key >> 2, -1) & int.from_bytes(codes, "little")
    return passing


@kernel(inline="always")
def passes(test: Ints, code: int) -> int:
    return (test[1 + (code >> 6)] >> (code & 63)) & 1


@kernel(inline="always")
def toggle(test: Ints, code: int) -> None:
    test[1 + (code >> 6)] ^= 1 << (code & 63)


@inner
def set_range(test: Ints, key: int, start: int, stop: int) -> None:
    """Make `test` pass the codes from `start` up to, but not including, `stop`."""
    test[0] = key
    for word in range(4):
        low, high = max(start - 64 * word, 0), min(stop - 64 * word, 64)
        test[1 + word] = 0 if low >= high else (-1 if high == 64 else ~(-1 << high)) & (-1 << low)


@kernel(_nrt=False)
def invert(layout: Layout, test: Ints) -> None:
    """Turn a test into its opposite. A missing number fails both of a pair of bounds."""
    variable, kind = test[0] >> 2, test[0] & 3
    size = layout.offsets[variable + 1] - layout.offsets[variable]
    stop = size if kind == AMONG else layout.ordered[variable]
    if size == 3 and layout.open[variable]:
        stop = 2  # of two values, the opposite of `= no` is `= yes`
    for word in range(4):
        high = min(max(stop - 64 * word, 0), 64)
        test[1 + word] ^= -1 if high == 64 else ~(-1 << high)
    if kind != AMONG:
        test[0] ^= 1


@inner
def slot_count(rule: Ints) -> int:
    count = 0
    while rule[count, 0] >= 0:
        count += 1
    return count


def lengths_of(layout: Layout, rules: Ints) -> Floats:
    """How long each rule reads: 1 for a test, and a little for each further value listed."""
    lengths = np.empty(len(rules))
    _lengths(layout, rules, lengths)
    return lengths


@kernel(_nrt=False)
def _lengths(layout: Layout, rules: Ints, lengths: Floats) -> None:
    for index in range(len(rules)):
        lengths[index] = 0.0
        for slot in range(slot_count(rules[index])):
            test = rules[index, slot]
            variable = test[0] >> 2
            size = layout.offsets[variable + 1] - layout.offsets[variable]
            listed = popcount(test[1]) + popcount(test[2]) + popcount(test[3]) + popcount(test[4])
            if test[0] & 3 != AMONG:
                listed = 1
            elif passes(test, size - 1) if layout.open[variable] else 2 * listed > size:
                listed = size - listed
                lengths[index] += _NEGATION_LENGTH
            lengths[index] += 1.0 - _VALUE_LENGTH + layout.value_lengths[variable] * listed


def edited(parents: Ints, edits: Ints) -> Ints:
    """Build rules from edits: a parent, a slot to drop or -1, then a test to add or key -1."""
    rules = np.zeros((len(edits), *parents.shape[1:]), np.int64)
    _edit(parents, edits, rules)
    return rules


@kernel(_nrt=False)
def _edit(parents: Ints, edits: Ints, rules: Ints) -> None:
    for index in range(len(edits)):
        parent, test, rule = parents[edits[index, 0]], edits[index, 2:], rules[index]
        count, pending = 0, test[0] >= 0
        for slot in range(slot_count(parent)):
            if slot != edits[index, 1]:
                same = parent[slot, 0] == test[0]
                rule[count, 0] = parent[slot, 0]
                for word in range(1, 5):
                    rule[count, word] = parent[slot, word] & (test[word] if same else -1)
                pending &= not same
                count += 1
        if pending:
            for word in range(5):
                rule[count, word] = test[word]
            count += 1
        for slot in range(count, len(rule)):
            rule[slot, 0] = -1
