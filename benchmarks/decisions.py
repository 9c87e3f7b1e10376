"""The second report's claims, the eight-puzzle's policy error, and the learners' speed.

The claims are tested under `paper` over 20 seeds, with the V-learner and the R-learner given the
same seeds, trials and settings. A spread is the median with the quartiles. On the grid a run
that isn't optimal within its trials counts as longer than any that is. Speeds include learning,
but neither storage nor scoring, and are taken on one thread after a warm-up.
"""

import csv
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from elfkb_tasks.eight_puzzle import EightPuzzle
from elfkb_tasks.eight_puzzle.space import space

from elfkb import Learning, Outcome, PlainDomain, Progress, Vocabulary, fit

from .harness import Figure, Settings, main, show

LEARNERS = {"value": "V", "preference": "R", "both": "V and R"}
CLAIMS, PUZZLE, SPEED = "The second report's claims", "The eight-puzzle", "Steps a second"
GRID_TRIALS = 1000
PUZZLE_TRIALS = (10_000, 130_000)

Board = tuple[int, ...]


class PlainPuzzle(PlainDomain):
    """The untaught eight-puzzle again, one position at a time."""

    max_moves = 3
    goal = (1, 2, 3, 4, 5, 6, 7, 8, 0)
    neighbours = tuple(
        tuple(b for b in range(9) if abs(a // 3 - b // 3) + abs(a % 3 - b % 3) == 1)
        for a in range(9)
    )

    def vocabulary(self) -> Vocabulary:
        return EightPuzzle().vocabulary()

    def learning(self) -> Learning:
        return Learning(episodes=256)

    def begin(self, rng: np.random.Generator) -> Board:
        board: Board = self.goal
        for draw in rng.random(2 * rng.integers(8) + 1).tolist():
            ahead = list(self.moves(board))
            board = ahead[int(draw * len(ahead))]
        return board

    def moves(self, position: Board) -> Iterator[Board]:
        blank = position.index(0)
        for near in self.neighbours[blank]:
            board = list(position)
            board[blank], board[near] = board[near], 0
            yield tuple(board)

    def payoff(self, position: Board, successor: Board) -> float:
        return -1.0

    def result(self, position: Board) -> float | None:
        return 0.0 if position == self.goal else None


def spread(values: Sequence[float]) -> str:
    low, middle, high = (
        "never" if math.isinf(each) else show(each)
        for each in np.percentile(values, [25, 50, 75], method="lower")
    )
    return f"{middle} ({low} to {high})"


def claim(name: str, r: Sequence[float], v: Sequence[float], target: str = "R lower") -> Figure:
    """R's figures against V's, seed by seed."""
    wins = sum(ours < theirs for ours, theirs in zip(r, v, strict=True))
    return Figure(
        f"{name}: R is lower on {wins} of {len(r)} seeds",
        spread(r),
        "V",
        spread(v),
        target=target,
        met=bool(np.median(r) < np.median(v)) if target else None,
        table=CLAIMS,
    )


def puzzle_facts(settings: Settings) -> Iterator[Figure]:
    with (settings.data / "puzzle" / "eight_puzzle_histogram.csv").open() as file:
        published = [int(row["blank_corner"]) for row in csv.DictReader(file)]
    counts = np.bincount(space().distances).tolist()
    agreeing = sum(ours == theirs for ours, theirs in zip(counts, published, strict=True))
    name = "Distances whose count of states matches OEIS A089473"
    yield Figure(name, agreeing, target="all 32", met=agreeing == 32, table=PUZZLE)
    maxima = int((~space().routes.mistakes(np.zeros(len(space().boards)))).sum())
    name = "States where every move is optimal"
    yield Figure(name, maxima, target="25,077", met=maxima == 25_077, table=PUZZLE)


def grid_claims(seeds: range) -> Iterator[Figure]:
    def scores(backup: str, trials: int, name: str) -> list[float]:
        options = {"lookup": True, "backup": backup, "trials": trials, "until_optimal": True}
        runs = (fit("gridworld", method="paper", seed=seed, **options) for seed in seeds)
        return [run.metrics.get(name, math.inf) for run in runs]

    v, r, both = (scores(backup, GRID_TRIALS, "trials_to_optimal") for backup in LEARNERS)
    yield claim("Grid, trials to an optimal policy", r, v, "R lower (report: 9 against 38)")
    yield Figure("Grid, trials to an optimal policy with both", spread(both), table=CLAIMS)
    for trials in (9, 38):
        v, r = (scores(backup, trials, "policy_error") for backup in ("value", "preference"))
        yield claim(f"Grid, policy error after {trials} trials", r, v, "")


def puzzle_claims(seeds: range, trials: int) -> Iterator[Figure]:
    v, r = (
        [fit("eight-puzzle", method="paper", backup=backup, trials=trials, seed=s) for s in seeds]
        for backup in ("value", "preference")
    )
    after = f"after {trials:,} trials"
    corrections = ([run.frame.corrections for run in runs] for runs in (r, v))
    yield claim(f"Puzzle, corrections {after}", *corrections)
    for name, words in (("policy_error", "weighted"), ("policy_error_unweighted", "unweighted")):
        errors = ([run.metrics[name] for run in runs] for runs in (r, v))
        yield claim(f"Puzzle, {words} policy error {after}", *errors)
    sizes = ([run.model.size for run in runs] for runs in (r, v))
    yield claim(f"Puzzle, features {after}", *sizes, target="")


def puzzle_policies(quick: bool) -> Iterator[Figure]:
    def run(**options: Any) -> Outcome:
        return fit("eight-puzzle", backup="preference", max_features=500, threads=1, **options)

    taught = run(steps=2000 if quick else None)
    ours = taught.metrics["policy_error"]
    name = f"Weighted policy error, refit, {taught.model.size} features, {taught.seconds:.0f} s"
    yield Figure(name, ours, target="at most 0.04", met=ours <= 0.04, table=PUZZLE)
    paper = run(method="paper", time=taught.seconds).metrics["policy_error"]
    name, ratio = "The same, against paper given as long", paper / ours
    yield Figure(name, ours, "paper", paper, ratio, "at least 2 times", ratio >= 2, PUZZLE)
    untaught = run(teacher="none", steps=2000 if quick else 100_000)
    for label, outcome in (("with", taught), ("without", untaught)):
        for suffix, words in (("", "Weighted"), ("_unweighted", "Unweighted")):
            ours, peer = (outcome.metrics[f"{n}_error{suffix}"] for n in ("policy", "manhattan"))
            name = f"{words} policy error {label} a teacher, {outcome.seconds:.0f} s"
            yield Figure(name, ours, "Manhattan", peer, peer / ours, "lower", ours < peer, PUZZLE)


def untaught_claim(quick: bool) -> Iterator[Figure]:
    for backup, learner in LEARNERS.items():
        options = {"backup": backup, "teacher": "none", "steps": 2000 if quick else None}
        scores = fit("eight-puzzle", method="paper", **options).metrics
        ours, peer = scores["policy_error"], scores["manhattan_error"]
        name = f"Puzzle, weighted policy error of {learner} without a teacher, on one seed"
        yield Figure(name, ours, "Manhattan", peer, peer / ours, table=CLAIMS)


def speeds(seconds: float) -> Iterator[Figure]:
    domains = {"compiled": (EightPuzzle, {"teacher": "none"}), "plain Python": (PlainPuzzle, {})}
    shared = {"depth": 1, "episodes": 256, "batch": 2048, "max_features": 100, "threads": 1}
    for label, (domain, options) in domains.items():
        for method in ("paper", "refit"):
            for backup, learner in LEARNERS.items():
                settings: dict[str, Any] = shared | options | {"method": method, "backup": backup}
                if method == "refit":
                    settings |= {"window": 200_000, "round_steps": 50_000}
                fit(domain, steps=300, **settings)
                yield Figure(
                    f"{learner}, {method}, {label} puzzle",
                    rate(domain, time=seconds, **settings),
                    table=SPEED,
                )


def rate(*arguments: Any, **options: Any) -> float:
    """Steps a second up to the last new step, which leaves out the closing fit and scores."""
    reports: list[Progress] = []
    fit(*arguments, progress=reports.append, **options)
    last = max(reports, key=lambda report: report.steps)
    return last.steps / last.seconds


def measure(settings: Settings) -> Iterator[Figure]:
    seeds = range(2 if settings.quick else 20)
    yield from puzzle_facts(settings)
    yield from speeds(0.2 if settings.quick else 2.0)
    yield from puzzle_policies(settings.quick)
    yield from grid_claims(seeds)
    for trials in (500,) if settings.quick else PUZZLE_TRIALS:
        yield from puzzle_claims(seeds, trials)
    yield from untaught_claim(settings.quick)


if __name__ == "__main__":
    main(measure)
