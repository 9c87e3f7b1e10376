"""From a command line to its output and exit status."""

import os
import sys
from collections.abc import Sequence
from itertools import takewhile

import click
from rich.text import Text

from ..model.errors import ElfError, InputError
from . import registry, render
from .result import Result, as_csv, as_json
from .session import Place, Session

HELP_FLAGS = ("--help", "-h")


def dispatch(arguments: Sequence[str], place: Place) -> int:
    """Run one command, show its result or its error, and return the exit status."""
    session = Session(place)
    try:
        result = _invoke(session, list(arguments))
        _emit(session, result)
    except click.ClickException as error:
        return fail(session, _usage_message(session, error), 2)
    except ElfError as error:
        return fail(session, str(error), 2 if isinstance(error, InputError) else 1)
    except BrokenPipeError:
        raise
    except OSError as error:
        wrong_path = isinstance(error, FileNotFoundError | IsADirectoryError | NotADirectoryError)
        message = f"{error.strerror}: {error.filename}" if error.filename else str(error)
        return fail(session, message, 2 if wrong_path else 1)
    except (Exception, SystemExit) as error:  # Most often a plug-in's; none may end the REPL.
        if os.environ.get("ELFKB_DEBUG"):
            raise
        from ..train.plugins import cause

        return fail(session, f"{cause(error)} ELFKB_DEBUG=1 shows the traceback.", 1)
    return result.status


def fail(session: Session, message: str, status: int) -> int:
    session.tell(Text.assemble(("Error: ", "bold red"), render.lines(message)))
    return status


def _invoke(session: Session, arguments: list[str]) -> Result:
    flags = [click.Option(HELP_FLAGS, is_flag=True), click.Option(["--version"], is_flag=True)]
    leading = click.Command(None, params=registry.shared_options() + flags, add_help_option=False)
    context = leading.make_context(
        None, arguments, obj=session, allow_extra_args=True, allow_interspersed_args=False
    )
    words = context.args
    if context.params["version"]:
        words = ["version"]
    elif context.params["help"] or set(HELP_FLAGS) & set(takewhile("--".__ne__, words)):
        words = ["help", "--", *(word for word in words if word not in HELP_FLAGS)]
    name, *rest = words or ["repl"]
    command = registry.find(name)
    for option in session.given.keys() - {each.name for each in command.params}:
        raise InputError(f"{name} takes no --{option}.")
    return command.invoke(command.make_context(name, rest, obj=session))


def _emit(session: Session, result: Result) -> None:
    if session.format == "json":
        sys.stdout.write(as_json(result.data() if callable(result.data) else result.data))
    elif result.raw is not None:
        _write(result.raw)
    elif session.format == "csv":
        _write(as_csv(result.data if result.rows is None else result.rows, result.columns))
    else:
        if result.view:
            session.show(result.view())
        if result.then:
            result.then()


def _write(text: str) -> None:
    """Programs get the text as it is, and terminals with its escape codes spelled out."""
    sys.stdout.write(render.lines(text).plain if sys.stdout.isatty() else text)


def _usage_message(session: Session, error: click.ClickException) -> str:
    context = getattr(error, "ctx", None)
    topic = [context.info_name] if context and context.info_name else []
    message = error.format_message().rstrip(".")
    message += "" if message.endswith(("?", "?)")) else "."
    return (
        f"{message} See `{'' if session.place.in_repl else 'elfkb '}{' '.join(['help', *topic])}`."
    )
