"""Bits, changes and numbers in words."""

from ..model.conditions import Interval
from ..model.rules import format_condition, format_rule, quoted
from ..model.variables import Numbers
from ..model.vocabulary import Pattern, Vocabulary


def number(value: float) -> str:
    """Four significant digits, for a reader."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value + 0.0:.4g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def bit_words(vocabulary: Vocabulary, bit: int) -> tuple[str, str, str]:
    """A bit's variable, the values at which it is 1, and what a 0 there demands."""
    index, low, high, negated = (column.item(bit) for column in vocabulary.bits)
    variable = vocabulary.variables[index]
    if isinstance(variable, Numbers) and high <= len(variable.thresholds):
        if variable.pair:
            return variable.name, variable.label(int(not low)), format_rule(vocabulary, (bit,))
        # Tables have thousands of these, and naming one needs none of format_rule's set algebra.
        cut = variable.thresholds[low - 1 if low else high]
        demand = Interval(variable, cut, None) if low else Interval(variable, None, cut)
        failing = f"{'<=' if low else '>'} {variable.text(cut)}"
        return variable.name, failing, format_condition(demand)
    failing = f"{'' if negated else 'not '}{variable.label(low)}"
    return variable.name, failing, format_rule(vocabulary, (bit,))


class Edits:
    """Tells how a rule differs from its parent's, remembering what it has worded."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._variable: list[int] = vocabulary.bits.variable.tolist()
        self._worded: dict[Pattern, str] = {}

    def between(self, parent: Pattern, child: Pattern) -> str:
        changed = {self._variable[bit] for bit in set(parent).symmetric_difference(child)}
        kept = tuple([bit for bit in child if self._variable[bit] in changed])
        if kept and kept not in self._worded:
            self._worded[kept] = format_rule(self._vocabulary, kept)
        freed = sorted(changed.difference(self._variable[bit] for bit in kept))
        parts = [f"any {quoted(self._vocabulary.names[index])}" for index in freed]
        return ", ".join([self._worded[kept], *parts] if kept else parts) or "the same rule"
