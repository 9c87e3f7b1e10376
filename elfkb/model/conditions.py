"""A pattern as conditions on raw values: the form that rules and exports are written from."""

from dataclasses import dataclass

from .variables import Categories, Numbers, Variable
from .vocabulary import Pattern, Vocabulary


@dataclass(frozen=True)
class Interval:
    """`low < value <= high`, where None is no bound. A missing value fails."""

    variable: Numbers
    low: float | None
    high: float | None

    @property
    def length(self) -> int:
        return (self.low is not None) + (self.high is not None)


@dataclass(frozen=True)
class Membership:
    """The value is among `values`, or is not if `negated`. None stands for missing."""

    variable: Variable
    values: tuple[str | None, ...]
    negated: bool

    @property
    def length(self) -> int:
        return len(self.values)


Condition = Interval | Membership


def conditions(vocabulary: Vocabulary, pattern: Pattern) -> list[Condition]:
    """One condition for each variable that the pattern restricts."""
    found: list[Condition] = []
    for index, codes in vocabulary.allowed(pattern).items():
        variable = vocabulary.variables[index]
        if isinstance(variable, Categories):
            found.append(_membership(variable, codes))
        else:
            found.append(_range(variable, codes))
    return found


def rule_length(vocabulary: Vocabulary, pattern: Pattern) -> int:
    """How many bounds and values the printed rule names."""
    return sum(condition.length for condition in conditions(vocabulary, pattern))


def _membership(variable: Categories, codes: frozenset[int]) -> Membership:
    negated = variable.size - 1 in codes if variable.open else 2 * len(codes) > variable.size
    names = [*variable.values, *[None] * variable.missing]
    listed = tuple(name for code, name in enumerate(names) if (code in codes) != negated)
    return Membership(variable, listed, negated)


def _range(variable: Numbers, codes: frozenset[int]) -> Condition:
    if not codes:
        return Membership(variable, (), negated=False)
    low, high, last = min(codes), max(codes), len(variable.thresholds)
    if low > last or (low, high) == (0, last):
        return Membership(variable, (None,), negated=low == 0)
    return Interval(
        variable,
        variable.thresholds[low - 1] if low else None,
        variable.thresholds[high] if high < last else None,
    )
