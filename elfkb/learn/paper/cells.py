"""How a vocabulary's variables are grouped into the cells that the kernels work on."""

from collections.abc import Iterator
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...model.output import Floats
from ...model.vocabulary import Allowed, Vocabulary
from .kernels import fold

# Larger groups mean fewer additions a step, until their rows no longer fit the cache.
GROUP_SIZES = (64, 32, 16, 8, 4, 1)
MOST_CELLS = 512


class Cells:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._offsets = offsets = vocabulary.offsets.astype(np.int64)
        sizes = np.diff(offsets).tolist()
        for limit in GROUP_SIZES:
            groups = list(_groups(sizes, limit))
            counts = [prod(sizes[variable] for variable in group) for group in groups]
            if sum(counts) <= MOST_CELLS:
                break
        self.count = sum(counts)
        self.sizes = np.array(sizes, np.uint64)
        self.group_ends = np.array([group.stop for group in groups], np.uint64)
        self.first_cells = np.cumsum([0, *counts], dtype=np.uint64)[:-1]

        members = [np.empty((0, 2), np.int64)]
        for group, first in zip(groups, self.first_cells.tolist(), strict=True):
            codes = np.indices([sizes[variable] for variable in group]).reshape(len(group), -1)
            cells = first + np.arange(codes.shape[1])
            members += [
                np.column_stack([cells, offsets[variable] + column])
                for variable, column in zip(group, codes, strict=True)
            ]
        self._members = np.concatenate(members)

        variable, low, high, negated = vocabulary.bits
        first, end = offsets[variable], offsets[variable + 1]
        inside = [first + low, first + high + 1, end, end]
        outside = [first, first + low, first + high + 1, end]
        self._spans = np.ascontiguousarray(np.where(negated, inside, outside).T)

    def admitted(self, allowed: Allowed) -> NDArray[np.bool_]:
        """The cells that a pattern with this meaning admits; shape (cells,)."""
        barred = np.zeros(self._offsets[-1], np.bool_)
        for variable, codes in allowed.items():
            own = barred[self._offsets[variable] : self._offsets[variable + 1]]
            own[:] = [code not in codes for code in range(len(own))]
        cells = np.ones(self.count, np.bool_)
        cells[self._members[:, 0][barred[self._members[:, 1]]]] = False
        return cells

    def bit_errors(self, ledger: Floats) -> Floats:
        """Shape (features, bits), the ledger's padding included."""
        errors = np.empty((len(self._spans), ledger.shape[1]))
        sums = np.zeros((self._offsets[-1], ledger.shape[1]))
        fold(ledger, self._members, self._spans, sums, errors)
        return errors.T


def _groups(sizes: list[int], limit: int) -> Iterator[range]:
    """Runs of variables with at most `limit` joint values, or else of one variable."""
    start, joint = 0, 1
    for variable, size in enumerate(sizes):
        joint *= max(size, 2)
        if joint > limit and variable > start:
            yield range(start, variable)
            start, joint = variable, max(size, 2)
    if sizes:
        yield range(start, len(sizes))
