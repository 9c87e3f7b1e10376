"""Playing a match, and scoring it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ...model.errors import InputError
from .contestants import Contestant, Line, Turn
from .playable import Playable

MAX_GAMES = 1_000_000
SIDE_BY_SIDE = 256
Z_95 = 1.959963984540054


@dataclass(frozen=True)
class MatchResult:
    """For the first contestant. A draw scores half."""

    wins: int
    draws: int
    losses: int
    score: float
    low: float
    high: float
    """With `low`, a 95% interval for the score. Only distinct games narrow it."""
    games: int
    distinct: int


@dataclass
class _Game:
    line: Line
    opening: int
    sign: float
    """1 if the first contestant is the first player, and otherwise -1."""
    choices: list[int] = field(default_factory=list)
    payoff: float = 0.0


def play_match(
    player: Contestant,
    opponent: Contestant,
    games: int | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> MatchResult:
    """Play each opening with both colours, in a random order, under the opponent's rules.

    By default that is once through the openings. `progress` gets the games done and due.
    """
    if games is not None and not 1 <= games <= MAX_GAMES:
        raise InputError(f"A match has from 1 to {MAX_GAMES:,} games, not {games:,}.")
    world, rng = opponent.world, np.random.default_rng(seed)
    assert isinstance(world, Playable)
    openings = world.openings(rng)
    order = rng.permutation(len(openings)).tolist()
    games = games or 2 * len(openings)
    at_once = 1 if player.slow or opponent.slow else SIDE_BY_SIDE
    tally, seen = [0, 0, 0], set()
    for done in range(0, games, at_once):
        if progress:
            progress(done, games)
        batch = []
        for number in range(done, min(done + at_once, games)):
            opening = order[number // 2 % len(order)]
            batch.append(_Game(openings[opening].copy(), opening, 1.0 - 2 * (number % 2)))
        _play_out(world, batch, (player, opponent), rng)
        for game in batch:
            tally[1 - int(np.sign(game.payoff * game.sign))] += 1
            seen.add(hash((game.opening, game.sign, *game.choices)))
    wins, draws, losses = tally
    score = (wins + draws / 2) / games
    return MatchResult(wins, draws, losses, score, *wilson(score, len(seen)), games, len(seen))


def _play_out(
    world: Playable,
    games: list[_Game],
    pair: tuple[Contestant, Contestant],
    rng: np.random.Generator,
) -> None:
    """Games that reach the domain's `max_moves` stand as they are."""
    for _ in range(world.max_moves):
        positions = np.concatenate([game.line[-1] for game in games])
        ours = world.signs(positions) == [game.sign for game in games]
        going = []
        for contestant, mask in zip(pair, (ours, ~ours), strict=True):
            if mask.any():
                due = [games[index] for index in np.flatnonzero(mask)]
                here = positions[mask]
                turn = Turn([game.line for game in due], here, world.expand(here))
                going += _advance(world, due, turn, contestant.choose(turn, rng))
        if not (games := going):
            return


def _advance(world: Playable, games: list[_Game], turn: Turn, rows: np.ndarray) -> list[_Game]:
    """Make the moves, and give the games that go on."""
    reached = turn.moves.positions[rows]
    outcomes = world.outcome(reached)
    payoffs = np.nan_to_num(outcomes)
    if turn.moves.payoffs is not None:
        payoffs += turn.moves.payoffs[rows]
    choices = (rows - turn.moves.starts[:-1]).tolist()
    for index, game in enumerate(games):
        game.line.append(reached[index : index + 1])
        game.choices.append(choices[index])
        game.payoff += payoffs[index]
    return [games[index] for index in np.flatnonzero(np.isnan(outcomes))]


def wilson(score: float, games: int) -> tuple[float, float]:
    """Wilson's 95% interval. Draws only lessen the variance, so it errs on the wide side."""
    spread = Z_95**2 / games
    centre = (score + spread / 2) / (1 + spread)
    radius = math.sqrt(spread * (score * (1 - score) + spread / 4)) / (1 + spread)
    return min(max(centre - radius, 0.0), score), max(min(centre + radius, 1.0), score)
