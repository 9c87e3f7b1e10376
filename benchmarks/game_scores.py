"""What the benchmarks of games share."""

from elfkb import Contestant, play_match

from .harness import Figure


def score(
    name: str, player: Contestant, opponent: Contestant, games: int | None, target: float
) -> Figure:
    """A match's score, with its 95% interval and its wins, draws and losses."""
    result = play_match(player, opponent, games)
    value = (
        f"{result.score:.3f} ({result.low:.3f} to {result.high:.3f}; "
        f"+{result.wins} ={result.draws} -{result.losses})"
    )
    return Figure(name, value, target=f"at least {target}", met=result.score >= target)
