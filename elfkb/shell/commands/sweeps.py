"""Many runs: making them, and reading them together."""

import csv
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...model.errors import InputError, unknown
from .. import render, sweep_views
from ..params import EXISTING_FILE, FILE, RUN_NAME, TASK, Count, Words
from ..registry import command
from ..result import Result
from ..session import Session
from ..task_options import TaskCommand
from .training import METHOD, SECONDS, SEED, batch_option

if TYPE_CHECKING:
    from ...train.sweeps import Sweep, SweepRun

EXPERIMENTS = ("artificial", "multiplexer", "checkers", "gridworld", "eight-puzzle")

workers_option = click.option(
    "--workers", type=Count(1), help="Local processes. Default: a core each."
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
names_argument = click.argument("names", nargs=-1, type=RUN_NAME)
where_option = click.option(
    "--where", multiple=True, metavar="OPTION=VALUE", help="Only such runs. May be repeated."
)
output_option = click.option("-o", "--output", type=FILE, help="Also write a .html or .md report.")


@command(
    "Many runs",
    "sweep multiplexer --bits 6 --method paper --steps 1e5 --seeds 3 --grid step-size=0.1,0.5",
    run=False,
    table=True,
    cls=TaskCommand,
)
@click.argument("task", type=TASK)
@click.option("--seeds", type=Count(1), default=5, help="How many runs of each setting.")
@click.option("--first-seed", type=SEED, default=0, help="Where the seeds start.")
@click.option(
    "--grid", multiple=True, metavar="OPTION=A,B", help="Try each value. May be repeated."
)
@click.option("--name", help="The start of the sweep's name. Default: the task's.")
@workers_option
@scheduler_option
@click.option("--method", type=METHOD, help="How to learn. Default: refit.")
@click.option("--steps", type=Count(1), help="Stop each run after this many lessons.")
@click.option("--time", type=SECONDS, metavar="SECONDS", help="Stop each run after this long.")
@click.option("--max-features", type=Count(0), help="The most features alive at once.")
@click.option("--start-with", type=EXISTING_FILE, help="Rules to start from, one a line.")
@batch_option
@click.option("--threads", type=Count(1), help="Cores for each run. Default: 1.")
def sweep(
    session: Session, task: str, seeds: int, first_seed: int, grid: tuple[str, ...], **options: Any
) -> Result:
    """Train a task over seeds and a grid of options.

    It takes the options of `train`. The same command again goes on where it stopped, retries
    failed runs and repeats no finished one; more seeds or grid values add to it.
    """
    axes = {name: next(csv.reader([text])) for name, text in _pairs("--grid", grid).items()}
    done = follow_sweep(
        session, task, seeds=range(first_seed, first_seed + seeds), grid=axes, **options
    )
    finished = len(done.failed) < len(done.runs)
    comparison = session.knowledge().compare(done.name) if finished else None
    return Result(
        done,
        lambda: sweep_views.sweep(done, comparison, session.spelled),
        rows=done.runs,
        status=int(bool(done.failed)),
    )


def follow_sweep(session: Session, task: str, **options: Any) -> "Sweep":
    """Run a sweep with its progress, and each failure, on show."""
    from ...train import Stopped
    from ...train.sweeps import sweep

    def ended(run: "SweepRun", count: int, total: int) -> None:
        update(count, f"{count:,} of {total:,} runs")
        if run.state == "failed":
            session.notice(f"{run.name} failed: {run.message}")
        elif not session.err.is_terminal:
            session.tell(render.text(f"{run.name} finished ({count:,} of {total:,})"))

    with session.progress(f"Training {task}") as update, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: session.notice(str(message))
        try:
            return sweep(task, session.kb, progress=ended, **options)
        except Stopped:
            session.notice("Stopped and saved. To go on, give the same command again.")
            raise


@command("Many runs", "compare", "compare --metric features --curve error", run=False, table=True)
@names_argument
@where_option
@click.option("--metric", type=Words(name="name"), help="The one to draw. Default: the first.")
@click.option("--curve", type=Words("error", "features", name="name"), help="Plot its mean too.")
@click.option("--log", is_flag=True, help="Plot the curve on a log scale.")
@output_option
def compare(
    session: Session,
    names: tuple[str, ...],
    where: tuple[str, ...],
    metric: str | None,
    curve: str | None,
    log: bool,
    output: Path | None,
) -> Result:
    """Compare settings: each metric's mean over the seeds, with its 95% interval.

    NAMES are sweeps or runs. Without any: the latest run's sweep, or else its task's runs.
    """
    from ...export.report import write_report
    from ...history.compare import mean_curve
    from ..charts import Plot

    knowledge = session.knowledge()
    found = knowledge.compare(*names, where=_pairs("--where", where))
    _tell_left_out(session, found.left_out)
    if (metric := metric or found.metrics[0]) not in found.metrics:
        raise unknown("metric", metric, found.metrics)
    plots = []
    if curve:
        curves = {each.label: mean_curve(knowledge.store, each, curve) for each in found.settings}
        plots = ["", Plot(curves, f"Mean {curve}", "step", log_y=log)]
    if output:
        runs = [knowledge.run(name) for each in found.settings for name in each.runs]
        write_report(runs, output, title="Settings compared, ± 95% interval", table=found.table())
        session.notice(f"Wrote {output}.")
    rows = [
        {"setting": each.label, "metric": name} | asdict(estimate)
        for each in found.settings
        for name, estimate in each.metrics.items()
    ]
    return Result(
        found.settings,
        lambda: [*sweep_views.comparison(found), "", *sweep_views.intervals(found, metric), *plots],
        rows=rows,
    )


@command("Many runs", "stability", "stability --loose --top 5", run=False, table=True)
@names_argument
@where_option
@click.option("--loose", is_flag=True, help="Match rules whatever their thresholds.")
@click.option("--top", type=Count(1), default=20, help="How many rules to show.")
@click.option("--all", "everything", is_flag=True, help="Show every rule.")
@output_option
def stability(
    session: Session,
    names: tuple[str, ...],
    where: tuple[str, ...],
    loose: bool,
    top: int,
    everything: bool,
    output: Path | None,
) -> Result:
    """Show how often each rule recurs across runs, and its weight's spread.

    NAMES are sweeps or runs. Without any: the latest run's sweep, or else its task's runs.
    """
    from dataclasses import replace

    from ...export.report import write_report

    knowledge = session.knowledge()
    whole = knowledge.stability(*names, where=_pairs("--where", where), loose=loose)
    _tell_left_out(session, whole.left_out)
    found = whole if everything else replace(whole, rules=whole.rules[:top])
    if output:
        runs = list(map(knowledge.run, found.runs))
        write_report(runs, output, title="Rules that recur", table=found.table())
        session.notice(f"Wrote {output}.")
    return Result(found.rules, lambda: sweep_views.stability(found, len(whole.rules)))


@command("Many runs", "papers multiplexer --small -o mux-report", run=False, table=True)
@click.argument("experiments", nargs=-1, type=click.Choice(EXPERIMENTS))
@click.option("--small", is_flag=True, help="Short runs and two seeds, to try it out.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="papers",
    help="The folder for the reports.",
)
@workers_option
@scheduler_option
def papers(
    session: Session, experiments: tuple[str, ...], small: bool, output: Path, **where: Any
) -> Result:
    """Rerun the experiments of the two ELF reports, and set our figures beside theirs.

    Each is a sweep, so the same command again goes on where it stopped.
    """
    from ..papers import caption, reproduce

    findings, failed = reproduce(
        session.knowledge(),
        experiments or EXPERIMENTS,
        small,
        output,
        lambda task, **options: follow_sweep(session, task, **where, **options),
    )
    note = render.hint(f"{caption(small)} The reports start at {output / 'index.md'}.")
    return Result(findings, lambda: [render.table(findings), "", note], status=int(failed))


def _pairs(option: str, texts: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = text.removeprefix("--").partition("=")
        if not (name and value):
            raise InputError(f"{option} takes OPTION=VALUE, as in method=paper, not {text!r}.")
        if (name := name.replace("-", "_")) in pairs:
            raise InputError(f"{option} names {name} twice. Give it once.")
        pairs[name] = value
    return pairs


def _tell_left_out(session: Session, left_out: dict[str, str]) -> None:
    if left_out:
        some = ", ".join(f"{name} ({state})" for name, state in list(left_out.items())[:5])
        session.notice(
            f"Left out {render.counted(len(left_out), 'unfinished run')}, such as {some}."
        )
