"""Checkers in the first report's setting, under `paper`, with storage on.

One run is paused at 500,000 games, timed and scored. It searches on both cores, and is left in
build/ for the `checkers` benchmark. The peer is OpenSpiel playing uniformly random games from
Python on one core, with no learning, before and after our run. Errors are the run's own moving
averages.
"""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from elfkb_tasks.checkers import Checkers
from elfkb_tasks.openspiel.games import load_game

import elfkb

from .game_scores import score
from .harness import Figure, Settings, main, timed

GAMES = 500_000
SECONDS = 600
KEPT = Path(__file__).parents[1] / "build" / "checkers_paper.db"


def _play_at_random(game: Any, games: int) -> None:
    choice = random.Random(0).choice
    for _ in range(games):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(choice(state.legal_actions()))


def _curve(kb: Path, games: int) -> Iterator[Figure]:
    run = elfkb.open(kb).run()
    trials = run.series("trials")
    curves = {name: run.series(name) for name in ("squared_error", "features")}
    errors, sizes = (np.array(curve.values, float) for curve in curves.values())
    counts = np.array([*trials.values, games], float)
    played = np.interp(curves["features"].steps, [*trials.steps, run.moment.step], counts)
    for end in range(games // 10, games + 1, games // 10):
        if (within := (end - games // 10 < played) & (played <= end)).any():
            value = f"{np.nanmean(errors[within]):.1f}, with {sizes[within][-1]:.0f} features"
            yield Figure(f"Up to {end:,} games", value, table="Squared error of the report's run")


def measure(settings: Settings) -> Iterator[Figure]:
    games, seconds = (2_000, 2) if settings.quick else (GAMES, SECONDS)
    game = load_game("checkers")
    peers_turn = partial(timed, partial(_play_at_random, game, games // 20))
    before = peers_turn()[1]
    elfkb.fit(Checkers(), method="paper", steps=10_000)  # compiles
    KEPT.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=KEPT.parent) as folder:
        kb, task = Path(folder) / "run.db", Checkers()
        run = elfkb.fit(task, kb, method="paper", time=seconds, stop=lambda: task.played >= games)
        ours, theirs = task.played / run.seconds, games // 20 * 2 / (before + peers_turn()[1])
        name = f"Games a second, learning, over {task.played:,} games"
        peer = "OpenSpiel's random games"
        yield Figure(name, ours, peer, theirs, ours / theirs, "at least 1x", ours >= theirs)
        counts = f"{run.created}, {run.deleted}, {run.model.size}"
        yield Figure("Features created, deleted and left", counts, "the report", "189, 14, 175")
        limit = elfkb.Limit(depth=2)
        player, opponent = task.contestant(run.model, limit), task.opponent("random", limit)
        yield score("Score against the random player, at depth 2", player, opponent, None, 0.95)
        yield from _curve(kb, games)
        if not settings.quick:
            kb.replace(KEPT)


if __name__ == "__main__":
    main(measure)
