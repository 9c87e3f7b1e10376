"""Listing runs, each with its counts, its scores and its true state."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from ..model.output import Output
from .blobs import number
from .connection import reading_engine, snapshot
from .liveness import is_live
from .records import RunRecord
from .schema import frames, metrics, runs


def run_records(
    connection: Connection, path: Path, *conditions: ColumnElement[bool]
) -> list[RunRecord]:
    """The runs that meet some conditions, oldest first."""
    scores = defaultdict(list)
    scored = select(metrics).join_from(runs, metrics, metrics.c.run_id == runs.c.id)
    scored = scored.where(metrics.c.kind == "score", *conditions).order_by("frame", "position")
    for score in connection.execute(scored):
        scores[score.run_id].append(score)
    every = frames.alias()
    last = select(func.max(every.c.number)).where(every.c.run_id == runs.c.id).correlate(runs)
    at_last = (frames.c.run_id == runs.c.id) & (frames.c.number == last.scalar_subquery())
    counts = (frames.c.number + 1).label("frames"), *frames.c["features", "created", "deleted"]
    query = select(runs, *counts).outerjoin_from(runs, frames, at_last).where(*conditions)
    rows = connection.execute(query.order_by(runs.c.id)).all()
    return [_record(path, row, scores[row.id]) for row in rows]


def _record(path: Path, row: Row[Any], scores: list[Row[Any]]) -> RunRecord:
    values: dict[str, Any] = row._asdict() | {
        "output": Output(**row.output),
        "metrics": {score.name: number(score.value) for score in scores},
        "metrics_frame": scores[-1].frame if scores else None,
        "frames": row.frames or 0,
    }
    if row.state == "running" and _was_killed(path, row.id, row.trainer):
        values["state"] = "interrupted"
    del values["trainer"]
    return RunRecord(**values)


def _was_killed(path: Path, run_id: int, trainer: str | None) -> bool:
    if is_live(path, trainer):
        return False
    # It may have ended well since our snapshot was taken, so look again.
    same = runs.c.id == run_id, runs.c.state == "running", runs.c.trainer == trainer
    with snapshot(reading_engine(path), path) as fresh:
        return fresh.scalar(select(runs.c.id).where(*same)) is not None
