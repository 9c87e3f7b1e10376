"""Looking at whole runs."""

from typing import TYPE_CHECKING, Any

import click

from .. import render, views
from ..params import RUN
from ..registry import command
from ..result import Result
from ..session import Session

if TYPE_CHECKING:
    from ...history.results import Status


@command("Runs", "runs", "runs --json", run=False, table=True)
def runs(session: Session) -> Result:
    """List the runs in the knowledge base.

    A run is running, paused, interrupted (its process died), finished or failed.
    """
    found = session.knowledge().runs()
    if not found:
        return Result(found, lambda: render.hint("No runs yet. Start one with `train` or `demo`."))
    return Result(found, lambda: render.table(map(_line, found)))


def _line(run: "Status") -> dict[str, Any]:
    return {
        "name": render.heading(run.name),
        "task": run.task.rpartition(":")[2],
        "method": run.method,
        "state": run.state,
        "steps": run.steps,
        "features": run.features,
        "score": dict(list(run.metrics.items())[:1]),
    }


@command("Runs", "status", "status --run demo@3")
@click.argument("name", type=RUN, required=False)
def status(session: Session, name: str | None) -> Result:
    """Show a run's options, progress and scores."""
    run = session.at(name)
    return Result(run.status(), lambda: views.status(run))


@command("Runs", "use demo", "use demo@3", run=False)
@click.argument("name", type=RUN)
def use(session: Session, name: str) -> Result:
    """Make a run the REPL's current one."""
    run = session.at(name)
    session.move(run)
    return Result(run.status(), lambda: views.place(run))


@command("Runs", "variables", table=True)
def variables(session: Session) -> Result:
    """List the variables, with their values or thresholds."""
    from ...model.variables import Numbers

    rows: list[dict[str, Any]] = []
    for each in session.at().vocabulary.variables:
        if isinstance(each, Numbers):
            kind, values = str(each.unit), list(map(each.text, each.pair or each.thresholds))
        else:
            kind, values = "category", list(each.values)
        rows.append({"variable": each.name, "kind": kind, "values": values})

    def brief(values: list[str]) -> str:
        if len(values) <= 12:
            return ", ".join(values)
        return f"{', '.join(values[:5])} … {', '.join(values[-3:])} ({len(values)} in all)"

    return Result(
        rows, lambda: render.table(row | {"values": brief(row["values"])} for row in rows)
    )
