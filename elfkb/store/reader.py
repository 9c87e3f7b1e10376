"""Reading a knowledge base. Nothing here changes the file, or runs anything that it names."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, func, or_, select

from ..model.errors import InputError, unknown
from ..model.events import Candidate, Evidence, Snapshot
from ..model.model import ROOT, Model
from ..model.output import Floats
from ..model.vocabulary import Vocabulary
from . import blobs, checkpoint, schema, series
from .catalogue import run_records
from .connection import Empty, Unusable, format_of, read_json, reading_engine, snapshot
from .records import (
    BitErrors,
    FeatureRecord,
    FrameRecord,
    Location,
    Moment,
    Rows,
    RunRecord,
    StoreError,
    Traces,
)
from .schema import among, features, frames, metrics, runs


class Store:
    """A knowledge base, open for reading. It holds nothing open between calls."""

    def __init__(self, location: Location) -> None:
        self.path = Path(location)
        self._engine = reading_engine(self.path)
        self._thread = threading.local()
        self._vocabularies: dict[str, Vocabulary] = {}

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Let all the calls inside see the file at one moment. May be nested."""
        if current := getattr(self._thread, "connection", None):
            yield current
            return
        with snapshot(self._engine, self.path) as connection:
            revision = format_of(connection, self.path)
            if revision is None:
                raise Empty(self.path)
            if revision != schema.FORMATS[-1]:
                raise Unusable(
                    f"{self.path} has the older format {revision!r}. Any command that writes "
                    "to it upgrades it, after a backup."
                )
            self._thread.connection = connection
            try:
                yield connection
            finally:
                self._thread.connection = None

    def runs(self, sweep: str | None = None) -> list[RunRecord]:
        """Every run, or those of one sweep, oldest first."""
        try:
            return self._runs(*[runs.c.sweep == sweep] * (sweep is not None))
        except Empty:
            return []

    def run(self, name: str | None = None) -> RunRecord:
        """The run of this name, or the latest."""
        latest = runs.c.id == select(func.max(runs.c.id)).scalar_subquery()
        with self.reading() as connection:
            storable = name is None or name.isprintable()
            if storable and (found := self._runs(latest if name is None else runs.c.name == name)):
                return found[0]
            if name is None:
                raise Empty(self.path)
            raise unknown("run", name, connection.scalars(select(runs.c.name)))

    def vocabulary(self, run: RunRecord) -> Vocabulary:
        if run.uid not in self._vocabularies:
            row = self._one(run, schema.vocabularies)
            self._vocabularies[run.uid] = Vocabulary.from_json(row.definition)
        return self._vocabularies[run.uid]

    def frame(self, run: RunRecord, frame: int) -> FrameRecord:
        if 0 <= frame < run.frames and (found := self.frames(run, frame, frame)):
            return found[0]
        raise InputError(f"The run {run.name!r} has the frames 0 to {run.frames - 1}, not {frame}.")

    def frames(self, run: RunRecord, first: int = 0, last: int | None = None) -> list[FrameRecord]:
        with self.reading() as connection:
            return frame_records(
                connection, run.id, first, run.frames - 1 if last is None else last
            )

    def frame_at_step(self, run: RunRecord, step: int) -> int:
        """The last frame at or before a step."""
        order = frames.c.step.desc(), frames.c.number.desc()
        return self._first_frame(run, frames.c.step <= min(max(int(step), 0), 2**62), *order) or 0

    def steps(self, run: RunRecord, numbers: Sequence[int]) -> list[int]:
        """The step of each of some frames."""
        query = select(frames.c.number, frames.c.step).where(frames.c.run_id == run.id)
        steps = self._pairs(query.where(among(frames.c.number, numbers)))
        return [steps[number] for number in numbers]

    def next_event(self, run: RunRecord, frame: int, backwards: bool = False) -> int | None:
        """The nearest other frame with a birth or a death."""
        number, eventful = frames.c.number, frames.c.births + frames.c.deaths > 0
        if backwards:
            return self._first_frame(run, eventful & (number < int(frame)), number.desc())
        return self._first_frame(run, eventful & (number > int(frame)), number)

    def moment(self, run: RunRecord, frame: int) -> Moment:
        """The model at a frame. The time this takes doesn't depend on the history's length."""
        with self.reading():
            record, table = self.frame(run, frame), schema.frame_weights
            row = self._one(run, table, table.c.frame == record.number)
            if blobs.checksum(row.ids, row.weights, row.warps) != row.checksum:
                raise self._damaged(run)
            ids = blobs.unpack_ids(row.ids)
            live = tuple(self.features(run, ids.tolist()))
            if len(live) != len(ids):
                raise self._damaged(run)
            weights = np.frombuffer(row.weights, blobs.WEIGHT).reshape(len(ids), -1).copy()
            patterns = tuple(feature.pattern for feature in live)
            model = Model(self.vocabulary(run), run.output, ids, patterns, weights)
        return Moment(record, model, np.frombuffer(row.warps, blobs.WARP).astype(float), live)

    def features(self, run: RunRecord, ids: Iterable[int] | None = None) -> list[FeatureRecord]:
        """Every feature that the run has had, or those of some ids, by id."""
        return (
            self._features(run) if ids is None else self._features(run, among(features.c.id, ids))
        )

    def feature(self, run: RunRecord, id: int) -> FeatureRecord:
        if found := self.features(run, [id]):
            return found[0]
        raise InputError(f"The run {run.name!r} has no feature {id}. Run rank to see its ids.")

    def events(self, run: RunRecord, first: int, last: int) -> list[FeatureRecord]:
        """The features that were born or deleted in the frames `first` to `last`."""
        span = int(first), int(last)
        happened = or_(features.c.born.between(*span), features.c.died.between(*span))
        return self._features(run, happened)

    def parents(self, run: RunRecord, frame: int) -> dict[int, int | None]:
        """The parent of each feature born by a frame."""
        return self._by_feature(run, frame, func.coalesce(features.c.parent, "null"))

    def patterns(self, run: RunRecord, frame: int) -> dict[int, list[int]]:
        """The pattern of each feature born by a frame."""
        return self._by_feature(run, frame, features.c.pattern)

    def offspring(self, run: RunRecord, frame: int) -> dict[int, int]:
        """How many children each parent has had by a frame."""
        query = select(features.c.parent, func.count()).group_by(features.c.parent)
        born = features.c.run_id == run.id, features.c.id != ROOT, features.c.born <= int(frame)
        return self._pairs(query.where(*born))

    def traces(
        self, run: RunRecord, ids: Sequence[int], frames: Iterable[int] | None = None
    ) -> Traces:
        """Weights and warps of some features at some frames, or at all."""
        with self.reading() as connection:
            return series.traces(connection, run, ids, frames)

    def scores(self, run: RunRecord, ids: Sequence[int], last: int) -> Floats:
        """The sum of some features' weights at each frame up to `last`; shape (frames, outputs)."""
        with self.reading() as connection:
            return series.sums(connection, run, ids, last)

    def all_evidence(self, run: RunRecord, ids: Iterable[int]) -> dict[int, Evidence]:
        """The evidence for many births, by id. Supplied features and the root have none."""
        wanted = list(ids)
        with self.reading():
            births, candidates = (
                self._rows(run, table, among(table.c.feature, wanted))
                for table in (schema.evidence, schema.candidates)
            )
        beaten: dict[int, list[Candidate]] = {row.feature: [] for row in births}
        for row in sorted(candidates, key=lambda row: row.place):
            pattern = tuple(read_json(row.pattern))
            candidate = Candidate(row.parent, row.bit, pattern, blobs.number(row.merit))
            beaten[row.feature].append(candidate)
        return {
            row.feature: Evidence(_vector(row), blobs.number(row.merit), tuple(beaten[row.feature]))
            for row in births
        }

    def bit_errors(self, run: RunRecord, id: int) -> list[BitErrors]:
        """Every stored vector of a feature's own bit errors, oldest first."""
        proof, latest = schema.evidence, schema.last_bit_errors
        child = (features.c.run_id == proof.c.run_id) & (features.c.id == proof.c.feature)
        births = select(features.c.born, proof).join_from(features, proof, child)
        births = births.where(features.c.run_id == run.id, features.c.parent == int(id))
        with self.reading():
            found = [BitErrors(row.born, _vector(row), row.feature) for row in self._all(births)]
            found.sort(key=lambda vector: (vector.frame, vector.child))
            last = self._rows(run, latest, latest.c.feature == int(id))
        return found + [BitErrors(row.frame, _vector(row), None) for row in last]

    def curves(self, run: RunRecord) -> dict[str, list[tuple[int, float]]]:
        """The task's curves by name, as (frame, value)."""
        curves: dict[str, list[tuple[int, float]]] = {}
        query = select(metrics).where(metrics.c.run_id == run.id, metrics.c.kind == "curve")
        for row in self._all(query.order_by("frame", "position")):
            curves.setdefault(row.name, []).append((row.frame, blobs.number(row.value)))
        return curves

    def checkpoint(self, run: RunRecord) -> Snapshot:
        with self.reading() as connection:
            return checkpoint.read(connection, run.id)[1]

    def sql(
        self,
        statement: str,
        parameters: Sequence[Any] = (),
        limit: int | None = None,
        tables: Mapping[str, Rows] | None = None,
    ) -> Rows:
        """Run one read-only statement, which Ctrl-C can interrupt. It sees `tables` too."""
        from .sql import run_statement

        with self.reading() as connection:
            return run_statement(connection, statement, parameters, limit, tables or {})

    def check(self) -> list[str]:
        """What is wrong with the file or any run's history. Empty if all is sound."""
        from .verify import check

        return check(self.path)

    def _runs(self, *conditions: ColumnElement[bool]) -> list[RunRecord]:
        with self.reading() as connection:
            return run_records(connection, self.path, *conditions)

    def _features(self, run: RunRecord, *conditions: ColumnElement[bool]) -> list[FeatureRecord]:
        query = select(*features.c[FeatureRecord._fields]).where(features.c.run_id == run.id)
        rows = self._all(query.where(*conditions).order_by(features.c.id))
        at = FeatureRecord._fields.index("pattern")
        patterns = read_json(f"[{','.join([row[at] for row in rows])}]")  # One call is quicker.
        return [
            FeatureRecord._make((*row[:at], tuple(pattern), *row[at + 1 :]))
            for row, pattern in zip(rows, patterns, strict=True)
        ]

    def _by_feature(self, run: RunRecord, frame: int, as_json: Any) -> dict[int, Any]:
        """One column by id. Two long texts are much quicker to fetch than thousands of rows."""
        query = select(func.group_concat(features.c.id), func.group_concat(as_json))
        [texts] = self._all(query.where(features.c.run_id == run.id, features.c.born <= int(frame)))
        return dict(sorted(zip(*(read_json(f"[{text or ''}]") for text in texts), strict=True)))

    def _first_frame(self, run: RunRecord, condition: Any, *order: Any) -> int | None:
        query = select(frames.c.number).where(frames.c.run_id == run.id, condition)
        with self.reading() as connection:
            return connection.scalar(
                query.where(frames.c.number < run.frames).order_by(*order).limit(1)
            )

    def _one(self, run: RunRecord, table: Any, *conditions: Any) -> Row[Any]:
        if rows := self._rows(run, table, *conditions):
            return rows[0]
        raise self._damaged(run)

    def _rows(self, run: RunRecord, table: Any, *conditions: Any) -> Sequence[Row[Any]]:
        return self._all(select(table).where(table.c.run_id == run.id, *conditions))

    def _pairs(self, query: Any) -> dict[Any, Any]:
        return dict(map(tuple, self._all(query)))

    def _all(self, query: Any) -> Sequence[Row[Any]]:
        with self.reading() as connection:
            return connection.execute(query).all()

    def _damaged(self, run: RunRecord) -> StoreError:
        return StoreError(f"The run {run.name!r} is damaged or deleted. Run check on {self.path}.")


def frame_records(connection: Connection, run_id: int, first: int, last: int) -> list[FrameRecord]:
    query = select(*frames.c[FrameRecord._fields]).where(frames.c.run_id == run_id)
    query = query.where(frames.c.number.between(int(first), int(last))).order_by(frames.c.number)
    return list(map(FrameRecord._make, connection.execute(query).all()))


def _vector(row: Row[Any]) -> Floats:
    return blobs.unpack_bit_errors(row.scale, row.bit_errors)
