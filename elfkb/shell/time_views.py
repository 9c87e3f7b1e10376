"""How moments, and the changes between them, are shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rich.console import Console, ConsoleOptions, Group
from rich.segment import Segment
from rich.text import Text

from . import render, views
from .charts import Curve, Plot
from .columns import Columns

if TYPE_CHECKING:
    from ..history.results import Diff, Difference, Event, Series, Weight
    from ..history.run import Run


def clock(run: "Run") -> str:
    """Steps, unless the run had all its lessons at once, as it has a table's rows."""
    first = run.goto(min(1, run.last_frame)).moment.step
    return "step" if run.record.steps > 2 * first else "frame"


def curve(series: "Series", axis: str) -> Curve:
    return series.steps if axis == "step" else series.frames, series.values


def happenings(events: "Sequence[Event]", most: int) -> list[Any]:
    """The events of one frame."""
    rows = []
    for event in events[: most - (len(events) > most)]:
        if event.id is None:
            rows.append((render.hint("note"), Text(), render.hint(event.detail)))
            continue
        born = event.event == "born"
        words = render.rule(event.rule)
        if born and event.parent is not None:
            words.append(f"  ← {event.parent}", "dim")
        rows.append((Text(event.event, "green" if born else "red"), Text(str(event.id)), words))
    if len(events) > len(rows):
        rows.append((Text(), Text(), render.hint(f"and {len(events) - len(rows):,} more events")))
    if not rows:
        return [render.hint("No birth or deletion at this frame.")]
    return [Columns(rows, right=frozenset({1}))]


def diff(found: "Diff", top: int) -> list[Any]:
    kinds = {"added": found.added, "removed": found.removed, "reweighted": found.changed}
    counts = [f"{len(own):,} {kind}" for kind, own in kinds.items()]
    summary = ", ".join([*counts, f"{found.unchanged:,} unchanged"])
    marks = Text("+", "green"), Text("-", "red"), Text("~", "yellow")
    lines = [
        {"": mark, **_change(each), "rule": each.rule}
        for mark, own in zip(marks, kinds.values(), strict=True)
        for each in own[:top]
    ]
    return [
        Text.assemble(render.heading(f"{found.a} → {found.b}"), render.hint(f"  {summary}")),
        render.table(lines) if lines else None,
        views.more(len(lines), sum(map(len, kinds.values())), "difference", "--top lists more"),
    ]


def _change(each: "Difference") -> dict[str, Any]:
    change = each.change
    name = max(change, key=lambda name: abs(change[name])) if isinstance(change, dict) else ""

    def of(weight: "Weight | None") -> Text | None:
        if weight is None:
            return None
        return render.signed(weight[name] if isinstance(weight, dict) else weight)

    id = each.id_a if each.id_b is None else each.id_b
    cells = {"id": id, "before": of(each.weight_a), "after": of(each.weight_b)}
    return cells | ({"for": name} if name else {})


@dataclass(frozen=True)
class Dashboard:
    """A frame on one screen: the error curve, the events and the ranking."""

    run: "Run"
    error: "Series"
    height: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        run, axis = self.run, clock(self.run)
        cursor = run.moment.step if axis == "step" else run.frame
        tall, busy = min(self.height * 2 // 5, 16), max(self.height // 7, 1)
        plot = Plot({"error": curve(self.error, axis)}, height=tall, cursor=cursor, legend=False)
        left = max(self.height - 1 - tall - busy, 0)
        parts: list[tuple[Any, int]] = [
            (views.place(run), 1),
            (plot if tall >= 5 else "", tall),
            (Group(*happenings(run.events(run.frame), busy)), busy),
            (views.features(run.rank(top=max(left, 1)), "importance"), left),
        ]
        for part, height in parts:
            for line in console.render_lines(part, options.update(height=height), pad=False):
                yield from line
                yield Segment.line()
