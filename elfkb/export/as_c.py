"""A model as one file of C99."""

import re
from dataclasses import dataclass

from ..model.conditions import Condition, Interval
from ..model.variables import Categories, Numbers, Variable
from .program import LOWER_MARKS, Program, Rule, is_loose, spellings, unique
from .templating import render
from .text import visible


@dataclass(frozen=True)
class _Field:
    """A member of the row's struct. A category has a constant for each of its codes."""

    variable: Variable
    name: str
    constants: list[str]

    @property
    def kind(self) -> str:
        return self.variable.unit if isinstance(self.variable, Numbers) else "category"

    @property
    def forms(self) -> list[tuple[str, str]]:
        """Each text that names a value, with the value's constant."""
        variable = self.variable
        assert isinstance(variable, Categories)
        loosely = is_loose(variable)
        forms = [
            (form, constant)
            for value, constant in zip(variable.values, self.constants, strict=False)
            for form in (spellings(value) if loosely else [value])
        ]
        return forms + ([("", self.constants[variable.code(None)])] if variable.missing else [])


def to_c(program: Program) -> str:
    taken: set[str] = set()
    fields = {each.name: _field(each, taken) for each in program.model.vocabulary.variables}
    return render(
        "model.c",
        preamble=program.preamble(),
        output=program.model.output,
        fields=list(fields.values()),
        kinds={field.kind for field in fields.values()},
        rules=[_rule(rule, fields) for rule in program.rules],
        marks=LOWER_MARKS,
        is_loose=is_loose,
        string=_string,
        comment=_comment,
    )


def _field(variable: Variable, taken: set[str]) -> _Field:
    # The prefix keeps users' names clear of C's keywords and of every header's macros.
    name = unique(f"v_{_word(variable.name)}", taken)
    if isinstance(variable, Numbers):
        return _Field(variable, name, [])
    labels = map(variable.label, range(variable.size))
    return _Field(variable, name, [unique(f"{name}_{_word(label)}", taken) for label in labels])


def _rule(rule: Rule, fields: dict[str, _Field]) -> str:
    tests = [_test(each, fields[each.variable.name]) for each in rule.conditions]
    guard = f"if ({' && '.join(tests)}) " if tests else ""
    if len(rule.weights) == 1:
        return f"{guard}score += {rule.weights[0]!r}; /* {rule.id} */"
    return f"{guard}ELFKB_ADD({', '.join(map(repr, rule.weights))}); /* {rule.id} */"


def _test(condition: Condition, field: _Field) -> str:
    value = f"x.{field.name}"
    if isinstance(condition, Interval):
        bounds = (">", condition.low), ("<=", condition.high)
        dated = field.kind != "number"
        return " && ".join(
            f"{value} {sign} {bound!r}" + f" /* {condition.variable.text(bound)} */" * dated
            for sign, bound in bounds
            if bound is not None
        )
    variable, negated = condition.variable, condition.negated
    if not condition.values:
        return str(int(negated))
    if isinstance(variable, Numbers):
        return f"{'!' * negated}isnan({value})"
    constants = [field.constants[variable.code(each)] for each in condition.values]
    if negated:
        return " && ".join(f"{value} != {constant}" for constant in constants)
    either = " || ".join(f"{value} == {constant}" for constant in constants)
    return f"({either})" if len(constants) > 1 else either


def _word(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text)[:40]


def _string(text: str) -> str:
    """A literal of UTF-8 bytes. Two question marks would begin a trigraph."""
    escaped = re.sub(
        rb'[^ -~]|["\\]|\?(?=\?)|(?<=\?)\?', lambda m: b"\\%03o" % m[0][0], text.encode()
    )
    return f'"{escaped.decode()}"'


def _comment(text: str) -> str:
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", visible(text))
