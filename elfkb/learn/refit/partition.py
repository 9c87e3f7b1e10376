"""A dataset's lessons as the samples that its rounds use."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...model.output import Floats
from ..lessons import Batch, Indexes
from .sample import Sample

_SET_ASIDE = 0.15
_HEAVIEST = 0.02
"""The most that one set-aside lesson weighs, as a share of them all."""
_FEWEST_TO_SPLIT, _FEWEST_CLUSTERS = 40, 4
_MOST_SEARCHED = 200_000
"""More lessons than this barely change which features are found. Weights are fitted to all."""


class Partition:
    def __init__(
        self,
        lessons: Batch,
        clusters: Indexes | None,
        seed: int,
        make: Callable[[Sequence[Batch]], Sample],
    ) -> None:
        self.lessons, self.seed, self.make = lessons, seed, make
        units = np.arange(len(lessons))
        if clusters is not None:
            units = np.unique(clusters, return_inverse=True)[1]
        count = int(units.max()) + 1
        counted = len(lessons) if lessons.weights is None else np.count_nonzero(lessons.weights)
        self.splits = counted >= _FEWEST_TO_SPLIT and count >= _FEWEST_CLUSTERS
        """Whether there are enough lessons to set some aside."""
        self._aside = np.random.default_rng(seed).permutation(count)[units] < _SET_ASIDE * count

    @cached_property
    def fitted(self) -> Sample:
        return self.make([self._some(~self._aside)]) if self.splits else self.searched

    @cached_property
    def probed(self) -> Sample:
        """The fitted lessons, all alike. Beside a few heavy ones, no pattern looks significant."""
        if not self.splits or (weights := self.lessons.weights) is None:
            return self.fitted
        return self.make([replace(self._some(~self._aside & (weights > 0)), weights=None)])

    @cached_property
    def judge(self) -> Sample:
        if not self.splits:
            return self.searched
        lessons = self._some(self._aside)
        if lessons.weights is not None:
            lessons = replace(lessons, weights=_capped(lessons.weights))
        return self.make([lessons])

    @cached_property
    def searched(self) -> Sample:
        return self.make([self._some(np.ones(len(self.lessons), bool))])

    def whole(self) -> Sample:
        return self.searched if len(self.lessons) <= _MOST_SEARCHED else self.make([self.lessons])

    def _some(self, wanted: NDArray[np.bool_]) -> Batch:
        lessons = np.flatnonzero(wanted)
        if len(lessons) > _MOST_SEARCHED:
            rng = np.random.default_rng(self.seed)
            lessons = np.sort(rng.choice(lessons, _MOST_SEARCHED, replace=False))
        return self.lessons.take(lessons)


def _capped(weights: Floats) -> Floats:
    """So that no lesson or two can decide a judgement."""
    share = max(_HEAVIEST, 3 / (int(np.count_nonzero(weights)) or 1))
    for _ in range(20):
        weights = np.minimum(weights, share * weights.sum())
    return weights
