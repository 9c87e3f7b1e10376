"""A first minute with elfkb."""

import csv
import io
import random
from itertools import count
from pathlib import Path
from typing import Any

from rich.constrain import Constrain

from .. import render, views
from ..columns import Columns
from ..progress import follow
from ..registry import command
from ..result import Result
from ..session import Session

ROWS = 4000
DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
HIDDEN = (
    "Monday mornings +45, Saturday evenings +30, hot sunny hours +25, "
    "promotions after 15:00 +18, and rain -12"
)
TOUR = {
    "why {id}": "how that rule came to be",
    "explain --row 100": "one prediction, rule by rule",
    "lineage": "the family tree of the rules",
    "replay": "watch it learn",
    "report -o demo.html": "a page to send on",
    "help": "every command",
}


@command("Training", "demo", run=False)
def demo(session: Session) -> Result:
    """Train a small run, show it, and open the REPL if on a terminal.

    It learns from a made-up table of a café's sales, which it saves as elfkb-demo.csv beside
    the knowledge base.
    """
    from ...train import train

    taken = {run.name for run in session.knowledge().runs()} if session.kb.exists() else set()
    name = next(name for n in count(1) if (name := _numbered("demo", n)) not in taken)
    file = _saved(session.kb.parent, _sales())
    story = (
        f"{file.name} holds {ROWS:,} made-up hours at a café. Five rules are hidden in the "
        f"cups sold, under noise: {HIDDEN}. Can elfkb find them, or their equal?"
    )
    session.err.print(Constrain(render.text(story), 80))
    run = session.at(
        follow(session, train, "table", session.kb, name=name, data=file, target="cups")
    )
    session.move(run)
    stays = session.interactive and not session.place.in_repl

    def view() -> list[Any]:
        ranked = run.rank(top=10)
        lead = "" if stays or session.place.in_repl else session.spelled() + " "
        steps = {lead + line.format(id=ranked[0].id): what for line, what in TOUR.items()}
        rows = [(render.text(line, "cyan"), render.hint(what)) for line, what in steps.items()]
        scores = ", ".join(f"{k} {render.number(v)}" for k, v in run.record.metrics.items())
        return [
            "",
            views.features([run.feature(0), *ranked], "importance"),
            render.hint(f"On held-out rows: {scores}"),
            "",
            render.heading("Now try"),
            Columns(rows),
        ]

    def stay() -> None:
        from ..repl import converse

        converse(session.place)

    return Result(run.status(), view, then=stay if stays else None)


def _numbered(stem: str, number: int) -> str:
    return stem if number == 1 else f"{stem}-{number}"


def _saved(folder: Path, text: str) -> Path:
    """Save the table, but never over a different file."""
    files = (folder / f"{_numbered('elfkb-demo', n)}.csv" for n in count(1))
    file = next(file for file in files if not file.exists() or file.read_bytes() == text.encode())
    if not file.exists():
        file.write_bytes(text.encode())
    return file


def _sales() -> str:
    rng = random.Random(0)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["day", "hour", "weather", "temperature", "promotion", "till", "cups"])
    for _ in range(ROWS):
        day, hour, temperature = rng.choice(DAYS), rng.randint(7, 20), rng.randint(5, 34)
        weather = rng.choice(["sun", "sun", "cloud", "rain"])
        promotion = rng.choice(["no", "no", "yes"])
        till = rng.choice(["A", "B", "C"])
        cups = (
            30
            + 45 * (day == "Mon" and hour <= 9)
            + 30 * (day == "Sat" and hour > 17)
            + 25 * (weather == "sun" and temperature > 24)
            + 18 * (promotion == "yes" and hour > 15)
            - 12 * (weather == "rain")
            + rng.gauss(0, 4)
        )
        writer.writerow([day, hour, weather, temperature, promotion, till, round(cups)])
    return text.getvalue()
