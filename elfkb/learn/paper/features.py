"""The live features, and the arrays that the kernels keep for them."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.events import Snapshot
from ...model.model import Model
from ...model.output import Floats
from ...model.variables import States
from ...model.vocabulary import Pattern
from . import blocks
from .cells import Cells
from .lanes import LANES
from .layout import BLOCK, CELLS, COVERED, HIGHEST, LOWEST, WEIGHT, Covers, Places
from .sample import Sample

_CACHE_LINE = 64


class _Condition(NamedTuple):
    """What a `0` at one bit rules out. The masks have a bit for each code of each variable."""

    codes: int
    all_codes: int  # of its variable
    cells: NDArray[np.int64]


class Features:
    """Coverage is exact over a dataset's `rows`. On a stream it is counted from a little before
    a feature's birth."""

    def __init__(self, model: Model, rows: States | None) -> None:
        self._vocabulary = model.vocabulary
        self._conditions: dict[int, _Condition] = {}
        self.cells = Cells(model.vocabulary)
        self._sample = Sample(model.vocabulary, rows)
        self._become(model)

    def _become(self, model: Model) -> None:
        self._latest = model
        self._meanings: list[int] = []
        """The codes that each feature rules out."""
        self._admitted = np.empty((0, self.cells.count), np.bool_)
        self.free = np.empty((0, self._vocabulary.bit_count), np.bool_)
        """The `#` positions; shape (features, bits)."""
        self._counted_from = np.empty(0, np.int64)
        self._lay_out(self._describe(model.patterns))

    def __len__(self) -> int:
        return len(self._latest.ids)

    @property
    def ids(self) -> NDArray[np.int64]:
        return self._latest.ids

    @property
    def patterns(self) -> tuple[Pattern, ...]:
        return self._latest.patterns

    @property
    def weights(self) -> Floats:
        return self.ledger[WEIGHT, : len(self)]

    def model(self) -> Model:
        # The latest model may have compiled its patterns, and hands that on.
        self._latest = self._latest.with_weights(self.weights[:, None].copy())
        return self._latest

    def match(self, states: States) -> tuple[Places, Covers]:
        return self.cells.match(states, self._admits)

    def count(self, states: States, covers: Covers) -> None:
        """Count states towards coverage; `covers` may run on past them."""
        if self._sample.add(states):
            blocks.tally(self.ledger, covers, len(states))

    def coverage(self) -> Floats:
        counted = self._sample.seen - self._counted_from
        if not counted[0]:  # Before the first lesson, every state is as likely.
            return self.cells.shares(self._admitted)
        shares = self.ledger[COVERED, : len(self)] / counted
        shares[0] = 1.0
        return shares

    def reach(self) -> Floats:
        """The furthest that each weight has been from 0 since the last reset."""
        return np.maximum(-self.ledger[LOWEST], self.ledger[HIGHEST])[: len(self)]

    def can_specialise(self, index: int, bit: int) -> bool:
        """Whether that pattern could match a state, and would say what no live one says."""
        condition = self._condition(bit)
        meaning = self._meanings[index] | condition.codes
        return bool(~meaning & condition.all_codes) and meaning not in self._meanings

    def revise(self, keep: NDArray[np.bool_], born: dict[int, Pattern]) -> None:
        """Drop features, add others with no weight, and reset."""
        weights = np.concatenate([self.weights[keep], np.zeros(len(born))])
        covered = self.ledger[COVERED, : len(self)][keep]
        ids = np.concatenate([self.ids[keep], np.array(list(born), np.int64)])
        patterns = self.patterns
        if len(covered) < len(patterns):
            patterns = tuple(compress(patterns, keep))
            self._meanings = list(compress(self._meanings, keep))
            self._admitted, self.free = self._admitted[keep], self.free[keep]
            self._counted_from = self._counted_from[keep]
        patterns += tuple(born.values())
        self._latest = Model(self._vocabulary, self._latest.output, ids, patterns, weights[:, None])
        self._lay_out(np.concatenate([covered, self._describe(list(born.values()))]))

    def reset(self) -> None:
        """Forget the bit errors and the extreme weights."""
        self.ledger[LOWEST : HIGHEST + 1] = self.ledger[WEIGHT]
        self.ledger[CELLS:] = 0.0

    def _condition(self, bit: int) -> _Condition:
        if bit not in self._conditions:
            [(variable, admitted)] = self._vocabulary.allowed([bit]).items()
            first, end = self._vocabulary.offsets[variable : variable + 2].tolist()
            all_codes = (1 << end) - (1 << first)
            codes = all_codes - (sum(1 << code for code in admitted) << first)
            self._conditions[bit] = _Condition(codes, all_codes, self.cells.setting(bit))
        return self._conditions[bit]

    def _describe(self, patterns: Sequence[Pattern]) -> Floats:
        """Append what depends on new features' patterns. Returns their counts for coverage."""
        admitted = np.ones((len(patterns), self.cells.count), np.bool_)
        free = np.ones((len(patterns), self.free.shape[1]), np.bool_)
        for index, pattern in enumerate(patterns):
            meaning = 0
            for bit in pattern:
                condition = self._condition(bit)
                meaning |= condition.codes
                admitted[index][condition.cells] = free[index, bit] = False
            self._meanings.append(meaning)
        self._admitted = np.concatenate([self._admitted, admitted])
        self.free = np.concatenate([self.free, free])
        states = self._sample.states()
        counted_from = np.full(len(patterns), self._sample.seen - len(states))
        self._counted_from = np.concatenate([self._counted_from, counted_from])
        counts, admits = np.zeros((CELLS, len(patterns))), _packed(admitted)
        for start in range(0, len(states), BLOCK):
            some = states[start : start + BLOCK]
            blocks.tally(counts, self.cells.match(some, admits)[1], len(some))
        return counts[COVERED]

    def _lay_out(self, covered: Floats) -> None:
        count = len(self)
        self.ledger = _aligned(CELLS + self.cells.count, -(-count // LANES) * LANES)
        self.ledger[:CELLS] = 0.0
        self.ledger[WEIGHT, :count] = self._latest.weights[:, 0]
        self.ledger[COVERED, :count] = covered
        self._admits = _packed(self._admitted)
        self.reset()

    def snapshot(self) -> Snapshot:
        return self._sample.snapshot() | {
            "ids": self.ids.copy(),
            "patterns": [list(pattern) for pattern in self.patterns],
            "ledger": self.ledger.copy(),
            "counted_from": self._counted_from.copy(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._sample.restore(snapshot)
        ids = np.array(snapshot["ids"], np.int64)
        patterns = tuple(map(tuple, snapshot["patterns"]))
        weights = np.zeros((len(ids), 1))
        self._become(Model(self._vocabulary, self._latest.output, ids, patterns, weights))
        self.ledger[:] = snapshot["ledger"]
        self._counted_from[:] = snapshot["counted_from"]


def _packed(admitted: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """Marks of the shape (features, cells) as bitsets of the shape (words, cells)."""
    admits = np.zeros((-(-len(admitted) // 64), admitted.shape[1]), np.uint64)
    blocks.pack(admitted, admits)
    return admits


def _aligned(rows: int, columns: int) -> Floats:
    """An unfilled array whose lanes never straddle two cache lines."""
    buffer = np.empty(rows * columns + LANES)
    start = -buffer.ctypes.data % _CACHE_LINE // buffer.itemsize
    return buffer[start : start + rows * columns].reshape(rows, columns)
