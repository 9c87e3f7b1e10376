"""A model as one SQL expression over a table's raw columns, for SQLite and DuckDB alike.

The expression is a scalar subquery: its innermost level reads each column once, the next
sums the rules, and the outermost applies the link.
"""

import math
from collections.abc import Sequence
from datetime import timedelta
from fractions import Fraction

from ..model.conditions import Condition, Interval
from ..model.errors import InputError, unknown
from ..model.labels import loose, positions
from ..model.output import Output
from ..model.variables import EPOCH, Categories, Numbers
from .program import LOWER_MARKS, Program, Rule, is_loose, spellings, unique

MAX_COLUMNS = 2000
"""SQLite's limit on the columns of a SELECT."""
_CHAIN = 50
"""The most terms in a row. SQLite refuses expressions over 1,000 deep."""
_NUMERAL = " +-.0123456789e"
_MIDNIGHT = "0000-00-00 00:00:00.000000"
_AS_BOOLEAN = {"yes": "true", "y": "true", "t": "true", "no": "false", "n": "false", "f": "false"}


def to_sql(program: Program, probability_of: str | None = None) -> str:
    output = program.model.output
    columns = _columns(program)
    scores = [f"score{at}" if output.width > 1 else "score" for at in range(output.width)]
    sums = [
        f"{_chain([_term(rule, columns, at) for rule in program.rules], '+')} AS {name}"
        for at, name in enumerate(scores)
    ]
    # OFFSET stops SQLite from working a sum out again wherever it is used.
    body = f"SELECT\n{_listed(sums)}\n{_reading(list(columns.values()))}LIMIT 1 OFFSET 0"
    outcome = _outcome(output, scores, probability_of)
    return f"(SELECT {outcome} FROM (\n{body}\n) AS scores)\n"


class _Column:
    """A variable's cleaned value: its `alias`, its `value`, and the `check` of its raw form."""

    def __init__(self, variable: Categories | Numbers, alias: str, named: set[str | None]) -> None:
        self.alias = _name(alias)
        raw = _name(variable.name)
        text = f"TRIM(COALESCE(CAST({raw} AS TEXT), ''))"
        self.check = ""
        if isinstance(variable, Categories):
            self._category(variable, text, named)
        elif variable.unit == "date":
            self._date(variable, text)
        elif variable.unit == "time":
            self._time(variable, text)
        else:
            self._number(variable, raw, text)

    def _number(self, variable: Numbers, raw: str, text: str) -> None:
        fill = "" if variable.fill is None else f" ELSE {_real(variable.fill)}"
        numeral = f"LTRIM({text}, '+-.') BETWEEN '0' AND ':'"
        whens, words = f"WHEN {numeral} THEN CAST({raw} AS DOUBLE PRECISION)", LOWER_MARKS
        if variable.pair == (0, 1):
            whens += f" WHEN LOWER({text}) = 'true' THEN 1 WHEN LOWER({text}) = 'false' THEN 0"
            words = [*words, "true", "false"]
        self.value = f"CASE {whens}{fill} END"
        rests = dict.fromkeys(word.lstrip(_NUMERAL) for word in words)
        self.check = f"LTRIM(LOWER({text}), '{_NUMERAL}') IN ({_texts(list(rests))})"

    def _date(self, variable: Numbers, text: str) -> None:
        plain = f"REPLACE({text}, 'T', ' ')"
        for zone in ("Z", "+00:00", "+00"):
            plain = f"REPLACE({plain}, '{zone}', '')"
        padded = f"{plain} || SUBSTR('{_MIDNIGHT}', LENGTH({plain}) + 1)"
        fill = "" if variable.fill is None else f" ELSE {_bound(variable, variable.fill)}"
        dated = f"{text} LIKE '____-__-__%'"
        self.value = f"CASE WHEN {dated} THEN {padded}{fill} END"
        in_utc = f"{dated} AND LTRIM(SUBSTR({plain}, 11), ' :.0123456789') = ''"
        self.check = f"({in_utc} OR LOWER({text}) IN ({_texts(['', *LOWER_MARKS])}))"

    def _time(self, variable: Numbers, text: str) -> None:
        plain = f"CASE WHEN {text} LIKE '_:%' THEN '0' ELSE '' END || {text}"
        padded = f"{plain} || SUBSTR('{_MIDNIGHT[11:]}', LENGTH({plain}) + 1)"
        fill = "" if variable.fill is None else f" ELSE {_bound(variable, variable.fill)}"
        timed = f"{plain} LIKE '__:__%' AND LTRIM({text}, ':.0123456789') = ''"
        self.value = f"CASE WHEN {timed} THEN {padded}{fill} END"
        self.check = f"({timed} OR LOWER({text}) IN ({_texts(['', *LOWER_MARKS])}))"

    def _category(self, variable: Categories, text: str, named: set[str | None]) -> None:
        taken = set(variable.values)
        self.missing, other = unique("missing", taken), unique("other", taken)
        loosely = is_loose(variable)
        cases = {
            f"LOWER({_text(form)})" if loosely and not form.isascii() else _text(form): value
            for value in variable.values
            if value in named or not variable.open
            for form in (_loose_forms(variable, value) if loosely else [value])
        }
        if variable.missing:
            cases["''"] = self.missing
        whens = " ".join(f"WHEN {form} THEN {_text(value)}" for form, value in cases.items())
        subject = f"LOWER({text})" if loosely else text
        rest = f" ELSE {_text(other)}" if variable.open else ""
        self.value = f"CASE {subject} {whens}{rest} END" if cases else _text(other)
        if not variable.open:
            self.check = f"{subject} IN ({', '.join(cases)})"
        elif positions([variable.name], variable.values) == [-1]:
            # SQLite takes the quoted name of an absent column for text.
            self.check = f"{text} <> {_text(variable.name.strip(' '))}"


