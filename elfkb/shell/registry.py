"""The one list of commands, which drives the shell, the REPL, help and completion."""

import re
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any

import click

from ..model.errors import InputError, unknown
from .params import FILE, RUN
from .result import Result
from .session import Session

MODULES: tuple[str, ...] = (
    # Imported in this order, and only until the wanted command is found.
    "runs",
    "features",
    "states",
    "predictions",
    "moments",
    "training",
    "housekeeping",
    "exports",
    "games",
    "sweeps",
    "demo",
    "prompt",
)

SECTIONS = (
    "Training",
    "Runs",
    "Features",
    "States",
    "History",
    "Sharing",
    "Games",
    "Many runs",
    "Session",
)

ALIASES = {"exit": "quit", "?": "help"}

_commands: dict[str, "Command"] = {}


class Command(click.Command):
    section: str
    examples: tuple[str, ...]

    def options_for(self, words: Sequence[str], session: Session) -> list[click.Parameter]:
        """Further options, which depend on the rest of the line."""
        return []

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self.params, *ctx.meta.get("further options", ())]

    def takes_value(self, word: str, further: Sequence[click.Parameter] = ()) -> bool:
        options = (each for each in (*self.params, *further) if isinstance(each, click.Option))
        return any(word in option.opts and not option.is_flag for option in options)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        further = ctx.meta["further options"] = self.options_for(args, ctx.obj)
        # Click takes a negative number for an option, unless a space comes before it.
        words = [
            f" {word}"
            if re.match(r"-[\d.]", word) and not self.takes_value(last, further)
            else word
            for last, word in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, words)

    def invoke(self, ctx: click.Context) -> Result:
        assert self.callback is not None
        unset = [
            each.name for each in ctx.meta["further options"] if ctx.params.get(each.name) is None
        ]
        return self.callback(ctx.obj, **{k: v for k, v in ctx.params.items() if k not in unset})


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
    """All of them, in the order of their sections."""
    for _ in _load():
        pass
    return dict(sorted(_commands.items(), key=lambda item: _position(item[1])))


def _position(declared: Command) -> tuple[int, int]:
    module = str(getattr(declared.callback, "__module__", "")).rpartition(".")[2]
    return SECTIONS.index(declared.section), MODULES.index(module)


def find(name: str) -> Command:
    name = ALIASES.get(name, name)
    for _ in _load():
        if name in _commands:
            return _commands[name]
    raise unknown("command", name, _commands)
