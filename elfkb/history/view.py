"""One run at one frame: the stored records that every question starts from."""

from functools import cached_property

import numpy as np

from ..model.errors import InputError
from ..model.model import Model
from ..model.output import Floats, Output
from ..model.vocabulary import Vocabulary
from ..store import FeatureRecord, Moment, RunRecord, Store
from .results import Feature, Weight


class View:
    """Reads each record once, and hides whatever happened after `frame`."""

    def __init__(self, store: Store, record: RunRecord, frame: int) -> None:
        self.store = store
        self.record = record
        self.frame = frame

    @property
    def label(self) -> str:
        return f"{self.record.name}@{self.frame}"

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.store.vocabulary(self.record)

    @property
    def output(self) -> Output:
        return self.record.output

    @cached_property
    def moment(self) -> Moment:
        return self.store.moment(self.record, self.frame)

    @property
    def model(self) -> Model:
        return self.moment.model

    @cached_property
    def born(self) -> dict[int, FeatureRecord]:
        """Every feature born by now, in order of id."""
        records = self.store.features(self.record)
        return {record.id: record for record in records if record.born <= self.frame}

    @cached_property
    def parents(self) -> dict[int, int | None]:
        """The family tree alone, which is far quicker to read than `born`."""
        return self.store.parents(self.record, self.frame)

    @cached_property
    def importance(self) -> dict[int, float]:
        """Of each live feature: its weight's size times the standard deviation of its cover."""
        shares = np.array([record.coverage for record in self.moment.features])
        spreads = np.sqrt(np.maximum(shares * (1 - shares), 0))
        sizes = np.abs(self.model.weights).max(axis=1) * spreads
        return dict(zip(self.model.ids.tolist(), sizes.tolist(), strict=True))

    def find(self, id: int) -> FeatureRecord:
        record = self.store.feature(self.record, id)
        if record.born > self.frame:
            raise InputError(
                f"Feature {id} is born at frame {record.born}, after frame {self.frame}. "
                f"Look at {self.record.name}@{record.born} or later."
            )
        return record

    def weight(self, values: Floats | list[float]) -> Weight:
        """One value for each output, as plain data."""
        if len(values) == 1:
            return float(values[0])
        return dict(zip(self.output.classes, map(float, values), strict=True))

    def is_dead(self, record: FeatureRecord) -> bool:
        return record.died is not None and record.died <= self.frame

    def describe(self, record: FeatureRecord) -> Feature:
        died = record.died if self.is_dead(record) else None
        weight = importance = warp = None
        if died is None:
            weights, warp = self._live[record.id]
            weight, importance = self.weight(weights), self.importance[record.id]
        return Feature(
            record.id,
            record.parent,
            record.rule,
            weight,
            record.coverage,
            record.born,
            importance,
            warp,
            record.conditions,
            record.kind,
            died,
            (self.frame if died is None else died) - record.born,
            self._offspring.get(record.id, 0),
        )

    def live(self) -> list[Feature]:
        return [self.describe(record) for record in self.moment.features]

    @cached_property
    def _live(self) -> dict[int, tuple[list[float], float]]:
        values = zip(self.model.weights.tolist(), self.moment.warps.tolist(), strict=True)
        return dict(zip(self.model.ids.tolist(), values, strict=True))

    @cached_property
    def _offspring(self) -> dict[int, int]:
        return self.store.offspring(self.record, self.frame)


def inherited(record: FeatureRecord) -> bool:
    """Whether a feature is only an ancestor, which died before this run was forked."""
    return record.died == 0


def thinned(first: int, last: int, points: int | None) -> list[int]:
    """At most `points` frames, evenly spaced, with both ends among them."""
    if points is None or last - first < points:
        return list(range(first, last + 1))
    if points < 2:
        raise InputError(f"A trace needs at least 2 points, not {points}.")
    return list(map(int, np.linspace(first, last, points).round()))
