"""Many runs side by side: their metrics by setting, with intervals over the seeds."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from ..model.errors import InputError, unknown
from ..store import RunRecord, Store
from .results import Table
from .run import Run
from .words import number

CONFIDENCE = 0.95
CURVE_POINTS = 200


@dataclass(frozen=True)
class Estimate:
    """A mean over `runs` runs. The interval is Student's, and takes two runs or more."""

    mean: float
    low: float | None
    high: float | None
    deviation: float | None
    runs: int

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate":
        from scipy.special import stdtrit

        mean, count = statistics.fmean(values), len(values)
        if count < 2:
            return cls(mean, None, None, None, count)
        deviation = statistics.stdev(values)
        reach = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * deviation / math.sqrt(count)
        return cls(mean, mean - reach, mean + reach, deviation, count)

    def __str__(self) -> str:
        if self.high is None or self.high == self.mean:
            return number(self.mean)
        return f"{number(self.mean)} ± {number(float(f'{self.high - self.mean:.2g}'))}"


@dataclass(frozen=True)
class Setting:
    """The finished runs that differ only in their seeds."""

    label: str
    setting: dict[str, Any]
    runs: list[str]
    metrics: dict[str, Estimate]
    """The task's scores, then features, created, deleted, steps, corrections and seconds."""

    def cell(self, metric: str) -> str:
        if (estimate := self.metrics.get(metric)) is None:
            return ""
        some = f" (in {estimate.runs} of {len(self.runs)})" * (estimate.runs < len(self.runs))
        return f"{estimate}{some}"


@dataclass(frozen=True)
class Comparison:
    settings: list[Setting]
    left_out: dict[str, str]
    """The state of each run that has not finished."""

    @property
    def metrics(self) -> list[str]:
        names = dict.fromkeys(name for each in self.settings for name in each.metrics)
        return sorted(names, key=lambda name: name in _COSTS)

    def table(self) -> Table:
        """In words: each mean with the half-width of its interval."""
        metrics = self.metrics
        if all(each.cell("corrections") in ("0", each.cell("steps")) for each in self.settings):
            metrics.remove("corrections")
        rows: list[tuple[object, ...]] = [
            (each.label, str(len(each.runs)), *map(each.cell, metrics)) for each in self.settings
        ]
        return Table(("setting", "runs", *metrics), rows)


_COSTS = ("features", "created", "deleted", "steps", "corrections", "seconds")


def compare(
    store: Store, names: Iterable[str] = (), where: Mapping[str, Any] | None = None
) -> Comparison:
    with store.reading():
        records, left_out = finished_runs(store, names, where)
        groups: dict[str, tuple[dict[str, Any], list[RunRecord]]] = {}
        for setting, record in zip(_settings(records), records, strict=True):
            label = ", ".join(f"{name}={_text(value)}" for name, value in setting.items())
            groups.setdefault(label or _text(record.task), (setting, []))[1].append(record)
        settings = [
            Setting(label, setting, [each.name for each in group], _estimates(store, group))
            for label, (setting, group) in groups.items()
        ]
    return Comparison(sorted(settings, key=_order), left_out)


def finished_runs(
    store: Store, names: Iterable[str], where: Mapping[str, Any] | None
) -> tuple[list[RunRecord], dict[str, str]]:
    """The runs of the named sweeps and the named runs, in order of seed, and those left out.

    With no names: the latest run's sweep or, if it has none, its task's runs outside sweeps.
    """
    everything, latest = store.runs(), store.run()
    chosen = {run.id: run for name in names for run in _named(everything, name)}
    records = list(chosen.values()) or [
        run for run in everything if (run.sweep, run.task) == (latest.sweep, latest.task)
    ]
    for name, value in (where or {}).items():
        records = _having(records, name.replace("-", "_"), value)
    left_out: dict[str, str] = {run.name: run.state for run in records if run.state != "finished"}
    if len(left_out) == len(records):
        raise InputError("None of those runs has finished. Resume them, or run the sweep again.")
    return sorted((r for r in records if r.name not in left_out), key=lambda r: r.seed), left_out


