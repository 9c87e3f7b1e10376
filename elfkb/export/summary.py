"""What a run learned and how well, worded for a reader who has never seen elfkb."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from ..history.boards import pattern_grid
from ..history.results import Feature, Grid, Status, VariableRank, Weight
from ..history.run import Run
from ..history.words import number
from ..model.model import ROOT
from ..model.output import Output
from ..model.variables import Categories
from ..model.vocabulary import Vocabulary
from ..store import RunRecord
from ..store.records import TASKLESS

LEADING_RULES = 10
LEADING_VARIABLES = 8
SMALL_BOARD = 144
"""The most squares on a board that is drawn beside each leading rule."""

_METRICS = {
    "r2": ("R²", "The share of the variation that it explains; 1 is perfect."),
    "rmse": ("RMSE", "The root of its mean squared miss."),
    "mae": ("Mean miss", "How far off a prediction is, on average."),
    "auc": ("AUC", "How well it sorts the classes; 0.5 is chance, 1 is perfect."),
    "accuracy": ("Accuracy", "The share of cases that it gets right."),
    "log_loss": ("Log loss", "How poor its probabilities are; 0 is perfect."),
    "chance": ("Chance", "The accuracy of guessing."),
    "mean_error": ("Mean error", "How far off a prediction is, on average."),
    "max_error": ("Largest error", "Its worst miss."),
    "noise_free_error": ("Noise-free error", "Its mean miss of the target without the noise."),
    "policy_error": ("Policy error", "How often it may pick a worse move, over the states met."),
    "policy_error_unweighted": ("Policy error, all states", "The same, counting states equally."),
    "manhattan_error": ("Manhattan error", "The policy error of Manhattan distance."),
    "manhattan_error_unweighted": ("Manhattan, all states", "The same, counting states equally."),
    "solved": ("Solved", "The share of starts from which it reaches the goal."),
    "score_against_random": ("Against random", "Its share of points against random moves."),
    "score_against_material": (
        "Against material",
        "Its share of points against a piece count.",
    ),
}


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    meaning: str
    value: float


@dataclass(frozen=True)
class Summary:
    """`subject` names what is predicted, and `source` what it was learned from, if stored."""

    label: str
    status: Status
    output: Output
    subject: str
    source: str
    base: Weight
    metrics: list[Metric]
    measured: str
    leading: list[tuple[Feature, Grid | None]]
    variables: list[VariableRank]
    notation: str
    notices: list[str]
    settings: dict[str, dict[str, str]]
    command: str | None


def summarise(run: Run) -> Summary:
    record, vocabulary = run.record, run.vocabulary
    with run.view.store.reading():
        status = run.status()
        leading = run.rank(top=LEADING_RULES)
        squares = sum(map(len, vocabulary.board.cells)) if vocabulary.board else 0
        drawn = 0 < squares <= SMALL_BOARD
        seeded = any(each.kind == "supplied" for each in run.view.store.events(record, 0, 0))
        return Summary(
            label=run.name if run.frame == run.last_frame else run.view.label,
            status=status,
            output=run.output,
            subject="" if run.output.name == Output().name else run.output.name,
            source=_source(record),
            base=run.feature(ROOT).weight or 0.0,
            metrics=[_metric(name, value) for name, value in status.metrics.items()],
            measured=_measured(record, status),
            leading=[
                (each, pattern_grid(vocabulary, run.view.find(each.id).pattern) if drawn else None)
                for each in leading
            ],
            variables=run.rank_variables(LEADING_VARIABLES),
            notation=_notation(vocabulary),
            notices=[_without_folders(record, notice) for notice in record.notices],
            settings=_settings(record),
            command=None if seeded else _command(record),
        )


def metric_names(summaries: Sequence[Summary]) -> dict[str, str]:
    return {metric.name: metric.label for each in summaries for metric in each.metrics}


def metric_label(name: str) -> str:
    return _metric(name, 0.0).label


def leading_weight(weight: Weight) -> tuple[float, str]:
    """A weight or, with several classes, the largest in size and its class."""
    if not isinstance(weight, dict):
        return weight, ""
    label = max(weight, key=lambda name: abs(weight[name]))
    return weight[label], label


def weight_words(weight: Weight) -> str:
    value, label = leading_weight(weight)
    return f"{'+' * (value > 0)}{number(value)}" + f" for {label}" * bool(label)


def _metric(name: str, value: float) -> Metric:
    plain = name.removeprefix("optimistic_").removeprefix("training_")
    label, meaning = _METRICS.get(plain, (plain.replace("_", " ").capitalize(), ""))
    label += " in training" * ("training_" in name.removesuffix(plain))
    return Metric(name, label + ", optimistic" * name.startswith("optimistic_"), meaning, value)


def _source(record: RunRecord) -> str:
    if record.task in TASKLESS:
        return ""
    return _file_name(record.files["data"]["path"] if "data" in record.files else record.task)


def _measured(record: RunRecord, status: Status) -> str:
    if not status.metrics:
        return "The task recorded no scores by this frame."
    if record.optimistic:
        return "Measured on rows that it may have learned from before it was forked."
    held_out = "data" in record.files and not any(n.startswith("training_") for n in status.metrics)
    how = "on held-out rows, which it had not learned from" if held_out else "by the task"
    if status.metrics_frame == status.frame:
        return f"Measured {how}." if held_out else ""
    refitted = ", after a last fit that took in those rows too" if held_out else ""
    return (
        f"Measured at frame {status.metrics_frame:,} {how}. "
        f"The rules shown are those of frame {status.frame:,}{refitted}."
    )


def _notation(vocabulary: Vocabulary) -> str:
    """What a reader needs to know about this task's rules and board."""
    notes = [vocabulary.board.caption] if vocabulary.board else []
    for variable in vocabulary.variables:
        if isinstance(variable, Categories) and variable.atoms:
            atom, value = variable.atoms[-1], variable.values[-1]
            notes.append(f"{atom} says that {variable.name} holds {value}, and ~ means not.")
            break
    if vocabulary.board and not vocabulary.board.axes:
        notes.append("A marked square shows what it must hold or, after ¬, what it must not.")
    return " ".join(filter(None, notes))


