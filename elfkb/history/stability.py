"""Which rules come back from run to run."""

import statistics
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..model.conditions import Condition, Interval, conditions
from ..model.errors import InputError
from ..model.variables import Categories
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
    """With `loose`, rules match whatever their thresholds, and a lone condition its opposite."""
    found: dict[Hashable, list[list[_Found]]] = {}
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


class _Found(NamedTuple):
    feature: Feature
    side: int
    """1, or -1 for a rule that is matched by its opposite."""


def _rules(run: Run, loose: bool) -> dict[Hashable, list[_Found]]:
    features = run.rank()
    rules: dict[Hashable, list[_Found]] = {}
    for feature in features:
        if (feature.importance or 0) > NEGLIGIBLE * (features[0].importance or 0):
            parts = conditions(run.vocabulary, run.view.find(feature.id).pattern)
            side = _side(parts[0]) if loose and len(parts) == 1 else 0
            key = parts[0].variable.name if side else frozenset(_key(p, loose) for p in parts)
            rules.setdefault(key, []).append(_Found(feature, side or 1))
    return rules


def _side(condition: Condition) -> int:
    """Which side of a two-way split a condition takes, or 0. As a whole rule, one side says
    what the other does with the opposite weight: the root makes up the difference."""
    if isinstance(condition, Interval):
        return (condition.high is None) - (condition.low is None)
    values = condition.variable.values if isinstance(condition.variable, Categories) else ()
    if len(values) != 2 or len(condition.values) != 1 or None in condition.values:
        return 0
    return 1 if (condition.values[0] == max(values)) != condition.negated else -1


def _key(condition: Condition, loose: bool) -> Hashable:
    """A condition, apart from the order in which its run lists the values."""
    name = condition.variable.name
    if not isinstance(condition, Interval):
        return name, frozenset(condition.values), condition.negated
    bounds = condition.low, condition.high
    return name, *(bound is None if loose else bound for bound in bounds)


def _recurrence(by_run: list[list[_Found]], runs: int) -> Recurrence:
    """Rules of one run that match loosely add their weights."""
    side = statistics.mode(found[0].side for found in by_run)
    leaders = [found[0].feature for found in by_run if found[0].side == side]
    by_class = {
        label: [
            sum(side * each.side * _by_class(each.feature.weight)[label] for each in found)
            for found in by_run
        ]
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
