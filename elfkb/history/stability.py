"""Which rules come back from run to run."""

import statistics
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..model.conditions import Condition, Interval, conditions
from ..model.errors import InputError
from ..store import Store
from .compare import finished_runs
from .results import Feature, Table, Weight
from .run import Run
from .words import number

NEGLIGIBLE = 1e-4
"""A rule with less than this share of its run's highest importance is no part of the answer."""


@dataclass(frozen=True)
class Recurrence:
    """A rule over the `runs` that hold it. With several classes, the weights are those of the
    class `label`, which the rule moves most."""

    rule: str
    runs: int
    share: float
    weight: float
    deviation: float | None
    lowest: float
    highest: float
    coverage: float
    importance: float
    label: str | None


@dataclass(frozen=True)
class Stability:
    runs: list[str]
    rules: list[Recurrence]
    """The most frequent first, and of those the most important."""
    left_out: dict[str, str]

    def table(self) -> Table:
        rows: list[tuple[object, ...]] = [
            (
                each.rule,
                f"{each.runs} of {len(self.runs)}",
                number(each.weight) + f" for {each.label}" * bool(each.label),
                f"{number(each.lowest)} to {number(each.highest)}",
            )
            for each in self.rules
        ]
        return Table(("rule", "runs", "mean weight", "range"), rows)


def stability(
    store: Store,
    names: Iterable[str] = (),
    where: Mapping[str, Any] | None = None,
    loose: bool = False,
) -> Stability:
    """With `loose`, rules match whatever their thresholds, and read as their commonest form."""
    found: dict[Hashable, list[list[Feature]]] = {}
    with store.reading():
        records, left_out = finished_runs(store, names, where)
        if len({record.output for record in records}) > 1:
            raise InputError("These runs predict different things. Pick some by name or --where.")
        for record in records:
            for key, features in _rules(Run(store, record), loose).items():
                found.setdefault(key, []).append(features)
    rules = [_recurrence(by_run, len(records)) for by_run in found.values()]
    rules.sort(key=lambda each: (-each.runs, -each.importance))
    return Stability([record.name for record in records], rules, left_out)


def _rules(run: Run, loose: bool) -> dict[Hashable, list[Feature]]:
    features = run.rank()
    rules: dict[Hashable, list[Feature]] = {}
    for feature in features:
        if (feature.importance or 0) > NEGLIGIBLE * (features[0].importance or 0):
            parts = conditions(run.vocabulary, run.view.find(feature.id).pattern)
            rules.setdefault(frozenset(_key(each, loose) for each in parts), []).append(feature)
    return rules


def _key(condition: Condition, loose: bool) -> Hashable:
    """A condition, apart from the order in which its run lists the values."""
    name = condition.variable.name
    if not isinstance(condition, Interval):
        return name, frozenset(condition.values), condition.negated
    bounds = condition.low, condition.high
    return name, *(bound is None if loose else bound for bound in bounds)


def _recurrence(by_run: list[list[Feature]], runs: int) -> Recurrence:
    """Rules of one run that match loosely add their weights."""
    leaders = [features[0] for features in by_run]
    by_class = {
        label: [sum(_by_class(each.weight)[label] for each in features) for features in by_run]
        for label in _by_class(leaders[0].weight)
    }
    label = max(by_class, key=lambda each: abs(sum(by_class[each])))
    weights = by_class[label]
    return Recurrence(
        rule=statistics.mode(each.rule for each in leaders),
        runs=len(by_run),
        share=len(by_run) / runs,
        weight=statistics.fmean(weights),
        deviation=statistics.stdev(weights) if len(weights) > 1 else None,
        lowest=min(weights),
        highest=max(weights),
        coverage=statistics.fmean(each.coverage for each in leaders),
        importance=statistics.fmean(each.importance or 0 for each in leaders),
        label=label or None,
    )


def _by_class(weight: Weight | None) -> dict[str, float]:
    return weight if isinstance(weight, dict) else {"": weight or 0.0}
