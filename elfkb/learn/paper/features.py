"""The live features, and the arrays that the kernels keep for them."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...model.events import Snapshot
from ...model.model import Model
from ...model.output import Floats
from ...model.variables import States
from ...model.vocabulary import Allowed, Pattern
from .cells import Cells
from .kernels import CELLS, COVERED, DIALS, HIGHEST, LOWEST, RECENT, WEIGHT, Workspace
from .lanes import LANES

Meaning = frozenset[tuple[int, frozenset[int]]]
"""What a pattern admits, in a form that two patterns can be compared by."""

_CACHE_LINE = 64


class Features:
    """Coverage is exact over a dataset's `rows`. On a stream it is counted from just before a
    feature's birth."""

    def __init__(self, model: Model, rows: States | None) -> None:
        self._vocabulary = model.vocabulary
        self._rows = rows
        self._cells = Cells(model.vocabulary)
        self._recent = np.zeros((RECENT, len(model.vocabulary.variables)), np.uint8)
        self._dials = np.zeros(1, DIALS)
        self.dials = self._dials[0]
        self._become(model)

    def _become(self, model: Model) -> None:
        self._shape = model
        self._meanings: list[Meaning] = []
        self._admitted = np.empty((0, self._cells.count), np.bool_)
        self.free = np.empty((0, self._vocabulary.bit_count), np.bool_)
        """The `#` positions; shape (features, bits)."""
        self._counted_from = np.empty(0, np.int64)
        self._first_share = np.empty(0)
        covered = self._describe(model.patterns)
        self._lay_out(model.weights[:, 0], covered)

    def __len__(self) -> int:
        return len(self._shape.ids)

    @property
    def ids(self) -> NDArray[np.int64]:
        return self._shape.ids

    @property
    def patterns(self) -> tuple[Pattern, ...]:
        return self._shape.patterns

    @property
    def weights(self) -> Floats:
        return self.space.ledger[WEIGHT, : len(self)]

    def model(self) -> Model:
        # The latest model may have compiled its patterns, and hands that on.
        self._shape = self._shape.with_weights(self.weights[:, None].copy())
        return self._shape

    def reach(self) -> Floats:
        """The furthest that each weight has been from 0 since the last reset."""
        ledger = self.space.ledger
        return np.maximum(-ledger[LOWEST], ledger[HIGHEST])[: len(self)]

    def bit_errors(self) -> Floats:
        return self._cells.bit_errors(self.space.ledger)[: len(self)]

    def coverage(self) -> Floats:
        if self._rows is not None or not self.dials["states"]:
            return self._first_share.copy()
        counted = self.dials["states"] - self._counted_from
        return self.space.ledger[COVERED, : len(self)] / counted

    def is_new(self, pattern: Pattern) -> bool:
        """Whether a pattern can match a state, and says what no live feature says."""
        allowed = self._vocabulary.allowed(pattern)
        return all(allowed.values()) and frozenset(allowed.items()) not in self._meanings

    def revise(self, keep: NDArray[np.bool_], born: dict[int, Pattern]) -> None:
        """Drop features, add others with no weight, and reset."""
        weights = np.append(self.weights[keep], np.zeros(len(born)))
        covered = self.space.ledger[COVERED, : len(self)][keep]
        ids = np.append(self.ids[keep], np.array(list(born), np.int64))
        patterns = self.patterns
        if not keep.all():
            kept = np.flatnonzero(keep).tolist()
            patterns = tuple(patterns[index] for index in kept)
            self._meanings = [self._meanings[index] for index in kept]
            self._admitted, self.free = self._admitted[keep], self.free[keep]
            self._counted_from = self._counted_from[keep]
            self._first_share = self._first_share[keep]
        covered = np.append(covered, self._describe(list(born.values())))
        patterns += tuple(born.values())
        self._shape = Model(self._vocabulary, self._shape.output, ids, patterns, weights[:, None])
        self._lay_out(weights, covered)

    def reset(self) -> None:
        """Forget the bit errors, the extreme weights and the lowest error."""
        ledger = self.space.ledger
        ledger[LOWEST] = ledger[HIGHEST] = ledger[WEIGHT]
        ledger[CELLS:] = 0.0
        self.dials["lowest_error"] = np.finfo(np.float64).max
        self.dials["weights_quiet"] = self.dials["error_quiet"] = self.dials["review_due"] = 0

    def _describe(self, patterns: Sequence[Pattern]) -> Floats:
        """Append what depends on new features' patterns. Returns the recent states they cover."""
        seen = int(self.dials["states"])
        states = self._recent[:seen] if self._rows is None else self._rows
        admitted = np.empty((len(patterns), self._cells.count), np.bool_)
        free = np.ones((len(patterns), self.free.shape[1]), np.bool_)
        shares = np.empty(len(patterns))
        for index, pattern in enumerate(patterns):
            allowed = self._vocabulary.allowed(pattern)
            self._meanings.append(frozenset(allowed.items()))
            admitted[index] = self._cells.admitted(allowed)
            free[index, list(pattern)] = False
            shares[index] = self._share(allowed, states)
        self._admitted = np.concatenate([self._admitted, admitted])
        self.free = np.concatenate([self.free, free])
        counted = min(seen, RECENT)
        self._counted_from = np.append(self._counted_from, np.full(len(shares), seen - counted))
        self._first_share = np.append(self._first_share, shares)
        return np.round(shares * counted)

    def _share(self, allowed: Allowed, states: States) -> float:
        """The share of `states` that a pattern covers; with none, that of all possible states."""
        sizes = self._cells.sizes
        if not len(states):
            return prod(len(codes) / int(sizes[variable]) for variable, codes in allowed.items())
        covered = np.ones(len(states), np.bool_)
        for variable, codes in allowed.items():
            admits = np.array([code in codes for code in range(sizes[variable])])
            covered &= admits.take(states[:, variable])
        return np.count_nonzero(covered) / len(states)

    def _lay_out(self, weights: Floats, covered: Floats) -> None:
        count, cells = len(weights), self._cells
        ledger = _aligned_zeros(CELLS + cells.count, -(-count // LANES) * LANES)
        ledger[WEIGHT, :count] = weights
        ledger[COVERED, :count] = covered
        words = -(-count // 64)
        padded = np.zeros((cells.count, 64 * words), np.bool_)
        padded[:, :count] = self._admitted.T
        admits = np.packbits(padded, axis=1, bitorder="little").view("<u8").T.copy()
        self.space = Workspace(
            self._dials,
            ledger,
            admits,
            cells.sizes,
            cells.group_ends,
            cells.first_cells,
            self._recent,
            np.zeros(len(cells.group_ends), np.uint64),
            np.zeros(words, np.uint64),
        )
        self.reset()

    def snapshot(self) -> Snapshot:
        return {
            "ids": self.ids.copy(),
            "patterns": [list(pattern) for pattern in self.patterns],
            "ledger": self.space.ledger.copy(),
            "counted_from": self._counted_from.copy(),
            # A user's rows never reach a knowledge base.
            "recent": self._recent[: RECENT if self._rows is None else 0].copy(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        ids = np.array(snapshot["ids"], np.int64)
        patterns = tuple(map(tuple, snapshot["patterns"]))
        weights = np.zeros((len(ids), 1))
        self._become(Model(self._vocabulary, self._shape.output, ids, patterns, weights))
        self.space.ledger[:] = snapshot["ledger"]
        self._counted_from[:] = snapshot["counted_from"]
        self._recent[: len(snapshot["recent"])] = snapshot["recent"]


def _aligned_zeros(rows: int, columns: int) -> Floats:
    """An array whose lanes never straddle two cache lines."""
    buffer = np.zeros(rows * columns + LANES)
    start = -buffer.ctypes.data % _CACHE_LINE // buffer.itemsize
    return buffer[start : start + rows * columns].reshape(rows, columns)
