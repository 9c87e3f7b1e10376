"""Which features matter: ranks and queries."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import fields

from ..model.errors import InputError, unknown
from ..model.model import ROOT
from ..store import FeatureRecord, Rows
from .lineage import descendants
from .results import Feature, Table, VariableRank, magnitude
from .view import View

_KEYS: dict[str, Callable[[Feature], float]] = {
    "importance": lambda feature: feature.importance or 0.0,
    "weight": lambda feature: magnitude(feature.weight or 0.0),
    "coverage": lambda feature: feature.coverage,
    "warp": lambda feature: feature.warp or 0.0,
    "age": lambda feature: feature.age,
    "offspring": lambda feature: feature.offspring,
}
RANK_KEYS = tuple(_KEYS)

QUERY_COLUMNS = (*(field.name for field in fields(Feature)), "bit", "reason", "alive")


def rank(view: View, by: str, top: int | None, root: bool) -> list[Feature]:
    if by not in _KEYS:
        raise unknown("ranking", by, RANK_KEYS)
    features = [feature for feature in view.live() if root or feature.id != ROOT]
    return sorted(features, key=_KEYS[by], reverse=True)[: checked_top(top)]


def rank_variables(view: View, top: int | None) -> list[VariableRank]:
    variable_of = view.vocabulary.bits.variable.tolist()
    totals: defaultdict[int, float] = defaultdict(float)
    counts: Counter[int] = Counter()
    for feature, pattern in zip(view.live(), view.model.patterns, strict=True):
        mentioned = {variable_of[bit] for bit in pattern}
        counts.update(mentioned)
        for index in mentioned:
            totals[index] += (feature.importance or 0.0) / len(mentioned)
    whole = sum(totals.values()) or 1.0
    order = sorted(totals, key=lambda index: (-totals[index], index))[: checked_top(top)]
    names = view.vocabulary.names
    return [VariableRank(names[i], totals[i], totals[i] / whole, counts[i]) for i in order]


def query(
    view: View,
    condition: str | None,
    variable: str | None,
    descendants_of: int | None,
    deleted: bool,
    top: int | None,
) -> list[Feature]:
    if deleted:
        records = [record for record in view.born.values() if view.is_dead(record)]
    else:
        records = list(view.moment.features)
    if descendants_of is not None:
        heirs = descendants(view, view.find(descendants_of).id)
        records = [record for record in records if record.id in heirs]
    if variable is not None:
        of_variable = view.vocabulary.bits.variable == view.vocabulary.index(variable)
        bits = set(of_variable.nonzero()[0].tolist())
        records = [record for record in records if not bits.isdisjoint(record.pattern)]
    if not condition or not condition.strip():
        return [view.describe(record) for record in records[: checked_top(top)]]
    features = [view.describe(record) for record in records]
    statement = f"SELECT id FROM current WHERE {condition}"
    try:
        found = view.store.sql(statement, tables={"current": _current(records, features)})
    except InputError as error:
        if not (column := re.search(r"no such column: (.*)\.$", str(error))):
            raise
        if column[1] in view.vocabulary.names:
            raise InputError(
                f"{column[1]} is a variable, and a query's columns describe features. "
                f"Filter by variable instead: --variable {column[1]}."
            ) from None
        raise unknown("column", column[1], QUERY_COLUMNS) from None
    by_id = {feature.id: feature for feature in features}
    return [by_id[row[0]] for row in found.rows if row[0] in by_id][: checked_top(top)]


def sql(view: View, statement: str, limit: int | None) -> Table:
    tables = {}
    if "current" in statement.lower():
        records = list(view.born.values())
        tables["current"] = _current(records, [view.describe(record) for record in records])
    return Table(*view.store.sql(statement, limit=limit, tables=tables))


def _current(records: list[FeatureRecord], features: list[Feature]) -> Rows:
    """Features as an SQL table, in which a weight is that of the class where it is largest."""
    rows = []
    for record, feature in zip(records, features, strict=True):
        row = vars(feature).copy()
        if isinstance(feature.weight, dict):
            row["weight"] = max(feature.weight.values(), key=abs)
        alive = feature.died is None
        rows.append((*row.values(), record.bit, None if alive else record.reason, alive))
    return Rows(QUERY_COLUMNS, rows)


def checked_top(top: int | None) -> int | None:
    if top is not None and top < 0:
        raise InputError(f"Cannot list the top {top}. Give a count of 0 or more.")
    return top