def _settings(record: RunRecord) -> dict[str, dict[str, str]]:
    groups: dict[str, dict[str, Any]] = {
        "Run": {
            "task": _file_name(record.task),
            "method": record.method,
            "seed": record.seed,
            "batch": record.batch,
            "step limit": record.step_limit,
            "time limit": record.time_limit,
            "forked from": record.forked_from and f"{record.forked_from}@{record.forked_frame}",
            "state": record.state,
            "started": record.started,
            "seconds": number(record.seconds),
        },
        "Task options": _task_options(record),
        "Method options": record.method_options,
        "Versions": record.versions
        | {f"{option} sha256": file["sha256"] for option, file in record.files.items()},
    }
    return {
        title: shown
        for title, group in groups.items()
        if (shown := {name: _text(value) for name, value in group.items() if _is_set(value)})
    }


def _command(record: RunRecord) -> str | None:
    """The line that trains the run again, if one line can."""
    if record.forked_from or record.task in TASKLESS:
        return None
    # Where the clock stopped a run, its steps are what repeats it.
    by_clock = record.time_limit is not None or record.state != "finished"
    options = {
        "method": record.method,
        "seed": record.seed,
        "batch": record.batch,
        "steps": record.steps if by_clock else record.step_limit,
    }
    words = _flags(_task_options(record) | options | record.method_options)
    return shlex.join(["elfkb", "train", _file_name(record.task), *words])


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{'' if value else 'no-'}{flag}"
        elif _is_set(value):
            yield from (f"--{flag}", _text(value))


def _task_options(record: RunRecord) -> dict[str, Any]:
    named = {option: _file_name(file["path"]) for option, file in record.files.items()}
    return {option: named.get(option, value) for option, value in record.task_options.items()}


def _is_set(value: Any) -> bool:
    return value not in (None, "", [], ())


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _file_name(path: str) -> str:
    """A report is sent on, so it leaves out the folders of the sender's machine."""
    return PurePath(path).name


def _without_folders(record: RunRecord, text: str) -> str:
    for file in record.files.values():
        text = text.replace(file["path"], _file_name(file["path"]))
    return text
