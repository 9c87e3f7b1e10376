"""Rows as bit-sliced columns, so that a rule's cover costs a few vector ANDs."""

import numpy as np

from ...model.jit import inner, kernel, popcount, trailing_zeros, without_lowest
from ...model.output import Floats
from ...model.threads import Threads
from ...model.variables import States
from .slots import Ints, Layout, passes, slot_count

_KEPT_TESTS = 127


class Columns:
    """The codes of some rows, one bitset per binary digit of each variable.

    `rows` picks and orders the states; -1 is an absent row, which nothing covers.
    """

    def __init__(self, layout: Layout, states: States, rows: Ints, threads: Threads) -> None:
        self.layout, self.threads = layout, threads
        self.words = -(-len(rows) // 64)
        self.planes = np.zeros((states.shape[1], 8, self.words), np.int64)
        self.present = np.zeros(self.words, np.int64)
        threads.split(
            self.words,
            64 * states.shape[1],
            lambda part: _slice(
                layout, states, rows, part.start, part.stop, self.planes, self.present
            ),
        )

    def covers(self, rules: Ints) -> Ints:
        """A bitset of rows for each rule; shape (rules, words)."""
        covers = np.empty((len(rules), self.words), np.int64)
        self.threads.split(
            len(rules),
            4 * self.words,
            lambda part: _covers(self.layout, self.planes, self.present, rules[part], covers[part]),
        )
        return covers

    def scores(self, covers: Ints, weights: Floats) -> Floats:
        """Summed weights by row; shape (outputs, rows padded to whole words)."""
        scores = np.zeros((weights.shape[1], 64 * self.words))
        weights = np.ascontiguousarray(weights)
        self.threads.split(
            self.words,
            16 * weights.size,
            lambda part: _spread(covers, weights, part.start, part.stop, scores),
        )
        return scores

    def sums(self, covers: Ints, values: Floats) -> Floats:
        """Each cover's total of `values`, given as (outputs, rows); shape (covers, outputs)."""
        sums = np.empty((len(covers), len(values)))
        self.threads.split(
            len(covers), values.size // 4, lambda part: _gather(covers[part], values, sums[part])
        )
        return sums


@kernel
def _slice(
    layout: Layout, states: States, rows: Ints, start: int, stop: int, planes: Ints, present: Ints
) -> None:
    block = np.zeros((states.shape[1], 64), np.uint8)
    octets = block.view(np.int64)
    for word in range(start, stop):
        for place in range(min(64, len(rows) - 64 * word)):
            row = rows[64 * word + place]
            if row >= 0:
                present[word] |= 1 << place
                for variable in range(states.shape[1]):
                    block[variable, place] = states[np.uint64(row), variable]
        for variable in range(states.shape[1]):
            for digit in range(_digits(layout, variable)):
                bits = np.int64(0)
                for octet in range(8):
                    # The product gathers one bit from each of eight bytes into its top byte.
                    spread = np.uint64((octets[variable, octet] >> digit) & 0x0101010101010101)
                    gathered = np.int64(spread * np.uint64(0x0102040810204080))
                    bits |= ((gathered >> 56) & 255) << (8 * octet)
                planes[variable, digit, word] = bits


@kernel(inline="always")
def _digits(layout: Layout, variable: int) -> int:
    digits = 0
    while 1 << digits < layout.offsets[variable + 1] - layout.offsets[variable]:
        digits += 1
    return digits


@inner
def select(layout: Layout, planes: Ints, test: Ints, passing: Ints, scratch: Ints) -> None:
    """The rows that pass a test: the XOR of `code >= edge` over the edges of its set."""
    variable = test[0] >> 2
    size = layout.offsets[variable + 1] - layout.offsets[variable]
    carry = passes(test, 0)
    for word in range(len(passing)):
        passing[word] = -carry
    for part in range((size + 63) >> 6):
        edges = test[1 + part] ^ ((test[1 + part] << 1) | carry)
        carry = (test[1 + part] >> 63) & 1
        edges &= -1 if size >= 64 * part + 64 else ~(-1 << (size & 63))
        while edges:
            edge = 64 * part + trailing_zeros(edges)
            edges = without_lowest(edges)
            for word in range(len(scratch)):
                scratch[word] = -1
            for digit in range(trailing_zeros(edge), _digits(layout, variable)):
                plane = planes[variable, digit]
                either = ((edge >> digit) & 1) - 1
                for word in range(len(scratch)):
                    both = scratch[word] & plane[word]
                    scratch[word] = both | (either & (scratch[word] | plane[word]))
            for word in range(len(passing)):
                passing[word] ^= scratch[word]


@kernel
def _covers(layout: Layout, planes: Ints, present: Ints, rules: Ints, covers: Ints) -> None:
    # Relatives share most of their tests, so recent selections are kept by hash.
    tests = np.full((_KEPT_TESTS, 5), -1, np.int64)
    selections = np.empty((_KEPT_TESTS + 1, len(present)), np.int64)
    for index in range(len(rules)):
        cover = covers[index]
        for word in range(len(cover)):
            cover[word] = present[word]
        for slot in range(slot_count(rules[index])):
            test, place, known = rules[index, slot], 0, True
            for word in range(5):
                place = (31 * place + (test[word] & 0xFFFF) + popcount(test[word])) % _KEPT_TESTS
            for word in range(5):
                known &= tests[place, word] == test[word]
                tests[place, word] = test[word]
            passing = selections[place]
            if not known:
                select(layout, planes, test, passing, selections[_KEPT_TESTS])
            for word in range(len(cover)):
                cover[word] &= passing[word]


@kernel(_nrt=False)
def _spread(covers: Ints, weights: Floats, start: int, stop: int, scores: Floats) -> None:
    for output in range(len(scores)):
        for first in range(start, stop, 32):  # 32 words of scores stay in the nearest cache
            for index in range(len(covers)):
                weight = weights[index, output]
                for word in range(first, min(first + 32, stop)):
                    bits = covers[index, word]
                    while bits:
                        scores[output, np.uint64(64 * word + trailing_zeros(bits))] += weight
                        bits = without_lowest(bits)


@kernel(_nrt=False)
def _gather(covers: Ints, values: Floats, sums: Floats) -> None:
    for index in range(len(covers)):
        for output in range(len(values)):
            total = 0.0
            for word in range(covers.shape[1]):
                bits, part = covers[index, word], 0.0
                while bits:
                    part += values[output, np.uint64(64 * word + trailing_zeros(bits))]
                    bits = without_lowest(bits)
                total += part
            sums[index, output] = total


@inner
def count_ones(bitset: Ints) -> int:
    total = 0
    for word in range(len(bitset)):
        total += popcount(bitset[word])
    return total
