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
STRETCH = 512
"""So many words of eight vectors stay in the nearest cache."""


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
        products = np.zeros((len(vectors), count))
        self.first.threads.split(
            -(-count // 8),
            vectors.size,
            lambda part: _products(
                vectors, self.levels, 8 * part.start, min(8 * part.stop, count), products
            ),
        )
        return np.multiply(products.T, self.unit, order="C")

    def describe(self, vectors: Ints) -> tuple[Floats, Ints]:
        """Each vector's product with itself, and a hash of it."""
        squares, hashes = np.empty(len(vectors)), np.empty(len(vectors), np.int64)
        _describe(vectors, self.levels, self.unit, squares, hashes)
        return squares, hashes


@inner
def add_products(
    vectors: Ints, levels: Ints, one: int, others: tuple[int, int], begin: int, totals: Floats
) -> None:
    """Add to `totals` the products of one vector with a range of others, over a stretch of
    words. Four at a time share the reading of the one."""
    words = np.uint64(begin), np.uint64(min(begin + STRETCH, len(levels)))
    last, own = others[1] - 1, vectors[one]
    for other in range(others[0], others[1], 4):
        a, b = vectors[other], vectors[min(other + 1, last)]
        c, d = vectors[min(other + 2, last)], vectors[min(other + 3, last)]
        w = x = y = z = 0
        for word in range(words[0], words[1]):
            bits, level = own[0, word], levels[word] & 0xFFFFFFFF
            w += popcount(bits & a[0, word]) * level
            x += popcount(bits & b[0, word]) * level
            y += popcount(bits & c[0, word]) * level
            z += popcount(bits & d[0, word]) * level
        if len(own) > 1:  # Where the signs are opposed, what was added is to be taken away.
            for word in range(words[0], words[1]):
                bits, signs, level = own[0, word], own[1, word], (2 * levels[word]) & 0xFFFFFFFF
                w -= popcount(bits & a[0, word] & (signs ^ a[1, word])) * level
                x -= popcount(bits & b[0, word] & (signs ^ b[1, word])) * level
                y -= popcount(bits & c[0, word] & (signs ^ c[1, word])) * level
                z -= popcount(bits & d[0, word] & (signs ^ d[1, word])) * level
        for place in range(min(4, others[1] - other)):
            totals[other + place] += (w, x, y, z)[place]


@kernel(_nrt=False)
def _products(vectors: Ints, levels: Ints, start: int, stop: int, products: Floats) -> None:
    """Fill in these columns from the diagonal down, and their mirror image."""
    for begin in range(0, len(levels), STRETCH):
        for block in range(start, stop, 8):
            for one in range(block, len(vectors)):
                others = block, min(block + 8, stop)
                add_products(vectors, levels, one, others, begin, products[one])
    for column in range(start, stop):
        for row in range(column + 1, products.shape[1]):
            products[column, row] = products[row, column]


@kernel(_nrt=False)
def _describe(vectors: Ints, levels: Ints, unit: float, squares: Floats, hashes: Ints) -> None:
    for index in range(len(vectors)):
        total = 0
        for word in range(len(levels)):
            total += popcount(vectors[index, 0, word]) * levels[word]
        squares[index] = unit * total
        mixed = np.uint64(0)
        for side in range(vectors.shape[1]):
            for word in range(len(levels)):
                mixed ^= np.uint64(vectors[index, side, word])
                mixed *= np.uint64(0x2545F4914F6CDD1D)
                mixed ^= mixed >> np.uint64(32)
        hashes[index] = mixed
