"""The loss's curvature between rules, as weighted popcounts.

Rows are sorted by curvature, so that the 64 in a word can share one weight. A preference
is a contrast between two rows, on which a rule is worth 1, 0 or -1.
"""

from dataclasses import dataclass

import numpy as np

from ...model.jit import inner, kernel, popcount
from ...model.output import Floats
from .columns import Columns
from .losses import Slopes
from .sample import Sample
from .slots import Ints

_LEVELS = 2**24


@dataclass(frozen=True)
class Gram:
    first: Columns
    second: Columns | None
    levels: Ints  # (words,): each word's weight, in `unit`s
    unit: float

    @classmethod
    def plain(cls, sample: Sample, weight: float = 1.0) -> "Gram":
        """Every row with the same weight."""
        return cls(sample.columns, None, np.ones(sample.columns.words, np.int64), weight)

    @classmethod
    def of(cls, sample: Sample, slopes: Slopes) -> "Gram":
        first, second, weights = slopes.contrasts or (None, None, slopes.curvatures)
        if first is None and weights.min() == weights.max():
            return cls.plain(sample, weights[0])
        # The exponent and three more bits order the weights to within an eighth.
        order = np.argsort((weights.view(np.int64) >> 49).astype(np.int16), kind="stable")
        order = order[np.count_nonzero(weights == 0) :] if weights.any() else order
        starts, ordered = np.arange(0, len(order), 64), weights[order]
        means = np.add.reduceat(ordered, starts) / np.diff(starts, append=len(order))
        # Where a word spans a jump, its heavy rows must not be taken so lightly that steps diverge.
        means = np.maximum(means, np.maximum.reduceat(ordered, starts) / 1.5)
        unit = (means.max(initial=0.0) or 1.0) / _LEVELS
        return cls(
            sample.columns_of(order if first is None else first[order]),
            None if second is None else sample.columns_of(second[order]),
            np.ceil(means / unit).astype(np.int64),
            unit,
        )

    def vectors(self, rules: Ints) -> Ints:
        """Shape (rules, 1, words): where each rule is not 0. With contrasts, (rules, 2, words):
        that, and where it is 1."""
        first = self.first.covers(rules)
        if self.second is None:
            return first[:, None]
        differs = first ^ self.second.covers(rules)
        return np.stack([differs, first & differs], axis=1)

    def between(self, vectors: Ints, count: int) -> Floats:
        """The products of the first `count` vectors with all; shape (count, vectors)."""
        products = np.zeros((count, len(vectors)))
        self.first.threads.split(
            count,
            vectors.size / 4,
            lambda part: _products(
                vectors, self.levels, self.unit, part.start, part.stop, products
            ),
        )
        square = products[:, :count]
        square += np.triu(square, 1).T
        return products

    def describe(self, vectors: Ints) -> tuple[Floats, Ints]:
        """Each vector's product with itself, and a hash of it."""
        squares, hashes = np.empty(len(vectors)), np.empty(len(vectors), np.int64)
        _describe(vectors, self.levels, self.unit, squares, hashes)
        return squares, hashes


@inner
def product(vectors: Ints, levels: Ints, one: int, other: int) -> int:
    total = 0
    left, right = vectors[one, 0], vectors[other, 0]
    if vectors.shape[1] == 1:
        for word in range(len(levels)):
            total += popcount(left[word] & right[word]) * (levels[word] & 0xFFFFFFFF)
        return total
    left_signs, right_signs = vectors[one, 1], vectors[other, 1]
    for word in range(len(levels)):
        both = left[word] & right[word]
        opposed = both & (left_signs[word] ^ right_signs[word])
        total += (popcount(both) - 2 * popcount(opposed)) * levels[word]
    return total


@kernel(_nrt=False)
def _products(
    vectors: Ints, levels: Ints, unit: float, start: int, stop: int, products: Floats
) -> None:
    for block in range(start, stop, 8):  # each other vector is read once for eight rows
        for other in range(block, len(vectors)):
            for one in range(block, min(block + 8, stop, other + 1)):
                products[one, other] = unit * product(vectors, levels, one, other)


@kernel(_nrt=False)
def _describe(vectors: Ints, levels: Ints, unit: float, squares: Floats, hashes: Ints) -> None:
    for index in range(len(vectors)):
        squares[index] = unit * product(vectors, levels, index, index)
        mixed = np.uint64(0)
        for side in range(vectors.shape[1]):
            for word in range(len(levels)):
                mixed ^= np.uint64(vectors[index, side, word])
                mixed *= np.uint64(0x2545F4914F6CDD1D)
                mixed ^= mixed >> np.uint64(32)
        hashes[index] = mixed
