"""Help, made from the commands' and tasks' own declarations."""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click
from rich.console import Group
from rich.constrain import Constrain
from rich.text import Text

from . import render
from .columns import Columns
from .registry import Command
from .task_options import PluginOption

if TYPE_CHECKING:
    from ..train.options import OptionSpec

SHARED = ("kb", "run", "json", "csv")


@dataclass(frozen=True)
class OptionHelp:
    name: str
    usage: str
    help: str
    default: Any
    required: bool
    owner: str

    @classmethod
    def of(cls, option: click.Option) -> "OptionHelp":
        if isinstance(option, PluginOption):
            default, required, owner = option.spec.default, option.spec.required, option.owner
        else:
            default, required = option.to_info_dict()["default"], option.required
            owner = "every command" if option.name in SHARED else ""
        flags = ", ".join(sorted(option.opts, key=len) + option.secondary_opts)
        usage = flags if option.is_flag else f"{flags} {_placeholder(option)}"
        default = None if required else default
        return cls(str(option.name), usage, option.help or "", default, required, owner)

    @property
    def words(self) -> str:
        if self.required:
            return f"{self.help} Required.".strip()
        unset = self.default is None or self.default is False or self.default in ((), "")
        return self.help if unset else f"{self.help} Default: {self.default}.".strip()


def _placeholder(parameter: click.Parameter) -> str:
    if parameter.metavar:
        return parameter.metavar
    if isinstance(parameter.type, click.Choice):
        return "|".join(parameter.type.choices)
    if isinstance(parameter, click.Argument):
        name = str(parameter.name).upper()
        return name if parameter.required else f"[{name}]"
    name = parameter.type.name
    kinds = {"integer": "N", "float": "NUMBER", "filename": "FILE", "text": "TEXT"}
    return name if "|" in name else kinds.get(name.split()[0], name.upper())


def _paragraphs(docstring: str) -> list[str]:
    return [" ".join(part.split()) for part in inspect.cleandoc(docstring).split("\n\n")]


@dataclass(frozen=True)
class Page:
    """All that there is to say of one command."""

    name: str
    section: str
    usage: str
    summary: str
    details: list[str]
    options: list[OptionHelp]
    examples: tuple[str, ...]

    @classmethod
    def of(cls, command: Command, further: Sequence[click.Parameter] = ()) -> "Page":
        parameters = [*command.params, *further]
        arguments = [_placeholder(each) for each in parameters if isinstance(each, click.Argument)]
        options = [OptionHelp.of(each) for each in parameters if isinstance(each, click.Option)]
        summary, *details = _paragraphs(command.help or "")
        name = str(command.name)
        usage = " ".join([name, *arguments])
        return cls(name, command.section, usage, summary, details, options, command.examples)


@dataclass(frozen=True)
class TaskHelp:
    name: str
    summary: str
    details: list[str]
    options: list[OptionHelp]

    @classmethod
    def of(cls, name: str, docstring: str, specs: "Iterable[OptionSpec]") -> "TaskHelp":
        # A dataclass without a docstring is given its signature as one.
        summary, *details = _paragraphs(
            "" if docstring.partition("(*")[0].isidentifier() else docstring
        )
        return cls(name, summary, details, [OptionHelp.of(PluginOption(s, name)) for s in specs])


def _fitted(parts: Iterable[Any]) -> Constrain:
    return Constrain(Group(*parts), render.PROSE)


def _listed(pairs: Iterable[tuple[str, str]], width: int = 0) -> Columns:
    return Columns([(render.text(f"  {a:<{width}}", "cyan"), render.text(b)) for a, b in pairs])


def overview(pages: Sequence[Page], lead: str) -> Constrain:
    parts: list[Any] = []
    if lead:
        parts += ["elfkb learns weighted rules, and remembers how each came to be.", ""]
        parts += [Text.assemble(("Usage: ", "bold"), "elfkb [--kb FILE] COMMAND ..."), ""]
    width = max(len(each.name) for each in pages)
    for section, own in groupby(pages, lambda each: each.section):
        summaries = ((each.name, each.summary.split(". ")[0].rstrip(".")) for each in own)
        parts += [render.heading(section), _listed(summaries, width)]
    start = f"New here? Try `{lead}demo`. `{lead}help COMMAND` gives options and examples."
    return _fitted([*parts, "", render.hint(start)])


def page(found: Page, lead: str) -> Constrain:
    parts: list[Any] = [Text.assemble(("Usage: ", "bold"), f"{lead}{found.usage} [OPTIONS]")]
    for paragraph in (found.summary, *found.details):
        parts += ["", render.text(paragraph)]
    shared = [option.usage for option in found.options if option.owner == "every command"]
    particular = [option for option in found.options if option.owner != "every command"]
    for owner, own in groupby(particular, lambda option: option.owner):
        parts += ["", render.heading(f"Options of {owner}" if owner else "Options")]
        parts.append(_listed((option.usage, option.words) for option in own))
    parts += ["", render.hint(f"Also {', '.join(shared)}."), "", render.heading("Examples")]
    return _fitted(parts + [render.text(f"  {lead}{line}") for line in found.examples])


def tasks(found: Sequence[TaskHelp]) -> Constrain:
    rows = []
    for each in found:
        rows.append((render.text(each.name, "bold cyan"), render.text(each.summary)))
        flags = " ".join(option.usage.split()[0].rstrip(",") for option in each.options)
        rows += [(Text(), render.hint(flags))] if flags else []
    return _fitted([Columns(rows), "", render.hint("`tasks NAME` explains a task's options.")])


def task(found: TaskHelp) -> Constrain:
    parts: list[Any] = [render.heading(found.name)]
    for paragraph in filter(None, (found.summary, *found.details)):
        parts += [render.text(paragraph), ""]
    return _fitted([*parts, _listed((option.usage, option.words) for option in found.options)])
