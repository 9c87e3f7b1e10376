"""The line that a person types on: its history, suggestions and status bar."""

import os
from contextlib import suppress

from platformdirs import user_state_path
from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.buffer import CompletionState
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style

from ..model.errors import ElfError
from . import render
from .completion import Completions
from .session import Place, Session

STYLE = Style.from_dict(
    {
        "prompt": "bold ansicyan",
        "past": "bold ansiyellow",
        "completion-menu": "bg:#3a3a3a #ffffff",
        "completion-menu.completion.current": "bg:ansicyan ansiblack noreverse",
        "completion-menu.meta.completion": "bg:#303030 #bcbcbc",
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
            key_bindings=_keys(self.completions),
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
        state = "" if run.record.state == "finished" else f" ({run.record.state})"
        features = render.counted(run.moment.features, "feature")
        where = f"frame {run.frame} of {run.last_frame} · step {run.moment.step:,} · {features}"
        return f" {render.visible(run.name)}{state} │ {where} │ {file}"


def _history() -> History:
    """Kept among the user's own files, since it may hold values from private tables."""
    with suppress(OSError, RuntimeError):
        file = user_state_path("elfkb") / "history"
        file.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(file, os.O_CREAT | os.O_APPEND | os.O_WRONLY, 0o600))
        return FileHistory(file)
    return InMemoryHistory()


def _keys(completions: Completions) -> KeyBindings:
    keys = KeyBindings()

    @keys.add("tab")
    def complete(event: KeyPressEvent) -> None:
        """Take the only match, or step through several. It doesn't wait for the menu, which
        lags behind fast typing."""
        buffer = event.current_buffer
        if not (buffer.complete_state and buffer.complete_state.current_completion):
            asked = CompleteEvent(completion_requested=True)
            found = list(completions.get_completions(buffer.document, asked))
            if len(found) == 1:
                buffer.apply_completion(found[0])
                buffer.insert_text("" if found[0].text.endswith(("=", "/", "(")) else " ")
                return
            buffer.complete_state = CompletionState(buffer.document, found) if found else None
        buffer.complete_next()

    return keys
