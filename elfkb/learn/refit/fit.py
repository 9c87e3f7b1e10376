"""The features under search, and the records of how they changed."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...model.events import Snapshot
from ...model.output import Floats
from .slots import Ints

UNNAMED = -1
"""The id of a feature whose birth has not been recorded yet."""


@dataclass(frozen=True)
class _Rows:
    """Arrays that share their first axis."""

    rules: Ints
    ids: Ints

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, which: slice | np.ndarray) -> Self:
        return type(self)(*[array[which] for array in vars(self).values()])

    def joined(self, *others: Self) -> Self:
        parts = zip(*[vars(each).values() for each in (self, *others)], strict=True)
        return type(self)(*map(np.concatenate, parts))

    def snapshot(self, prefix: str) -> Snapshot:
        return {f"{prefix}.{name}": array.copy() for name, array in vars(self).items()}

    @classmethod
    def restored(cls, snapshot: Snapshot, prefix: str) -> Self:
        return cls(*(np.array(snapshot[f"{prefix}.{each.name}"]) for each in fields(cls)))


@dataclass(frozen=True)
class Fit(_Rows):
    """The live features, the root first."""

    weights: Floats
    coverage: Floats
    warps: Floats  # as of each one's last scan
    idle: Ints  # rounds since each was last scanned as a parent

    @classmethod
    def newborn(cls, rules: Ints, weights: Floats) -> "Fit":
        count = len(rules)
        ids, never = np.full(count, UNNAMED), np.full(count, 2**20)
        return cls(rules, ids, weights, np.zeros(count), np.zeros(count), never)


@dataclass(frozen=True)
class Parents(_Rows):
    """Rules to scan, each with the id and the rule of the recorded feature it stands for.

    The two rules differ for a scout: a near miss, tried as a parent though it never lived.
    """

    sources: Ints

    @property
    def scouts(self) -> NDArray[np.bool_]:
        return np.asarray((self.rules != self.sources).any(axis=(1, 2)))

    @classmethod
    def of(cls, fit: Fit) -> "Parents":
        return cls(fit.rules, fit.ids, fit.rules)


@dataclass(frozen=True)
class Scan:
    """What a round saw: the raw material of evidence and warps."""

    live: int  # how many of the parents, from the first, are live
    histograms: Floats  # one per parent
    coverage: Floats  # one per parent
    merits: Floats  # one per newborn
    rivals: Parents  # the best candidates left out
    rival_merits: Floats


@dataclass(frozen=True)
class Change:
    """A new fit, and what the lineage needs to know of how it came about."""

    fit: Fit
    reason: str  # why the features that are gone were deleted
    parents: Parents
    born_of: Ints  # a place among the parents for each newborn
    scan: Scan | None = None
    replaced: tuple[tuple[int, ...], ...] = ()  # for each newborn, the ids that it stands in for
