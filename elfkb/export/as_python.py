"""A model as a Python module with no dependencies."""

from ..model.conditions import Condition, Interval
from ..model.variables import Numbers, Variable
from .program import LOWER_MARKS, Program, Rule, is_loose
from .templating import render


def to_python(program: Program) -> str:
    kinds = {each.unit if isinstance(each, Numbers) else "category" for each in program.inputs}
    return render(
        "model.py",
        preamble=program.preamble(),
        output=program.model.output,
        rules=[_rule(rule) for rule in program.rules],
        readers={each.name: _reader(each) for each in program.inputs},
        aliases={each.name: each.aliases for each in program.inputs if each.aliases},
        kinds=kinds,
        marks=LOWER_MARKS,
    )


def _rule(rule: Rule) -> str:
    guard = f"if {' and '.join(map(_test, rule.conditions))}: " if rule.conditions else ""
    return f"{guard}yield {', '.join(map(repr, rule.weights))}  # {rule.id}"


def _test(condition: Condition) -> str:
    value = f"x[{condition.variable.name!r}]"
    if isinstance(condition, Interval):
        variable, low, high = condition.variable, condition.low, condition.high
        if high is None:
            assert low is not None
            return f"{value} > {_bound(variable, low)}"
        above = "" if low is None else f"{_bound(variable, low)} < "
        return f"{above}{value} <= {_bound(variable, high)}"
    values, negated = condition.values, condition.negated
    if not values:
        return str(negated)
    if isinstance(condition.variable, Numbers):
        return f"{'not ' * negated}math.isnan({value})"
    if values == (None,):
        return f"{value} is {'not ' * negated}None"
    if len(values) == 1:
        return f"{value} {'!=' if negated else '=='} {values[0]!r}"
    return f"{value} {'not ' * negated}in {{{', '.join(map(repr, values))}}}"


def _bound(variable: Numbers, number: float) -> str:
    text = variable.text(number)
    return text if variable.unit == "number" else f"_{variable.unit}({text!r})"


def _reader(variable: Variable) -> str:
    if isinstance(variable, Numbers):
        fill = "math.nan" if variable.fill is None else repr(float(variable.fill))
        parse = "float" if variable.unit == "number" else f"_{variable.unit}"
        return f"_measure({parse}, missing={fill})"
    return (
        f"_category({tuple(variable.values)!r}, loosely={is_loose(variable)}, "
        f"missing={variable.missing}, others={variable.open})"
    )
