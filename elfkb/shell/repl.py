"""Commands one after another: from a person, a pipe or a script."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..model.errors import InputError
from . import render
from .dispatch import dispatch, fail
from .line import split
from .session import Place, Session

DEEPEST_SCRIPT = 16
REPEATED = ("next", "back")


def converse(place: Place) -> int:
    """Take commands until the input ends. No failure ends it, but off a terminal the exit
    status is that of the last one to fail."""
    with _inside(place):
        if not Session(place).interactive:
            status = 0
            while not place.leaving and status != 130 and (line := sys.stdin.readline()):
                status = _obey(place, line) or status
                sys.stdout.flush()
            return status
        from .prompt import Prompt

        place.paging = True
        prompt, again = Prompt(place), ""
        prompt.greet()
        while not place.leaving and (typed := prompt.read()) is not None:
            line = typed.strip() or again
            _obey(place, line)
            again = line if line.partition(" ")[0] in REPEATED else ""
        return 0


def perform(place: Place, lines: Iterable[str], name: str) -> int:
    """Run a script, showing its comments and commands, up to the first that fails."""
    session = Session(place)
    if place.depth >= DEEPEST_SCRIPT:
        raise InputError(f"Scripts are nested {DEEPEST_SCRIPT} deep. Does {name} run itself?")
    with _inside(place):
        place.paging = False
        for number, line in enumerate(map(str.strip, lines), 1):
            if line.startswith("#") or not line:
                session.tell(render.hint(line))
                continue
            session.tell(render.heading(f"elfkb> {line}"))
            status = _obey(place, line)
            sys.stdout.flush()
            if status:
                session.notice(f"Stopped at line {number} of {name}.")
                return status
            if place.leaving:
                break
    return 0


@contextmanager
def _inside(place: Place) -> Iterator[None]:
    paging = place.paging
    place.depth += 1
    try:
        yield
    finally:
        place.depth -= 1
        place.paging = paging


def _obey(place: Place, line: str) -> int:
    try:
        words = split(line)
        return dispatch(words, place) if words else 0
    except InputError as error:
        return fail(Session(place), str(error), 2)
    except KeyboardInterrupt:
        return 130
