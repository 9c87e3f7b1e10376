"""A run in a few figures."""

from .results import Status
from .view import View


def status(view: View) -> Status:
    record = view.record
    frame = view.store.frame(record, view.frame)
    # Training goes on between frames, so the run's own clocks are ahead of its last frame's.
    latest = view.frame == record.frames - 1
    measured = record.metrics_frame is not None and record.metrics_frame <= view.frame
    return Status(
        name=record.name,
        task=record.task,
        method=record.method,
        seed=record.seed,
        state=record.state,
        steps=record.steps if latest else frame.step,
        frames=record.frames,
        features=frame.features,
        created=frame.created,
        deleted=frame.deleted,
        metrics=dict(record.metrics) if measured else {},
        metrics_frame=record.metrics_frame if measured else None,
        frame=view.frame,
        rounds=record.rounds if latest else frame.round,
        error=frame.error,
        forked_from=record.forked_from and f"{record.forked_from}@{record.forked_frame}",
    )
