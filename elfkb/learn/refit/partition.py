"""A dataset's lessons as the samples that its rounds use."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ..lessons import Batch, Indexes
from .sample import Sample

_SET_ASIDE = 0.15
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
        self.splits = len(lessons) >= _FEWEST_TO_SPLIT and count >= _FEWEST_CLUSTERS
        """Whether there are enough lessons to set some aside."""
        self._aside = np.random.default_rng(seed).permutation(count)[units] < _SET_ASIDE * count

    @cached_property
    def fitted(self) -> Sample:
        return self._sample(np.flatnonzero(~self._aside)) if self.splits else self.searched

    @cached_property
    def judge(self) -> Sample:
        return self._sample(np.flatnonzero(self._aside)) if self.splits else self.searched

    @cached_property
    def searched(self) -> Sample:
        return self._sample(np.arange(len(self.lessons)))

    def whole(self) -> Sample:
        return self.searched if len(self.lessons) <= _MOST_SEARCHED else self.make([self.lessons])

    def _sample(self, lessons: Indexes) -> Sample:
        if len(lessons) > _MOST_SEARCHED:
            rng = np.random.default_rng(self.seed)
            lessons = np.sort(rng.choice(lessons, _MOST_SEARCHED, replace=False))
        return self.make([self.lessons.take(lessons)])
