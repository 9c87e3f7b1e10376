"""Commands for two-player games."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from ...model.errors import InputError, unknown
from .. import render
from ..params import STATE, Count, Words
from ..registry import command
from ..result import Result
from ..session import Session
from ..task_options import PluginCommand

if TYPE_CHECKING:
    from ...decide.match.contestants import Contestant, Limit
    from ...domain import Domain
    from ...history.run import Run

MATCH_DEPTH = 4
PLAY_SECONDS = 0.5


def _thinking(handler: Callable[..., Result]) -> Callable[..., Result]:
    options = (
        click.option("--seed", type=Count(0), default=0, help="Seeds openings and ties."),
        click.option("--move-time", type=float, metavar="SECONDS", help="Think this long a move."),
        click.option("--depth", type=Count(1), help="Search this many plies, then the captures."),
    )
    for option in options:
        handler = option(handler)
    return handler


@command(
    "Games",
    "match --against material --depth 4",
    "match --against mcts --move-time 0.1 --games 20",
    "match --against @100 --depth 2",
    cls=PluginCommand,
)
@click.option(
    "--against",
    type=Words("random", "material", "mcts", runs=True, name="opponent"),
    required=True,
    help="random, material, mcts, or a run as NAME[@FRAME].",
)
@click.option("--games", type=Count(1), help="How many. By default, two for each opening.")
@_thinking
def match(
    session: Session,
    against: str,
    games: int | None,
    depth: int | None,
    move_time: float | None,
    seed: int,
) -> Result:
    """Play the run against an opponent, and score it.

    Both sides think alike, to depth 4 unless told otherwise. Each opening is played with both
    colours. A draw scores half, and the interval is a 95% one over the distinct games.
    """
    from ...decide.match.contestants import Limit
    from ...decide.match.referee import play_match

    limit = Limit(depth or (MATCH_DEPTH if move_time is None else None), move_time)
    run = session.at()
    game = _game(session, run)
    player, opponent = game.contestant(run.model, limit), _opponent(session, game, against, limit)
    with session.progress("Playing") as update:
        result = play_match(
            player, opponent, games, seed, lambda done, due: update(done, f"{done} of {due} games")
        )
    thinking = f"depth {limit.depth}" if limit.depth else f"{limit.seconds:g} s a move"
    data = {"run": run.name, "frame": run.frame, "against": against}
    fields = {
        "score": f"{result.score:.3f}  (95% interval {result.low:.3f} to {result.high:.3f})",
        "wins": result.wins,
        "draws": result.draws,
        "losses": result.losses,
        "distinct games": result.distinct,
    }
    title = f"{run.name}@{run.frame} against {against}, at {thinking}"
    return Result(
        data | {"depth": limit.depth, "move_time": limit.seconds} | asdict(result),
        view=lambda: [render.heading(title), render.fields(fields)],
    )


@command(
    "Games",
    "play",
    "play --side white --depth 6",
    "play --from B:W18,K30:B9,K10",
    cls=PluginCommand,
)
@click.option(
    "--side",
    type=Words("first", "second", "black", "white", name="side"),
    default="first",
    help="Your side: first or second, or black or white in checkers.",
)
@click.option("--from", "start", type=STATE, help="A position to begin at, in the task's notation.")
@_thinking
def play(
    session: Session,
    side: str,
    start: str | None,
    depth: int | None,
    move_time: float | None,
    seed: int,
) -> Result:
    """Play against the run, and ask it why it moved so.

    Type a move, or why, hint, moves, undo or quit. The program thinks for half a second a
    move unless told otherwise.
    """
    from ...decide.match.contestants import Limit
    from ..playing import Sitting

    limit = Limit(depth, PLAY_SECONDS if depth is None and move_time is None else move_time)
    run = session.at()
    game = _game(session, run)
    sides = {"first": 0, "second": 1} | {name: index for index, name in enumerate(game.sides)}
    if side.lower() not in sides:
        raise unknown("side", side, sides)
    sitting = Sitting(session, game, run.model, limit, sides[side.lower()], start, seed)
    record: dict[str, Any] = sitting.play()
    return Result(record, view=lambda: render.heading(sitting.verdict()))


def _game(session: Session, run: "Run") -> "Domain":
    from ...domain import Domain

    # Playing needs the rules alone, so any file that the run learned from may have gone.
    task = session.task(run, prepared=False)
    if not isinstance(task, Domain):
        raise InputError(
            f"Run {run.name!r} learned {run.record.task!r}, which is not a game. "
            "Train checkers or openspiel, or choose another run with --run."
        )
    task.prepare(run.record.method, run.record.seed)
    return task


def _opponent(session: Session, game: "Domain", name: str, limit: "Limit") -> "Contestant":
    if name in game.opponents:
        return game.opponent(name, limit)
    runs = [record.name for record in session.knowledge().runs()]
    if name.partition("@")[0] not in ("", *runs):
        raise unknown("opponent or run", name, [*game.opponents, *runs])
    run = session.at(name)
    other = _game(session, run)
    if other.identity() != game.identity():
        raise InputError(f"Run {run.name!r} plays another game. Choose a run of the same one.")
    return other.contestant(run.model, limit)
