"""The typed options of tasks and methods, as command options."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..model.errors import InputError
from .params import FILE, RUN_NAME, TASK, Words
from .registry import Command
from .session import Session

if TYPE_CHECKING:
    from ..store import RunRecord
    from ..train.options import OptionSpec


class PluginOption(click.Option):
    """Its value is None unless the user gives one, so that the task's defaults apply."""

    def __init__(self, spec: "OptionSpec", owner: str) -> None:
        self.spec, self.owner = spec, owner
        flags = f"{spec.flag}/--no-{spec.flag[2:]}" if spec.type is bool else spec.flag
        super().__init__(
            [flags, spec.name],
            type=_type(spec),
            default=None,
            multiple=spec.type is tuple,
            help=spec.help,
            callback=self._converted,
        )

    def _converted(self, ctx: click.Context, param: click.Parameter, value: Any) -> Any:
        if value is None or value == ():
            return None
        if self.multiple:
            return tuple(item for each in value for item in self.spec.convert(each))
        return self.spec.convert(value)


def _type(spec: "OptionSpec") -> click.ParamType:
    if spec.type is bool:
        return click.BOOL
    if spec.type is Path:
        return FILE
    choices = [str(choice) for choice in spec.choices or ()]
    names = {int: "n", float: "number", tuple: "a,b"}
    return Words(*choices, name="|".join(choices) or names.get(spec.type, "text"))


class TaskCommand(Command):
    """A command that takes a TASK, and then the options of that task and of the method."""

    def options_for(self, words: Sequence[str], session: Session) -> list[click.Parameter]:
        task = self.task_in(words)
        return self.plugin_options(task, value_of("--method", words)) if task else []

    def task_in(self, words: Sequence[str]) -> str | None:
        from ..train import task_names

        pairs = list(zip(["", *words], words, strict=False))
        free = [(last, w) for last, w in pairs if not self.takes_value(last) and w[:1] != "-"]
        # A word after an option that isn't known yet may be that option's value.
        flags = {flag for each in self.params for flag in each.opts}
        sure = [word for last, word in free if last[:1] != "-" or last in flags or "=" in last]
        return next(iter(sure or [w for _, w in free if w in task_names() or ".py" in w]), None)

    def plugin_options(self, task: str | type | None, method: str | None) -> list[click.Parameter]:
        from ..train import METHODS, describe, load_method, load_task

        method = method or METHODS[0]
        owners = {f"the method {method}": load_method(method).options_type}
        if task:
            owners = {"the task": load_task(task) if isinstance(task, str) else task} | owners
        options: dict[str, click.Parameter] = {}
        taken = {flag for each in self.params for flag in each.opts}
        for owner, options_type in owners.items():
            for spec in describe(options_type):
                if spec.flag not in taken:
                    options.setdefault(spec.name, PluginOption(spec, owner))
                elif owner == "the task":
                    raise InputError(
                        f"{self.name} has its own {spec.flag}. Rename the task's option."
                    )
        return list(options.values())

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if ctx.meta["further options"] and (method := _method_with(error.option_name)):
                raise InputError(f"{error.option_name} needs --method {method}.") from None
            raise


class PluginCommand(Command):
    """A command that may need a run's plug-in, which can be named again, as can its files."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        help = "The run's FILE.py:Class, if it has moved or is someone else's."
        self.params.append(_plugin_option("task", TASK, help))

    def options_for(self, words: Sequence[str], session: Session) -> list[click.Parameter]:
        known = {flag for each in self.params for flag in each.opts}
        if all(word in known or not word.startswith("--") for word in words):
            return []
        files = self.record(words, session).files
        options = (_plugin_option(name, FILE, "The file's new place.") for name in files)
        return [option for option in options if option.opts[0] not in known]

    def record(self, words: Sequence[str], session: Session) -> "RunRecord":
        """The run that a line is about, found before the line can be parsed."""
        named = None
        if any(each.type is RUN_NAME for each in self.params):
            for last, word in zip(["", *words], words, strict=False):
                if word[:1] != "-" and (last[:1] != "-" or last == "--json" or "=" in last):
                    named = word
        return (
            session.overridden(value_of("--kb", words), value_of("--run", words)).at(named).record
        )


def _plugin_option(name: str, type: click.ParamType, help: str) -> click.Option:
    def keep(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
        if value:
            ctx.obj.plugin[name] = value

    flag = f"--{name.replace('_', '-')}"
    return click.Option([flag], type=type, help=help, expose_value=False, callback=keep)


class ForkCommand(TaskCommand, PluginCommand):
    """Takes the options of the run's own task, and of its method or the new one."""

    def options_for(self, words: Sequence[str], session: Session) -> list[click.Parameter]:
        from ..store.records import TASKLESS
        from ..train.sources import task_of

        record, task = self.record(words, session), None
        if record.task not in TASKLESS:
            task = type(task_of(record, value_of("--task", words), prepare=False))
        return self.plugin_options(task, value_of("--method", words) or record.method)


def _method_with(flag: str) -> str | None:
    from ..train import METHODS, describe, load_method

    for method in METHODS:
        if any(spec.flag == flag for spec in describe(load_method(method).options_type)):
            return method
    return None


def value_of(flag: str, words: Iterable[str]) -> str | None:
    """An option's value, looked up before the line can be parsed."""
    value, last = None, ""
    for word in words:
        if last == flag or word.startswith(f"{flag}="):
            value = word.removeprefix(f"{flag}=")
        last = word
    return value
