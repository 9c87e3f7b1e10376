"""The full-screen player behind `replay`."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from prompt_toolkit import ANSI, Application
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import FormattedTextControl, HSplit, Layout, Window

from ..history.run import Run
from . import render
from .time_views import Dashboard

SECONDS = 30
"""About how long a whole run takes to play, unless it has few frames."""
TICK = 0.1
KEYS = "space play  ←→ frame  ↑↓ event  0-9 seek  home/end  +- speed  q quit"


class Player:
    def __init__(self, start: Run, speed: float | None = None) -> None:
        self.at = start
        self.error = start.goto(-1).series()
        self.speed = speed or max(2, round(start.last_frame / SECONDS))
        self.playing = start.frame < start.last_frame
        self._drawn: tuple[object, ANSI] = None, ANSI("")
        windows = [
            Window(FormattedTextControl(self._dashboard), always_hide_cursor=True),
            Window(FormattedTextControl(self._track), height=1),
            Window(FormattedTextControl(KEYS), height=1, style="reverse"),
        ]
        self.app: Application[None] = Application(
            Layout(HSplit(windows)), key_bindings=self._keys(), full_screen=True
        )

    def run(self) -> Run:
        """Play until the user leaves, and return the frame that was on screen."""
        self.app.run(pre_run=self._start)
        return self.at

    def _start(self) -> None:
        self.app.create_background_task(self._play())

    async def _play(self) -> None:
        owed, then = 0.0, time.monotonic()
        while True:
            await asyncio.sleep(TICK)
            now = time.monotonic()
            owed, then = owed + min(now - then, 1) * self.speed if self.playing else 0.0, now
            if owed >= 1:
                self.at, owed = self.at.next(int(owed)), owed % 1
                self.playing = self.at.frame < self.at.last_frame
                self.app.invalidate()

    def _keys(self) -> KeyBindings:
        last = self.at.last_frame
        page = max(last // 10, 1)
        moves: dict[str, Callable[[Run], Run]] = {
            "right l": lambda run: run.next(),
            "left h": lambda run: run.back(),
            "down j": lambda run: run.next(event=True),
            "up k": lambda run: run.back(event=True),
            "pagedown": lambda run: run.next(page),
            "pageup": lambda run: run.back(page),
            "home g": lambda run: run.goto(0),
            "end G": lambda run: run.goto(-1),
        }
        moves |= {str(digit): partial(Run.goto, frame=last * digit // 10) for digit in range(10)}
        actions: dict[str, Callable[[], None]] = {
            "space p": self._toggle,
            "+ =": partial(self._hasten, 2),
            "-": partial(self._hasten, 0.5),
            "q c-c c-d enter": lambda: self.app.exit(),
        }
        actions |= {names: partial(self._move, move) for names, move in moves.items()}
        keys = KeyBindings()
        for names, action in actions.items():
            for name in names.split():
                keys.add(name)(partial(_press, action))
        return keys

    def _move(self, move: Callable[[Run], Run]) -> None:
        self.at, self.playing = move(self.at), False

    def _toggle(self) -> None:
        self.playing = not self.playing
        if self.playing and self.at.frame == self.at.last_frame:
            self.at = self.at.goto(0)

    def _hasten(self, factor: float) -> None:
        self.speed = min(max(self.speed * factor, 0.25), 1e6)

    def _dashboard(self) -> ANSI:
        size = self.app.output.get_size()
        if self._drawn[0] != (key := (self.at.frame, size)):
            console = render.console()
            console.size = size.columns, size.rows
            with console.capture() as capture:
                console.print(Dashboard(self.at, self.error, size.rows - 2))
            self._drawn = key, ANSI(capture.get().removesuffix("\n"))
        return self._drawn[1]

    def _track(self) -> StyleAndTextTuples:
        state = f"{'playing' if self.playing else 'paused':<8}"
        speed = f" {render.number(self.speed)} frames/s"
        room = max(self.app.output.get_size().columns - len(state + speed) - 2, 0)
        done = room * self.at.frame // max(self.at.last_frame, 1)
        return [
            ("bold", state),
            ("ansicyan", "━" * done + "●"),
            ("ansibrightblack", "─" * (room - done) + speed),
        ]


def _press(action: Callable[[], None], event: KeyPressEvent) -> None:
    action()
