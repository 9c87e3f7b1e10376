"""From a command line to its output and exit status."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from ..model.errors import ElfError, InputError
from . import registry, render
from .result import Result, as_csv, as_json
from .session import Place, Session


def main() -> None:
    sys.exit(execute(sys.argv[1:]))


def execute(arguments: Sequence[str], place: Place | None = None) -> int:
    """Run one command, show its result or its error, and return the exit status."""
    session = Session(place or Place(Path(os.environ.get("ELFKB") or "elfkb.db")))
    try:
        result = _dispatch(session, list(arguments))
        _emit(session, result)
    except click.exceptions.Exit as leave:
        return leave.exit_code
    except click.ClickException as error:
        return _fail(session, error.format_message(), 2)
    except ElfError as error:
        return _fail(session, str(error), 2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        return 130
    return result.status


def _dispatch(session: Session, arguments: list[str]) -> Result:
    leading = click.Command("elfkb", params=registry.shared_options())
    context = leading.make_context(
        "elfkb", arguments, obj=session, allow_extra_args=True, allow_interspersed_args=False
    )
    name, *rest = context.args or ["repl"]
    command = registry.find(name)
    return command.invoke(command.make_context(name, rest, obj=session))


def _emit(session: Session, result: Result) -> None:
    if session.format == "json":
        sys.stdout.write(as_json(result.data))
    elif session.format == "csv":
        sys.stdout.write(as_csv(result.data if result.rows is None else result.rows))
    else:
        if result.raw is not None:
            sys.stdout.write(result.raw)
        elif result.view:
            session.show(result.view())
        if result.then:
            result.then()


def _fail(session: Session, message: str, status: int) -> int:
    session.err.print(render.text("Error: ", "bold red") + render.lines(message), soft_wrap=True)
    return status
