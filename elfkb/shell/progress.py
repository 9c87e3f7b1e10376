"""Training, as it is seen from the terminal."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rich.text import Text

from . import render, views
from .charts import sparkline
from .result import Result
from .session import Session

if TYPE_CHECKING:
    from ..train import Outcome, Progress

LOG_SECONDS = 10
"""Off a terminal, the time between lines of progress."""
COMPILING = "Compiling for this machine, which takes a moment the first time only."


@dataclass
class _Meter:
    """The line that shows a run's progress."""

    session: Session
    latest: "Progress | None" = None
    errors: list[float] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)
    logged: float = field(default_factory=time.monotonic)

    def announce(self, notices: Sequence[str]) -> None:
        """Once only. A run that doesn't train reports no progress, so its outcome has them."""
        for notice in notices if self.latest is None else ():
            self.session.notice(notice)

    def update(self, progress: "Progress") -> None:
        self.announce(progress.notices)
        self.latest = progress
        if progress.error is not None:
            self.errors = [*self.errors[:: 1 + (len(self.errors) > 200)], progress.error]
        if not self.session.err.is_terminal and time.monotonic() > self.logged + LOG_SECONDS:
            self.logged = time.monotonic()
            self.session.tell(self._line())

    def __rich__(self) -> Text:
        # The terminal echoes ^C after the line. If that wrapped, the line could not be erased.
        line = self._line()
        line.truncate(max(self.session.err.width - 4, 1), overflow="ellipsis")
        return line

    def _line(self) -> Text:
        clock = render.hint(f"{time.monotonic() - self.started:.0f} s")
        if not (now := self.latest):
            return Text.assemble("Preparing  ", clock)
        shares = [
            done / limit
            for done, limit in ((now.steps, now.step_limit), (now.seconds, now.time_limit))
            if limit
        ]
        parts = [render.heading(now.name), clock]
        parts += [Text(f"{min(max(shares), 1):.0%}")] if shares else []
        parts.append(Text(f"step {now.steps:,}" + f", round {now.rounds:,}" * bool(now.rounds)))
        parts.append(Text(render.counted(now.features, "feature")))
        if self.errors:
            trend = sparkline(self.errors, 8)
            parts.append(Text.assemble(f"error {render.number(now.error)} ", (trend, "cyan")))
        return Text("  ").join(parts)


def follow(session: Session, start: Callable[..., "Outcome"], *args: Any, **options: Any) -> str:
    """Call `train`, `resume` or `fork` with its progress on show, and return the run's name."""
    from rich.live import Live

    from ..train import Stopped

    meter = _Meter(session)
    shown = meter if session.err.is_terminal else None
    try:
        with (
            _telling_of_compilation(session),
            Live(shown, console=session.err, transient=True) if shown else nullcontext(),
        ):
            outcome = start(*args, progress=meter.update, **options)
    except Stopped as stop:
        session.move(session.at(stop.name))
        session.place.leaving = stop.signal == signal.SIGTERM
        session.notice(
            f"Stopped and saved. To go on: {session.spelled('resume', '--run', stop.name)}"
        )
        raise
    meter.announce(outcome.notices)
    return outcome.name


@contextmanager
def _telling_of_compilation(session: Session) -> Iterator[None]:
    from numba.core import event

    class Once(event.Listener):
        told = False

        def on_start(self, _: Any) -> None:
            if not self.told:
                self.told = True
                session.tell(render.hint(COMPILING))

        def on_end(self, _: Any) -> None:
            return

    with event.install_listener("numba:compile", Once()):
        yield


def report(session: Session, name: str) -> Result:
    """The status of a run that has just trained, which becomes the current one."""
    run = session.at(name)
    session.move(run)
    step = ("resume", "--run", name) if run.record.state == "paused" else ("rank",)
    return Result(
        run.status(),
        lambda: [*views.status(run), "", render.hint(f"Next: {session.spelled(*step)}")],
    )
