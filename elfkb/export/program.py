"""What the three code exports share: a model's rules, inputs and spellings."""

import textwrap
from dataclasses import dataclass
from functools import cached_property

from ..history.words import counted
from ..model.conditions import Condition, conditions
from ..model.labels import MISSING_MARKS, loose
from ..model.model import Model
from ..model.variables import Categories, Variable
from .text import visible

LOWER_MARKS = sorted({mark.lower() for mark in MISSING_MARKS})


@dataclass(frozen=True)
class Rule:
    id: int
    conditions: list[Condition]
    weights: list[float]


@dataclass(frozen=True)
class Program:
    model: Model
    source: str
    """The run and frame that the model came from."""

    @cached_property
    def rules(self) -> list[Rule]:
        """In order of id, the root first."""
        model = self.model
        parts = zip(model.ids.tolist(), model.patterns, model.weights.tolist(), strict=True)
        return [Rule(id, conditions(model.vocabulary, zeros), row) for id, zeros, row in parts]

    @cached_property
    def inputs(self) -> list[Variable]:
        """The variables that some rule mentions."""
        used = {condition.variable.name for rule in self.rules for condition in rule.conditions}
        return [each for each in self.model.vocabulary.variables if each.name in used]

    def preamble(self) -> list[str]:
        """Lines that say what the model is, with nothing unprintable in them."""
        board, output = self.model.vocabulary.board, self.model.output
        paragraphs = [
            f"{counted(self.model.size, 'rule')} for {output.name}, from the run {self.source}.",
            board.caption if board else "",
        ]
        return [line for text in paragraphs for line in textwrap.wrap(visible(text), 88)]


def is_loose(variable: Categories) -> bool:
    """Whether case and the spelling of numbers are ignored, as when no two values differ
    in those alone."""
    return len({loose(value) for value in variable.values}) == len(variable.values)


def spellings(value: str) -> list[str]:
    """The usual ways to write a loosely matched value, but for case."""
    forms = [value]
    if isinstance(number := loose(value), float):
        forms += [repr(number).removesuffix(".0"), repr(number)]
        forms += {0.0: ["false"], 1.0: ["true"]}.get(number, [])
    return list(dict.fromkeys(forms))


def unique(name: str, taken: set[str]) -> str:
    """`name`, lengthened until it is not among `taken`, which it then joins."""
    found, count = name, 1
    while found in taken:
        count += 1
        found = f"{name}_{count}"
    taken.add(found)
    return found
