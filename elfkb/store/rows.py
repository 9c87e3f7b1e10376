"""Events as the rows that record them."""

import json
from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, update
from sqlalchemy.sql.expression import TableClause

from ..model.conditions import rule_length
from ..model.events import Birth, Evidence, Frame
from ..model.model import ROOT, Model
from ..model.output import Floats
from ..model.rules import format_rule
from ..model.vocabulary import Vocabulary
from . import blobs, schema
from .records import Entry, FeatureRecord, FrameRecord

Row = dict[str, Any]


class Changes:
    """Rows gathered for one run, to be written a table at a time."""

    def __init__(self, last: FrameRecord | None) -> None:
        self.last = last
        """The run's last frame, once these are written."""
        self._new: dict[TableClause, list[Row]] = defaultdict(list)
        self._deaths: list[Row] = []
        self._latest: Frame | None = None

    def add(self, table: TableClause, **values: Any) -> None:
        self._new[table].append(values)

    def add_vocabulary(self, vocabulary: Vocabulary) -> None:
        self.add(schema.vocabularies, definition=vocabulary.to_json())
        for bit, index in enumerate(vocabulary.bits.variable.tolist()):
            words = format_rule(vocabulary, (bit,))
            self.add(schema.bit_names, bit=bit, variable=vocabulary.names[index], condition=words)

    def add_entry(self, entry: Entry) -> None:
        frame = self._latest = entry.frame
        self.last = _numbered(frame, self.last)
        number = self.last.number
        self.add(schema.frames, **self.last._asdict())
        arrays = {
            "ids": blobs.pack_ids(frame.model.ids),
            "weights": frame.model.weights.astype(blobs.WEIGHT, copy=False).tobytes(),
            "warps": blobs.pack_single(frame.warps),
        }
        checksum = blobs.checksum(*arrays.values())
        self.add(schema.frame_weights, frame=number, checksum=checksum, **arrays)
        for birth in frame.births:
            self.add_feature(_born(birth, frame.model.vocabulary, number), birth.evidence)
        for death in frame.deaths:
            end = {"died": number, "reason": death.reason, "coverage": float(death.coverage)}
            self._deaths.append({"feature": int(death.id)} | end)
        for kind, figures in (("curve", entry.curves), ("score", entry.scores)):
            for position, (name, value) in enumerate(figures.items()):
                figure = {"position": position, "name": name, "value": value}
                self.add(schema.metrics, kind=kind, frame=number, **figure)

    def add_feature(self, feature: FeatureRecord, evidence: Evidence | None) -> None:
        pattern = json.dumps(feature.pattern, separators=(",", ":"))
        self.add(schema.features, **feature._asdict() | {"pattern": pattern})
        if evidence is None:
            return
        vector = blobs.pack_bit_errors(evidence.bit_errors)
        self.add(schema.evidence, feature=feature.id, merit=float(evidence.merit), **vector)
        for place, candidate in enumerate(evidence.runners_up, start=2):
            self.add(
                schema.candidates,
                feature=feature.id,
                place=place,
                parent=int(candidate.parent),
                bit=_whole(candidate.bit),
                pattern=list(map(int, candidate.pattern)),
                merit=float(candidate.merit),
            )

    def add_bit_errors(self, model: Model, vectors: Floats) -> None:
        """Those of the live features, in place of the ones stored."""
        assert self.last
        for id, vector in zip(model.ids.tolist(), vectors, strict=True):
            packed = blobs.pack_bit_errors(vector)
            self.add(schema.last_bit_errors, feature=id, frame=self.last.number, **packed)

    def write(self, connection: Connection, run_id: int) -> None:
        if (replaced := schema.last_bit_errors) in self._new:
            connection.execute(delete(replaced).where(replaced.c.run_id == run_id))
        for table in schema.PARTS:
            if table in self._new:
                connection.execute(insert(table).values(run_id=run_id), self._new[table])
        columns = schema.features.c
        one = columns.run_id == run_id, columns.id == bindparam("feature")
        for rows in filter(None, (self._deaths, self._coverage())):
            connection.execute(update(schema.features).where(*one), rows)

    def _coverage(self) -> list[Row]:
        if (frame := self._latest) is None:
            return []
        shares = zip(frame.model.ids.tolist(), frame.coverage.tolist(), strict=True)
        return [{"feature": id, "coverage": share} for id, share in shares]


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


def _born(birth: Birth, vocabulary: Vocabulary, frame: int) -> FeatureRecord:
    return FeatureRecord(
        id=int(birth.id),
        parent=_whole(birth.parent),
        kind=birth.kind,
        bit=_whole(birth.bit),
        pattern=tuple(map(int, birth.pattern)),
        rule=format_rule(vocabulary, birth.pattern),
        conditions=rule_length(vocabulary, birth.pattern),
        born=frame,
        died=None,
        reason=None,
        coverage=0.0,  # Set by its death or by the latest frame, in the same transaction.
        origin=birth.origin,
    )


def _whole(number: int | None) -> int | None:
    """SQLite would store a NumPy integer as a blob."""
    return None if number is None else int(number)
