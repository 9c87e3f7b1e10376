"""The line that a person types on: its history, suggestions and status bar."""

import os
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style

from ..model.errors import ElfError
from . import render, views
from .completion import Completions
from .session import Place, Session

STYLE = Style.from_dict(
    {
        "prompt": "bold ansicyan",
        "past": "bold ansiyellow",
        "completion-menu": "bg:ansibrightblack ansiwhite",
        "completion-menu.completion.current": "bg:ansicyan ansiblack noreverse",
        "completion-menu.meta.completion": "bg:ansibrightblack ansigray",
    }
)


class Prompt:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.completions = Completions(place)
        self.editor: PromptSession[str] = PromptSession(
            history=_history(),
            auto_suggest=AutoSuggestFromHistory(),
            completer=self.completions,
            complete_in_thread=True,
            complete_while_typing=True,
            reserve_space_for_menu=6,
            key_bindings=_keys(),
            style=STYLE,
        )

    def greet(self) -> None:
        words = "Tab completes, `help` lists the commands, and Ctrl-D leaves."
        if not self.place.kb.exists():
            words += f"\n{self.place.kb} doesn't exist yet: `demo` or `train` will make it."
        Session(self.place).tell(render.lines(words, "dim"))

    def read(self) -> str | None:
        """The next line: a comment after Ctrl-C, and None after Ctrl-D."""
        self.completions.forget()
        bar = self._status_bar()
        _, at, frame = (self.place.selector or "").partition("@")
        message: StyleAndTextTuples = [("class:prompt", "elfkb"), ("class:past", at + frame)]
        try:
            return self.editor.prompt([*message, ("class:prompt", "> ")], bottom_toolbar=bar)
        except KeyboardInterrupt:
            return "#"
        except EOFError:
            return None

    def _status_bar(self) -> str:
        session = Session(self.place)
        file = render.visible(self.place.kb.name)
        try:
            run = session.at()
        except (ElfError, OSError):
            return f" {file} │ no run"
        # Stay with this run, even when another process starts a later one.
        self.place.selector = self.place.selector or run.name
        state = "" if run.record.state == "finished" else f" · {run.record.state}"
        return f" {views.place(run).plain}{state} │ {file}"


def _history() -> History:
    """Kept among the user's own files, since it may hold values from private tables."""
    with suppress(OSError, RuntimeError):
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        file = home / "elfkb" / "history"
        file.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(file, os.O_CREAT | os.O_APPEND | os.O_WRONLY, 0o600))
        return FileHistory(file)
    return InMemoryHistory()


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("tab")
    def complete(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state:
            buffer.complete_next()
        else:
            buffer.start_completion(select_first=True)

    return keys
