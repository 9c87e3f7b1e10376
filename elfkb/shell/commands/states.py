"""Asking about one state."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import click

from ...history.results import Change, Contribution
from ...history.states import assignments
from ...model.errors import InputError
from ...model.vocabulary import Vocabulary
from .. import state_views, views
from ..params import STATE, Count
from ..registry import command
from ..result import Result, field_names
from ..session import Session
from ..task_options import PluginCommand

if TYPE_CHECKING:
    from ...decide.decision import Decision
    from ...history.run import Run
    from ...model.variables import States

row_option = click.option("--row", type=Count(1), help="A row of the run's table, from 1.")


@dataclass(frozen=True)
class Subject:
    """The state in question, and what is known of it besides its codes."""

    codes: "States"
    notation: str | None = None
    record: dict[str, Any] = field(default_factory=dict)


class ExplainCommand(PluginCommand):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Every `variable=value` that follows --versus belongs to the second state."""
        words: list[str] = []
        for word in args:
            goes_on = words[-2:-1] == ["--versus"] and "=" in word and not word.startswith("-")
            words += ["--versus", word] if goes_on else [word]
        return super().parse_args(ctx, words)


@command(
    "States",
    "explain --row 100",
    "explain --row 100 --versus hour=8 day=Sat",
    "explain --row 100 --versus-row 7",
    table=True,
    cls=ExplainCommand,
)
@click.argument("state", type=STATE, nargs=-1)
@row_option
@click.option(
    "--versus",
    type=STATE,
    multiple=True,
    help="Compare with this state, or with these values changed.",
)
@click.option("--versus-row", type=Count(1), help="Compare with this row.")
@click.option("--top", type=Count(1), default=15, help="How many features to list on screen.")
@click.option("--depth", type=Count(1), default=1, help="For a decision, how far to look ahead.")
def explain(
    session: Session,
    state: tuple[str, ...],
    row: int | None,
    versus: tuple[str, ...],
    versus_row: int | None,
    top: int,
    depth: int,
) -> Result:
    """Show how a state's prediction adds up, or how two states differ.

    STATE is `variable=value ...` or the task's own notation, such as 123406758 for the
    eight-puzzle. With --row, the values given replace the row's. Where the state calls for a
    decision, each move's value follows, with the features that set the best above the next.
    """
    run = session.at()
    subject = _subject(session, run, state, row)
    if versus or versus_row:
        other = _subject(session, run, versus, versus_row, subject)
        contrast = run.contrast(subject.codes, other.codes)
        rows = [
            {"covers": side} | vars(each)
            for side, own in (("first", contrast.only_first), ("second", contrast.only_second))
            for each in own
        ]
        records = subject.record, other.record
        return Result(
            contrast,
            lambda: state_views.contrast(run, contrast, records, top),
            rows,
            ("covers", *field_names(Contribution)),
        )
    explanation = run.explain(subject.codes)
    decision = _decision(session, run, subject, depth)
    return Result(
        vars(explanation) | ({"decision": decision} if decision else {}),
        lambda: [
            *state_views.explanation(
                run, explanation, subject.record, _picture(session, run, subject), top
            ),
            *(state_views.decision(decision, top) if decision else []),
        ],
        explanation.contributions,
    )


def _picture(session: Session, run: "Run", subject: Subject) -> str | None:
    """The task's own drawing of the state, if it has one and its plug-in can be had."""
    if run.vocabulary.board or views.reads_table(run):
        return None
    from ...train.task import Task

    with suppress(InputError):
        if type(session.task(run, prepared=False)).picture is not Task.picture:
            return session.task(run).picture(subject.codes)
    return None


def _decision(session: Session, run: "Run", subject: Subject, depth: int) -> "Decision | None":
    if "backup" not in run.record.task_options:  # Every domain has this option.
        return None
    from ...domain import Domain

    try:
        if isinstance(task := session.task(run), Domain):
            return task.decision(run.model, subject.notation or subject.codes[None], depth)
    except InputError as error:
        session.notice(f"The moves cannot be shown. {error}")
    return None


@command("States", "blame --row 100", "blame --row 100 --top 3", table=True, cls=PluginCommand)
@click.argument("state", type=STATE, nargs=-1)
@row_option
@click.option("--top", type=Count(1), default=6, help="How many frames to list.")
def blame(session: Session, state: tuple[str, ...], row: int | None, top: int) -> Result:
    """Find when a state's prediction changed most, and through what.

    STATE is written as for `explain`.
    """
    run = session.at()
    changes = run.blame(_subject(session, run, state, row).codes, top)
    return Result(
        changes, lambda: [views.place(run), state_views.blame(changes)], columns=field_names(Change)
    )


def _subject(
    session: Session, run: "Run", words: Sequence[str], row: int | None, base: Subject | None = None
) -> Subject:
    if row:
        base = _row(session, run, row)
    if not words:
        if base is None:
            first = run.vocabulary.names[0]
            raise InputError(f"Give a state: {first}=VALUE ..., the task's notation, or --row N.")
        return base
    if "=" not in (text := " ".join(words).strip()):
        if views.reads_table(run):
            raise InputError(
                f"Cannot read {text!r} as a state. Give variable=value ..., or --row N."
            )
        return Subject(run.state(session.task(run).parse_state(text)), notation=text)
    if len(words) > 1 and all("=" in word for word in words):
        text = " ".join(_pair(*word.split("=", 1)) for word in words)
    values = assignments(run.vocabulary, text)
    spelled = _spelled_as_in_file(run, values) if views.reads_table(run) else {}
    codes = run.state(values | dict.fromkeys(spelled), base.codes if base else None)
    codes[[run.vocabulary.index(name) for name in spelled]] = list(spelled.values())
    known = dict(base.record if base else {})
    known.pop(run.output.name, None)  # The file's outcome is no longer this state's.
    return Subject(codes, record=known | values)


def _spelled_as_in_file(run: "Run", values: dict[str, str | None]) -> dict[str, int]:
    """The codes of values such as $1,205.58 and 01/03/2023, which only a table can read."""
    codes = {}
    for name, value in values.items():
        variable = run.vocabulary.variables[run.vocabulary.index(name)]
        try:
            variable.code(value)
        except InputError:
            from ... import tabular

            spelling = tabular.Spelling.of(run.record.task_options)
            table = replace(tabular.as_table({name: [value]}), spelling=spelling)
            with suppress(InputError):  # Then the usual message says what the variable takes.
                codes[name] = tabular.encode(table, Vocabulary([variable])).item()
    return codes


def _pair(name: str, value: str) -> str:
    """Put back the quotes that the shell took off."""
    return f"{json.dumps(name)}={value if value == 'missing' else json.dumps(value)}"


def _row(session: Session, run: "Run", number: int) -> Subject:
    from ...tabular import encode

    task = session.task(run, prepared=False)
    if not hasattr(task, "row"):
        raise InputError(f"The task {run.record.task} has no rows. Give the state itself.")
    table = task.row(number)
    return Subject(encode(table, run.vocabulary)[0], record=table.record(0))
