"""The experiments of the two reports, and what the reports say of each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

from ..export.files import write_whole
from ..export.report import write_report
from ..history.base import KnowledgeBase
from ..history.compare import Estimate, Setting
from ..history.results import Table
from ..model.errors import InputError
from ..train.sweeps import Sweep

SMALL_SEEDS = 2
BACKUPS = {"backup": ("value", "preference")}


@dataclass(frozen=True)
class Finding:
    experiment: str
    figure: str
    report: str
    ours: str


Line = tuple[str, str, str]
"""A figure's name, the report's word on it, and ours."""


def _artificial(knowledge: KnowledgeBase, runs: Setting) -> Iterator[Line]:
    errors = [knowledge.run(name).record.metrics["mean_error"] for name in runs.runs]
    solved = sum(error < 1e-6 for error in errors)
    yield "runs with a mean error under 1e-6", "1 of 1", f"{solved} of {len(errors)}"
    yield from _feature_counts(runs, 63, 20, 43)


def _multiplexer(knowledge: KnowledgeBase, runs: Setting) -> Iterator[Line]:
    yield "mean error", "near 0.25", runs.cell("mean_error")
    yield "features created", "goes on adding", runs.cell("created")
    yield "features alive", "small", runs.cell("features")


def _checkers(knowledge: KnowledgeBase, runs: Setting) -> Iterator[Line]:
    games = [knowledge.run(name).series("trials").values[-1] or 0 for name in runs.runs]
    yield "games played", "over 200,000", str(Estimate.of(games))
    yield from _feature_counts(runs, 189, 14, 175)
    yield "score against a random player", "wins handily", runs.cell("score_against_random")
    yield "score against a material count", "not given", runs.cell("score_against_material")


def _gridworld(knowledge: KnowledgeBase, v: Setting, r: Setting) -> Iterator[Line]:
    yield "trials to an optimal policy, V", "38", v.cell("trials_to_optimal") or "never"
    yield "trials to an optimal policy, R", "9", r.cell("trials_to_optimal") or "never"
    yield "R needs fewer trials", "yes", _is_lower(r, v, "trials_to_optimal")


def _eight_puzzle(knowledge: KnowledgeBase, v: Setting, r: Setting) -> Iterator[Line]:
    for metric, figure in (("features", 4), ("corrections", 5), ("policy_error", 6)):
        for learner, runs in (("V", v), ("R", r)):
            yield f"{metric.replace('_', ' ')}, {learner}", f"Figure {figure}", runs.cell(metric)
    yield "policy error, Manhattan distance", "Figure 6", v.cell("manhattan_error")
    yield "R needs fewer corrections", "yes", _is_lower(r, v, "corrections")
    yield "R has the lower policy error", "yes", _is_lower(r, v, "policy_error")


def _feature_counts(runs: Setting, created: int, deleted: int, alive: int) -> Iterator[Line]:
    yield "features created", str(created), runs.cell("created")
    yield "features deleted", str(deleted), runs.cell("deleted")
    yield "features alive", str(alive), runs.cell("features")


def _is_lower(first: Setting, second: Setting, metric: str) -> str:
    if _clearly_lower(first, second, metric):
        return "yes"
    return "no" if _clearly_lower(second, first, metric) else "undecided"


def _clearly_lower(lower: Setting, higher: Setting, metric: str) -> bool:
    """A run without the metric never got that far, which can only raise its setting's mean."""
    a, b = lower.metrics.get(metric), higher.metrics.get(metric)
    if a is None or a.high is None or a.runs < len(lower.runs):
        return False
    return b is None or (b.low is not None and a.high < b.low)


@dataclass(frozen=True)
class Experiment:
    """`lines` takes the knowledge base, and then the runs of each setting in the grid's order.
    `small` has the options that a short trial changes."""

    title: str
    lines: Callable[..., Iterator[Line]]
    options: dict[str, Any]
    small: dict[str, Any]


EXPERIMENTS = {
    "artificial": Experiment("The artificial task", _artificial, {"seeds": 10}, {}),
    "multiplexer": Experiment(
        "The noisy 11-multiplexer", _multiplexer, {"seeds": 10}, {"steps": 500_000}
    ),
    "checkers": Experiment(
        "Checkers", _checkers, {"seeds": 2, "trials": 250_000}, {"trials": 300, "episodes": 64}
    ),
    "gridworld": Experiment(
        "The grid world",
        _gridworld,
        {"seeds": 20, "grid": BACKUPS, "trials": 1000, "lookup": True, "until_optimal": True},
        {"trials": 100},
    ),
    "eight-puzzle": Experiment(
        "The eight-puzzle",
        _eight_puzzle,
        {"seeds": 20, "grid": BACKUPS, "trials": 30_000},
        {"trials": 100, "episodes": 64},
    ),
}


def reproduce(
    knowledge: KnowledgeBase,
    tasks: Iterable[str],
    small: bool,
    folder: Path,
    sweep: Callable[..., Sweep],
) -> tuple[list[Finding], bool]:
    """Run experiments and write their reports. Returns the findings, and whether a run failed."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    findings, failed, reported = [], False, []
    for task in dict.fromkeys(tasks):
        experiment = EXPERIMENTS[task]
        changes = experiment.small | {"seeds": SMALL_SEEDS} if small else {}
        done = sweep(task, method="paper", **experiment.options | changes)
        if done.failed:
            failed = True
            findings.append(Finding(task, "failed runs", "", str(len(done.failed))))
            continue
        names = [run.name for run in done.runs]
        settings = sorted(knowledge.compare(*names).settings, key=lambda s: names.index(s.runs[0]))
        lines = list(experiment.lines(knowledge, *settings))
        findings += [Finding(task, *line) for line in lines]
        reported = [knowledge.run(name) for name in names]
        table = Table(("figure", "the report", "ours"), list(lines))
        write_report(reported, folder / f"{task}.html", title=experiment.title, table=table)
    write_whole(folder / "index.md", _index(findings, small), reported)
    return findings, failed


def caption(small: bool) -> str:
    size = " These runs are too short to test the reports' claims." * small
    return f"Our figures are means over the seeds, ± half their 95% interval.{size}"


def _index(findings: list[Finding], small: bool) -> str:
    lines = [
        "# The papers, reproduced",
        "",
        caption(small),
        "",
        "| " + " | ".join(each.name for each in fields(Finding)) + " |",
        "|---|---|---|---|",
    ]
    for task, *cells in map(astuple, findings):
        link = task if cells[0] == "failed runs" else f"[{task}]({task}.html)"
        lines.append("| " + " | ".join([link, *cells]) + " |")
    return "\n".join(lines) + "\n"
