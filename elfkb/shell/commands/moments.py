"""Moving through a run's history."""

import time
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from ...history.results import Difference, Event
from ...model.errors import InputError
from .. import render, time_views, views
from ..charts import Plot
from ..params import FEATURE, RUN, SERIES, Count, Words
from ..registry import command
from ..result import Result, field_names
from ..session import Session

if TYPE_CHECKING:
    from ...history.run import Run

ENDS = {"start": 0, "end": -1}

count_argument = click.argument("count", type=Count(1), default=1)
event_option = click.option(
    "--event", "-e", is_flag=True, help="Count only frames with a birth or a deletion."
)


@command("History", "goto 3", "goto --birth 2", "goto --step 1000", "goto end")
@click.argument("frame", type=Words(*ENDS, name="frame"), required=False)
@click.option("--step", type=Count(0), help="The last frame at or before this step.")
@click.option("--birth", type=FEATURE, help="The frame at which this feature was born.")
def goto(session: Session, frame: str | None, step: int | None, birth: int | None) -> Result:
    """Go to a frame, a step or a feature's birth.

    FRAME is a number, which counts from the end if negative, or `start` or `end`. In the REPL,
    later commands look at that frame. Outside it, use --run NAME@FRAME.
    """
    try:
        number = None if frame is None else ENDS[frame] if frame in ENDS else int(frame.lstrip("@"))
    except ValueError:
        raise InputError(f"{frame!r} is not a frame. Give a number, `start` or `end`.") from None
    return _arrive(session, session.at().goto(number, step=step, birth=birth))


@command("History", "next", "next 3 --event", name="next")
@count_argument
@event_option
def forward(session: Session, count: int, event: bool) -> Result:
    """Go forward by frames or by events. In the REPL, Enter repeats it."""
    return _step(session, count, event)


@command("History", "back", "back 3 --event")
@count_argument
@event_option
def back(session: Session, count: int, event: bool) -> Result:
    """Go back by frames or by events. In the REPL, Enter repeats it."""
    return _step(session, -count, event)


def _step(session: Session, count: int, event: bool) -> Result:
    start = session.at()
    run = start.next(count, event=event)
    if run.frame == start.frame:
        session.notice(
            f"There is no {'later' if count > 0 else 'earlier'} {'event' if event else 'frame'}."
        )
    return _arrive(session, run)


def _arrive(session: Session, run: "Run") -> Result:
    session.move(run)
    events = run.events(run.frame)
    data = {"run": run.name, **vars(run.moment), "events": events}
    return Result(data, lambda: [views.place(run), *time_views.happenings(events, most=12)])


@command("History", "diff 1", "diff 1 3", "diff demo@2 demo", table=True)
@click.argument("a", type=RUN)
@click.argument("b", type=RUN, required=False)
@click.option("--top", type=Count(1), default=10, help="How many of each kind to list on screen.")
def diff(session: Session, a: str, b: str | None, top: int) -> Result:
    """Compare two frames or two runs, rule by rule.

    A and B are NAME, NAME@FRAME, or a frame of the current run. B defaults to where you are.
    """
    names = {record.name for record in session.knowledge().store.runs()}

    def at(word: str | None) -> "Run":
        is_frame = word and word not in names and word.strip().removeprefix("-").isdecimal()
        return session.at(f"@{str(word).strip()}" if is_frame else word)

    found = at(a).diff(at(b))
    kinds = {"added": found.added, "removed": found.removed, "changed": found.changed}
    rows = ({"kind": kind} | vars(each) for kind, own in kinds.items() for each in own)
    return Result(
        found, lambda: time_views.diff(found, top), rows, ("kind", *field_names(Difference))
    )


