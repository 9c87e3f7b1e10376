"""The one list of commands, which drives the shell, the REPL, help and completion."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import click

from ..model.errors import InputError, unknown
from .params import FILE, RUN
from .result import Result
from .session import Session

MODULES: tuple[str, ...] = (
    # Imported in this order, and only until the wanted command is found.
)

_commands: dict[str, "Command"] = {}


class Command(click.Command):
    section: str
    examples: tuple[str, ...]

    def invoke(self, ctx: click.Context) -> Result:
        assert self.callback is not None
        return self.callback(ctx.find_object(Session), **ctx.params)


def command(
    section: str,
    *examples: str,
    name: str | None = None,
    run: bool = True,
    table: bool = False,
    cls: type[Command] = Command,
) -> Callable[[Callable[..., Result]], Command]:
    """Declare a command, whose handler takes the session and then its own parameters."""

    def declare(handler: Callable[..., Result]) -> Command:
        declared = click.command(name or handler.__name__, cls=cls)(handler)
        declared.section, declared.examples = section, examples
        declared.params += shared_options(run=run, table=table)
        _commands[str(declared.name)] = declared
        return declared

    return declare


def shared_options(run: bool = True, table: bool = True) -> list[click.Parameter]:
    """The options that go to the session instead of the handler."""

    def option(flag: str, help: str, **settings: Any) -> click.Option:
        return click.Option([flag], help=help, expose_value=False, callback=_keep, **settings)

    return [
        option("--kb", "The knowledge base. Default: $ELFKB, else elfkb.db.", type=FILE),
        *[option("--run", "The run and moment. Default: the current or latest.", type=RUN)] * run,
        option("--json", "Print one JSON value.", is_flag=True),
        *[option("--csv", "Print the table as CSV.", is_flag=True)] * table,
    ]


def _keep(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
    if value and (session := ctx.find_object(Session)):
        session.given[str(parameter.name)] = value
        if session.given.get("json") and session.given.get("csv"):
            raise InputError("Choose one of --json and --csv.")


def _load() -> Iterator[None]:
    yield
    for module in MODULES:
        import_module(f"{__package__}.commands.{module}")
        yield


def commands() -> dict[str, Command]:
    for _ in _load():
        pass
    return _commands


def find(name: str) -> Command:
    for _ in _load():
        if name in _commands:
            return _commands[name]
    raise unknown("command", name, _commands)
