"""Fitting a vocabulary to a table."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..model.errors import InputError
from ..model.labels import in_order
from ..model.output import Floats
from ..model.variables import MAX_CODES, Categories, Numbers, States, Variable
from ..model.vocabulary import MAX_VARIABLES, Vocabulary
from .columns import Column, Numeric, Rows, Text
from .encoding import CategoryEncoder, Codes, NumberEncoder, each, transposed
from .kinds import FEW_VALUES, as_numeric, infer, refuse_infinite, stray_word, usual_spellings
from .spelling import Spelling
from .table import Table
from .thresholds import bins_per_column, halfway, thresholds

MOST_CATEGORIES = MAX_CODES - 2
MANY_CATEGORIES = 50
FEWEST_ROWS = 3
"""Among many categories, rarer ones are pooled: sets of them would only memorise rows."""
NEARLY_ALL = 0.95
"""The share of distinct values at which a column may be an identifier."""

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key|index|idx|no|nr|num|number|serial)\W*$|^id[\W_]|^(row|case|record)"
    r"[\W_]?(id|num|number|names?)?$|^column 1$|^unnamed|#$)|[a-z](Id|ID)$"
)
_MEASURE_NAME = re.compile(
    r"(^|[\W_])([txn]|x\d+|time|second|minute|hour|day|week|month|quarter|year|age|step|period"
    r"|epoch|rank|size)s?($|[\W_])",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Fitted:
    vocabulary: Vocabulary
    states: States
    """Of all the table's rows."""
    notices: list[str]
    spelling: Spelling
    """How the table writes 1,234 and 01/02/2024, as far as it has shown."""


@dataclass(frozen=True)
class _Outcome:
    variable: Variable | None = None
    notice: str = ""
    example: str = ""


_CONSTANT = _Outcome(notice="Left out as constant or empty")
_IDENTIFIER = _Outcome(notice="Left out as identifiers, with a value for each row")
_SCATTERED = _Outcome(notice=f"Left out, as no value has {FEWEST_ROWS} rows to learn from")


def fit_vocabulary(
    table: Table,
    rows: Rows | None = None,
    *,
    categorical: Iterable[str] = (),
    numeric: Iterable[str] = (),
    keep: Iterable[str] = (),
    identifiers: bool = True,
    threads: int = 1,
) -> Fitted:
    """A variable for each useful column, with thresholds and categories from `rows` alone.

    `categorical` columns are categories whatever they hold, and `numeric` ones numbers.
    Neither they nor those in `keep` are ever taken for identifiers, nor is any column without
    `identifiers`. Those in `keep` also keep their rare categories.
    """
    names, height = table.names, len(table)
    if len(names) > MAX_VARIABLES:
        raise InputError(f"{len(names):,} columns are over the limit of {MAX_VARIABLES:,}.")
    as_text, as_number, kept = (set(map(table.find, some)) for some in (categorical, numeric, keep))
    named = kept | as_text | as_number

    def read(name: str) -> Column:
        if name in as_text:
            return replace(table.text(name), declared=True)
        return as_numeric(table, name) if name in as_number else infer(table, name)

    columns = each(read, names, threads, height)
    bins = bins_per_column(sum(isinstance(column, Numeric) for column in columns))
    codes = np.empty((len(names), height), np.uint8)

    def fit(index: int) -> _Outcome:
        name, column = names[index], columns[index]
        if identifiers and name not in named and _is_identifier(name, column):
            return _IDENTIFIER if isinstance(column, Numeric) else _explained(_IDENTIFIER, column)
        if isinstance(column, Text):
            return _fit_categories(table, name, column, rows, name in kept, codes[index])
        return _fit_numbers(table, name, column, rows, bins, codes[index])

    outcomes = each(fit, range(len(names)), threads, height)
    variables = [outcome.variable for outcome in outcomes if outcome.variable]
    if len(variables) < len(names):
        codes = codes[[outcome.variable is not None for outcome in outcomes]]
    shown = [each.spelling for each in columns if isinstance(each, Numeric) and each.spelling]
    if table.spelling.decimal == "comma":  # Such numbers were converted as the file was read.
        shown.append(Spelling("comma"))
    notices = _notices(names, outcomes)
    return Fitted(Vocabulary(variables), transposed(codes), notices, Spelling.agreed(shown))


