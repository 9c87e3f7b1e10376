"""What a run starts from: the root, rules that were supplied, or another run's frame."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from ..model.errors import InputError
from ..model.events import Birth
from ..model.model import ROOT, Model
from ..model.output import Floats, Output
from ..model.rules import parse_rule
from ..model.vocabulary import Pattern, Vocabulary
from ..store.records import Ancestor

MAX_RULES = 5_000
MAX_RULES_BYTES = 10_000_000

Rules = str | PathLike[str] | Sequence[str]
"""A file with a rule on each line, or the rules themselves."""


@dataclass
class Origin:
    """The features of frame 0, gathered in ascending order of id."""

    vocabulary: Vocabulary
    output: Output
    next_id: int = ROOT + 1
    step: int = 0
    """How far the forked run had come."""
    births: list[Birth] = field(default_factory=lambda: [Birth(ROOT, (), "root", None)])
    weights: dict[int, Floats] = field(default_factory=dict)
    coverage: dict[int, float] = field(default_factory=dict)
    ancestors: list[Ancestor] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    _by_meaning: dict[object, int] = field(default_factory=lambda: {(): ROOT})

    def __post_init__(self) -> None:
        if not isinstance(self.output, Output):
            raise InputError(f"An output must be an elfkb.Output, not {self.output!r:.60}.")

    def add(self, birth: Birth) -> None:
        self.births.append(birth)
        self._by_meaning[self._meaning(birth.pattern)] = birth.id
        self.next_id = max(self.next_id, birth.id + 1)

    def twin(self, pattern: Pattern) -> int | None:
        """The feature that already admits the same states."""
        return self._by_meaning.get(self._meaning(pattern))

    def _meaning(self, pattern: Pattern) -> object:
        return tuple(self.vocabulary.allowed(pattern).items())

    def supply(self, rules: Iterable[str], source: str, quietly: bool = False) -> None:
        for rule in rules:
            pattern = parse_rule(self.vocabulary, rule)
            if (twin := self.twin(pattern)) is None:
                self.add(Birth(self.next_id, pattern, "supplied", ROOT, origin=source))
            elif not quietly:
                self.notices.append(f"The rule {rule!r} is there already, as feature {twin}.")

    def start_with(self, rules: Rules) -> None:
        source = "the rules to start with"
        if isinstance(rules, str | PathLike):
            source, rules = Path(rules).name, _read_rules(Path(rules).expanduser())
        if len(rules) > MAX_RULES:
            raise InputError(f"{len(rules):,} rules are over the limit of {MAX_RULES:,}.")
        self.supply(rules, source)

    def model(self) -> Model:
        nothing = np.zeros(self.output.width)
        return Model(
            self.vocabulary,
            self.output,
            np.array([birth.id for birth in self.births], np.int64),
            tuple(birth.pattern for birth in self.births),
            np.array([self.weights.get(birth.id, nothing) for birth in self.births]),
        )


def _read_rules(file: Path) -> list[str]:
    try:
        if file.stat().st_size > MAX_RULES_BYTES:
            raise InputError(f"{file} is over {MAX_RULES_BYTES:,} bytes, too long for rules.")
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise InputError(f"Cannot read the rules file {file}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8, a rule a line.") from None
    if rules := [rule for line in lines if (rule := line.strip()) and not rule.startswith("#")]:
        return rules
    raise InputError(f"{file} holds no rules. Write one on each line.")