def mean_curve(store: Store, setting: Setting, name: str) -> tuple[list[float], list[float]]:
    """A curve's steps and its mean over a setting's runs. A run that ended keeps its last value."""
    curves = []
    for run in setting.runs:
        series = Run(store, store.run(run)).series(name)
        points = np.array([series.steps, series.values], float)
        if (points := points[:, np.isfinite(points[1])]).size:
            curves.append(points)
    if not curves:
        return [], []
    first, last = max(c[0, 0] for c in curves), max(c[0, -1] for c in curves)
    steps = np.linspace(first, last, CURVE_POINTS)
    return steps.tolist(), np.mean([np.interp(steps, *each) for each in curves], axis=0).tolist()


def _named(runs: list[RunRecord], name: str) -> list[RunRecord]:
    """A run, a sweep, or the sweeps whose names are this one and a digest."""
    found = [run for run in runs if name in (run.name, run.sweep)]
    found = found or [run for run in runs if run.sweep and run.sweep.rpartition("-")[0] == name]
    if not found:
        raise unknown("sweep or run", name, dict.fromkeys(run.sweep or run.name for run in runs))
    return found


def _having(runs: list[RunRecord], name: str, wanted: Any) -> list[RunRecord]:
    values = [_choices(run).get(name) for run in runs]
    if not any(name in _choices(run) for run in runs):
        raise unknown("option", name, {each for run in runs for each in _choices(run)})
    if not (found := [run for run, v in zip(runs, values, strict=True) if _equal(v, wanted)]):
        raise unknown(f"run has the {name}", _text(wanted), dict.fromkeys(map(_text, values)))
    return found


def _equal(value: Any, wanted: Any) -> bool:
    try:
        return float(value) == float(wanted)
    except (TypeError, ValueError):
        return _text(wanted).lower() == _text(value).lower()


def _choices(run: RunRecord) -> dict[str, Any]:
    """All that was chosen for a run, but its seed."""
    limits = {"batch": run.batch, "steps": run.step_limit, "time": run.time_limit}
    own = {"task": run.task, "method": run.method} | run.task_options
    return own | run.method_options | limits | (run.setting or {})


def _settings(runs: list[RunRecord]) -> list[dict[str, Any]]:
    """What sets each run apart: its place in their sweep's grid, or the choices that differ."""
    if runs[0].sweep and all(run.sweep == runs[0].sweep for run in runs):
        return [run.setting or {} for run in runs]
    settings = []
    choices = [_choices(run) for run in runs]
    for run, own in zip(runs, choices, strict=True):
        # Another task or method brings other options and limits, which would only be noise.
        kin = [c for c in choices if (c["task"], c["method"]) == (run.task, run.method)]
        settings.append(
            {
                name: value
                for name, value in own.items()
                if any(other.get(name, value) != value for other in kin)
                or (name in ("task", "method") and any(c[name] != value for c in choices))
            }
            | ({"fork": f"{run.forked_from}@{run.forked_frame}"} if run.forked_from else {})
        )
    return settings


def _estimates(store: Store, runs: list[RunRecord]) -> dict[str, Estimate]:
    values: dict[str, list[float]] = {}
    for run in runs:
        corrections = store.frame(run, run.frames - 1).corrections
        costs = run.features, run.created, run.deleted, run.steps, corrections, run.seconds
        for name, value in (dict(zip(_COSTS, costs, strict=True)) | run.metrics).items():
            if value is not None and math.isfinite(value):
                values.setdefault(name, []).append(value)
    return {name: Estimate.of(values[name]) for name in sorted(values, key=lambda n: n in _COSTS)}


def _order(setting: Setting) -> list[tuple[float, str]]:
    return [
        (value, "") if isinstance(value, int | float) else (math.inf, str(value))
        for value in setting.setting.values()
    ]


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(str, value))
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return (
        PurePath(value).name
        if isinstance(value, str) and PurePath(value).is_absolute()
        else str(value)
    )