def _fit_numbers(
    table: Table, name: str, column: Numeric, rows: Rows | None, bins: int, out: Codes
) -> _Outcome:
    values = column.floats()
    ordered = values.copy() if rows is None else values[rows]
    ordered.sort()
    present = ordered[: ordered.searchsorted(np.nan)]
    complete = len(present) == len(ordered)
    if len(present) and not -np.inf < present[0] <= present[-1] < np.inf:
        refuse_infinite(table, name, values)
    if not len(present) or (complete and present[0] == present[-1]):
        return _CONSTANT
    cuts = thresholds(present, bins, column.unit).tolist()
    pair = _pair(values, present) if len(cuts) == 1 and column.unit == "number" else ()
    fill = _median(present) if complete else None
    cuts = [halfway(*pair)] if pair else cuts
    variable = Numbers(name, cuts, fill, column.unit, pair=pair, mark=column.mark)
    NumberEncoder(variable).write(table, name, values, out)
    return _Outcome(variable)


def _pair(values: Floats, ordered: Floats) -> tuple[float, ...]:
    """The two values, unless any row has a third: `x = 1` must be true of held-out rows too."""
    low, high = float(ordered[0]), float(ordered[-1])
    return (low, high) if ((values == low) | (values == high) | np.isnan(values)).all() else ()


def _median(ordered: Floats) -> float:
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


def _fit_categories(
    table: Table, name: str, column: Text, rows: Rows | None, keep_rare: bool, out: Codes
) -> _Outcome:
    seen, missing = column.census(rows)
    values = list(seen) if column.declared else usual_spellings(seen)
    if len(values) + bool(missing) < 2:
        return _CONSTANT
    notice = ""
    common = values
    if len(values) > MANY_CATEGORIES and not keep_rare:
        common = [label for label in values if seen[label] >= FEWEST_ROWS]
    if not common and not missing:
        return _explained(_SCATTERED, column)
    if len(common) > MOST_CATEGORIES:
        values = sorted(common, key=lambda label: (-seen[label], label))[:MOST_CATEGORIES]
        notice = f"Only the {MOST_CATEGORIES} commonest values are told apart in"
    elif len(common) < len(values):
        values, notice = common, f"Values with under {FEWEST_ROWS} rows are not told apart in"
    elif len(values) < len(seen):
        notice = "Values that differ only in case or spacing were merged in"
    variable = Categories(name, in_order(values), missing=bool(missing), open=True)
    CategoryEncoder(variable).write(table, name, column, out)
    return _explained(_Outcome(variable, notice), column)


def _explained(outcome: _Outcome, column: Text) -> _Outcome:
    """With the value that kept a column from being numbers, dates or times, if one did."""
    if not (stray := stray_word(column)):
        return outcome
    word, unit = stray
    notice = outcome.notice or "Read as categories"
    return replace(outcome, notice=notice, example=f" (has {word!r:.60} among its {unit}s)")


def _is_identifier(name: str, column: Column) -> bool:
    """Distinct words; or distinct whole numbers that are named so, or that count the rows."""
    if isinstance(column, Text):
        distinct = len(column.labels)
        return distinct > FEW_VALUES and distinct >= NEARLY_ALL * (column.codes >= 0).sum()
    values = column.values
    if column.unit != "number" or len(values) < 3:
        return False
    if _IDENTIFIER_NAME.search(name):
        whole = bool((np.floor(values) == values).all())
        return whole and len(np.unique(values)) >= NEARLY_ALL * len(values)
    return (
        len(values) > FEW_VALUES
        and values[0] in (0, 1)
        and not _MEASURE_NAME.search(name)
        and values[-1] == int(values[0]) + len(values) - 1
        and bool((np.diff(values) == 1).all())
    )


def _notices(names: Iterable[str], outcomes: list[_Outcome]) -> list[str]:
    concerned: dict[str, list[str]] = {}
    for name, outcome in zip(names, outcomes, strict=True):
        if outcome.notice:
            concerned.setdefault(outcome.notice, []).append(repr(name) + outcome.example)
    return [f"{notice}: {', '.join(them)}." for notice, them in concerned.items()]
