"""Starting runs, and going on with them."""

from typing import Any

import click

from ...model.errors import InputError
from .. import help_views
from ..params import EXISTING_FILE, FEATURE, RUN_NAME, TASK, Count
from ..progress import follow, report
from ..registry import command
from ..result import Result
from ..session import Session
from ..task_options import ForkCommand, PluginCommand, TaskCommand

METHOD = click.Choice(["refit", "paper"])
SECONDS = click.FloatRange(0, min_open=True)
SEED = Count(0)

batch_option = click.option("--batch", type=Count(1), help="Lessons drawn from the task at a time.")
threads_option = click.option("--threads", type=Count(1), help="Cores to use. Default: all.")


@command("Training", "tasks", "tasks multiplexer", run=False)
@click.argument("task", type=TASK, required=False)
def tasks(session: Session, task: str | None) -> Result:
    """List the installed tasks and their options, or describe one."""
    from ...train import task_names

    if task:
        found = [_described(task)]
        return Result(found, lambda: help_views.task(found[0]))
    found = []
    for name in task_names():
        try:
            found.append(_described(name))
        except InputError as error:
            session.notice(str(error))
    return Result(found, lambda: help_views.tasks(found))


def _described(name: str) -> help_views.TaskHelp:
    from ...train import describe, load_task

    task = load_task(name)
    return help_views.TaskHelp.of(name, task.__doc__ or "", describe(task))


@command(
    "Training",
    "train artificial",
    "train multiplexer --bits 6 --method paper --steps 1e5 --name mux",
    "train table --data elfkb-demo.csv --target cups --max-features 3",
    run=False,
    cls=TaskCommand,
)
@click.argument("task", type=TASK)
@click.option("--name", help="The run's name. Default: the task's, numbered.")
@click.option("--method", type=METHOD, default="refit", help="How to learn.")
@click.option("--seed", type=SEED, default=0, help="The source of all chance.")
@click.option("--steps", type=Count(1), help="Stop after this many lessons.")
@click.option("--time", type=SECONDS, metavar="SECONDS", help="Stop after this long.")
@click.option("--max-features", type=Count(0), help="The most features alive at once.")
@click.option("--start-with", type=EXISTING_FILE, help="Rules to start from, one a line.")
@batch_option
@threads_option
def train(session: Session, task: str, **options: Any) -> Result:
    """Start a run.

    TASK is one that `tasks` lists, or FILE.py:Class. Its options and the method's follow it;
    `help train TASK` lists them. Ctrl-C saves the run and stops it.
    """
    from ...train import train

    return report(session, follow(session, train, task, session.kb, **options))


@command("Training", "resume", "resume mux --steps 2e5", cls=PluginCommand)
@click.argument("name", type=RUN_NAME, required=False)
@click.option("--steps", type=Count(1), help="A new total of lessons.")
@click.option("--time", type=SECONDS, metavar="SECONDS", help="Go on for this much longer.")
@threads_option
def resume(session: Session, name: str | None, **options: Any) -> Result:
    """Go on with a run, exactly as if it had never stopped.

    It runs to its own limits unless given new ones. If a file of the run has moved, name it
    again with its option, as in --data NEW.csv.
    """
    from ...train import resume

    run = session.at(name)
    if run.frame < run.last_frame and (name or "run" in session.given):
        raise InputError(
            f"A run resumes from its end. Leave out @{run.frame}, or fork from that frame."
        )
    return report(
        session, follow(session, resume, session.kb, run.name, **options, **session.plugin)
    )


@command(
    "Training",
    "fork --run demo@2 --name early",
    "fork --run demo@1 --name mine --add 'till = A' --drop 1 --time 5",
    cls=ForkCommand,
)
@click.option("--name", required=True, help="The new run's name.")
@click.option("--add", multiple=True, metavar="RULE", help="Add a rule. May be repeated.")
@click.option("--drop", type=FEATURE, multiple=True, help="Leave out a feature. May be repeated.")
@click.option("--method", type=METHOD, help="Go on by another method.")
@click.option("--seed", type=SEED, help="Go on with another seed.")
@click.option("--steps", type=Count(1), help="Train at once, up to this many lessons.")
@click.option("--time", type=SECONDS, metavar="SECONDS", help="Train at once, for this long.")
@click.option("--max-features", type=Count(0), help="The most features alive at once.")
@batch_option
@threads_option
def fork(session: Session, **options: Any) -> Result:
    """Start a new run from a frame of another.

    Any option of the task or the method may change. Without --steps or --time, the new run
    waits for `resume`. Without an @FRAME, the fork of a table starts before the last fit, so
    that its held-out score is honest.
    """
    from ...train import fork

    run = session.at()
    options = {name: value for name, value in options.items() if value is not None} | session.plugin
    frame = run.frame if "@" in (session.selector or "") else None
    return report(session, follow(session, fork, session.kb, run.name, frame, **options))