@command("History", "plot", "plot features", "plot weights", "plot 1 2", table=True)
@click.argument("what", type=SERIES, nargs=-1)
@click.option(
    "--by", type=click.Choice(["step", "frame"]), help="The x axis. Default: step, if steps pass."
)
@click.option("--log", is_flag=True, help="A logarithmic y axis.")
@click.option("--height", type=Count(6, 200), default=16, help="In lines.")
def plot(session: Session, what: tuple[str, ...], by: str | None, log: bool, height: int) -> Result:
    """Plot the error, the feature count or weights so far.

    WHAT is error (the default), squared_error, features, corrections or one of the task's own
    curves. Feature ids plot their weights, and `weights` those of the five most important.
    """
    run = session.at()
    ids = [int(word) for word in what if word.isdecimal()]
    if "weights" in what:
        ids += [feature.id for feature in run.rank(top=5, root=not run.model.size)]
    names = [word for word in what or ["error"] if word != "weights" and not word.isdecimal()]
    curves, traces = [run.series(name) for name in names], run.traces(dict.fromkeys(ids))
    axis = by or time_views.clock(run)

    def view() -> list[Any]:
        charts = {each.name: {each.name: time_views.curve(each, axis)} for each in curves}
        if traces:
            charts["weights"] = {
                f"{trace.name}: {run.feature(id).rule}": time_views.curve(trace, axis)
                for id, trace in zip(dict.fromkeys(ids), traces, strict=True)
            }
        plots = [
            Plot(each, title, axis, log_y=log, height=height) for title, each in charts.items()
        ]
        return [views.place(run), *plots]

    rows = (
        {"name": each.name, "frame": frame, "step": step, "value": value}
        for each in curves + traces
        for frame, step, value in zip(each.frames, each.steps, each.values, strict=True)
    )
    return Result(curves + traces, view, rows, ("name", "frame", "step", "value"))


@command("History", "events", "events --from 2 --to 4", table=True)
@click.option("--from", "first", type=Count(0), default=0, help="The first frame.")
@click.option("--to", "last", type=Count(0), help="The last frame. Default: the current one.")
def events(session: Session, first: int, last: int | None) -> Result:
    """List births and deletions in order."""
    return _listed(session.at().events(first, last))


def _listed(found: list[Event]) -> Result:
    none = render.hint("No events.")
    return Result(found, lambda: views.events(found) if found else none, columns=field_names(Event))


@command("History", "replay", "replay --from 2 --speed 10", table=True)
@click.option("--from", "first", type=Count(0), help="The frame to start at.")
@click.option("--speed", type=click.FloatRange(0.1, 1e6), help="Frames a second.")
def replay(session: Session, first: int | None, speed: float | None) -> Result:
    """Play a run's history in full screen.

    Space plays and pauses, ← and → step, ↑ and ↓ go by event, 0 to 9 seek, + and - change the
    speed, and q leaves the REPL at the frame shown. Off a terminal, it prints the events.
    """
    run = session.at()
    if not session.interactive:
        return _listed(run.events(first or 0))
    from ..player import Player

    if first is None:
        first = 0 if run.frame == run.last_frame else run.frame
    return _arrive(session, Player(run.goto(first), speed).run())


@command("History", "watch")
@click.option(
    "--every", type=click.FloatRange(0.05, 3600), default=0.5, help="Seconds between looks."
)
def watch(session: Session, every: float) -> Result:
    """Follow a run that another process is training.

    It ends when the run stops, or at Ctrl-C. Off a terminal, it prints the events as they come.
    """
    name = session.at().name
    run = session.at(name)
    if run.record.state != "running":
        session.notice(f"{name} is {run.record.state}, so there is nothing to follow.")
    with session.live() if session.interactive else nullcontext() as display:
        while run.record.state == "running":
            if display:
                display(time_views.Dashboard(run, run.series(), session.out.height - 2))
            time.sleep(every)
            seen, run = run.frame, session.at(name)
            news = run.events(seen + 1) if session.format == "view" else []
            if news and not display:
                session.show(views.events(news))
    return Result(run.status(), lambda: views.status(run))
