"""Types of arguments. The REPL completes each in its own way."""

from pathlib import Path

import click
from click.types import IntParamType, StringParamType


class FeatureId(IntParamType):
    name = "id"


class Words(StringParamType):
    """Any text; completes to `words`, and to the names of runs if `runs`."""

    def __init__(self, *words: str, runs: bool = False, name: str = "text") -> None:
        self.words, self.runs, self.name = words, runs, name


FEATURE = FeatureId()
RUN = Words(runs=True, name="name[@frame]")
TASK = Words(name="task")
FILE = click.Path(dir_okay=False, path_type=Path)
