"""What a command works with: the knowledge base, the place in it, and the terminal."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click
from rich.console import Console, Group
from rich.text import Text

from . import render

if TYPE_CHECKING:
    from ..history.base import KnowledgeBase
    from ..history.run import Run
    from ..train.task import Task

Format = Literal["view", "json", "csv"]


def default_kb() -> Path:
    return Path(os.environ.get("ELFKB") or "elfkb.db")


@dataclass
class Place:
    """Where the REPL stands; it outlasts a command."""

    kb: Path
    selector: str | None = None
    depth: int = 0
    """How many REPLs and scripts the command is inside."""
    paging: bool = False
    leaving: bool = False

    @property
    def in_repl(self) -> bool:
        return self.depth > 0


@dataclass
class Session:
    """One command's surroundings: the REPL's place, overridden by the command's own options."""

    place: Place
    given: dict[str, Any] = field(default_factory=dict)
    plugin: dict[str, Any] = field(default_factory=dict)
    """The run's task and files, where the user has named them again."""

    def overridden(self, kb: str | None, run: str | None) -> "Session":
        given = {"kb": kb and Path(kb), "run": run}
        return Session(self.place, self.given | {k: each for k, each in given.items() if each})

    @property
    def kb(self) -> Path:
        return self.given.get("kb") or self.place.kb

    @property
    def selector(self) -> str | None:
        return self._in_full(self.given["run"]) if "run" in self.given else self._here

    @property
    def _here(self) -> str | None:
        return self.place.selector if self.kb == self.place.kb else None

    def _in_full(self, selector: str) -> str:
        """`@FRAME` is a frame of the current run."""
        if not selector.startswith("@"):
            return selector
        return (self._here or "").partition("@")[0] + selector

    def knowledge(self) -> "KnowledgeBase":
        from ..history.base import KnowledgeBase

        return KnowledgeBase(self.kb)

    def at(self, selector: str | None = None) -> "Run":
        """The run and frame that the command is about, or another `NAME[@FRAME]`."""
        if selector and selector.startswith("@"):
            selector = (self.selector or "").partition("@")[0] + selector
        return self.knowledge().run(selector or self.selector)

    def stands_in(self, name: str) -> bool:
        """Whether the REPL's place is in this run."""
        return (self._here or "").partition("@")[0] == name

    def move(self, run: "Run") -> None:
        """Make this the REPL's place. At the last frame, it follows the run as that grows."""
        self.place.kb = self.kb
        self.place.selector = run.name if run.frame == run.last_frame else f"{run.name}@{run.frame}"

    def task(self, at: "Run | None" = None, prepared: bool = True) -> "Task":
        """The run's plug-in. A `FILE.py` loads only if this user has named it."""
        from ..train import task_of

        return task_of((at or self.at()).record, prepare=prepared, **self.plugin)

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
        self.tell(render.lines(message, "yellow"))

    def tell(self, message: Text) -> None:
        """Write on standard error, unbroken so that a command in it can be copied."""
        self.err.print(message, soft_wrap=True)

    def show(self, view: Any) -> None:
        """Print a renderable or a list of them, through the pager if the screen is too short."""
        if isinstance(view, list):
            view = Group(*(part for part in view if part is not None))
        if not (self.place.paging and self.interactive):
            self.out.print(view, crop=False)
            return
        with self.out.capture() as capture:
            self.out.print(view, crop=False)
        if (page := capture.get()).count("\n") < self.out.height - 1:
            sys.stdout.write(page)
            return
        os.environ.setdefault("LESS", "-FRX")
        click.echo_via_pager(page.removesuffix("\n"))

    def spelled(self, *words: str) -> str:
        """A command as this user would have to type it."""
        default = self.place.kb if self.place.in_repl else default_kb()
        kb = ["--kb", str(self.kb)] * (self.kb != default)
        return shlex.join(["elfkb"] * (not self.place.in_repl) + kb + list(words))

    def ask(self, prompt: str, choices: Sequence[str] = ()) -> str:
        """A line from the user. Raises EOFError when there are no more."""
        if not self.interactive:
            return self.err.input(render.text(prompt))
        from prompt_toolkit import prompt as read
        from prompt_toolkit.completion import WordCompleter

        return read(prompt, completer=WordCompleter(list(choices), sentence=True))

    @contextmanager
    def live(self) -> Iterator[Callable[[Any], None]]:
        """Yields a function that redraws a view in place, until the block ends and clears it."""
        from rich.live import Live

        with Live(console=self.out, auto_refresh=False, transient=True) as display:
            yield lambda view: display.update(view, refresh=True)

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
