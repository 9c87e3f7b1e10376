"""Accuracy, size and speed on real tables, against RuleFit, FIGS, EBM and LightGBM.

Each table is split 80/20 at random five times. The score is R² or AUC, and means are over
the regression and binary tables. Every model has two threads and its default settings, but
for `max_rules=30` in RuleFit and FIGS. Those two get one-hot columns with medians for
missing values, prepared off the clock; the others get the same pandas frame.

RuleFit, FIGS and EBM run on the first split only, and are compared with our first split.
A table on which one of them needs over 60 seconds is left out of that comparison for both
sides. Their features are non-zero terms; a tree's split counts as one feature, with as
many conditions as its depth. Each of our bounds and listed categories is one condition.

Ratios of speed are geometric means over tables. Prediction is timed at the default size,
best of three, on 100,000 rows drawn from the table, and on its held-out fifth. Where text
is left as strings, LightGBM's time includes turning it into categories.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import numpy as np
import pandas as pd

from .harness import Figure, Settings, main, show, timed
from .table_models import Split, Trial, Worker, attempt, predictions, warm_up_split

SPLITS = 5
TIME_LIMIT = 60
PREDICTED_ROWS = 100_000
FAST = ("ELF-15", "ELF-30", "ELF", "LightGBM")
SLOW = ("RuleFit", "FIGS", "EBM")
NOISE_FREE = {"tic_tac_toe": 8, "mushroom": 6}
QUICK_TABLES = ("auto_mpg", "tic_tac_toe", "car")

Trials = dict[str, dict[str, list[Trial]]]
"""By model and table, one for each split."""


def measure(settings: Settings) -> Iterator[Figure]:
    folder = settings.data / "tables"
    index = json.loads((folder / "index.json").read_text())
    count, rows = (1, 5_000) if settings.quick else (SPLITS, PREDICTED_ROWS)
    splits = {
        table: list(read_splits(folder / f"{table}.csv", about, count))
        for table, about in index.items()
        if not settings.quick or table in QUICK_TABLES
    }
    scored = [table for table in splits if splits[table][0].classes <= 2]
    trials, speeds = _fast_trials(splits, rows)
    for peer in ["FIGS"] if settings.quick else SLOW:
        worker = Worker(peer, TIME_LIMIT)
        for table in scored:
            if trial := worker.attempt(splits[table][0]):
                trials[peer][table].append(trial)
        worker.close()
    yield from _accuracy(trials, scored)
    yield from _noise_free(trials, splits)
    yield from _speed(trials, speeds, scored)
    yield from _sizes(trials, scored)
    yield from _by_table(trials, scored)
    yield from _multiclass(trials, [table for table in splits if table not in scored])


def read_splits(file: Path, about: dict[str, Any], count: int) -> Iterator[Split]:
    X = pd.read_csv(file, keep_default_na=False, na_values=[""])
    y = X.pop(about["target"]).to_numpy()
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X.columns = [f"x{index}" for index in range(X.shape[1])]  # LightGBM refuses some names.
    classes = 0
    if about["kind"] != "regression":
        labels, y = np.unique(y, return_inverse=True)
        classes = len(labels)
    for seed in range(count):
        test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 5])
        yield Split(X, y, classes, train, test)


Speeds = dict[str, dict[str, list[float]]]
"""Rows a second, by kind of frame and model, one for each table."""


def _fast_trials(splits: dict[str, list[Split]], rows: int) -> tuple[Trials, Speeds]:
    trials: Trials = defaultdict(lambda: defaultdict(list))
    speeds: Speeds = defaultdict(lambda: defaultdict(list))
    for name in FAST:
        for classes in (0, 2, 3):
            attempt(name, warm_up_split(classes))
        for table, parts in splits.items():
            for split in parts:
                trial, model = attempt(name, split)
                trials[name][table].append(trial)
            if name in ("ELF", "LightGBM") and split.classes <= 2:
                for kind, rate in _prediction_rates(name, model, split, rows):
                    speeds[kind][name].append(rate)
    return trials, speeds


def _prediction_rates(
    name: str, model: Any, split: Split, rows: int
) -> Iterator[tuple[str, float]]:
    def rate(frame: pd.DataFrame, prepare: Callable[[Any], Any] = lambda X: X) -> float:
        times = (timed(lambda: predictions(model, prepare(frame), split.classes)) for _ in range(3))
        return len(frame) / min(seconds for _, seconds in times)

    large = split.X.sample(rows, replace=True, random_state=0)
    yield "a raw frame", rate(large)
    yield "the held-out fifth alone", rate(split.X.iloc[split.test])
    if words := dict(large.select_dtypes("category").dtypes):
        strings = large.astype(dict.fromkeys(words, "str"))
        convert = (lambda X: X.astype(dict.fromkeys(words, "category"))) if name != "ELF" else None
        yield "a frame of strings", rate(strings, convert) if convert else rate(strings)


def _mean(trials: Iterable[Trial], field: str = "score") -> float:
    return fmean(getattr(trial, field) for trial in trials)


def _paired(trials: Trials, ours: str, peer: str, tables: list[str]) -> list[tuple[Trial, Trial]]:
    """Our trial beside the peer's, for each table and split that the peer finished."""
    return [pair for t in tables for pair in zip(trials[ours][t], trials[peer][t], strict=False)]


