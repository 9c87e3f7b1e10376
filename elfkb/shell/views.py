"""Views that several commands share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from rich.text import Text

from . import render
from .charts import bar

if TYPE_CHECKING:
    from ..history.results import Event, Feature, Weight
    from ..history.run import Run

CLASSES_ACROSS = 3
"""The most classes that get a column each; with more, only the largest weight shows."""


def weight_cells(weight: "Weight | None", label: str = "weight", style: str = "") -> dict[str, Any]:
    """A weight as columns of a table."""
    if weight is None:
        return {}
    if not isinstance(weight, dict):
        return {label: render.signed(weight, style)}
    if len(weight) <= CLASSES_ACROSS:
        return class_cells(weight, list(weight), style)
    largest = max(weight, key=lambda name: abs(weight[name]))
    return {label: render.signed(weight[largest], style), "for": render.text(largest, style)}


def class_cells(
    weight: dict[str, float], classes: Sequence[str], style: str = ""
) -> dict[str, Any]:
    return {f"({name})": render.signed(weight[name], style) for name in classes}


def features(rows: "Sequence[Feature]", also: str | None = None) -> RenderableType:
    """Features a line each, with one more of their fields if `also` names it."""
    most = max((row.importance or 0 for row in rows), default=0) or 1

    def line(row: "Feature") -> dict[str, Any]:
        style = "" if row.died is None else "dim"
        cells = {"id": row.id, **weight_cells(row.weight, style=style)}
        cells["covers"] = render.percent(row.coverage, style)
        if also == "importance":
            cells["import."] = bar((row.importance or 0) / most, 7)
        elif also and also not in ("weight", "coverage"):
            cells[also] = getattr(row, also)
        return cells | {"rule": render.rule(row.rule, style)}

    return render.table(map(line, sorted(rows, key=lambda row: row.weight is None)))


def events(rows: "Sequence[Event]", frames: bool = True) -> RenderableType:
    def line(event: "Event") -> dict[str, Any]:
        when = {"frame": event.frame, "step": event.step} if frames else {}
        colour = {"born": "green", "deleted": "red"}.get(event.event, "dim")
        words = render.hint(event.detail) if event.id is None else render.rule(event.rule)
        what = {"event": Text(event.event, colour), "id": event.id, "parent": event.parent}
        return when | what | {"rule": words}

    return render.table(map(line, rows))


def place(run: "Run") -> Text:
    """Which run and moment a view is of."""
    moment = run.moment
    parts = [f"frame {run.frame} of {run.last_frame}", f"step {moment.step:,}"]
    parts.append(render.counted(moment.features, "feature"))
    if moment.error is not None:
        parts.append(f"error {render.number(moment.error)}")
    return Text.assemble(render.heading(run.name), render.hint("  " + " · ".join(parts)))


def status(run: "Run") -> list[RenderableType]:
    now, record = run.status(), run.record
    colour = {"finished": "green", "running": "cyan", "failed": "red"}.get(now.state, "yellow")
    state = Text.assemble(
        (now.state, colour), render.hint(f": {record.message}" if record.message else "")
    )
    rounds = f" and {render.counted(now.rounds, 'round')}" if now.rounds else ""
    at_end = run.frame == run.last_frame
    chosen = {k: value for k, value in record.method_options.items() if k in record.chosen}
    values = {
        "run": render.heading(now.name),
        "state": state,
        "task": _with_options(now.task, record.task_options),
        "method": _with_options(now.method, {"seed": now.seed} | chosen),
        "forked from": now.forked_from,
        "frame": f"{run.frame} of {run.last_frame}",
        "trained": render.counted(now.steps, "step")
        + rounds
        + (f" in {record.seconds:,.1f} s" if at_end else ""),
        "features": f"{now.features:,} ({now.created:,} created, {now.deleted:,} deleted)",
        "error": now.error,
    }
    scored = scores(run, now.metrics, now.metrics_frame)
    return [render.fields(values), *["", *scored] * bool(scored)]


def _with_options(owner: str, options: dict[str, Any]) -> Text:
    words = [owner]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif value not in (None, []) and value is not False:
            words.append(f"{flag} {','.join(value) if isinstance(value, list) else value}")
    return render.listed(map(render.text, words), "  ")


def scores(run: "Run", metrics: dict[str, float], frame: int | None) -> list[RenderableType]:
    """The scores that a run stored, and what they are scores of."""
    if not metrics:
        return []
    unseen = reads_table(run) and not any(name.startswith("training_") for name in metrics)
    title = "Held-out scores" if unseen and not run.record.optimistic else "Scores"
    when = f" at frame {frame}"
    if run.record.optimistic:
        when += f", on rows that {run.record.forked_from} may have learned from"
    elif frame is not None and frame < run.frame and unseen:
        when += ", before the last fit learned from those rows too"
    return [Text.assemble((title, "bold"), (when, "dim")), render.fields(metrics)]


def reads_table(run: "Run") -> bool:
    return run.record.task in ("table", "choices")


def more(shown: int, total: int, noun: str, remedy: str) -> Text | None:
    if shown >= total:
        return None
    return render.hint(f"{shown:,} of {render.counted(total, noun)}; {remedy}.")