def _loose_forms(variable: Categories, value: str) -> list[str]:
    forms = [form.lower() if form.isascii() else form for form in spellings(value)]
    # DuckDB reads a file's column of yes and no, or of t and f, as booleans.
    booleans = [_AS_BOOLEAN.get(str(loose(each))) for each in variable.values]
    if None not in booleans and len(set(booleans)) == len(booleans):
        forms.append(_AS_BOOLEAN[str(loose(value))])
    return forms


def _columns(program: Program) -> dict[str, _Column]:
    inputs = program.inputs
    if len(inputs) > MAX_COLUMNS:
        raise InputError(
            f"The rules read {len(inputs):,} columns, and SQL allows {MAX_COLUMNS:,}. "
            "Export python or c instead."
        )
    folded: dict[str, str] = {}
    for variable in inputs:
        if (twin := folded.setdefault(variable.name.lower(), variable.name)) != variable.name:
            raise InputError(
                f"SQL cannot tell the columns {twin!r} and {variable.name!r} apart. "
                "Export python or c instead."
            )
    named: dict[str, set[str | None]] = {variable.name: set() for variable in inputs}
    for condition in (each for rule in program.rules for each in rule.conditions):
        if not isinstance(condition, Interval):
            named[condition.variable.name].update(condition.values)
    # DuckDB doesn't let an alias share the name of the column that it is made from.
    taken = set(folded)
    return {
        each.name: _Column(each, unique(f"{each.name.lower()}_", taken), named[each.name])
        for each in inputs
    }


def _reading(columns: list[_Column]) -> str:
    """The clause that cleans the columns. A value that cannot be read leaves it no row."""
    if not columns:
        return ""
    values = _listed([f"{column.value} AS {column.alias}" for column in columns])
    checks = [column.check for column in columns if column.check]
    where = f"\nWHERE {_chain(checks, 'AND')}" if checks else ""
    return f"FROM (SELECT\n{values}{where}\n) AS state\n"


def _term(rule: Rule, columns: dict[str, _Column], output: int) -> str:
    weight = _real(rule.weights[output])
    tests = [_test(each, columns[each.variable.name]) for each in rule.conditions]
    return f"CASE WHEN {_chain(tests, 'AND', ' ')} THEN {weight} ELSE 0 END" if tests else weight


def _test(condition: Condition, column: _Column) -> str:
    if isinstance(condition, Interval):
        bounds = (">", condition.low), ("<=", condition.high)
        return " AND ".join(
            f"{column.alias} {sign} {_bound(condition.variable, bound)}"
            for sign, bound in bounds
            if bound is not None
        )
    negated = condition.negated
    if not condition.values:
        return f"1 = {int(negated)}"
    if isinstance(condition.variable, Numbers):
        return f"{column.alias} IS {'NOT ' * negated}NULL"
    values = [column.missing if value is None else value for value in condition.values]
    if len(values) == 1:
        return f"{column.alias} {'<>' if negated else '='} {_text(values[0])}"
    return f"{column.alias} {'NOT ' * negated}IN ({_texts(values)})"


def _outcome(output: Output, scores: list[str], probability_of: str | None) -> str:
    classes = list(output.classes)
    if not classes:
        if probability_of is not None:
            raise InputError(f"{output.name} is a number, so it has no probabilities.")
        return "TANH(score)" if output.link == "squash" else "score"
    scores = scores if output.link == "softmax" else ["0", *scores]
    if probability_of is not None:
        if probability_of not in classes:
            raise unknown("class", probability_of, classes)
        own = scores[classes.index(probability_of)]
        odds = ["1" if each == own else f"EXP({each} - {own})" for each in scores]
        return f"1 / ({_chain(odds, '+', ' ')})"
    whens = [
        f"WHEN {_chain([f'{scores[at]} >= {later}' for later in scores[at + 1 :]], 'AND', ' ')} "
        f"THEN {_text(label)}"
        for at, label in enumerate(classes[:-1])
    ]
    return "CASE " + "\n  ".join(whens) + f" ELSE {_text(classes[-1])} END"


def _chain(terms: list[str], operator: str, gap: str = "\n  ") -> str:
    joint = f"{gap}{operator} "
    while len(terms) > _CHAIN:
        terms = [f"({joint.join(terms[at : at + _CHAIN])})" for at in range(0, len(terms), _CHAIN)]
    return joint.join(terms)


def _listed(items: list[str]) -> str:
    return ",\n".join(f"  {item}" for item in items)


def _bound(variable: Numbers, number: float) -> str:
    if variable.unit == "date":
        return _text((EPOCH + timedelta(seconds=number)).isoformat(" ", "microseconds"))
    if variable.unit == "time":
        clock = variable.text(number)
        return _text(clock + _MIDNIGHT[11 + len(clock) :])
    return str(int(number)) if number.is_integer() and abs(number) < 2**53 else _real(number)


def _real(number: float) -> str:
    """With an exponent, since DuckDB reads 0.1 as a decimal of limited precision."""
    text = repr(float(number))
    # SQLite reads a few short numerals, such as 0.843972, as the double just below their own.
    if Fraction(number) - Fraction(text) > 0.499 * math.ulp(number):
        return f"{number:.16e}"
    return text if "e" in text else f"{text}e0"


def _name(name: str) -> str:
    return _quoted(name, '"')


def _text(value: str) -> str:
    return _quoted(value, "'")


def _texts(values: Sequence[str]) -> str:
    return ", ".join(map(_text, values))


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL in {text!r}. Export python instead.")
    return mark + text.replace(mark, 2 * mark) + mark
