"""Putting a model to work on files."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from ...export.text import inert
from ...model.errors import ElfError, InputError
from ...model.output import Floats, Output
from ...store.records import as_optimistic
from .. import render, views
from ..params import EXISTING_FILE, FILE
from ..registry import command
from ..result import Result
from ..session import Session
from ..task_options import PluginCommand

if TYPE_CHECKING:
    from ...history.run import Run
    from ...model.variables import States


@command("States", "predict elfkb-demo.csv -o predictions.csv", table=True, cls=PluginCommand)
@click.argument("file", type=EXISTING_FILE)
@click.option("--output", "-o", type=FILE, help="Write the CSV here instead.")
def predict(session: Session, file: Path, output: Path | None) -> Result:
    """Predict each row of a file, as CSV.

    FILE has the task's variables as columns, in any order, or a column `state` in the task's
    notation. For classes, a column p(LABEL) gives the probability of each.
    """
    import polars

    run = session.at()
    scores = _scores(session, run, file)
    if session.format == "json" and not output:
        return Result(polars.DataFrame(_columns(run.output, scores, str)).to_dicts())
    text = polars.DataFrame(_columns(run.output, scores, inert)).write_csv()
    if not output:
        return Result(raw=text)
    from ...export.files import write_whole

    if output.exists() and output.samefile(file):
        raise InputError(f"{output} is the file being read. Choose another file to write.")
    write_whole(output, text, [run])
    session.notice(f"Wrote {render.counted(len(scores), 'prediction')} to {output}.")
    return Result({"file": output, "rows": len(scores)}, rows=[])


def _scores(session: Session, run: "Run", file: Path) -> Floats:
    from ...tabular import Predictor, read_like

    names = run.vocabulary.names
    notated = "state" not in names and not views.reads_table(run)
    table = read_like(file, run.record.task_options, [*names, *["state"] * notated])
    for notice in table.notices:
        session.notice(notice)
    if notated and "state" in table and not all(name in table for name in names):
        return run.model.score(_parsed(session, run, table.texts("state")))
    return Predictor(run.model).score(table)


def _parsed(session: Session, run: "Run", texts: list[str | None]) -> "States":
    states = np.empty((len(texts), len(run.vocabulary.names)), np.uint8)
    task = None
    for row, text in enumerate(each or "" for each in texts):
        if "=" not in text:
            task = task or session.task(run)
        try:
            states[row] = run.state(task.parse_state(text) if task and "=" not in text else text)
        except ElfError as error:
            raise InputError(f"Row {row + 1}: {error}") from None
    return states


def _columns(output: Output, scores: Floats, spell: Callable[[str], object]) -> dict[str, Any]:
    if not output.classes:
        return {"prediction": output.predict(scores)}
    chances = output.probabilities(scores)
    labels = np.array([spell(name) for name in output.classes], object)
    columns = {f"p({name})": chances[:, index] for index, name in enumerate(output.classes)}
    return {"prediction": labels[chances.argmax(axis=1)].tolist()} | columns


@command("States", "evaluate", "evaluate elfkb-demo.csv", table=True, cls=PluginCommand)
@click.argument("file", type=EXISTING_FILE, required=False)
def evaluate(session: Session, file: Path | None) -> Result:
    """Give the task's own scores, or those on another file.

    A table's scores are on its held-out rows, at the frame before its last fit learned from
    those rows too.
    """
    run = session.at()
    if file:
        with session.progress("Scoring"):
            metrics = session.task(run, prepared=False).evaluate_file(run.model, file)
        title = render.heading(f"Scores of {run.name}@{run.frame} on {file}")
        return Result(metrics, lambda: [title, render.fields(metrics)], [metrics])
    status = run.status()
    metrics, frame = status.metrics, status.metrics_frame
    if not metrics:
        with session.progress("Scoring"):
            metrics, frame = session.task(run).evaluate(run.model), run.frame
        metrics = as_optimistic(metrics) if run.record.optimistic else metrics
    data = metrics | {"frame": frame} if metrics and views.reads_table(run) else metrics
    none = [render.text(f"The task {run.record.task} has no scores of its own.")]
    return Result(data, lambda: views.scores(run, metrics, frame) or none, [data])
