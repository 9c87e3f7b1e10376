"""Types of arguments. The REPL completes each in its own way."""

from pathlib import Path
from typing import Any

import click
from click.types import StringParamType

LARGEST = 2**63 - 1
"""Of SQLite's integers."""


class Count(click.IntRange):
    """A whole number, which may be written as 1e6 or 1,000,000."""

    def __init__(self, low: int, high: int | None = None, name: str = "n") -> None:
        super().__init__(low, high)
        self.name = name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            value = int(value)
        except ValueError:
            try:
                number = float(value.replace(",", ""))
            except ValueError:
                number = 0.5
            if not number.is_integer():
                self.fail(f"{value!r} is not a whole number.", param, ctx)
            value = int(number)
        if value > LARGEST:
            self.fail(f"{value} is too large.", param, ctx)
        return super().convert(value, param, ctx)


class Words(StringParamType):
    """Any text; completes to `words`, and to the names of runs if `runs`."""

    def __init__(self, *words: str, runs: bool = False, name: str = "text") -> None:
        self.words, self.runs, self.name = words, runs, name


class Verbatim(Words):
    """SQL, which the REPL takes without removing its quotes."""


FEATURE = Count(0, name="id")
RUN = Words(runs=True, name="name[@frame]")
RUN_NAME = Words(runs=True, name="name")
TASK = Words(name="task")
COMMAND = Words(name="command")
STATE = Words(name="state")
VARIABLE = Words(name="variable")
SERIES = Words("weights", name="what")
CONDITION = Verbatim("and", "or", "not", "like", "between", "abs(", name="expr")
STATEMENT = Verbatim("select", "from", "where", "group by", "order by", "limit", name="statement")
FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
