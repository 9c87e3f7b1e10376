"""Events as the rows that record them."""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete
from sqlalchemy.sql.expression import TableClause

from ..model.conditions import rule_length
from ..model.events import Birth, Evidence, Frame
from ..model.model import ROOT, Model
from ..model.rules import format_rule
from ..model.vocabulary import Pattern, Vocabulary
from . import blobs, schema
from .records import Entry, FeatureRecord, FrameRecord

Wording = Callable[[Pattern], tuple[str, int]]
"""Gives a pattern's rule, and how many conditions that has."""


def wording(vocabulary: Vocabulary) -> Wording:
    """On noise the same few patterns are born again and again, so the words are kept."""

    @lru_cache(4096)
    def words(pattern: Pattern) -> tuple[str, int]:
        return format_rule(vocabulary, pattern), rule_length(vocabulary, pattern)

    return words


class Changes:
    """Rows gathered for one run, to be written a table at a time.

    They are tuples that go straight to the driver, since a run can make thousands of frames
    a second. SQLite would store a NumPy integer as a blob, so each number is converted.
    """

    def __init__(self, last: FrameRecord | None, words: Wording) -> None:
        self.last = last
        """The run's last frame, once these are written."""
        self._words = words
        self._new: dict[TableClause, list[tuple[Any, ...]]] = defaultdict(list)
        self._deaths: list[tuple[int, str, float, int]] = []
        self._latest: Frame | None = None

    def _add(self, table: TableClause, *values: Any) -> None:
        """The values are those of the table's columns after `run_id`."""
        self._new[table].append(values)

    def add_vocabulary(self, vocabulary: Vocabulary) -> None:
        self._add(schema.vocabularies, json.dumps(vocabulary.to_json()))
        for bit, index in enumerate(vocabulary.bits.variable.tolist()):
            self._add(
                schema.bit_names, bit, vocabulary.names[index], format_rule(vocabulary, (bit,))
            )

    def add_entry(self, entry: Entry) -> None:
        frame = self._latest = entry.frame
        self.last = _numbered(frame, self.last)
        number = self.last.number
        self._add(schema.frames, *self.last)
        weights = frame.model.weights.astype(blobs.WEIGHT, copy=False).tobytes()
        arrays = blobs.pack_ids(frame.model.ids), weights, blobs.pack_single(frame.warps)
        self._add(schema.frame_weights, number, blobs.checksum(*arrays), *arrays)
        for birth in frame.births:
            self.add_feature(self._born(birth, number), birth.evidence)
        for death in frame.deaths:
            self._deaths.append((number, death.reason, float(death.coverage), int(death.id)))
        for kind, figures in (("curve", entry.curves), ("score", entry.scores)):
            for position, (name, value) in enumerate(figures.items()):
                self._add(schema.metrics, kind, number, position, name, value)

    def add_feature(self, feature: FeatureRecord, evidence: Evidence | None) -> None:
        id, parent, kind, bit, pattern, *rest = feature
        self._add(schema.features, id, parent, kind, bit, _as_json(pattern), *rest)
        if evidence is None:
            return
        vector = blobs.pack_bit_errors(evidence.bit_errors)
        self._add(schema.evidence, id, float(evidence.merit), *vector)
        for place, each in enumerate(evidence.runners_up, start=2):
            rival = int(each.parent), _whole(each.bit), float(each.merit), _as_json(each.pattern)
            self._add(schema.candidates, id, place, *rival)

    def add_bit_errors(self, model: Model, vectors: NDArray[np.floating]) -> None:
        """Those of the live features, in place of the ones stored."""
        assert self.last
        for id, vector in zip(model.ids.tolist(), vectors, strict=True):
            self._add(schema.last_bit_errors, id, self.last.number, *blobs.pack_bit_errors(vector))

    def write(self, connection: Connection, run_id: int) -> None:
        execute, ours = connection.exec_driver_sql, f"WHERE run_id = {run_id:d} AND id = ?"
        if (replaced := schema.last_bit_errors) in self._new:
            connection.execute(delete(replaced).where(replaced.c.run_id == run_id))
        for table in filter(self._new.__contains__, schema.PARTS):
            columns, marks = ", ".join(table.c.keys()), ", ?" * (len(table.c) - 1)
            statement = f"INSERT INTO {table.name} ({columns}) VALUES ({run_id:d}{marks})"
            execute(statement, self._new[table])
        if self._deaths:
            execute(f"UPDATE features SET died = ?, reason = ?, coverage = ? {ours}", self._deaths)
        if frame := self._latest:
            shares = zip(frame.coverage.tolist(), frame.model.ids.tolist(), strict=True)
            execute(f"UPDATE features SET coverage = ? {ours}", list(shares))

    def _born(self, birth: Birth, frame: int) -> FeatureRecord:
        rule, conditions = self._words(birth.pattern)
        return FeatureRecord(
            id=int(birth.id),
            parent=_whole(birth.parent),
            kind=birth.kind,
            bit=_whole(birth.bit),
            pattern=birth.pattern,
            rule=rule,
            conditions=conditions,
            born=frame,
            died=None,
            reason=None,
            coverage=0.0,  # Set by its death or by the latest frame, in the same transaction.
            origin=birth.origin,
        )


def _numbered(frame: Frame, last: FrameRecord | None) -> FrameRecord:
    births = sum(1 for birth in frame.births if birth.id != ROOT)
    return FrameRecord(
        number=last.number + 1 if last else 0,
        step=int(frame.step),
        round=int(frame.round),
        corrections=int(frame.corrections),
        features=frame.model.size,
        births=births,
        deaths=len(frame.deaths),
        created=births + (last.created if last else 0),
        deleted=len(frame.deaths) + (last.deleted if last else 0),
        error=None if frame.error is None else float(frame.error),
        squared_error=None if frame.squared_error is None else float(frame.squared_error),
        note=frame.note,
    )


def _as_json(pattern: Pattern) -> str:
    return f"[{','.join(map(str, pattern))}]"


def _whole(number: int | None) -> int | None:
    return None if number is None else int(number)