def _scope(trials: Trials, peer: str, tables: list[str]) -> str:
    done = [table for table in tables if trials[peer][table]]
    return f"{len(done)} of {len(tables)} tables"


def _accuracy(trials: Trials, tables: list[str]) -> Iterator[Figure]:
    for ours, peer, slack, target in (
        ("ELF-15", "RuleFit", 0.0, "above"),
        ("ELF-15", "FIGS", 0.0, "above"),
        ("ELF", "LightGBM", 0.005, "within 0.005"),
        ("ELF", "EBM", None, ""),
    ):
        if pairs := _paired(trials, ours, peer, tables):
            our, their = (_mean(side) for side in zip(*pairs, strict=True))
            met = None if slack is None else our + slack > their
            name = f"Mean score, {_label(ours)} ({_scope(trials, peer, tables)})"
            yield Figure(name, our, peer, their, target=target, met=met)
    both = [table for table in tables if trials["RuleFit"][table] and trials["FIGS"][table]]
    wins = sum(
        trials["ELF-30"][table][0].score >= max(trials[p][table][0].score for p in SLOW[:2])
        for table in both
    )
    name = "Tables where 30 features score at least the better of RuleFit and FIGS"
    yield Figure(name, f"{wins} of {len(both)}", target="80%", met=wins >= 0.8 * len(both) > 0)


def _noise_free(trials: Trials, splits: dict[str, list[Split]]) -> Iterator[Figure]:
    for table in [table for table in NOISE_FREE if table in splits]:
        size = NOISE_FREE[table]
        limited = [attempt(f"ELF-{size}", split)[0] for split in splits[table]]
        for name, found in (("ELF", trials["ELF"][table]), (f"ELF-{size}", limited)):
            worst = min(trial.accuracy or 0.0 for trial in found)
            most = max(trial.features for trial in found)
            yield Figure(
                f"Worst held-out accuracy on {table}, {_label(name)}",
                f"{worst:.4f} in {most} rules",
                target=f"1 in {size}",
                met=worst == 1 and most <= size,
            )


def _speed(trials: Trials, speeds: Speeds, tables: list[str]) -> Iterator[Figure]:
    for ours, peer, factor in (
        ("ELF-30", "RuleFit", 100),
        ("ELF-30", "FIGS", 10),
        ("ELF-30", "LightGBM", 1),
        ("ELF", "EBM", 20),
    ):
        if pairs := _paired(trials, ours, peer, tables):
            our, their = (
                geometric_mean(t.seconds for t in side) for side in zip(*pairs, strict=True)
            )
            name = f"Seconds to fit, {_label(ours)} ({_scope(trials, peer, tables)})"
            yield Figure(name, our, peer, their, their / our, f"{factor}×", their / our >= factor)
    for kind, rates in speeds.items():
        our, their = geometric_mean(rates["ELF"]), geometric_mean(rates["LightGBM"])
        target = ("10×", our >= 10 * their) if kind != "the held-out fifth alone" else ("", None)
        yield Figure(
            f"Rows a second predicted from {kind}", our, "LightGBM", their, our / their, *target
        )


def _sizes(trials: Trials, tables: list[str]) -> Iterator[Figure]:
    for name in FAST + SLOW:
        if found := [trial for table in tables for trial in trials[name][table]]:
            title = f"{_label(name)} ({_scope(trials, name, tables)})"
            yield Figure(title, _summary(found), table="Mean score and size")


def _by_table(trials: Trials, tables: list[str]) -> Iterator[Figure]:
    for ours, peers, heading in (
        ("ELF-15", (), "15 features, by table"),
        ("ELF-30", ("RuleFit", "FIGS"), "30 features, by table (first split)"),
        ("ELF", ("LightGBM",), "Default size, by table"),
        ("ELF", ("EBM",), "Default size against EBM, by table (first split)"),
    ):
        for table in tables:
            own = trials[ours][table][: 1 if set(peers) & set(SLOW) else None]
            for peer in peers or ("",):
                theirs = _summary(trials[peer][table]) if peer else None
                yield Figure(table, _summary(own), peer, theirs, table=heading)


def _multiclass(trials: Trials, tables: list[str]) -> Iterator[Figure]:
    for table in tables:
        ours, theirs = trials["ELF"][table], trials["LightGBM"][table]
        for field in ("accuracy", "log_loss", "features", "conditions", "seconds"):
            name = f"{table}: {field.replace('_', ' ')}"
            yield Figure(
                name, _mean(ours, field), "LightGBM", _mean(theirs, field), table="Several classes"
            )


def _summary(trials: list[Trial]) -> str:
    if not trials:
        return "not finished"
    size = f"{_mean(trials, 'features'):,.0f} features"
    if trials[0].conditions is not None:
        size += f", {_mean(trials, 'conditions'):,.0f} conditions"
    seconds = geometric_mean(trial.seconds for trial in trials)
    return f"{_mean(trials):.4f} ({size}, {show(float(f'{seconds:.2g}'))} s)"


def _label(name: str) -> str:
    return "default size" if name == "ELF" else f"{name[4:]} features" if "ELF" in name else name


if __name__ == "__main__":
    main(measure)
