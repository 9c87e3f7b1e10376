"""What a command works with: the knowledge base, the place in it, and the terminal."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from rich.console import Console, Group

from . import render

Format = Literal["view", "json", "csv"]


@dataclass
class Place:
    """Where the REPL stands; it outlasts a command."""

    kb: Path
    selector: str | None = None
    in_repl: bool = False


@dataclass
class Session:
    """One command's surroundings: the REPL's place, overridden by the command's own options."""

    place: Place
    given: dict[str, Any] = field(default_factory=dict)

    @property
    def kb(self) -> Path:
        return self.given.get("kb") or self.place.kb

    @property
    def selector(self) -> str | None:
        return self.given.get("run") or (self.place.selector if self.kb == self.place.kb else None)

    @property
    def format(self) -> Format:
        return "json" if self.given.get("json") else "csv" if self.given.get("csv") else "view"

    @property
    def interactive(self) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty() and self.format == "view"

    @cached_property
    def out(self) -> Console:
        return render.console()

    @cached_property
    def err(self) -> Console:
        return render.console(stderr=True)

    def notice(self, message: str) -> None:
        self.err.print(render.lines(message, "yellow"), soft_wrap=not self.err.is_terminal)

    def show(self, view: Any) -> None:
        self.out.print(Group(*view) if isinstance(view, list) else view)

    def ask(self, prompt: str, choices: Sequence[str] = ()) -> str:
        """A line from the user. Raises EOFError when there are no more."""
        if not self.interactive:
            return self.err.input(render.text(prompt))
        from prompt_toolkit import prompt as read
        from prompt_toolkit.completion import WordCompleter

        return read(prompt, completer=WordCompleter(list(choices), sentence=True))

    @contextmanager
    def progress(self, label: str, total: float | None = None) -> Iterator[Callable[..., None]]:
        """Yields `update(done, detail="")`. Shows nothing off a terminal."""
        from rich import progress

        with progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            *([progress.BarColumn(20)] if total else []),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[detail]}", markup=False),
            console=self.err,
            transient=True,
            disable=not self.err.is_terminal,
        ) as display:
            task = display.add_task(render.visible(label), total=total, detail="")

            def update(done: float, detail: str = "") -> None:
                display.update(task, completed=done, detail=render.visible(detail))

            yield update
