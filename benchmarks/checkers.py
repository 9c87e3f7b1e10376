"""The default checkers player, after ten minutes of self-play on one thread.

Matches at a fixed depth play all 174 openings with both colours. The `paper` opponent has
ten minutes on both cores, going on from any run that the `checkers_paper` benchmark left in
build/. MCTS is OpenSpiel's compiled bot, and those games follow its 40-move draw rule.
"""

from collections.abc import Iterator

from elfkb_tasks.checkers import Checkers

import elfkb
from elfkb import Limit, Model

from .checkers_paper import KEPT, SECONDS
from .game_scores import score
from .harness import Figure, Settings, main

MCTS_GAMES = 20


def _papers(settings: Settings, seconds: float) -> Model:
    if KEPT.exists() and not settings.quick:
        if (left := seconds - elfkb.open(KEPT).run().record.seconds) > 0:
            elfkb.resume(KEPT, task=Checkers, time=left)
        return elfkb.open(KEPT).run().model
    return elfkb.fit(Checkers(), method="paper", time=seconds).model


def measure(settings: Settings) -> Iterator[Figure]:
    seconds, games = (3, 4) if settings.quick else (SECONDS, None)
    task = Checkers()
    model = elfkb.fit(task, time=seconds, threads=1).model
    yield Figure("Features", model.size, target="at most 500", met=model.size <= 500)
    yield Figure("Games of self-play", task.played)
    for depth in (4, 6):
        limit = Limit(depth)
        pair = task.contestant(model, limit), task.opponent("material", limit)
        yield score(f"Score against the material count, at depth {depth}", *pair, games, 0.92)

    limit = Limit(seconds=0.002 if settings.quick else 0.1)
    pair = task.contestant(model, limit), task.opponent("mcts", limit)
    name = f"Score against MCTS, at {limit.seconds} s a move each"
    yield score(name, *pair, games or MCTS_GAMES, 0.95)

    report, limit = Checkers(), Limit(depth=4)
    report.prepare("paper", 0)
    pair = task.contestant(model, limit), report.contestant(_papers(settings, seconds), limit)
    yield score("Score against `paper` trained as long, at depth 4", *pair, games, 0.75)


if __name__ == "__main__":
    main(measure)
